package termtext

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Escape starts every escape sequence.
const Escape = ansi.ESC

// Sequence measures the escape sequence with which text starts. It is open if more bytes may continue it.
//
// A title, link or other string counts only if it is closed on its own line, and otherwise has the length 1.
// A terminal would swallow all that follows it, and that may be a test's failure.
func Sequence[T string | []byte](text T) (length int, open bool) {
	_, _, length, state := ansi.DecodeSequence(text, ansi.NormalState, nil)
	if !isString(text[:length]) {
		return length, state != ansi.NormalState
	}
	if text[length-1] == ansi.ST {
		// The library ends a string at this byte, which in UTF-8 is part of a character.
		return Sequence(strings.ReplaceAll(string(text[:min(len(text), maxSequence)]), "\x9c", "?"))
	}
	switch sequence := string(text[:length]); {
	case strings.Contains(sequence, "\n"):
		return 1, false
	case state == ansi.NormalState && (strings.HasSuffix(sequence, "\a") || strings.HasSuffix(sequence, "\x1b\\")):
		return length, false
	}
	return 1, state != ansi.NormalState || string(text[length:min(len(text), length+2)]) == "\x1b"
}

func isString[T string | []byte](sequence T) bool {
	return len(sequence) > 1 && strings.ContainsRune("]PX^_", rune(sequence[1]))
}

// withoutRunOn drops the end of a sequence that may be text. One that was cut short runs on
// into the next words, as in "ESC FAILED" or "ESC [3 --- FAIL", and they may be a test's failure.
func withoutRunOn(sequence string) string {
	if end := strings.IndexAny(sequence, " -"); end >= 0 && !isString(sequence) {
		return sequence[:end]
	}
	if len(sequence) == 2 && unicode.IsLetter(rune(sequence[1])) {
		return sequence[:1]
	}
	return sequence
}

// Strip drops the escape sequences of a text: colours, cursor moves and links.
func Strip(text string) string {
	var plain strings.Builder
	for at := strings.IndexByte(text, Escape); at >= 0; at = strings.IndexByte(text, Escape) {
		length, _ := Sequence(text[at:])
		plain.WriteString(text[:at])
		text = text[at+len(withoutRunOn(text[at:at+length])):]
	}
	return plain.String() + text
}

// Plain is Strip that returns valid UTF-8, and drops control characters too, other than tab and newline.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\u2028', r == '\u2029':
			return '\n'
		case r != '\t' && r != '\n' && safetext.IsControl(r):
			return -1
		}
		return r
	}, Strip(text))
}
