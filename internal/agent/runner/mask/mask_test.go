package mask

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func secretsOf(values ...string) *Secrets {
	named := map[string]string{}
	for i, value := range values {
		named[fmt.Sprint("S", i)] = value
	}
	return New(named)
}

func inChunks(t *testing.T, text string, size int, secrets *Secrets) string {
	var out strings.Builder
	w := secrets.NewWriter(&out)
	for chunk := range slices.Chunk([]byte(text), size) {
		if n, err := w.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(chunk), err)
		}
	}
	must.OK(t, w.Close())
	return out.String()
}

func TestEveryChunkSize(t *testing.T) {
	for _, c := range []struct {
		text, want string
		secrets    []string
	}{
		{"a sesame b sesame", "a *** b ***", []string{"sesame"}},
		{"ends in sesa", "ends in sesa", []string{"sesame"}},
		{"sesesame", "se***", []string{"sesame"}},
		{"<abcdef>", "<***>", []string{"abcd", "cdef"}},
		{"<abcde> <abcdef>", "<***e> <***>", []string{"abcd", "abcdef"}},
		{"=sesame;", "=***;", []string{" sesame\r\n"}},
		{"{\r\n key line\r\n} {}", "*** {}", []string{"{\n  key line\n}"}},
		{"{\r\n key line,\r\n}", "{\r\n ***,\r\n}", []string{"{\n  key line\n}"}},
		{`+ : 'ab'\''cd-1234' ab%27cd-123`, "+ : '***' ab%27cd-123", []string{"ab'cd-1234"}},
		{"YWInY2\nQtMTIzNAo=\n", "***\n", []string{"ab'cd-1234"}},
		{"<ab'\x1b[01;31m\x1b[Kcd\x1b[m\x1b[K-12\x1b(B34\x1b[0m>", "<***\x1b[0m>", []string{"ab'cd-1234"}},
		{"<ses\x1b]8;;file:a\x1b\\ame\x1b]8;;\a>", "<***\x1b]8;;\a>", []string{"sesame"}},
		{"<\x1b_ses\x1b[1mame>", "<\x1b_***>", []string{"sesame"}},
		{"<ses\x1b_note\x1b\\ame>", "<***>", []string{"sesame"}},
		{"\x1b[1mses\x1b[0mam \x1b[1msesame\x1b", "\x1b[1mses\x1b[0mam \x1b[1m***\x1b", []string{"sesame"}},
		{"ein Schlüssel", "ein ***", []string{"Schlüssel"}},
		{"a b", "a b", []string{"", " "}},
	} {
		secrets := secretsOf(c.secrets...)
		for size := 1; size <= len(c.text); size++ {
			if got := inChunks(t, c.text, size, secrets); got != c.want {
				t.Errorf("%q in chunks of %d: got %q, want %q", c.text, size, got, c.want)
			}
		}
	}
}

func TestOnlyThePossibleStartOfASecretIsHeldBack(t *testing.T) {
	var out strings.Builder
	if _, err := io.WriteString(secretsOf("sesame").NewWriter(&out), "50% done, ses"); err != nil || out.String() != "50% done, " {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestEndlessColoursAreNotHeldBack(t *testing.T) {
	var out strings.Builder
	text := "ses" + strings.Repeat("\x1b[0m", longestColours)
	if _, err := io.WriteString(secretsOf("sesame").NewWriter(&out), text); err != nil || out.String() != text {
		t.Errorf("got %d of %d bytes, %v", out.Len(), len(text), err)
	}
}

func TestWriteErrorsArePassedOn(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	_, err := io.WriteString(secretsOf("sesame").NewWriter(closed), "a text.")
	must.FailWith(t, err, io.ErrClosedPipe)
}

// slowly masks a whole text by trying each pattern at each place.
func slowly(text string, secrets searcher) string {
	var out []byte
	hiddenUntil := -1
	for i := range len(text) {
		continues := i <= hiddenUntil
		for _, f := range secrets {
			for _, p := range f.patterns {
				if length, _ := match(p.steps, []byte(text[i:])); length > 0 {
					hiddenUntil = max(hiddenUntil, i+length)
				}
			}
		}
		if i >= hiddenUntil {
			out = append(out, text[i])
		} else if !continues {
			out = append(out, replacement...)
		}
	}
	return string(out)
}

func FuzzWriter(f *testing.F) {
	f.Add("aabaabaaab", "aab", "baaa", uint8(0))
	f.Add("first line\r\nsecond line\r\n", "first line\nsecond line", "*", uint8(4))
	f.Add("abababab\xff", "abab", "b\xff", uint8(2))
	f.Add(`'ab'\''cd-1234' YWInY2Qt\nMTIzNA== a+b\\`, "ab'cd-1234", `a b\`, uint8(1))
	f.Fuzz(func(t *testing.T, text, first, second string, size uint8) {
		secrets := secretsOf(first, second)
		want := slowly(text, secrets.hidden)
		if strings.Contains(text, "\x1b") {
			// slowly knows no colours, so it finds only some of what is hidden.
			if got := inChunks(t, text, int(size)+1, secrets); want != text && got == text {
				t.Errorf("nothing is hidden in %q", text)
			}
			return
		}
		if got := inChunks(t, text, int(size)+1, secrets); got != want || secrets.String(text) != want {
			t.Errorf("got %q in chunks and %q whole, want %q", got, secrets.String(text), want)
		}
		for _, part := range parts(strings.TrimSpace(first)) {
			if !strings.Contains(part, "*") && strings.Contains(want, part) {
				t.Errorf("%q is left in %q", part, want)
			}
		}
		if found := detects(text, int(size)+1, secrets); !found && slowly(text, secrets.refused) != text || found && want == text && !strings.Contains(text, "*") {
			t.Errorf("detected: %t, in what is masked as %q", found, want)
		}
		secrets.Cut(text)
	})
}

func detects(text string, size int, secrets *Secrets) bool {
	d := secrets.NewDetector()
	for chunk := range slices.Chunk([]byte(text), size) {
		if _, err := d.Write(chunk); err != nil {
			return true
		}
	}
	return false
}

func TestWhatAFileMayShareWithASecret(t *testing.T) {
	secrets := secretsOf("7 bytes", "8 bytes!", "[default]\nkey = 0123456789\nx", "-----BEGIN KEY-----\nshort\n-----END KEY-----")
	for text, want := range map[string]bool{
		"7 bytes": false, "8 bytes!": true, "8 \x1b[1mby\x1b[0mtes!": true, "[default]": false, "key = 0123456789": true,
		"-----BEGIN KEY-----\nother\n-----END KEY-----": false, `-----BEGIN KEY-----\nshort\n-----END KEY-----`: true,
	} {
		if got := detects(text, 3, secrets); got != want {
			t.Errorf("%q: detected: %t", text, got)
		}
	}
}

func TestASecretIsHiddenWithoutItsLeadingHash(t *testing.T) {
	if got := secretsOf("#open-sesame").Cut("a.cc:1: open-sesame"); got != "a.cc:1: ***" {
		t.Errorf("got %q", got)
	}
}

func TestWhatACutLeavesOfASecretIsHidden(t *testing.T) {
	for text, want := range map[string]string{
		"key open-sesame-1234 used": "key *** used",
		"key open-sesam":            "key ***",
		"key open-sesam… or more":   "key ***… or more",
		"...esame-1234 used":        "...*** used",
		"key open%2Dses…":           "key ***…",
		`...same\u002d1234 used`:    "...*** used",
		"key b3Blbi1zZXNh":          "key ***",
		"a long tab…":               "a long tab…",
		"the door is open":          "the door is open",
	} {
		if got := secretsOf("open-sesame-1234").Cut(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
