package caches

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// parts do not depend on each other. In a ".cache" each program has its own.
func (t *tree) parts() []string {
	if path.Base(t.declared) != ".cache" {
		return []string{"."}
	}
	names, _ := fs.Glob(os.DirFS(t.kept), "*") // the pattern is valid
	return names
}

func (t *tree) inHome() bool { return strings.HasPrefix(t.declared, "~/") }

// dropBuildTrees removes each part that holds one. It takes all or nothing, since what is left of a tree can
// say that the rest is there.
func (c *Cache) dropBuildTrees(old Setting, change change) (problems error) {
	for _, t := range c.trees {
		for _, part := range t.parts() {
			if t.holdsBuildTree(part, old, change) {
				problems = errors.Join(problems, sandbox.RemoveTree(filepath.Join(t.kept, part)), os.MkdirAll(t.kept, 0o755))
			}
		}
	}
	return problems
}

// mayName tells whether something that was built may hold the path dir. A tree that does not can be moved.
func (c *Cache) mayName(dir string, old Setting) bool {
	return slices.ContainsFunc(c.trees, func(t *tree) bool {
		return slices.ContainsFunc(t.parts(), func(part string) bool {
			return (!t.inHome() || t.holdsBuildTree(part, old, change{elsewhere: true})) && t.mayName(part, dir)
		})
	})
}

func (t *tree) mayName(part, dir string) bool {
	return filepath.WalkDir(filepath.Join(t.kept, part), func(found string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if target, _ := os.Readlink(found); strings.Contains(target, dir) ||
			err == nil && info.Mode().IsRegular() && (info.Size() > maxSearched || namesAny(t.kept, strings.TrimPrefix(found, t.kept+"/"), dir)) {
			return fs.ErrExist
		}
		return err
	}) != nil
}

func (t *tree) holdsBuildTree(part string, old Setting, change change) bool {
	// What cannot be read here cannot be by the job either.
	return filepath.WalkDir(filepath.Join(t.kept, part), func(found string, entry fs.DirEntry, _ error) error {
		switch name := strings.TrimPrefix(found, t.kept+"/"); {
		case entry == nil:
		case entry.IsDir() && checksItself(found, path.Join(t.declared, strings.TrimPrefix(found, t.kept))):
			return fs.SkipDir
		case entry.Type().IsRegular() && t.wasBuilt(name, old, change):
			return fs.ErrExist
		}
		return nil
	}) != nil
}

// checksItself tells the directories of ccache, Bazel and cargo, which notice removed files and changed options.
func checksItself(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".rustc_info.json"))
	return err == nil || strings.HasSuffix(name, "ccache") || strings.HasPrefix(path.Base(name), "_bazel_")
}

func (t *tree) wasBuilt(name string, old Setting, change change) bool {
	switch base := path.Base(name); {
	case path.Ext(base) == ".o", base == ".ninja_log":
		return true
	case path.Ext(base) == ".d", base == "CMakeCache.txt", base == "build.ninja", base == "config.status", base == "activate" && change.elsewhere:
		// One that came with a package does not name the job's paths.
		if namesAny(t.kept, name, old.Workspace+"/", old.Home+"/") {
			return true
		}
	}
	// Packages in the home share many names with any project.
	return change.removed[stem(name)] && !t.inHome()
}
