package caches

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// Names in a cache's directory.
const (
	treesDir    = "trees"
	recordFile  = "dates"
	settingFile = "setting"
)

// gitDir is taken whole, or not at all.
const gitDir = ".git"

// Site is where a job's files are on the host.
type Site struct {
	Workspace, Home string
	// Dir is the script's, relative to Workspace.
	Dir string
}

// Cache is the directories of one stage, while one job has them. They are moved into their places and
// not mounted there, so a script can remove one, and reports and artifacts are found in them as anywhere.
type Cache struct {
	dir, workspace string
	trees          []*tree
}

// tree is one of the stage's paths.
type tree struct {
	declared string
	// kept is its place between jobs. In a job it is at name, below root.
	kept, root, name string
	placed           bool
	// covering are the job's own files, which were there first. They come again with each job, so they are not kept.
	covering []string
}

// Load takes over dir, which is a cache of an earlier job or does not exist, and drops what paths no longer name.
func Load(dir string, paths []string, site Site) (*Cache, error) {
	c := &Cache{dir: dir, workspace: site.Workspace}
	for _, declared := range paths {
		t := &tree{declared: declared, kept: filepath.Join(dir, treesDir, sandbox.CacheName(declared))}
		rest, inHome := strings.CutPrefix(declared, "~/")
		if t.root, t.name = site.Home, rest; !inHome {
			t.root, t.name = site.Workspace, filepath.Join(site.Dir, rest)
		}
		if !filepath.IsLocal(rest) || filepath.Clean(rest) == "." {
			return nil, fmt.Errorf("%q is not below the job's home or its checkout", declared)
		}
		if err := makeDirectories(dir, filepath.Join(treesDir, filepath.Base(t.kept))); err != nil {
			return nil, err
		}
		c.trees = append(c.trees, t)
	}
	entries, err := os.ReadDir(filepath.Join(dir, treesDir))
	for _, entry := range entries {
		if path := filepath.Join(dir, treesDir, entry.Name()); !slices.Contains(c.Storage().Caches, path) {
			err = errors.Join(err, sandbox.RemoveTree(path))
		}
	}
	return c, err
}

// Storage is where the directories are before Place and after Collect.
func (c *Cache) Storage() sandbox.Storage {
	storage := sandbox.Storage{Record: filepath.Join(c.dir, recordFile)}
	for _, t := range c.trees {
		storage.Caches = append(storage.Caches, t.kept)
	}
	return storage
}

// Place moves the directories into the job's. A file of the checkout or of an input replaces a kept one.
func (c *Cache) Place(note func(format string, args ...any)) error {
	for _, t := range c.trees {
		if err := makeDirectories(t.root, t.name); errors.Is(err, errNoDirectory) {
			note("Cache: %s is left out, as %v", t.declared, err)
			continue
		} else if err != nil {
			return err
		}
		if err := t.place(); err != nil {
			return fmt.Errorf("%s: %w", t.declared, err)
		}
	}
	return nil
}

func (t *tree) place() error {
	holder, err := os.MkdirTemp(t.root, ".pleasetest-cache-")
	if err != nil {
		return err
	}
	path, arrived := filepath.Join(t.root, t.name), filepath.Join(holder, "kept")
	err = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() != gitDir {
			return err
		}
		if t.covering = append(t.covering, strings.TrimPrefix(name, path+"/")); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err == nil {
		err = move(t.kept, arrived)
	}
	if t.placed = err == nil; t.placed {
		err = fillIn(path, arrived)
	}
	return errors.Join(err, sandbox.RemoveTree(holder))
}

// fillIn moves into dir what from has and dir has not. It follows no link on either side.
func fillIn(dir, from string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		kept, place := filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && info.IsDir() {
			// A directory that is read-only can neither be moved, nor give anything up.
			if err := os.Chmod(kept, info.Mode()|0o700); err != nil {
				return err
			}
		}
		own, err := os.Lstat(place)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = os.Rename(kept, place)
		case err == nil && own.IsDir() && entry.IsDir() && entry.Name() != gitDir:
			err = fillIn(place, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Collect takes the directories back, once no process of the job is left.
func (c *Cache) Collect(note func(format string, args ...any)) error {
	for _, t := range c.trees {
		if !t.placed {
			continue
		}
		switch err := checkDirectories(t.root, t.name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			note("Cache: %s is not kept, as %v", t.declared, err)
		default:
			if err := t.collect(); err != nil {
				return fmt.Errorf("%s: %w", t.declared, err)
			}
		}
	}
	return nil
}

func (t *tree) collect() error {
	path := filepath.Join(t.root, t.name)
	// A directory that is read-only can neither be moved, nor give one up.
	if err := errors.Join(os.Chmod(filepath.Dir(path), 0o755), os.Chmod(path, 0o755)); err != nil {
		return err
	}
	if err := move(path, t.kept); err != nil {
		return err
	}
	for _, name := range t.covering {
		if checkDirectories(t.kept, filepath.Dir(name)) != nil {
			continue
		}
		if err := sandbox.RemoveTree(filepath.Join(t.kept, name)); err != nil {
			return err
		}
	}
	return nil
}

// move leaves the work to mv, since --workspace may be on another file system. Nothing may be at to.
func move(from, to string) error {
	if output, err := exec.Command("mv", "-f", "--", from, to).CombinedOutput(); err != nil { //nolint:noctx // half a move is of no use
		return fmt.Errorf("%w: %.300s", err, strings.TrimSpace(string(output)))
	}
	return nil
}

var errNoDirectory = errors.New("is a link or a file")

// checkDirectories requires each part of name to be a directory, and no link to one.
func checkDirectories(root, name string) error {
	if name == "." {
		return nil
	}
	if err := checkDirectories(root, filepath.Dir(name)); err != nil {
		return err
	}
	info, err := os.Lstat(filepath.Join(root, name))
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s %w", filepath.Base(name), errNoDirectory)
	}
	return err
}

func makeDirectories(root, name string) error {
	if err := checkDirectories(root, name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.MkdirAll(filepath.Join(root, name), 0o755)
}
