package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// maxLabel is GitHub's limit on a label's name, in characters.
const maxLabel = 50

var (
	fixedLabels = []string{
		"hold", "urgent", "backport", "backport-ok", "requires-external", "pending-assignment",
		"pending-signatures", "fully-signed", "fully-signed-draft", "new-package-pending",
	}
	labelStates = []string{"pending", "started", "approved", "rejected"}
)

// isOwnLabel tells whether the bot gives a label of that name a meaning in r.
func isOwnLabel(r *Repository, label string) bool {
	label = strings.ToLower(label)
	if slices.Contains(fixedLabels, label) || strings.HasPrefix(label, "allow-") {
		return true
	}
	if reason, ok := strings.CutPrefix(label, "tests-"); ok && slices.Contains(r.OverrideReasons, reason) {
		return true
	}
	return slices.ContainsFunc(labelStates, func(state string) bool {
		subject, ok := strings.CutSuffix(label, "-"+state)
		return ok && (subject == "tests" || subject == "code-checks" || subject == UnownedCategory || r.Category(subject) != nil)
	})
}

func (l *loader) checkLabelLength(at yamlfile.Pos, label string) {
	if length := utf8.RuneCountInString(label); length > maxLabel {
		l.Add(at, fmt.Sprintf("the label %s has %d characters, and GitHub allows %d", quote(label), length, maxLabel), "shorten the name")
	}
}

// checkSpelling refuses what the type command could not name: there a comma separates labels and "-" removes one.
func (l *loader) checkSpelling(name text) {
	if name.V == "" || strings.ContainsAny(name.V[:1], "+-") || strings.Contains(name.V, ",") || strings.ContainsFunc(name.V, unicode.IsControl) {
		l.Add(name.Pos, quote(name.V)+" cannot name a label", `use text without commas that does not start with "+" or "-"`)
	}
}

func (l *loader) label(r *Repository, name text) string {
	l.checkSpelling(name)
	l.checkLabelLength(name.Pos, name.V)
	if isOwnLabel(r, name.V) {
		l.Add(name.Pos, quote(name.V)+" is one of the bot's own labels", "give the label another name")
	}
	return name.V
}

func (l *loader) pathLabels(r *Repository, entries yamlfile.Map[texts]) []PathLabel {
	var labels []PathLabel
	seen := l.unique("label")
	for _, entry := range entries {
		seen.add(keyOf(entry))
		if len(entry.Value) == 0 {
			l.Add(entry.Pos, "the label "+quote(entry.Key)+" has no path", `write the paths after it, as in "documentation: [docs/]"`)
		}
		labels = append(labels, PathLabel{Label: l.label(r, keyOf(entry)), Paths: l.patterns(entry.Value)})
	}
	return labels
}

func (l *loader) typeLabels(r *Repository, raw rawTypes) []TypeLabel {
	var types []TypeLabel
	seen := l.unique("spelling")
	for i, entry := range slices.Concat(raw.Exclusive, raw.Additive) {
		label := TypeLabel{Label: l.label(r, keyOf(entry)), Exclusive: i < len(raw.Exclusive)}
		for _, other := range r.PathLabels {
			if other.Label != label.Label && strings.EqualFold(other.Label, label.Label) {
				l.Add(entry.Pos, "to GitHub, "+quote(label.Label)+" and the path label "+quote(other.Label)+" are one label", "write both in the same case")
			}
		}
		for _, spelling := range append(texts{keyOf(entry)}, entry.Value...) {
			if spelling = lower(spelling); !slices.Contains(label.Spellings, spelling.V) && seen.add(spelling) {
				label.Spellings = append(label.Spellings, spelling.V)
			}
		}
		for _, spelling := range entry.Value {
			l.checkSpelling(lower(spelling))
		}
		types = append(types, label)
	}
	return types
}

func (l *loader) overrideReasons(list texts) []string {
	if list == nil {
		return []string{"manual-override", IBFailure, "external-failure"}
	}
	for _, reason := range list {
		label := "tests-" + lower(reason).V
		l.checkLabelLength(reason.Pos, label)
		if slices.Contains(labelStates, lower(reason).V) {
			l.Add(reason.Pos, quote(label)+" is one of the bot's own labels", "give the reason another name")
		}
	}
	return l.words("reason", list)
}
