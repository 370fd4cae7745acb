package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// attemptPrefix marks the only directories that a runner ever removes at start,
// in case it was pointed at a directory with other things in it.
const attemptPrefix = "pleasetest-attempt-"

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

// removeEntries removes all in dir whose name starts with prefix.
func removeEntries(dir, prefix string) error {
	entries, err := os.ReadDir(dir)
	problems := []error{err}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			problems = append(problems, sandbox.RemoveTree(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(problems...)
}

// attemptDir holds all the files of one attempt. The job's own are in workspace,
// home and tmp; the log and archives lie outside those.
type attemptDir string

func (d attemptDir) workspace() string { return filepath.Join(string(d), "workspace") }
func (d attemptDir) home() string      { return filepath.Join(string(d), "home") }
func (d attemptDir) tmp() string       { return filepath.Join(string(d), "tmp") }
func (d attemptDir) archive() string   { return filepath.Join(string(d), "archive") }
func (d attemptDir) log() string       { return filepath.Join(string(d), "log") }

func (w *workDir) newAttemptDir() (attemptDir, error) {
	path, err := os.MkdirTemp(w.root, attemptPrefix)
	if err != nil {
		return "", err
	}
	dir := attemptDir(path)
	for _, sub := range []string{dir.workspace(), dir.home(), dir.tmp()} {
		if err := os.Mkdir(sub, 0o700); err != nil {
			return "", errors.Join(err, sandbox.RemoveTree(path))
		}
	}
	return dir, nil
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

func emptyDirectory(path string) error { return removeEntries(path, "") }
