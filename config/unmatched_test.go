package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestBracketedDirectoryNeedsItsOwnSigner(t *testing.T) {
	r := mustParse(t, oneRepository+onePipeline+`
categories:
  web: {signers: [a], paths: [pages/]}
  auth: {signers: [b], paths: ["pages/[id]/", pages/[env]/, "pages/caf\u00e9"]}
`).Repositories[0]
	for _, path := range []string{"pages/[id]/a.tsx", "pages/[env]/a.tsx", "pages/cafe\u0301/a.tsx"} {
		equal(t, r.OwnersOf(path), list("auth web"))
	}
	equal(t, r.OwnersOf("pages/id/a.tsx"), list("web"))
}

func TestAWordThatMayBeASetTakesAPathFromNoOwner(t *testing.T) {
	r := mustParse(t, oneRepository+onePipeline+`
categories: {web: [a], auth: [b]}
owners:
- {paths: [pages/], categories: [web]}
- {paths: ["pages/[user]/", "pages/[ab]/", "lib/[ba]/"], categories: [auth]}
`).Repositories[0]
	for path, owners := range map[string]string{"pages/[user]/x": "auth", "pages/a/x": "auth", "lib/a/x": "auth", "pages/u/x": "auth web", "pages/x/x": "web"} {
		equal(t, r.OwnersOf(path), list(owners))
	}
}

func TestArtifactsAndReportsTakePathsFromWindows(t *testing.T) {
	stage := mustParse(t, oneRepository+`pipelines: {p: {stages: {s: {run: make, artifacts: 'out\bin\', reports: '.\out\*.xml'}}}}`).
		Repositories[0].Branches[0].Pipeline.Stages[0]
	equal(t, append(stage.Artifacts, stage.Reports...), list("out/bin out/*.xml"))
}

func TestUnmatchedPatternsAreNamedWithTheirLikelyCause(t *testing.T) {
	c := mustParse(t, `repositories: [a/one, a/two]
categories:
  core: {signers: [a], paths: [src/, Docs/, site/]}
owners:
- {paths: ["**/*.c", "**/*.c/**", "*.md"], categories: [core]}
watchers: {a: ["s*"]}
path_labels: {web: ['re:pages/[id]/', 'pages/[id]']}
optional_tests: {slow: [gone/]}
pipelines: {p: {stages: {s: {run: make, when: {paths: ["src/*.cu"]}}}}}
`)
	got := c.Unmatched(
		Files{c.Repositories[0], "one", list("src/a.c docs/a.md pages/[id]/a.tsx")},
		Files{c.Repositories[1], "two", list("site/index.html")},
	)
	const usual = "correct or remove it, unless it is meant for files that are elsewhere or yet to come"
	equal(t, strings.Split(got.Error(), "\n"), []string{
		`f:3:38: "Docs/" matches no file in one or two; letter case matters, and there is "docs/a.md"`,
		`f:5:35: "*.md" matches no file in one or two; patterns start at the root, and "**/*.md" would match "docs/a.md"`,
		`f:6:16: "s*" matches no file in one or two; it matches only directories, so end it with "/"`,
		`f:7:21: "re:pages/[id]/" matches no file in one or two; without "re:" it would match "pages/[id]/a.tsx"`,
		`f:8:25: "gone/" matches no file in one or two; ` + usual,
		`f:9:56: "src/*.cu" matches no file in one or two; ` + usual,
	})
}

// BenchmarkUnmatchedIn60000Files has 1,580 packages, of which 80 are gone,
// each with a path and an expression. One in 50 also has an expression that starts with a wildcard.
func BenchmarkUnmatchedIn60000Files(b *testing.B) {
	var text strings.Builder
	var paths []string
	text.WriteString(oneRepository + onePipeline + "categories:\n  core:\n    signers: [a]\n    paths:\n")
	for i := range 1580 {
		name := fmt.Sprintf("Subsystem%d/Package%d", i/12, i)
		fmt.Fprintf(&text, "    - %s\n    - re:%s/src/.*\n", name, name)
		if i%50 == 0 {
			fmt.Fprintf(&text, "    - re:.*/Package%d/src/\n", i)
		}
		for file := 0; file < 40 && i >= 80; file++ {
			paths = append(paths, fmt.Sprintf("%s/src/File%d.cc", name, file))
		}
	}
	c, err := Parse("f", []byte(text.String()))
	must.OK(b, err)
	for b.Loop() {
		if got := len(c.Unmatched(Files{c.Repositories[0], "it", paths})); got != 162 {
			b.Fatal(got, "patterns match nothing")
		}
	}
}
