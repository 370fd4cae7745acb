package termtext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func filter(text string, colours bool, chunk int) string {
	var out strings.Builder
	w := NewWriter(&out, colours)
	for rest := []byte(text); len(rest) > 0; rest = rest[min(chunk, len(rest)):] {
		_, _ = w.Write(rest[:min(chunk, len(rest))]) // a Builder takes everything
	}
	_ = w.Close()
	return out.String()
}

func TestOnlyTextAndColoursPassHoweverTheyAreCut(t *testing.T) {
	for text, want := range map[string]string{
		"naïve ✓\tok\r\n":                   "naïve ✓\tok\r\n",
		"\x1b[1;31mred":                     "\x1b[1;31mred\x1b[0m\n",
		"a\x1b[2J\x1b[6n\x1bc\x1b(0b\n":     "ab\n",
		"a\x1b]52;c;eA==\ab\x1bPq\x1b\\c\n": "abc\n",
		"a\x1b]0;never ends\nb\n":           "a]0;never ends\nb\n",
		"a\u009b2J\u202e\b\x00\x9b\n":       "a2J\ufffd\n",
		"\x1b[>4;2m\n":                      "\n",
		"\x1b]" + strings.Repeat("x", 300):  "]" + strings.Repeat("x", 300) + "\n",
	} {
		for _, chunk := range []int{1, 2, 3, len(text)} {
			if got := filter(text, true, chunk); got != want {
				t.Errorf("%q in chunks of %d: got %q, want %q", text, chunk, got, want)
			}
		}
	}
}

func TestASequenceThatIsCutShortHidesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b]0;✓ built\aFAIL":     "FAIL",
		"\x1bFAILED \x1b(B\x1b7a":  "FAILED a",
		"\x1b---> test":            "---> test",
		"\x1b[3--- FAIL":           "--- FAIL",
		"\x1b(  not ok":            "  not ok",
		"\x1b]0;FAIL":              "]0;FAIL",
		"\x1b_a\nFAIL\x1b\\":       "_a\nFAIL",
		"\x1b^FAIL \x1b[31mb\x1b[": "^FAIL b",
	} {
		if got := Strip(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzNoControlCharacterPasses(f *testing.F) {
	f.Add("\x1b[31ma\x1b\x1b[[2J\xc2\xc2\x9b", uint8(1))
	f.Fuzz(func(t *testing.T, text string, chunk uint8) {
		got := filter(text, false, int(chunk)+1)
		drives := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, drives) || got != filter(text, false, len(text)) {
			t.Errorf("%q gave %q", text, got)
		}
	})
}
