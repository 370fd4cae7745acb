package linemerge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestMerge(t *testing.T) {
	// Each letter is a line.
	for _, c := range []struct{ original, ours, theirs, want string }{
		{"abc", "xbc", "aby", "xby"},
		{"abc", "bc", "abcd", "bcd"},
		{"abcde", "axcde", "axcdy", "axcdy"},
		{"abc", "xbc", "ayc", "conflict"},
		{"abc", "abcx", "abcy", "conflict"},
		{"abcde", "ae", "abxde", "conflict"},
		{"", "x", "y", "conflict"},
	} {
		lines := func(letters string) string { return strings.ReplaceAll(letters, "", "\n")[1:] }
		merged, clean := Merge(lines(c.original), lines(c.ours), lines(c.theirs))
		if !clean {
			merged = "conflict"
		}
		if got := strings.ReplaceAll(merged, "\n", ""); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

// A job's checkout is merged by git, so its stages must be those that git would leave in the file.
func TestMergeAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	random, serial := rand.New(rand.NewPCG(1, 2)), 0
	newStage := func() string {
		serial++
		repeated := []string{"", "  needs: build\n", "  needs: build\n  gpu: true\n", "  gpu: true\n\n"}
		return fmt.Sprintf("stage%d:\n  run: make %[1]d\n%s", serial, repeated[random.IntN(len(repeated))])
	}
	edit := func(stages []string) string {
		stages = slices.Clone(stages)
		for range 1 + random.IntN(2) {
			switch at := random.IntN(len(stages)); random.IntN(4) {
			case 0:
				stages = slices.Delete(stages, at, at+1)
			case 1:
				stages = slices.Insert(stages, at, newStage())
			case 2:
				stages[at] = strings.Replace(stages[at], "make", fmt.Sprint("ninja -j", random.IntN(2)), 1)
			default:
				stages[at] += "  optional: true\n"
			}
		}
		return strings.Join(stages, "")
	}
	dir, merges := t.TempDir(), 0
	const tries = 100
	for range tries {
		stages := []string{newStage(), newStage(), newStage(), newStage(), newStage(), newStage()}
		texts := map[string]string{"original": strings.Join(stages, ""), "ours": edit(stages), "theirs": edit(stages)}
		for name, text := range texts {
			must.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		git := exec.CommandContext(t.Context(), "git", "merge-file", "--stdout", "ours", "original", "theirs")
		git.Dir = dir
		want, conflict := git.Output()
		if got, clean := Merge(texts["original"], texts["ours"], texts["theirs"]); clean && conflict == nil {
			if merges++; got != string(want) {
				t.Errorf("%q gave\n%s\nand git\n%s", texts, got, want)
			}
		}
	}
	if merges < tries/3 {
		t.Errorf("only %d of %d merged", merges, tries)
	}
}
