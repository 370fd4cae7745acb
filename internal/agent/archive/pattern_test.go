package archive

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestPatternsTakeNamesAsTyped(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"out/[id]/a.xml", "out/[id]/b.txt", "out/i/c.xml", "out/{x}/d.xml", "cafe\u0301/e.xml"} {
		name = filepath.Join(dir, "repo", name)
		must.OK(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must.OK(t, os.WriteFile(name, nil, 0o644))
	}
	root := must.Get(os.OpenRoot(dir))
	defer root.Close()
	for pattern, want := range map[string]string{
		"out/[id]/*.xml": "out/[id]/a.xml", "**/[id]/*.[st]xt": "out/[id]/b.txt", "out/[hij]/*": "out/i/c.xml",
		"out/{x}/*.xml": "out/{x}/d.xml", "caf\u00e9/*.xml": "cafe\u0301/e.xml",
	} {
		found, err := Find(t.Context(), root, "repo", pattern, 10)
		if diff := cmp.Diff([]string{"repo/" + want}, found); diff != "" || err != nil {
			t.Errorf("finding %s: %v\n%s", pattern, err, diff)
		}
		report, err := Pack(t.Context(), io.Discard, dir, Selection{Dir: "repo", Patterns: []string{pattern}}, Limits{})
		if err != nil || report.Entries != 1 {
			t.Errorf("packing %s: %+v, %v", pattern, report, err)
		}
	}
}
