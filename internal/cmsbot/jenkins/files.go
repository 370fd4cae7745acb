package jenkins

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Directory is where a Jenkins job collects files. A request gets there in two steps,
// Stage and Publish. A caller that records the first can tell after a crash whether
// the second happened, even if the file has been collected since.
type Directory string

// uncollectedError means that an earlier file must be taken first.
type uncollectedError struct{ File string }

func (e uncollectedError) Error() string { return e.File + " has not been collected yet" }

// Properties is the text of a request's file.
func (r Request) Properties() []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
		text = fmt.Appendf(text, "%s=%s\n", name, r.Parameters[name])
	}
	return text
}

// staged is a path that none of the patterns for cms-bot's files matches.
func (d Directory) staged(key string) string {
	return filepath.Join(string(d), ".pleasetest-"+key+".tmp")
}

// Stage writes a request to the disk under a key of the caller's, where no collector sees it.
func (d Directory) Stage(key string, r Request) error {
	if err := d.checkFree(r); err != nil {
		return err
	}
	file, err := os.OpenFile(d.staged(key), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(r.Properties())
	if err := errors.Join(err, file.Sync(), file.Close(), d.sync()); err != nil {
		return errors.Join(err, d.Discard(key))
	}
	return nil
}

// isStaged tells whether what was staged under a key is still unpublished.
func (d Directory) isStaged(key string) (bool, error) {
	// A directory that is not mounted says nothing of its files.
	if _, err := os.Stat(string(d)); err != nil {
		return false, err
	}
	return exists(d.staged(key))
}

// Publish gives a staged request its name.
func (d Directory) Publish(key string, r Request) error {
	if err := d.checkFree(r); err != nil {
		return err
	}
	if err := os.Rename(d.staged(key), filepath.Join(string(d), r.File)); err != nil {
		return err
	}
	// The collector may have the file already, so a failure here must not have it written again.
	_ = d.sync()
	return nil
}

// Discard removes what was staged under a key, if anything.
func (d Directory) Discard(key string) error {
	if err := os.Remove(d.staged(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkFree keeps a request from overwriting or overtaking one that is still there.
func (d Directory) checkFree(r Request) error {
	for _, name := range append([]string{r.File}, r.After...) {
		if there, err := exists(filepath.Join(string(d), name)); err != nil {
			return err
		} else if there {
			return uncollectedError{name}
		}
	}
	return nil
}

func (d Directory) sync() error {
	directory, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
