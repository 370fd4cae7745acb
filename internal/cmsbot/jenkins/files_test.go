package jenkins

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestFileAppearsWholeAndOnce(t *testing.T) {
	collector := fakejenkins.Start()
	defer collector.Close()
	d, r := Directory(t.TempDir()), must.Get(pull(t).Start())
	must.OK(t, d.Stage("k", r))
	if taken := must.Get(collector.Collect(string(d))); len(taken) > 0 || !must.Get(d.isStaged("k")) {
		t.Fatalf("a staged file was collected: %v", taken)
	}
	must.OK(t, d.Publish("k", r))
	taken := must.Get(collector.Collect(string(d)))
	if len(taken) != 1 || taken[0].Parameters["PULL_REQUESTS"] != "cms-sw/cmssw#12" || must.Get(d.isStaged("k")) || len(must.Get(os.ReadDir(string(d)))) > 0 {
		t.Errorf("collected %v, and left %v", taken, must.Get(os.ReadDir(string(d))))
	}
}

func TestFileNeitherOverwritesNorOvertakes(t *testing.T) {
	p := pull(t)
	test, abort := must.Get(p.Start()), must.Get(p.Abort())
	for _, order := range [][2]Request{{test, test}, {test, abort}, {abort, test}} {
		d := Directory(t.TempDir())
		must.OK(t, errors.Join(d.Stage("first", order[0]), d.Stage("second", order[1]), d.Publish("first", order[0])))
		if want := (uncollectedError{order[0].File}); !errors.Is(d.Publish("second", order[1]), want) || !errors.Is(d.Stage("third", order[1]), want) {
			t.Errorf("%s went in beside %s", order[1].File, order[0].File)
		}
	}
}

func TestMissingDirectoryIsNotTakenForACollectedFile(t *testing.T) {
	d := Directory(filepath.Join(t.TempDir(), "missing"))
	if _, err := d.isStaged("k"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(d.Stage("k", Request{File: "a"}), fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestFullDiskLeavesNoPartOfAFile(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	d := Directory(t.TempDir())
	must.OK(t, os.Symlink("/dev/full", d.staged("k")))
	if err := d.Stage("k", must.Get(pull(t).Start())); err == nil || len(must.Get(os.ReadDir(string(d)))) > 0 {
		t.Errorf("got %v, and left %v", err, must.Get(os.ReadDir(string(d))))
	}
}
