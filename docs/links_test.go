// Package docs holds the manual, and the tests that keep its references true.
package docs

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	root = os.DirFS("..")

	code        = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	pagePath    = regexp.MustCompile(`\bdocs/(starting|using|pipelines|operating|reference|developing)/[\w-]+\.md(#[\w-]+)?`)
)

func read(t *testing.T, name string) string {
	t.Helper()
	text := must.Get(fs.ReadFile(root, name))
	return string(text)
}

// files returns the repository's files whose names match the pattern.
func files(t *testing.T, pattern string) []string {
	t.Helper()
	var names []string
	wanted := regexp.MustCompile(pattern)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular() && wanted.MatchString(name):
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found no file like %s: %v", pattern, err)
	}
	return names
}

func pages(t *testing.T) []string { return files(t, `^(docs/.*|[^/]*)\.md$`) }

// links returns a page's links within the repository, with paths from its root.
func links(t *testing.T, page string) []string {
	var targets []string
	prose := codeSpan.ReplaceAllString(code.ReplaceAllString(read(t, page), ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		target, err := url.Parse(match[1])
		switch {
		case err != nil:
			t.Errorf("%s: %v", page, err)
		case target.Path == "":
			targets = append(targets, page+match[1])
		case !target.IsAbs():
			targets = append(targets, path.Join(path.Dir(page), match[1]))
		}
	}
	return targets
}

// anchors returns the anchors that GitHub gives a page's headings.
func anchors(t *testing.T, page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func checkTarget(t *testing.T, from, target string) {
	t.Helper()
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(root, name); err != nil {
		t.Errorf("%s points to %s, which does not exist", from, name)
	} else if hasAnchor && !slices.Contains(anchors(t, name), anchor) {
		t.Errorf("%s points to %s, but that page has no such heading", from, target)
	}
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	for _, page := range pages(t) {
		for _, target := range links(t, page) {
			checkTarget(t, page, target)
		}
	}
}

func TestCodeNamesPagesThatExist(t *testing.T) {
	for _, name := range files(t, `\.(go|sh|ya?ml|html)$`) {
		for _, target := range pagePath.FindAllString(read(t, name), -1) {
			checkTarget(t, name, target)
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	listed := append(links(t, index), index)
	for _, page := range files(t, `^docs/.*\.md$`) {
		if !slices.Contains(listed, page) {
			t.Errorf("%s does not list %s", index, page)
		}
	}
}
