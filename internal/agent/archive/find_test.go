package archive

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestFindStopsAtItsLimit(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	must.OK(t, err)
	defer root.Close()
	if err := errors.Join(root.MkdirAll("app/out", 0o700), root.WriteFile("app/b.xml", nil, 0o600),
		root.WriteFile("app/out/a.xml", nil, 0o600), root.WriteFile("app/out/a.txt", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if names, err := Find(t.Context(), root, "app", "**/*.xml", 2); err != nil || !slices.Equal(names, []string{"app/b.xml", "app/out/a.xml"}) {
		t.Errorf("got %v, %v", names, err)
	}
	if _, err := Find(t.Context(), root, "app", ".", 2); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
