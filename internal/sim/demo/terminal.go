package demo

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	width = 80
	// gutter is the column of who speaks.
	gutter    = 16
	textWidth = width - gutter - len(" | ")
)

// style is a parameter of the terminal's "select graphic rendition" escape.
type style string

const (
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

// terminal lays text out in two columns: who, and what.
type terminal struct {
	out    io.Writer
	colour bool
	// err is the first failure to write, such as a closed pipe.
	err error
}

func (t *terminal) line(format string, values ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format+"\n", values...)
	}
}

func (t *terminal) paint(s style, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (t *terminal) row(s style, who, what string) {
	t.line("%s   %s", t.paint(s, fmt.Sprintf("%*s", gutter, who)), what)
}

func (t *terminal) quote(s style, who string, paragraphs []string) {
	for _, paragraph := range paragraphs {
		for _, line := range wrap(paragraph, textWidth) {
			t.line("%s", strings.TrimRight(t.paint(s, fmt.Sprintf("%*s │", gutter, who))+" "+line, " "))
			who = ""
		}
	}
}

// wrap breaks at spaces, and leaves a line that fits as it is.
func wrap(text string, limit int) []string {
	if columns(text) <= limit {
		return []string{text}
	}
	indent := ""
	if strings.HasPrefix(text, "- ") {
		indent = "  "
	}
	var lines []string
	for _, word := range strings.Fields(text) {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, word)
		case columns(lines[last])+1+columns(word) > limit:
			lines = append(lines, indent+word)
		default:
			lines[last] += " " + word
		}
	}
	return lines
}

func columns(text string) int { return utf8.RuneCountInString(text) }
