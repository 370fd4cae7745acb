package safetext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{"  a\tb\r\n": "a b", "a\u202eb\xff": "a b\ufffd", "éééééé": "éééééé", "ééééééa": "éééé…"} {
		if got := OneLine(text, 12); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzNoControlCharacterStays(f *testing.F) {
	f.Add("a\x00\x1b[2J\u009b\u202e\xff\r\nlonger than the limit")
	f.Fuzz(func(t *testing.T, text string) {
		line := OneLine(text, 12)
		if both := line + Printable(text); len(line) > 12 || !utf8.ValidString(both) || strings.ContainsFunc(both, IsControl) {
			t.Errorf("%q gave %q", text, both)
		}
	})
}
