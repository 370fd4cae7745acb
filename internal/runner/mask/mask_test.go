package mask

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func inChunks(t *testing.T, text string, size int, secrets ...string) string {
	var out strings.Builder
	w := NewWriter(&out, secrets...)
	for chunk := range slices.Chunk([]byte(text), size) {
		if n, err := w.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(chunk), err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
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
		{"{\r\n key line\r\n}", "{\r\n ***\r\n}", []string{"{\n  key line\n}"}},
		{"ein Schlüssel", "ein ***", []string{"Schlüssel"}},
		{"a b", "a b", []string{"", " "}},
	} {
		for size := 1; size <= len(c.text); size++ {
			if got := inChunks(t, c.text, size, c.secrets...); got != c.want {
				t.Errorf("%q in chunks of %d: got %q, want %q", c.text, size, got, c.want)
			}
		}
	}
}

func TestOnlyThePossibleStartOfASecretIsHeldBack(t *testing.T) {
	var out strings.Builder
	if _, err := io.WriteString(NewWriter(&out, "sesame"), "50% done, ses"); err != nil || out.String() != "50% done, " {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestWriteErrorsArePassedOn(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	if _, err := io.WriteString(NewWriter(closed, "sesame"), "text"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// slowly masks a whole text by trying each secret at each place.
func slowly(text string, secrets []string) string {
	var out []byte
	hiddenUntil := -1
	for i := range len(text) {
		continues := i <= hiddenUntil
		for _, secret := range secrets {
			if strings.HasPrefix(text[i:], secret) {
				hiddenUntil = max(hiddenUntil, i+len(secret))
			}
		}
		if i >= hiddenUntil {
			out = append(out, text[i])
		} else if !continues {
			out = append(out, Replacement...)
		}
	}
	return string(out)
}

func FuzzWriter(f *testing.F) {
	f.Add("aabaabaaab", "aab", "baaa", uint8(0))
	f.Add("first line\r\nsecond line\r\n", "first line\nsecond line", "*", uint8(4))
	f.Add("abababab\xff", "abab", "b\xff", uint8(2))
	f.Fuzz(func(t *testing.T, text, first, second string, size uint8) {
		want := slowly(text, forms([]string{first, second}))
		if got := inChunks(t, text, int(size)+1, first, second); got != want || String(text, first, second) != want {
			t.Errorf("got %q in chunks and %q whole, want %q", got, String(text, first, second), want)
		}
	})
}

func TestWhatACutLeavesOfASecretIsHidden(t *testing.T) {
	for text, want := range map[string]string{
		"key open-sesame-1234 used": "key *** used",
		"key open-sesam":            "key ***",
		"key open-sesam… or more":   "key ***… or more",
		"...esame-1234 used":        "...*** used",
		"the door is open":          "the door is open",
	} {
		if got := Cut(text, "open-sesame-1234"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
