package demo

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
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

var (
	hidden    = regexp.MustCompile(`(?s)<!--.*?-->|</?(details|summary|sub)>|\*\*|(?m:^#+ )|(?m:^` + "```" + `[^\n]*\n?)`)
	folded    = regexp.MustCompile(`(?s)<details>\s*<summary>(.*?)</summary>.*?</details>\s*`)
	link      = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	escaped   = regexp.MustCompile(`\\([[:punct:]])`)
	tableRule = regexp.MustCompile(`^\|[-:| ]+\|$`)
	blankRun  = regexp.MustCompile(`\n{3,}`)
)

// plainText turns the little Markdown that the bot writes into lines for a terminal.
// What GitHub would show folded stays folded.
func plainText(markdown string) []string {
	text := folded.ReplaceAllString(markdown, "▸ $1\n")
	text = link.ReplaceAllString(hidden.ReplaceAllString(text, ""), "[$1]")
	text = blankRun.ReplaceAllString(strings.TrimSpace(text), "\n\n")
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for line := range strings.SplitSeq(text, "\n") {
		if tableRule.MatchString(line) {
			continue
		}
		cells := []string{line}
		if strings.HasPrefix(line, "|") {
			cells = strings.Split(strings.TrimSpace(strings.Trim(line, "|")), " | ")
		}
		for i, cell := range cells {
			cells[i] = termtext.Plain(html.UnescapeString(escaped.ReplaceAllString(strings.ReplaceAll(cell, "\u200b", ""), "$1")))
		}
		_, _ = table.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder does not fail
	}
	_ = table.Flush()
	return strings.Split(strings.TrimSuffix(aligned.String(), "\n"), "\n")
}
