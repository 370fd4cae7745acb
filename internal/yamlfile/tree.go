package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

type kind int

const (
	nullKind kind = iota
	scalarKind
	listKind
	mappingKind
)

// node is a value with its anchors, aliases and merge keys resolved.
// An alias shares the node of its anchor.
type node struct {
	Pos
	kind kind
	text string
	// plain marks a scalar without quotes.
	plain bool
	// folded marks a plain scalar that runs over several lines.
	folded bool
	items  []*node
	pairs  []pair
	// size and height are what the node would have with every alias written out.
	size, height int
}

type pair struct {
	Pos
	key   string
	value *node
}

// treeBuilder turns the parser's syntax tree into nodes.
type treeBuilder struct {
	report  *Report
	anchors map[string]*node
	blocks  []*block
	// refused stops the work once a limit is passed.
	refused bool
}

func (b *treeBuilder) build(syntax ast.Node) *node {
	if syntax == nil || b.refused {
		return &node{}
	}
	at := posOf(syntax.GetToken())
	switch s := syntax.(type) {
	case *ast.NullNode:
		return &node{Pos: at, size: 1}
	case *ast.MappingNode:
		return b.mapping(at, s.Values)
	case *ast.MappingValueNode:
		return b.mapping(at, []*ast.MappingValueNode{s})
	case *ast.MappingKeyNode:
		return b.build(s.Value)
	case *ast.SequenceNode:
		list := &node{Pos: at, kind: listKind, size: 1}
		for _, item := range s.Values {
			list.items = append(list.items, b.adopt(list, b.build(item), at))
		}
		return list
	case *ast.AnchorNode:
		anchored := b.build(s.Value)
		b.anchors[s.Name.GetToken().Value] = anchored
		return anchored
	case *ast.AliasNode:
		name := s.Value.GetToken().Value
		if anchored, ok := b.anchors[name]; ok {
			return anchored
		}
		b.report.Add(at, Quote("*"+unmask.Replace(name))+" is an alias, and no such anchor stands above it", "if it is a pattern, put it in quotes")
		return &node{Pos: at, size: 1}
	case *ast.TagNode:
		if !strings.HasPrefix(s.Start.Value, "!!") {
			b.report.Add(at, Quote(unmask.Replace(s.Start.Value))+" is a YAML tag, which means nothing here", `put text that starts with "!" in quotes`)
		}
		return b.build(s.Value)
	case *ast.LiteralNode:
		return b.scalar(at, s.Value.Value, false)
	default:
		// The token's text, not the parser's number: 15.10 is not 15.1.
		t := syntax.GetToken()
		if digits, marked := strings.CutPrefix(t.Value, blockMark); marked {
			if number, err := strconv.ParseUint(digits, 10, 31); err == nil && int(number) < len(b.blocks) {
				return b.scalar(at, b.blocks[number].text(), false)
			}
		}
		scalar := b.scalar(at, t.Value, t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType)
		scalar.folded = scalar.plain && strings.Contains(t.Value, " ") && !strings.Contains(t.Origin, t.Value)
		return scalar
	}
}

func (b *treeBuilder) scalar(at Pos, text string, plain bool) *node {
	if strings.Contains(text, badByte) {
		b.report.Add(at, "this text is not UTF-8", "save the file as UTF-8")
	}
	if plain && strings.IndexAny(text, "“”„‘’") == 0 {
		b.report.Add(at, "this text is in typographic quotes", `use straight ones: "..."`)
		text = strings.Trim(text, "“”„‘’")
	}
	return &node{Pos: at, kind: scalarKind, text: unmask.Replace(text), plain: plain, size: 1 + len(text)/bytesPerValue}
}

// adopt counts child towards the limits of parent.
func (b *treeBuilder) adopt(parent, child *node, at Pos) *node {
	parent.size += child.size
	parent.height = max(parent.height, child.height+1)
	switch {
	case b.refused:
	case parent.size > maxValues:
		b.report.Add(at, fmt.Sprintf("with its aliases written out, the file has more than %d values", maxValues), "use fewer aliases, or shorten the file")
		b.refused = true
	case parent.height > maxDepth:
		reportTooDeep(b.report, at)
		b.refused = true
	}
	return child
}

func (b *treeBuilder) mapping(at Pos, entries []*ast.MappingValueNode) *node {
	mapping := &node{Pos: at, kind: mappingKind, size: 1}
	if len(entries) > 0 {
		mapping.Pos = posOf(entries[0].Key.GetToken())
	}
	lines := map[string]int{}
	var merged []pair
	for _, entry := range entries {
		at := posOf(entry.Key.GetToken())
		if entry.Key.IsMergeKey() {
			merged = append(merged, b.pairsToMerge(b.adopt(mapping, b.build(entry.Value), at), at)...)
			continue
		}
		key, value := b.adopt(mapping, b.build(entry.Key), at), b.adopt(mapping, b.build(entry.Value), at)
		first, repeated := lines[key.text]
		switch {
		case b.refused:
			return mapping
		case key.kind != scalarKind:
			b.report.Add(at, "a key must be text", "put it in quotes")
		case repeated:
			b.report.Add(at, fmt.Sprintf("%s is given twice, first on line %d", Quote(key.text), first), "join the two, or remove one")
			// For a caller that goes on, the last one counts, as in most readers of YAML.
			mapping.pairs[slices.IndexFunc(mapping.pairs, func(p pair) bool { return p.key == key.text })].value = value
		default:
			lines[key.text] = at.Line
			mapping.pairs = append(mapping.pairs, pair{at, key.text, value})
		}
	}
	for _, p := range merged {
		if _, overridden := lines[p.key]; !overridden {
			lines[p.key] = p.Line
			mapping.pairs = append(mapping.pairs, p)
		}
	}
	return mapping
}

func (b *treeBuilder) pairsToMerge(source *node, at Pos) []pair {
	if b.refused {
		return nil
	}
	sources := []*node{source}
	if source.kind == listKind {
		sources = source.items
	}
	var pairs []pair
	for _, source := range sources {
		if source.kind != mappingKind && source.kind != nullKind {
			b.report.Add(at, `"<<" merges only mappings`, "give it an alias of a mapping, or a list of such aliases")
		}
		pairs = append(pairs, source.pairs...)
	}
	return pairs
}
