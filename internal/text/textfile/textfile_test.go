package textfile

import (
	"errors"
	"testing"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "a": "a", "\ufeff": "", "\ufeffa\r\nb\rc\x1a": "a\nb\nc", "Z\xfcrich": "Z\xfcrich", "\x00\x00\x00\x00a": "\x00\x00\x00\x00a",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n", "\xfe\xff\x00\xe9\x00\n": "é\n",
	} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
	for _, data := range []string{"o\x00k\x00", "\x00o\x00k"} {
		if got, err := Decode([]byte(data)); !errors.Is(err, errNoMark) {
			t.Errorf("%q: got %q, %v; want a refusal", data, got, err)
		}
	}
}
