package gitmem

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

type files map[string]string

func commit(t *testing.T, s *Store, content files, parents ...ID) *Commit {
	t.Helper()
	edits := map[string]Entry{}
	for path, text := range content {
		edits[path] = Entry{Regular, s.PutBlob(text)}
	}
	tree, err := s.Edit("", edits)
	must.OK(t, err)
	return s.Commit(s.PutCommit(Commit{Tree: tree, Parents: parents, Name: "tester", Email: "t@example.com", Time: time.Unix(1e9, 0), Message: "m"}))
}

func realGit(t *testing.T, s *Store, mirror *Mirror, args ...string) (output string, code int) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	must.OK(t, mirror.Sync(s, "refs/heads/main", nil))
	command := exec.CommandContext(t.Context(), "git", args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + mirror.Dir}
	text, _ := command.CombinedOutput() // the exit code tells
	return strings.TrimSuffix(string(text), "\n"), command.ProcessState.ExitCode()
}

// variant edits a text of distinct lines at random, so that only one diff is shortest.
func variant(random *rand.Rand, name string, edits int) string {
	lines := make([]string, 30)
	for i := range lines {
		lines[i] = fmt.Sprintf("%sline %d\n", strings.Repeat("\t", i%3), i)
	}
	for n := range edits {
		i, added := random.IntN(len(lines)), fmt.Sprintf("%s %d\n", name, n)
		lines[i] = []string{"", added, added + lines[i]}[random.IntN(3)]
	}
	return strings.Join(lines, "")
}

func TestPatchesMatchGit(t *testing.T) {
	s, mirror, random := NewStore(), &Mirror{Dir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		text := variant(random, "new", 1+i%6)
		if i%5 == 0 {
			text = strings.TrimSuffix(text, "\n")
		}
		from, to := commit(t, s, files{"f": variant(random, "", 0)}), commit(t, s, files{"f": text})
		output, _ := realGit(t, s, mirror, "diff", string(from.ID), string(to.ID))
		_, want, _ := strings.Cut(output, "+++ b/f\n")
		if got := s.Patch(s.Diff(from.Tree, to.Tree)[0]).Text; got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, output)
		}
	}
}

func TestMergesMatchGit(t *testing.T) {
	cases := [][3]files{ // base, ours, theirs
		{{"a": "1\n"}, {"b": "1\n"}, {"a": "2\n"}},
		{{"a": "1\n"}, {"a": "2\n"}, {"d/b": "1\n"}},
		{{"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"}},
		{{"a": "1\n"}, {"b": "1\n"}, {"b": "1\n", "c": "2\n"}},
		{{"a": "1\n"}, {}, {"b": "1\n"}},
		{{"a": "1\n"}, {"b": "1\n"}, {}},
		{{"a": "1\n"}, {}, {"a": "2\n"}},
		{{"a": "1\n"}, {"a": "1\n", "c": "3\n"}, {"a/b": "2\n"}},
		{{"a/b": "1\n"}, {"a/b": "1\n", "c": "3\n"}, {"a": "2\n"}},
		{{}, {"a": "1\n"}, {"a": "2\n"}},
		{{}, {"a": "1\n"}, {"a/b": "2\n"}},
		{{}, {"a/b": "1\n"}, {"a": "2\n"}},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		cases = append(cases, [3]files{{"f": variant(random, "", 0)}, {"f": variant(random, "ours", 3)}, {"f": variant(random, "theirs", 3)}})
	}
	s, mirror := NewStore(), &Mirror{Dir: t.TempDir()}
	for _, c := range cases {
		base := commit(t, s, c[0])
		ours, theirs := commit(t, s, c[1], base.ID), commit(t, s, c[2], base.ID)
		want, code := realGit(t, s, mirror, "merge-tree", "--write-tree", string(ours.ID), string(theirs.ID))
		if strings.Contains(want, "usage:") {
			t.Skip("needs git 2.38 or later")
		}
		got, err := s.Merge(s.MergeBase(ours.ID, theirs.ID).Tree, ours.Tree, theirs.Tree)
		if code == 1 && !errors.Is(err, ErrConflict) || code != 1 && string(got) != want {
			t.Errorf("merging %q gave %s, %v; git says\n%s", c, got, err, want)
		}
	}
}

func TestMergeBaseMovesWithAMerge(t *testing.T) {
	s := NewStore()
	root := commit(t, s, files{})
	upstream, work := commit(t, s, files{"u": ""}, root.ID), commit(t, s, files{"w": ""}, root.ID)
	merged := commit(t, s, files{"u": "", "w": ""}, work.ID, upstream.ID)
	if s.MergeBase(upstream.ID, work.ID) != root || s.MergeBase(upstream.ID, merged.ID) != upstream {
		t.Error("wrong merge base")
	}
	if got := s.Between(upstream.ID, merged.ID); len(got) != 2 || got[0] != work || got[1] != merged {
		t.Errorf("wrong commits: %v", got)
	}
}
