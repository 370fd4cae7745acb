package jenkins

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFileAppearsWholeAndOnce(t *testing.T) {
	collector := fakejenkins.Start()
	defer collector.Close()
	d, r := Directory(t.TempDir()), must(pull(t).Start())
	if err := d.Stage("k", r); err != nil {
		t.Fatal(err)
	}
	if taken := must(collector.Collect(string(d))); len(taken) > 0 || !must(d.IsStaged("k")) {
		t.Fatalf("a staged file was collected: %v", taken)
	}
	if err := d.Publish("k", r); err != nil {
		t.Fatal(err)
	}
	taken := must(collector.Collect(string(d)))
	if len(taken) != 1 || taken[0].Parameters["PULL_REQUESTS"] != "cms-sw/cmssw#12" || must(d.IsStaged("k")) || len(must(os.ReadDir(string(d)))) > 0 {
		t.Errorf("collected %v, and left %v", taken, must(os.ReadDir(string(d))))
	}
}

func TestFileNeitherOverwritesNorOvertakes(t *testing.T) {
	p := pull(t)
	test, abort := must(p.Start()), must(p.Abort())
	for _, order := range [][2]Request{{test, test}, {test, abort}, {abort, test}} {
		d := Directory(t.TempDir())
		if err := errors.Join(d.Stage("first", order[0]), d.Stage("second", order[1]), d.Publish("first", order[0])); err != nil {
			t.Fatal(err)
		}
		if want := (Uncollected{order[0].File}); !errors.Is(d.Publish("second", order[1]), want) || !errors.Is(d.Stage("third", order[1]), want) {
			t.Errorf("%s went in beside %s", order[1].File, order[0].File)
		}
	}
}

func TestMissingDirectoryIsNotTakenForACollectedFile(t *testing.T) {
	d := Directory(filepath.Join(t.TempDir(), "missing"))
	if _, err := d.IsStaged("k"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(d.Stage("k", Request{File: "a"}), fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestFullDiskLeavesNoPartOfAFile(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	d := Directory(t.TempDir())
	if err := os.Symlink("/dev/full", d.staged("k")); err != nil {
		t.Fatal(err)
	}
	if err := d.Stage("k", must(pull(t).Start())); err == nil || len(must(os.ReadDir(string(d)))) > 0 {
		t.Errorf("got %v, and left %v", err, must(os.ReadDir(string(d))))
	}
}
