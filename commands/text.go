package commands

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// lines reads a comment as GitHub shows it: without HTML comments or invisible characters.
type lines struct {
	text string
	// unclosed spares a second search for a "-->" that is not there.
	unclosed bool
}

func linesOf(body string) lines {
	return lines{text: strings.Map(visible, strings.ReplaceAll(body, "\r\n", "\n"))}
}

// visible drops what a reader cannot see, and undoes an editor's choice of hyphen.
func visible(r rune) rune {
	switch {
	case r >= ' ' && r <= '~':
		return r
	case r == '\r':
		return '\n'
	case r == '\u2010', r == '\u2011', r == '\u2212':
		return '-'
	case unicode.IsSpace(r):
		return r
	case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	}
	return r
}

// next returns the next line, with single spaces between its words and none around them.
func (l *lines) next() (line string, ok bool) {
	if l.text == "" {
		return "", false
	}
	var shown strings.Builder
	for {
		at := strings.IndexAny(l.text, "\n<")
		if at < 0 {
			shown.WriteString(l.text)
			l.text = ""
			break
		}
		shown.WriteString(l.text[:at])
		l.text = l.text[at:]
		if l.text[0] == '\n' {
			l.text = l.text[1:]
			break
		}
		if !l.skipComment() {
			shown.WriteByte('<')
			l.text = l.text[1:]
		}
	}
	return strings.Join(strings.Fields(shown.String()), " "), true
}

func (l *lines) skipComment() bool {
	if l.unclosed || !strings.HasPrefix(l.text, "<!--") {
		return false
	}
	// "<!-->" is a whole comment.
	_, after, closed := strings.Cut(l.text[len("<!"):], "-->")
	if closed {
		l.text = after
	}
	l.unclosed = !closed
	return closed
}

// first returns the first line that is not empty, or "" if that is indented code.
func (l *lines) first() string {
	for {
		start := l.text
		line, ok := l.next()
		content := strings.TrimLeft(start, " \t")
		indent := start[:len(start)-len(content)]
		isCode := len(indent) >= 4 || strings.Contains(indent, "\t")
		switch {
		case !ok, isCode && (line != "" || strings.HasPrefix(content, "<")):
			return ""
		case line != "":
			return line
		}
	}
}

// words is a piece of a line. Each comma is a word of its own.
type words []string

const comma = ","

func wordsOf(line string) words {
	return strings.Fields(strings.ReplaceAll(line, comma, " , "))
}

// String joins the words again, with no space around a comma.
func (w words) String() string {
	var text strings.Builder
	for i, word := range w {
		if i > 0 && word != comma && w[i-1] != comma {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return text.String()
}

// cut removes a phrase from the start, whatever its case.
func (w words) cut(phrase string) (rest words, found bool) {
	rest = w
	for word := range strings.SplitSeq(phrase, " ") {
		if len(rest) == 0 || !strings.EqualFold(rest[0], word) {
			return w, false
		}
		rest = rest[1:]
	}
	return rest, true
}

// trim removes the commas at both ends.
func (w words) trim() words {
	for len(w) > 0 && w[0] == comma {
		w = w[1:]
	}
	for len(w) > 0 && w[len(w)-1] == comma {
		w = w[:len(w)-1]
	}
	return w
}

// items returns what stands between the commas.
func (w words) items() []string {
	return strings.FieldsFunc(w.String(), func(r rune) bool { return r == ',' })
}

// withoutStop removes a final full stop, but not an ellipsis, or final exclamation marks.
func withoutStop(line string) string {
	if trimmed := strings.TrimRight(line, "!"); trimmed != line {
		return trimmed
	}
	return strings.TrimSuffix(line, ".")
}

func withoutBackticks(text string) string {
	if len(text) > 2 && text[0] == '`' && text[len(text)-1] == '`' && strings.Count(text, "`") == 2 {
		return strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}

// maxQuoted is how many characters of a comment a Mistake repeats.
const maxQuoted = 60

func quote(text string) string {
	count := 0
	for at := range text {
		if count++; count > maxQuoted {
			return `"` + text[:at] + `…"`
		}
	}
	return `"` + text + `"`
}

// findName returns the name that word stands for, as the list spells it.
func findName(word string, names []string) (string, bool) {
	return lists.Find(names, func(name string) bool { return strings.EqualFold(name, word) })
}

func among(word string, names ...string) bool {
	_, ok := findName(word, names)
	return ok
}

// sortedSet sorts list in place and drops repeats.
func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
