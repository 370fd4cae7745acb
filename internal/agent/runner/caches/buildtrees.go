package caches

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// dropBuildTrees empties each directory that holds one. It takes all or nothing, since what is left of a tree can
// say that the rest is there. Each program has its own directory in a ".cache", so those are taken singly.
func (c *Cache) dropBuildTrees(old Setting, change change) (problems error) {
	for _, t := range c.trees {
		parts := []string{"."}
		if path.Base(t.declared) == ".cache" {
			parts, _ = fs.Glob(os.DirFS(t.kept), "*") // the pattern is valid
		}
		for _, part := range parts {
			if t.holdsBuildTree(part, old, change) {
				problems = errors.Join(problems, sandbox.RemoveTree(filepath.Join(t.kept, part)), os.MkdirAll(t.kept, 0o755))
			}
		}
	}
	return problems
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
	return change.removed[stem(name)] && !strings.HasPrefix(t.declared, "~/")
}
