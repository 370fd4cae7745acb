package gitmem

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func FuzzParseTree(f *testing.F) {
	s := NewStore()
	blob := s.PutBlob("text")
	id := must.Get(s.Edit("", map[string]Entry{"a b": {Executable, blob}, "dir/link": {Symlink, blob}, "third": {Submodule, blob}}))
	body := s.objects[s.index[id]].body
	must.Equal(f, parseTree(body), s.tree(id))
	f.Add(body)
	f.Fuzz(func(t *testing.T, body string) {
		for name, entry := range parseTree(body) {
			if len(entry.ID) != 2*idBytes {
				t.Errorf("%q has the id %q", name, entry.ID)
			}
		}
	})
}
