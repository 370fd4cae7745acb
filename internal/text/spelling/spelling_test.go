package spelling

import (
	"strings"
	"testing"
)

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"", "", 0}, {"", "abc", 3}, {"Test", "tEST", 0}, {"tset", "test", 1}, {"plese", "please", 1},
		{"kitten", "sitting", 3}, {"café", "cafe", 1}, {strings.Repeat("a", 1<<20), "a", 1 << 20},
	} {
		if got, back := Distance(c.a, c.b), Distance(c.b, c.a); got != c.want || back != c.want {
			t.Errorf("Distance(%.10q, %q) = %d, and %d the other way; want %d", c.a, c.b, got, back, c.want)
		}
	}
}

func TestClosest(t *testing.T) {
	choices := []string{"db", "gpu", "hold", "bold", "Signers", "release_managers"}
	for word, want := range map[string]string{
		"gpus": "gpu", "HOLD": "hold", "bold": "bold", "cold": "hold", "singer": "Signers", "releasemanger": "release_managers",
		"": "", "dq": "", "help": "", "manager": "", strings.Repeat("gpu", 1000): "",
	} {
		if got, ok := Closest(word, choices); got != want || ok != (want != "") {
			t.Errorf("Closest(%.20q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
