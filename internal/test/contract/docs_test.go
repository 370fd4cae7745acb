package contract

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestEveryTrapNamesTestsThatExist(t *testing.T) {
	root := os.DirFS("../../..")
	declaration, exists := regexp.MustCompile(`(?m)^func (Test\w+)\(`), map[string]bool{}
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			exists[string(match[1])] = true
		}
		return err
	})
	must.OK(t, err)
	page := must.Get(fs.ReadFile(root, "docs/developing/github.md"))
	name := regexp.MustCompile(`\bTest[A-Z]\w+`)
	for _, test := range name.FindAllString(string(page), -1) {
		if !exists[test] {
			t.Errorf("docs/developing/github.md names %s, which does not exist", test)
		}
	}
	_, traps, found := strings.Cut(string(page), "\n## Traps\n")
	if !found {
		t.Fatal("docs/developing/github.md has no section on traps")
	}
	for line := range strings.Lines(traps) {
		if strings.HasPrefix(line, "| ") && !strings.HasPrefix(line, "| Trap |") && !name.MatchString(line) {
			t.Errorf("no test is named in %s", line)
		}
	}
}
