package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
)

// Characters that YAML reserves, but that people write unquoted, pass through
// the parser as Unicode noncharacters. One rune stands for one, so columns hold.
const (
	atMask   = "\uFDD0"
	starMask = "\uFDD1"
	// colonMask keeps the parser from ending a key inside {a: group:core}.
	colonMask = "\uFDD2"
	// badByte stands for bytes that are not UTF-8, which do no harm in a comment.
	badByte = "\uFDD3"
)

var (
	unmask = strings.NewReplacer(atMask, "@", starMask, "*", colonMask, ":")
	// globStar is a "*" that cannot start an alias.
	globStar = regexp.MustCompile(`\*(?:[^\pL\pN_]|$)`)
	// innerColon is a ":" within a word.
	innerColon  = regexp.MustCompile(`([^\s"'\]}:]):([^\s"',\[\]{}])`)
	newlines    = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	oddSpaces   = strings.NewReplacer(":\u00a0", ": ", "-\u00a0", "- ", ",\u00a0", ", ", "\u00a0#", " #")
	blockHeader = regexp.MustCompile(`[:-]\s+(?:[&!]\S+\s+)*[|>][-+0-9]*(?:\s+#.*)?$`)
)

// PlainText returns a file as UTF-8, without a byte order mark, and with lines that end in "\n".
func PlainText(data []byte) string {
	text := newlines.Replace(string(fromUTF16(data)))
	// Old Windows tools end a file with Ctrl-Z.
	return strings.TrimRight(strings.TrimLeft(text, "\uFEFF"), "\x1a")
}

// cleanText turns a file as it was saved into text that the parser reads as it looks.
func cleanText(report *Report, data []byte) (string, bool) {
	if len(data) > MaxBytes {
		report.Add(Pos{}, fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20), "check that it is the right file, or shorten it")
		return "", false
	}
	text := PlainText(data)
	lines := strings.Split(text, "\n")
	dropFence(lines)
	isJSON := strings.HasPrefix(strings.TrimLeft(text, "\uFEFF \t\n"), "{")
	ok, blockIndent := true, -1
	for i, line := range lines {
		if at := strings.IndexFunc(line, isForbidden); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			report.Add(Pos{i + 1, utf8.RuneCountInString(line[:at]) + 1}, fmt.Sprintf("the file holds the control character %U", r), "remove it, and save the file as plain UTF-8 text")
			return "", false
		}
		line = strings.TrimRight(strings.ToValidUTF8(line, badByte), " \t\u00a0")
		content := strings.TrimLeft(line, " \t\u00a0")
		indent := strings.ReplaceAll(line[:len(line)-len(content)], "\u00a0", " ")
		spaces := len(indent) - len(strings.TrimLeft(indent, " "))
		if content != "" && (blockIndent < 0 || spaces <= blockIndent) {
			if spaces < len(indent) && !isJSON && content[0] != '#' {
				report.Add(Pos{i + 1, spaces + 1}, "the line is indented with a tab", "YAML takes only spaces for indentation, so replace each tab with spaces")
				ok = false
			}
			indent, content, blockIndent = strings.ReplaceAll(indent, "\t", " "), plainSpaces(content), -1
			if content[0] != '#' && blockHeader.MatchString(content) {
				blockIndent = spaces
			}
		}
		lines[i] = indent + mask(content)
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n") + "\n", ok
}

// dropFence blanks the Markdown fence around a file that was copied from a page or a chat.
func dropFence(lines []string) {
	first, last := 0, len(lines)-1
	for first < last && strings.TrimSpace(lines[first]) == "" {
		first++
	}
	for first < last && strings.TrimSpace(lines[last]) == "" {
		last--
	}
	if first < last && strings.HasPrefix(lines[first], "```") && strings.TrimSpace(lines[last]) == "```" {
		lines[first], lines[last] = "", ""
	}
}

// plainSpaces mends the no-break spaces of text copied from a web page, but leaves quoted text alone.
func plainSpaces(line string) string {
	end := strings.IndexAny(line, `"'`)
	if end < 0 {
		end = len(line)
	}
	return oddSpaces.Replace(line[:end]) + line[end:]
}

func mask(line string) string {
	line = strings.ReplaceAll(line, "@", atMask)
	// Twice, because in "a:b:c" the matches overlap.
	for range 2 {
		if strings.Contains(line, ":") {
			line = innerColon.ReplaceAllString(line, "${1}"+colonMask+"${2}")
		}
	}
	if !strings.Contains(line, "*") {
		return line
	}
	return globStar.ReplaceAllStringFunc(line, func(match string) string { return starMask + match[1:] })
}

func isForbidden(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || r >= '\uFDD0' && r <= '\uFDD3'
}

// fromUTF16 converts data if a byte order mark, or the zero byte of an ASCII letter, shows it to be UTF-16.
func fromUTF16(data []byte) []byte {
	var order utf.Endianness
	switch {
	case len(data) < 2:
		return data
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), data[0] != 0 && data[1] == 0:
		order = utf.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		order = utf.BigEndian
	default:
		return data
	}
	converted, err := utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	return converted
}
