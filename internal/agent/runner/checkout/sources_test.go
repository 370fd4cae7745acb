package checkout

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTheIndexTakesNewTimesButHidesNoChange(t *testing.T) {
	t.Parallel()
	up, cache := gittest.New(t), newCache(t)
	head := up.PullRequest(1, up.Root, files{"changed": "old", "rewritten": "old", "dir/kept": "old"})
	for want, written := range map[string]files{"": nil, "changed": {"changed": "new", "rewritten": "old"}} {
		workspace := t.TempDir()
		tree := must.Get(cache.Prepare(t.Context(), Request{Workspace: workspace, Checkouts: []protocol.Checkout{up.Checkout(up.Root, head)}, Log: io.Discard}))
		dir, past := filepath.Join(workspace, tree.Dir), time.Now().Add(-time.Hour)
		for name, content := range written {
			must.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
			must.OK(t, os.Chtimes(filepath.Join(dir, name), past, past))
		}
		for _, source := range tree.Sources() {
			must.OK(t, os.Chtimes(filepath.Join(workspace, source.Path), past, past.Add(time.Minute)))
		}
		must.OK(t, tree.RefreshIndex(t.Context()))
		must.Equal(t, gittest.Git(t, dir, "diff-index", "--name-only", "HEAD"), want)
		gittest.Git(t, dir, "fsck")
	}
}

func FuzzParseIndex(f *testing.F) {
	f.Add(append([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01"), make([]byte, 84)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if x, err := parseIndex(data); err == nil {
			for _, e := range x.entries {
				must.Equal(t, len(e.id()), 40)
			}
		}
	})
}
