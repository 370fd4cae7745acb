package yamlfile

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// decoder fills Go values from nodes.
type decoder struct {
	report *Report
}

// place is the key under which a value stands, and what messages call it.
type place struct {
	Pos
	name string
}

func (p pair) place() place { return place{p.Pos, Quote(p.key)} }

// value fills target and tells whether n had the right shape for it.
func (d decoder) value(n *node, target reflect.Value, under place) bool {
	switch special := target.Addr().Interface().(type) {
	case *Unread:
		return true
	case locator:
		at := under.Pos
		if n.kind == scalarKind {
			at = n.Pos
		}
		ok := d.value(n, special.locate(at), under)
		if !ok {
			target.SetZero()
		}
		return ok
	case adder:
		target.Set(reflect.MakeSlice(target.Type(), 0, 0))
		for _, p := range d.entries(n, under) {
			d.value(p.value, special.add(p.Pos, p.key), p.place())
		}
		return true
	}
	switch target.Kind() {
	case reflect.Pointer:
		if n.kind == nullKind {
			return true
		}
		target.Set(reflect.New(target.Type().Elem()))
		return d.value(n, target.Elem(), under)
	case reflect.Struct:
		return d.structure(n, target, under)
	case reflect.Slice:
		d.list(n, target, under)
		return true
	case reflect.Map:
		return d.mapping(n, target, under)
	default:
		return d.scalar(n, target, under)
	}
}

func (d decoder) wrongShape(n *node, under place, wanted, fix string) bool {
	got := map[kind]string{nullKind: "empty", scalarKind: Quote(n.text), listKind: "a list", mappingKind: "a mapping"}[n.kind]
	at := n.Pos
	if n.kind == nullKind {
		at = under.Pos
	}
	d.report.Add(at, fmt.Sprintf("%s takes %s, but this is %s", under.name, wanted, got), fix)
	return false
}

func (d decoder) list(n *node, target reflect.Value, under place) {
	items := itemsOf(n)
	target.Set(reflect.MakeSlice(target.Type(), 0, len(items)))
	for _, item := range items {
		element := reflect.New(target.Type().Elem()).Elem()
		if d.isEntry(item, under) && d.value(item, element, place{item.Pos, under.name}) {
			target.Set(reflect.Append(target, element))
		}
	}
}

// isEntry refuses the mistakes that YAML would take for an entry of a list.
func (d decoder) isEntry(item *node, under place) bool {
	switch {
	case item.folded:
		d.report.Add(item.Pos, "several lines of "+under.name+" are read as the one entry "+Quote(item.text), `start each entry with "- " at the same indentation, or put the text in quotes`)
	case item.kind == nullKind:
		d.report.Add(item.Pos, under.name+" has an empty entry", `remove it, or put it in quotes if it is text such as "null" or starts with "#"`)
	default:
		return true
	}
	return false
}

var (
	// wordsWithCommas is neither a sentence nor a pattern such as *.{c,h}.
	wordsWithCommas = regexp.MustCompile(`^[^\s,{\[(]+(\s*,\s*[^\s,{\[(]*)+$`)
	// pathsWithCommas may hold brackets, so only a comma with a space after it ends one.
	pathsWithCommas = regexp.MustCompile(`^(?:[^\s,{\[(]+|[^\s:]*/\S*)(?:,\s+(?:[^\s,{\[(]+|[^\s:]*/\S*))+$`)
	commaAndSpace   = regexp.MustCompile(`,\s+`)
)

// itemsOf reads any node as a list: one value is a list of one, a bare "a, b"
// is a list of two, and a list within a list, as an alias makes, is spread out.
func itemsOf(n *node) []*node {
	var items []*node
	switch {
	case n.kind == nullKind:
	case n.kind == listKind:
		for _, item := range n.items {
			if item.kind == nullKind {
				items = append(items, item)
			} else {
				items = append(items, itemsOf(item)...)
			}
		}
	case n.plain && wordsWithCommas.MatchString(n.text):
		for part := range strings.SplitSeq(n.text, ",") {
			if part = strings.TrimSpace(part); part != "" {
				items = append(items, &node{Pos: n.Pos, kind: scalarKind, text: part})
			}
		}
	case n.plain && pathsWithCommas.MatchString(n.text):
		for _, part := range commaAndSpace.Split(n.text, -1) {
			items = append(items, &node{Pos: n.Pos, kind: scalarKind, text: part})
		}
	default:
		items = []*node{n}
	}
	return items
}

// entries reads a mapping, or a list of names and mappings, as the keys of a Map.
func (d decoder) entries(n *node, under place) []pair {
	var pairs []pair
	for _, item := range itemsOf(n) {
		switch {
		case !d.isEntry(item, under):
		case item.kind == scalarKind:
			pairs = append(pairs, pair{item.Pos, item.text, &node{Pos: item.Pos}})
		default:
			pairs = append(pairs, item.pairs...)
		}
	}
	lines := map[string]int{}
	return slices.DeleteFunc(pairs, func(p pair) bool {
		first, repeated := lines[p.key]
		if repeated {
			d.report.Add(p.Pos, fmt.Sprintf("%s is given twice, first on line %d", Quote(p.key), first), "join the two, or remove one")
		} else {
			lines[p.key] = p.Line
		}
		return repeated
	})
}

func (d decoder) mapping(n *node, target reflect.Value, under place) bool {
	if n.kind != mappingKind && n.kind != nullKind {
		return d.wrongShape(n, under, "a mapping", `write "key: value" lines, indented under it`)
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, p := range n.pairs {
		element := reflect.New(target.Type().Elem()).Elem()
		if d.value(p.value, element, p.place()) {
			target.SetMapIndex(reflect.ValueOf(p.key).Convert(target.Type().Key()), element)
		}
	}
	return true
}

// fields are the keys of a struct, with those of its inline structs.
type fields struct {
	keys   []string
	values map[string]reflect.Value
	short  reflect.Value
	others adder
}

func (f *fields) collect(target reflect.Value, at Pos) {
	for field, value := range target.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case field.Anonymous && field.Type == reflect.TypeFor[Pos]():
			value.Set(reflect.ValueOf(at))
		case option == "inline":
			f.collect(value, at)
		case option == "others":
			f.others, _ = value.Addr().Interface().(adder)
		case key != "" && key != "-":
			f.keys, f.values[key] = append(f.keys, key), value
			if option == "short" {
				f.short = value
			}
		}
	}
}

func (d decoder) structure(n *node, target reflect.Value, under place) bool {
	known := fields{values: map[string]reflect.Value{}}
	known.collect(target, under.Pos)
	switch {
	case n.kind == nullKind || n.kind == mappingKind:
	case known.short.IsValid():
		return d.value(n, known.short, under)
	default:
		fix := `write "key: value" with a space after the colon and no dash in front`
		if known.others == nil {
			fix += ", for keys such as " + strings.Join(known.keys[:min(len(known.keys), 3)], ", ")
		}
		return d.wrongShape(n, under, "a mapping", fix)
	}
	for _, p := range n.pairs {
		key := p.key
		if _, ok := known.values[key]; !ok {
			if strings.HasPrefix(key, "x-") {
				continue // a place to define anchors
			}
			if known.others != nil {
				d.value(p.value, known.others.add(p.Pos, key), p.place())
				continue
			}
			// Reading on under the likely key keeps one typo from causing other problems.
			key = d.report.Unknown(p.Pos, "key", key, known.keys)
			if key == "" || slices.ContainsFunc(n.pairs, func(other pair) bool { return other.key == key }) {
				continue
			}
		}
		d.value(p.value, known.values[key], p.place())
	}
	return true
}
