package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// workDir is the runner's directory, locked against other runners.
type workDir struct {
	root string
	lock *os.File
}

func openWorkDir(path string) (*workDir, error) {
	root, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("making the work directory: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(root, "runner.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the work directory: %w", err)
	}
	switch err := lock(file); {
	case errors.Is(err, errLocked):
		return nil, fmt.Errorf("another runner is using %s; give each its own --work-dir", root)
	case err != nil:
		return nil, err
	}
	return &workDir{root: root, lock: file}, nil
}

// openFixedWorkspace takes the directory of --workspace. It empties only one that
// this work directory has had before, so a mistyped path loses nobody's files.
func (w *workDir) openFixedWorkspace(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := lock(dir); err != nil {
		return nil, err
	}
	if err := w.claimWorkspace(path); err != nil {
		unlock(dir)
		return nil, err
	}
	return dir, nil
}

func (w *workDir) claimWorkspace(path string) error {
	if earlier, _ := os.ReadFile(w.workspaceRecord()); string(earlier) == path {
		return emptyDirectory(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("it holds %s; give an empty directory, since each job clears it", entries[0].Name())
	}
	return os.WriteFile(w.workspaceRecord(), []byte(path), 0o600)
}

func (w *workDir) workspaceRecord() string { return filepath.Join(w.root, "workspace.path") }

// closeFixedWorkspace gives up the right to empty it, unless a job's files are left.
func (w *workDir) closeFixedWorkspace(dir *os.File) {
	if emptyDirectory(dir.Name()) == nil {
		_ = os.Remove(w.workspaceRecord())
	}
	unlock(dir)
}

func emptyDirectory(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, sandbox.RemoveTree(filepath.Join(dir, entry.Name())))
	}
	return err
}
