package importer

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type pathLabel struct {
	name     pydata.Str
	patterns []string
}

func (m *importer) pathLabels(r repository) []pathLabel {
	var labels []pathLabel
	pairs, _ := m.pairs(ofRepository(m.get(m.categories, "CMSSW_LABELS"), r), "CMSSW_LABELS")
	for _, p := range pairs {
		list, ok := valueAs[*pydata.List](m, p.value, "CMSSW_LABELS", "a list")
		if !ok {
			continue
		}
		// A compiled expression is matched from the start, like the others.
		sources := &pydata.List{Items: slices.Clone(list.Items)}
		for i, item := range list.Items {
			if compiled, ok := item.(pydata.Regexp); ok {
				sources.Items[i] = pydata.Str{Pos: compiled.Pos, Text: compiled.Source}
			}
		}
		texts, _ := m.texts(sources, "CMSSW_LABELS")
		patterns := converted(texts, m.prefixPattern)
		if len(patterns) == 0 {
			m.note(p.key.Pos, "the label %s has no path, and is left out", quote(p.key.Text))
			continue
		}
		labels = append(labels, pathLabel{p.key, patterns})
	}
	slices.SortFunc(labels, func(a, b pathLabel) int { return strings.Compare(a.name.Text, b.name.Text) })
	return labels
}

func writePathLabels(doc *document, labels []pathLabel) {
	doc.section("path_labels:")
	for _, label := range labels {
		doc.optional(label.name, func() { doc.list(1, label.name.Text, label.patterns) })
	}
}

// typeLabel is a label of the type command.
type typeLabel struct {
	name      pydata.Str
	spellings []string
	exclusive bool
}

func (m *importer) typeLabels() []typeLabel {
	commands := m.get(m.labels, "TYPE_COMMANDS")
	if commands == nil {
		at := top("githublabels.py")
		m.note(at, "TYPE_COMMANDS is missing, so the type command gets cms-bot's four oldest labels")
		return []typeLabel{
			{pydata.Str{Pos: at, Text: "bug-fix"}, []string{"bug", "bugfix"}, true},
			{pydata.Str{Pos: at, Text: "new-feature"}, []string{"feature", "idea", "new-idea"}, true},
			{pydata.Str{Pos: at, Text: "documentation"}, []string{"doc"}, false},
			{pydata.Str{Pos: at, Text: "performance-improvements"}, []string{"improvements", "performance"}, false},
		}
	}
	var labels []typeLabel
	pairs, _ := m.pairs(commands, "TYPE_COMMANDS")
	for _, p := range pairs {
		var pattern, kind pydata.Str
		if list, ok := p.value.(*pydata.List); ok && len(list.Items) >= 3 {
			pattern, _ = list.Items[1].(pydata.Str)
			kind, _ = list.Items[2].(pydata.Str)
		}
		if _, unknown := p.value.(*pydata.Unknown); unknown {
			m.unreadable(p.value, "TYPE_COMMANDS", "a list")
			continue
		} else if kind.Text != "type" && kind.Text != "mtype" {
			m.note(p.key.Pos, "the label %s is left out: it is not [colour, pattern, \"type\" or \"mtype\"]", quote(p.key.Text))
			continue
		}
		spellings := spellingsOf(pattern.Text)
		if spellings == nil {
			m.note(p.key.Pos, "the spellings of %s cannot be listed, so only its name sets it", quote(p.key.Text))
		}
		spellings = slices.DeleteFunc(spellings, func(s string) bool { return s == "" || strings.EqualFold(s, p.key.Text) })
		labels = append(labels, typeLabel{p.key, sortedSet(spellings), kind.Text == "type"})
	}
	slices.SortFunc(labels, func(a, b typeLabel) int { return strings.Compare(a.name.Text, b.name.Text) })
	return labels
}

func writeTypes(doc *document, labels []typeLabel) {
	if len(labels) == 0 {
		return
	}
	doc.section("types:")
	for _, kind := range []string{"exclusive", "additive"} {
		doc.add(1, "%s:", kind)
		for _, label := range labels {
			if label.exclusive == (kind == "exclusive") {
				doc.optional(label.name, func() { doc.add(2, "%s: %s", yamlfile.Text(label.name.Text), yamlfile.List(label.spellings)) })
			}
		}
	}
}

// writeOverrideReasons leaves the default, which is CMS's list, to a checkout that has none.
func (m *importer) writeOverrideReasons(doc *document) {
	list := m.get(m.labels, "TEST_IGNORE_REASON")
	if list == nil {
		return
	}
	reasons, _ := m.texts(list, "TEST_IGNORE_REASON")
	doc.section("")
	doc.add(0, "override_reasons: [")
	for _, reason := range reasons {
		doc.optional(reason, func() { doc.add(1, "%s,", yamlfile.Text(reason.Text)) })
	}
	doc.add(1, "]")
}

const maxSpellings = 64

// spellingsOf lists all that a regular expression matches, or returns nil if it cannot.
func spellingsOf(python string) []string {
	source, err := pydata.GoRegexp(python)
	if err != nil || source == "" {
		return nil
	}
	parsed, _ := syntax.Parse(source, syntax.Perl) // GoRegexp has parsed it
	return expand(parsed.Simplify())
}

// expand returns nil if there are too many.
func expand(re *syntax.Regexp) []string {
	var all []string
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText:
		return []string{""}
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			for r := bounds[0]; r <= bounds[1] && len(all) <= maxSpellings; r++ {
				all = append(all, strings.ToLower(string(r)))
			}
		}
	case syntax.OpCapture, syntax.OpAlternate, syntax.OpQuest:
		for _, sub := range re.Sub {
			some := expand(sub)
			if some == nil {
				return nil
			}
			all = append(all, some...)
		}
		if re.Op == syntax.OpQuest {
			all = append(all, "")
		}
	case syntax.OpConcat:
		all = []string{""}
		for _, sub := range re.Sub {
			if all = product(all, expand(sub)); len(all) > maxSpellings {
				break
			}
		}
	}
	if len(all) > maxSpellings {
		return nil
	}
	return all
}

func product(starts, ends []string) (all []string) {
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+end)
		}
	}
	return all
}
