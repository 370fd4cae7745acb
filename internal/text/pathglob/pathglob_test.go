package pathglob

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func someOf(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestGlobsMatchWhatTheyDoInDoublestar(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 1)), 0
	for range 3000 {
		written := someOf(random, 4, "a", "b", "/", "*", "**/", "?", "[ab]", "[!a]", "[a-c]", "x[ba]", "{a,b}", "{a/b,{c,[ab]}}", `\[`, `\]`)
		glob := Compile(written)
		for range 20 {
			path := someOf(random, 4, "a", "b", "c", "/a", "/b", "xa", "[", "]")
			want, got := doublestar.MatchUnvalidated(written, path), glob.Match(path)
			if want {
				matched++
			}
			if want && !strings.HasPrefix(path+"/", glob.Prefix) || want != got && (want || !strings.Contains(path, "[")) {
				t.Fatalf("%q on %q: %v, with the prefix %q", written, path, got, glob.Prefix)
			}
		}
	}
	if matched < 1000 {
		t.Errorf("only %d pairs matched", matched)
	}
}

func TestAPathMatchesItself(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		path := someOf(random, 6, "a", "/", ".", "[id]", "[ab]", "[...x]", "[[...x]]", "{id}", "{a,b}", "{{x}}", "(g)", "[a,b]", "{a, b}", "]", " ", ",")
		if !Compile(path).Match(path) {
			t.Fatalf("%q does not match itself", path)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`a/[id]/{b,[c\]]}/*.[ch]`, "a/[id]/b/d.c")
	f.Fuzz(func(t *testing.T, written, path string) {
		if len(written) > 40 || len(path) > 40 {
			return
		}
		glob := Compile(written)
		if glob.Match(path) && IsASCII(written+path) && !strings.HasPrefix(path+"/", glob.Prefix) {
			t.Errorf("%q matches %q, which does not start with %q", written, path, glob.Prefix)
		}
	})
}
