package config

import "testing"

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern      string
		match, other []string
	}{
		{"src", []string{"src", "src/a", "src/a/b"}, []string{"src2/a", "a/src", "Src/a", ""}},
		{"/src/a/", []string{"src/a/b"}, []string{"src/ab", "src"}},
		{"./README.md", []string{"README.md"}, []string{"docs/README.md"}},
		{"/", []string{"a", "a/b"}, nil},
		{"**", []string{"a", ".github/b"}, nil},
		{"*.md", []string{"a.md"}, []string{"docs/a.md", "a.md/b"}},
		{"**/*.{cu,hip}", []string{"a.cu", "a/b/c.hip"}, []string{"a.cuh"}},
		{"pkg/*", []string{"pkg/a"}, []string{"pkg/a/b"}},
		{"pkg/*/", []string{"pkg/a/b", "pkg/a/b/c"}, []string{"pkg/a"}},
		{"pkg/*/**", []string{"pkg/a/b/c"}, []string{"pkg/a"}},
		{`app/\[id\]/`, []string{"app/[id]/page"}, []string{"app/i/page"}},
		{"re:DQM/Si", []string{"DQM/SiStrip/a"}, []string{"x/DQM/Si"}},
		{"re:a/|b/", []string{"a/x", "b/x"}, []string{"x/b/"}},
		{`re:.+/def.*\.xml$`, []string{"a/def_1.xml"}, []string{"a/def.xml.in"}},
		{"re:(?i)^readme", []string{"README"}, []string{"a/README"}},
	} {
		var patterns Patterns
		if err := patterns.add(c.pattern); err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		for _, path := range c.match {
			if which, ok := patterns.Which(path); !ok || which != c.pattern {
				t.Errorf("%s on %s: %q, %v", c.pattern, path, which, ok)
			}
		}
		for _, path := range c.other {
			if patterns.Match(path) {
				t.Errorf("%s matches %s", c.pattern, path)
			}
		}
	}
	if none := (Patterns{}); none.Match("a") || !none.Empty() {
		t.Error("the zero value is not empty")
	}
}

func TestPatternsThatCouldNeverMatchAreRefused(t *testing.T) {
	for _, pattern := range []string{"", "re:", "re:(", "re:a)|(b", "src/[a", "!src", "^src", `.*\.c$`, `src\gpu`, "../a", "a//b"} {
		if err := new(Patterns).add(pattern); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
