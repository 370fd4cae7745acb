package mask

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes are the ways in which programs write a character other than as itself.
// Programs differ in which characters they escape, so each character of a secret
// may be written in any of the ways, whatever became of its neighbours.
var escapes = []func(rune) string{
	// Shells: inside '...' as bash and Python's shlex write it, and as dash writes several quotes in a row.
	table(map[rune]string{'\'': `'\''`}),
	table(map[rune]string{'\'': `'"'"'`}),
	table(map[rune]string{'\'': `'"'`}),
	// Shells: inside "...", inside $'...', and bare.
	table(map[rune]string{'"': `\"`, '\\': `\\`, '$': `\$`, '`': "\\`"}),
	table(map[rune]string{'\'': `\'`, '\\': `\\`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, '\x1b': `\E`}),
	func(r rune) string { return `\` + string(r) },
	eachByte(`\%03o`), eachByte(`\x%02x`), backslashEachByte,
	// JSON, and Go's and Python's strings.
	table(map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\f': `\f`, '\r': `\r`}),
	eachUTF16(`\u%04x`), eachUTF16(`\u%04X`), whole(`\U%08x`), whole(`\x%02x`),
	// URLs.
	eachByte(`%%%02X`), eachByte(`%%%02x`), table(map[rune]string{' ': "+"}),
	// XML and HTML.
	table(map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&quot;", '\'': "&apos;"}),
	whole("&#%d;"), whole("&#x%X;"), whole("&#x%x;"),
}

func table(escaped map[rune]string) func(rune) string {
	return func(r rune) string { return escaped[r] }
}

func whole(format string) func(rune) string {
	return func(r rune) string { return fmt.Sprintf(format, r) }
}

func eachByte(format string) func(rune) string {
	return func(r rune) (text string) {
		for _, b := range []byte(string(r)) {
			text += fmt.Sprintf(format, b)
		}
		return text
	}
}

// backslashEachByte is how bash escapes where the locale is not UTF-8.
func backslashEachByte(r rune) (text string) {
	for _, b := range []byte(string(r)) {
		text += string([]byte{'\\', b})
	}
	return text
}

func eachUTF16(format string) func(rune) string {
	return func(r rune) (text string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			text += fmt.Sprintf(format, unit)
		}
		return text
	}
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// spellings lists a character as it is, escaped, and escaped twice, as JSON is in a shell's trace.
func spellings(character string) []string {
	all := []string{character}
	if r, _ := utf8.DecodeRuneInString(character); isAlphanumeric(r) || !utf8.ValidString(character) {
		return append(all, `\`+character) // bash traces the right side of [[ a == "b" ]] so
	}
	for range 2 {
		for _, text := range all {
			for _, escape := range escapes {
				all = append(all, escapeAll(text, escape))
			}
		}
		slices.Sort(all)
		all = slices.Compact(all)
	}
	return all
}

func escapeAll(text string, escape func(rune) string) string {
	if !utf8.ValidString(text) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if isAlphanumeric(r) || escape(r) == "" {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(escape(r))
		}
	}
	return escaped.String()
}

// blanks stand for each other, since text is indented, wrapped and put on one line.
const blanks = " \t\r\n"

// blankSpellings include what a shell's trace has between the words of a value that it has split.
func blankSpellings() []string {
	all := []string{"' ", " '", "' '", " $'", "' $'"}
	for _, blank := range blanks {
		all = append(all, spellings(string(blank))...)
	}
	return all
}
