package runner

import (
	"fmt"
	"os"
	"path/filepath"
)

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

func emptyDirectory(path string) error { return removeEntries(path, "") }
