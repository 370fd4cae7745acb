package starter

import (
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/codeowners"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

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
