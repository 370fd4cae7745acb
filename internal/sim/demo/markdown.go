package demo

import (
	"html"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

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
