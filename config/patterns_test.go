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
		{"pages/[id]/", []string{"pages/[id]/a.tsx", "pages/[id]/b/c"}, []string{"pages/id/a", "pages/[ids]/a"}},
		{"pages/[id]", []string{"pages/[id]/a.tsx"}, []string{"pages/id"}},
		{"pages/[user].tsx", []string{"pages/[user].tsx"}, []string{"pages/user.tsx"}},
		{"src/[ba]/", []string{"src/[ba]/x", "src/a/x", "src/b/y/z"}, []string{"src/c/x", "src/a"}},
		{"**/[xyx].c", []string{"a/[xyx].c", "a/y.c"}, []string{"a/z.c"}},
		{"[a]/[b]/[c]/[d]/[e]/[f]/[g]/*.[ch]", []string{"[a]/[b]/[c]/[d]/[e]/[f]/[g]/x.h", "a/b/c/d/e/f/g/x.c"}, nil},
		{"app/[...slug]/", []string{"app/[...slug]/a"}, []string{"app/s/a"}},
		{"app/[...slug]/[[...rest]]/[blog-post]", []string{"app/[...slug]/[[...rest]]/[blog-post]/a"}, []string{"app/s/[[...rest]]/[blog-post]/a"}},
		{"app/(shop)/@modal/(..)$id/", []string{"app/(shop)/@modal/(..)$id/a"}, []string{"app/shop/@modal/(..)$id/a"}},
		{"pages/[id]/*.tsx", []string{"pages/[id]/a.tsx"}, []string{"pages/[id]/a.ts", "pages/[id]/b/a.tsx"}},
		{"**/[env]/v[1]/*.[jt]s", []string{"a/[env]/v[1]/b.js", "[env]/v1/b.ts", "e/v1/b.ts"}, []string{"[env]/v1/b.cs"}},
		{"api/{id}/*.{c, h}", []string{"api/{id}/a.h", "api/id/a.c"}, []string{"api/{id}/a.x"}},
		{"{{a}}/{{b}}/{{c}}/{{project.name}}.py", []string{"{{a}}/{{b}}/{{c}}/{{project.name}}.py"}, []string{"a/b/c/project.name.py"}},
		{"{app,pages}/[id]/", []string{"pages/[id]/a"}, []string{"src/[id]/a"}},
		{"src/[ab]/[a-z]/[Dd]/[!x]/", []string{"src/b/k/D/y/f", "src/[ab]/k/d/y/f"}, []string{"src/c/k/d/y/f", "src/a/k/d/x/f"}},
		{"src/{a,b}", []string{"src/a", "src/b/c"}, []string{"src/c/d"}},
		{"**/tests", []string{"tests/a", "a/tests/b/c", "a/tests"}, []string{"a/tests2/b"}},
		{"//src/.//a//", []string{"src/a/b"}, []string{"src/b"}},
		{`.\src\[id]\`, []string{"src/[id]/a"}, []string{"src/a"}},
		{`src\gpu\*.cu`, []string{"src/gpu/a.cu"}, []string{"src/gpu/a.c"}},
		{`my\ docs`, []string{"my docs/a"}, []string{"my/ docs/a"}},
		{"caf\u00e9/", []string{"caf\u00e9/a", "cafe\u0301/a"}, []string{"cafe/a"}},
		{"cafe\u0301/*.md", []string{"caf\u00e9/a.md", "cafe\u0301/a.md"}, []string{"cafe/a.md"}},
		{"re:cafe\u0301/", []string{"caf\u00e9/a", "cafe\u0301/a"}, []string{"cafe/a"}},
		{"re:.*/(?i:readme)(-old)?.md", []string{"a/README.md", "a/readme-old.md"}, []string{"a/readme.txt"}},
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
	for _, pattern := range []string{"", "re:", "re:(", "re:a)|(b", "src/[a", "!src", "^src", `.*\.c$`, "../a", "a/../b",
		`src\*.c`, `app\[id]`, `app\x/\[id\]`, `\w+\.c`, `C:\src`, "https://github.com/a/b/tree/main/src"} {
		if err := new(Patterns).add(pattern); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
