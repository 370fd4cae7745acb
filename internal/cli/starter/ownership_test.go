package starter

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/codeowners"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// convert goes the whole way: CODEOWNERS, the configuration's text, the loaded policy.
func convert(t *testing.T, text string) (*config.Repository, *codeowners.File) {
	t.Helper()
	file, err := codeowners.Parse("CODEOWNERS", []byte(text), "acme")
	must.OK(t, err)
	written, err := Project{Repository: "acme/widgets", Branch: "main", Owners: file, Signers: []string{"acme"}}.Configuration()
	if err != nil {
		t.Fatalf("%v\nfrom:\n%s", err, text)
	}
	loaded := must.Get(config.Parse("file", written))
	return loaded.Repositories[0], file
}

// approvers are those of whom one must approve a path; "nobody" if it is owned, but by none who can.
func approvers(t *testing.T, r *config.Repository, file string) string {
	t.Helper()
	names := r.OwnersOf(file)
	if len(names) == 0 {
		return ""
	}
	category := r.Category(names[0])
	if len(names) > 1 || category.ApprovedByTests {
		t.Fatalf("%s is not left to one signature: %v", file, names)
	}
	if category.Signers.Empty() {
		return "nobody"
	}
	return strings.Join(slices.Concat(category.Signers.Logins, category.Signers.Teams), " ")
}

func TestCodeOwnersKeepTheirMeaning(t *testing.T) {
	clean := `# The default
*            @Global @second
*.js         @js # to the end of the line
/build/logs/ @acme/Tests
docs/*       @writer docs@example.org
apps/        @apps
/apps/github
**/cache     @cache
my\ file\*   @spaces
/keys/       security@example.org
/vendor/     @other/team
*.[ch]       @range
!keep        @negated
\#hash       @hash
/src/        @a, @b
`
	for form, text := range map[string]string{
		"clean":   clean,
		"Windows": "\ufeff" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", " \r\n"),
		"pasted":  strings.ReplaceAll(clean, "  ", "\u00a0\t"),
	} {
		r, file := convert(t, text)
		for name, want := range map[string]string{
			"README": "global second", "a/b.js": "js", "a/B.JS": "global second",
			"build/logs/a/b": "acme/tests", "x/build/logs/a": "global second", "build/logs": "global second",
			"docs/a.md": "writer", "docs/a/b.md": "global second", "x/docs/a.md": "global second",
			"x/apps/a": "apps", "apps/github/a.js": "", "a/cache/b/c": "cache",
			"a/my file*": "spaces", "a/my files": "global second",
			"keys/a": "nobody", "vendor/a": "nobody",
			"a.c": "global second", "keep": "global second", "#hash": "global second", "src/a": "global second",
		} {
			if got := approvers(t, r, name); got != want {
				t.Errorf("%s: %s is approved by %q, want %q", form, name, got, want)
			}
		}
		lines := lists.Map(file.Problems, func(problem codeowners.Problem) int { return problem.Line })
		if diff := cmp.Diff([]int{5, 10, 11, 12, 13, 14, 15}, lines); diff != "" {
			t.Errorf("%s: the lines reported:\n%s", form, diff)
		}
	}
}

// matches is a second reading of GitHub's rules, which shares nothing with the translation.
func matches(pattern, file string) bool {
	body, directoryOnly := strings.CutSuffix(pattern, "/")
	want, names := strings.Split(strings.TrimPrefix(body, "/"), "/"), strings.Split(file, "/")
	if !strings.Contains(body, "/") {
		want = append([]string{"**"}, want...)
	}
	if !directoryOnly && matchesWhole(want, names) {
		return true
	}
	if strings.HasSuffix(pattern, "/*") {
		return false
	}
	for depth := 1; depth < len(names); depth++ {
		if matchesWhole(want, names[:depth]) {
			return true
		}
	}
	return false
}

func matchesWhole(want, names []string) bool {
	switch {
	case len(want) == 0 || len(names) == 0:
		return len(want) == len(names)
	case want[0] == "**":
		return len(want) == 1 || matchesWhole(want[1:], names) || matchesWhole(want, names[1:])
	}
	same, _ := path.Match(want[0], names[0])
	return same && matchesWhole(want[1:], names[1:])
}

func TestAnyCodeOwnersFileAgreesWithASecondMatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	join := func(from []string, most int) string {
		parts := make([]string, 1+random.IntN(most))
		for i := range parts {
			parts[i] = pick(from)
		}
		return strings.Join(parts, "/")
	}
	segments := []string{"a", "a", "b", "*", "*", "**", "**", "*.go", "a*", "a**", "***", "?", "a?", `x\ y`, `\*`, `\[a\]`, "{a,b}", "é", "re:a", "^a$", "a#", "null", `q"'`, ".a", "@a"}
	names := []string{"a", "a", "a", "b", "b", "A", "ab", "a.go", ".go", "x y", "*", "[a]", "{a,b}", "é", "re:a", "^a$", "a#", "null", `q"'`, ".a", "@a", "a\nb"}
	owners := [][2]string{
		{"", ""}, {"@one", "one"}, {"@Two @one", "one two"}, {"@acme/one", "acme/one"}, {"@one-two", "one-two"},
		{"@tests", "tests"}, {"@123", "123"}, {"@null x@example.org", "null"}, {"x@example.org", "nobody"},
	}
	owned := 0
	for range 400 {
		var text strings.Builder
		var patterns, signers []string
		for range 1 + random.IntN(5) {
			pattern, owner := pick([]string{"", "/"})+join(segments, 3)+pick([]string{"", "", "/"}), owners[random.IntN(len(owners))]
			patterns, signers = append(patterns, pattern), append(signers, owner[1])
			text.WriteString(pattern + " " + owner[0] + pick([]string{"\n", " # @stranger\n", "\n* @stranger bad\n"}))
		}
		r, _ := convert(t, text.String())
		for range 200 {
			file, want := join(names, 4), ""
			for i, pattern := range patterns {
				if matches(pattern, file) {
					want = signers[i]
				}
			}
			if got := approvers(t, r, file); got != want {
				t.Fatalf("%q is approved by %q, want %q, under:\n%s", file, got, want, &text)
			}
			if want != "" {
				owned++
			}
		}
	}
	if owned < 8000 {
		t.Errorf("only %d of 80,000 paths had an owner, which proves little", owned)
	}
}

func TestCodeOwnersIsLookedForInGitHubsOrder(t *testing.T) {
	checkout := fstest.MapFS{}
	for _, name := range []string{"docs/CODEOWNERS", "CODEOWNERS", ".github/CODEOWNERS"} {
		checkout[name] = &fstest.MapFile{Data: []byte("* @a")}
		if file, err := codeowners.Read(checkout, "acme"); err != nil || file.Name != name {
			t.Errorf("read %+v, %v; want %s", file, err, name)
		}
	}
	checkout[".github/CODEOWNERS"].Data = make([]byte, 4<<20)
	_, err := codeowners.Read(checkout, "acme")
	must.Fail(t, err, "3 MB")
}

func TestCodeownersLineWithABracketedNameOwnsIt(t *testing.T) {
	file, err := codeowners.Parse("CODEOWNERS", []byte("* @all\n/pages/[id]/ @auth\n[...slug].tsx @auth\n*.md @docs\n"), "acme")
	if err != nil || len(file.Problems) != 2 {
		t.Fatalf("%+v, %v: want a note on each line that GitHub skips", file, err)
	}
	written, err := Project{Repository: "acme/widgets", Branch: "main", Owners: file}.Configuration()
	must.OK(t, err)
	loaded := must.Get(config.Parse("f", written))
	files := config.Files{Repository: loaded.Repositories[0]}
	for path, want := range map[string]string{"pages/[id]/a.tsx": "auth", "app/[...slug].tsx": "auth", "pages/i/a.tsx": "all", "a.md": "docs"} {
		if got := files.Repository.OwnersOf(path); !slices.Equal(got, []string{want}) {
			t.Errorf("%s is owned by %v, want %s", path, got, want)
		}
		files.Paths = append(files.Paths, path)
	}
	if warnings := loaded.Unmatched(files); warnings != nil {
		t.Errorf("every line has a file, but:\n%v", warnings)
	}
}
