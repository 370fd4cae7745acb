// Package safetext makes text from outside fit to store and to show.
package safetext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Ellipsis ends a text that was cut.
const Ellipsis = "…"

// IsControl tells whether r is a control character, a byte order mark, or changes the direction of text.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && (r == '\ufeff' || unicode.Is(unicode.Bidi_Control, r))
}

// Printable returns valid UTF-8 with a space for every character that does not print, such as a line end.
func Printable(text string) string {
	return spaceFor(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// OneLine returns valid UTF-8 of at most limit bytes, trimmed, with a space for every control character.
func OneLine(text string, limit int) string {
	return Cut(strings.TrimSpace(spaceFor(text, IsControl)), limit)
}

func spaceFor(text string, unwanted func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if unwanted(r) {
			return ' '
		}
		return r
	}, text)
}

// Cut shortens text to at most limit bytes, between characters and with an Ellipsis.
// What it has cut shares no memory with the whole.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(Ellipsis), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + Ellipsis
}
