package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

func quote(s string) string { return yamlfile.Quote(s) }

func keyOf[T any](entry yamlfile.Entry[T]) text {
	return text{Pos: entry.Pos, V: strings.TrimSpace(entry.Key), Set: true}
}

func lower(t text) text {
	t.V = strings.ToLower(strings.TrimSpace(t.V))
	return t
}

var wordPattern = regexp.MustCompile(`^[A-Za-z0-9]([\w.+-]{0,98}[\w+])?$`)

// word checks a name that people type in comments, and that is safe in a label, a URL or a path.
func (l *loader) word(kind string, name text) string {
	word := strings.TrimSpace(name.V)
	if !wordPattern.MatchString(word) {
		l.Add(name.Pos, fmt.Sprintf("%s is not a valid %s name", quote(word), kind), `use up to 100 letters, digits, "-", "_" and ".", starting with a letter or digit`)
	}
	return word
}

// words checks a list of names in which case does not matter, and keeps their order.
func (l *loader) words(kind string, list texts) []string {
	var words []string
	seen := l.unique(kind)
	for _, name := range list {
		if name = lower(name); seen.add(name) {
			words = append(words, l.word(kind, name))
		}
	}
	return words
}

// oneOf returns the known name that a reference means, in any case, or "".
func (l *loader) oneOf(kind string, reference text, known ...string) string {
	name := strings.TrimSpace(reference.V)
	at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
	switch {
	case at >= 0:
		return known[at]
	case name == "":
		l.Add(reference.Pos, "the "+kind+" is left empty", "remove the key, or use one of: "+strings.Join(known, ", "))
	default:
		l.Unknown(reference.Pos, kind, name, known)
	}
	return ""
}

// someOf is oneOf for a list of references. It sorts the names and drops repeats.
func (l *loader) someOf(kind string, references texts, known []string) []string {
	return sortedSet(lists.Map(references, func(reference text) string { return l.oneOf(kind, reference, known...) }))
}

// uniqueNames finds names that are given twice, in any case.
type uniqueNames struct {
	report *yamlfile.Report
	kind   string
	lines  map[string]int
}

func (l *loader) unique(kind string) uniqueNames {
	return uniqueNames{l.Report, kind, map[string]int{}}
}

// add tells whether name is new, and reports it if not.
func (u uniqueNames) add(name text) bool {
	key := strings.ToLower(name.V)
	if first, repeated := u.lines[key]; repeated {
		u.report.Add(name.Pos, fmt.Sprintf("%s %s is given twice, first on line %d", u.kind, quote(name.V), first), "remove or rename one")
		return false
	}
	u.lines[key] = name.Line
	return true
}

func (l *loader) patterns(list texts) Patterns {
	if len(list) == 0 {
		return Patterns{}
	}
	patterns, done := l.compiled[&list[0]]
	if done {
		return patterns
	}
	for _, pattern := range list {
		if err := patterns.add(strings.TrimSpace(pattern.V)); err != nil {
			l.Add(pattern.Pos, fmt.Sprintf("%s is not a valid pattern: %v", quote(pattern.V), err), `write a path such as src/, a glob such as "**/*.cu", or "re:" and a regular expression in Go's syntax`)
		} else {
			patterns.places = append(patterns.places, pattern.Pos)
		}
	}
	l.compiled[&list[0]] = patterns
	return patterns
}

func (l *loader) atLeast(least int, n number, fallback int) int {
	if n.Set && n.V < least {
		l.Add(n.Pos, fmt.Sprintf("%d is too small", n.V), fmt.Sprintf("use %d or more, or remove the key", least))
	}
	return n.Or(fallback)
}

func (l *loader) timeLimit(d duration, fallback time.Duration) time.Duration {
	if d.Set && d.V < time.Second {
		l.Add(d.Pos, fmt.Sprintf("a time limit of %s is too short", d.V), "use 1s or more, or remove the key")
	}
	return d.Or(fallback)
}
