package caches

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const unit = 100 << 10

// newStore has room for three and a half units.
func newStore(t *testing.T, dir string) *Store {
	s := must.Get(Open(dir, unit*7/2))
	t.Cleanup(s.Close)
	return s
}

func fill(t *testing.T, dir string, units int) string {
	must.WriteFile(t, dir+"/object", strings.Repeat("x", units*unit))
	return dir
}

func put(t *testing.T, s *Store, names ...string) {
	for _, name := range names {
		must.OK(t, s.Put(name, fill(t, t.TempDir()+"/cache", 1)))
	}
}

func kept(s *Store) string { return strings.Join(lists.Filter(strings.Split("abcdef", ""), s.Has), "") }

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	s, job := newStore(t, t.TempDir()), t.TempDir()+"/cache"
	put(t, s, "a", "b", "c")
	must.Equal(t, s.Take("a", job), true)
	must.Equal(t, s.Take("a", job+"2"), false)
	must.OK(t, s.Put("a", job))
	put(t, s, "d")
	must.Equal(t, kept(s), "acd")
}

func TestAnEntryThatIsHeldStays(t *testing.T) {
	s := newStore(t, t.TempDir())
	put(t, s, "a")
	release := s.Hold("a")
	put(t, s, "b", "c", "d")
	must.Equal(t, kept(s), "acd")
	release()
	put(t, s, "e")
	must.Equal(t, kept(s), "ade")
}

func TestAnEntryOverTheLimitGoesAlone(t *testing.T) {
	s := newStore(t, t.TempDir())
	put(t, s, "a", "b")
	must.Fail(t, s.Put("c", fill(t, t.TempDir(), 4)), "--cache-size")
	release := s.Hold("d")
	fill(t, s.path("d"), 4)
	release()
	must.Equal(t, kept(s), "ab")
}

func TestANewRunnerTakesOverWhatIsThere(t *testing.T) {
	dir := t.TempDir()
	earlier := &Store{dir: dir}
	for name, age := range map[string]time.Duration{"a": time.Hour, "b": 2 * time.Hour, "c": 2 * life} {
		must.OK(t, os.Chtimes(fill(t, earlier.path(name), 2), time.Time{}, time.Now().Add(-age)))
	}
	fill(t, filepath.Join(dir, discarded+"earlier"), 1)
	s := newStore(t, dir)
	s.Close()
	must.Equal(t, kept(s), "a")
	must.Equal(t, len(must.Get(os.ReadDir(dir))), 1)

	must.OK(t, os.Chtimes(s.path("a"), time.Time{}, time.Now().Add(-2*life)))
	must.Equal(t, kept(newStore(t, dir)), "")
}
