package yamlfile

import (
	"regexp"
	"strings"
)

// blockHeader starts a block scalar, with the style, and the indentation and chomping in either order.
var blockHeader = regexp.MustCompile(`^([|>])([-+]?)([1-9]?)([-+]?)(?:[\s\x{a0}]+(?:#.*)?)?$`)

// block is a scalar under "|" or ">". It is read here and not by the parser,
// which drops blanks at the end of some and refuses others that are valid.
type block struct {
	folded bool
	chomp  string
	// parent is the indentation of its key or dash. Its own is 0 until a line shows it.
	parent, indent int
	// pasted means that no-break spaces indent it, as in text copied from a web page.
	pasted bool
	lines  []string
}

// parseBlockHeader returns nil if text is no header.
func parseBlockHeader(text string, parent int) *block {
	parts := blockHeader.FindStringSubmatch(text)
	if parts == nil || parts[2] != "" && parts[4] != "" {
		return nil
	}
	b := &block{folded: parts[1] == ">", chomp: parts[2] + parts[4], parent: parent}
	if parts[3] != "" {
		b.indent = max(parent, 0) + int(parts[3][0]-'0')
	}
	return b
}

// add takes the next line, or returns false if that is past the end.
func (b *block) add(line string) bool {
	least := max(b.indent, b.parent+1, 1)
	if b.pasted || leadingSpaces(line) < least {
		spaced := plainIndent(line)
		b.pasted = b.pasted || b.indent == 0 && spaced != line && !isBlank(line)
		line = spaced
	}
	switch spaces := leadingSpaces(line); {
	case spaces < least && !isBlank(line):
		return false
	case b.indent == 0 && strings.Trim(line, " \t") != "":
		b.indent = spaces
	}
	b.lines = append(b.lines, line)
	return true
}

func (b *block) text() string {
	var text strings.Builder
	previous, breaks := "", 0
	for _, line := range b.lines {
		if b.indent == 0 || len(line) == b.indent || leadingSpaces(line) < b.indent {
			breaks++
			continue
		}
		line = line[b.indent:]
		if b.folded && isFoldable(previous) && isFoldable(line) {
			if breaks--; breaks == 0 {
				text.WriteString(" ")
			}
		}
		text.WriteString(strings.Repeat("\n", breaks) + line)
		previous, breaks = line, 1
	}
	switch {
	case b.chomp == "+":
		text.WriteString(strings.Repeat("\n", breaks))
	case b.chomp == "" && previous != "":
		text.WriteString("\n")
	}
	return text.String()
}

func isFoldable(line string) bool { return line != "" && line[0] != ' ' && line[0] != '\t' }
