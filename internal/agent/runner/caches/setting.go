package caches

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// maxConfiguration is how much of a file is searched for the paths of its job.
const maxConfiguration = 1 << 20

// Setting is what a build depends on, though no file's time shows it.
type Setting struct {
	// Recipe stands for the script and its variables, and System for the machine's or the image's programs.
	Recipe, System string
	// Workspace and Home are the paths that the script sees.
	Workspace, Home string
	// Archs are those of the GPUs to compile for.
	Archs []string
}

// serves tells whether what was built in this setting will do in the next.
func (s Setting) serves(next Setting) bool {
	return s.Recipe == next.Recipe && s.System == next.System && s.Workspace == next.Workspace && s.Home == next.Home &&
		!slices.ContainsFunc(next.Archs, func(arch string) bool { return !slices.Contains(s.Archs, arch) })
}

// configurations end the names of files by which a directory remembers its paths, its compiler and its options.
var configurations = []string{"/CMakeCache.txt", "/build.ninja", "/config.status", "/bin/activate"}

// Adapt prepares the cache for a job, and tells whether the last one had another setting. If so, all is built
// again, and directories that were configured for that job go. What is looked up by content, as in ccache, stays.
func (c *Cache) Adapt(now Setting) (changed bool, err error) {
	file := filepath.Join(c.dir, settingFile)
	var old Setting
	if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &old) == nil && !old.serves(now) {
		changed = true
		problems := []error{os.RemoveAll(c.Storage().Record)}
		for _, t := range c.trees {
			problems = append(problems, dropConfigured(t.kept, old), os.MkdirAll(t.kept, 0o755))
		}
		if err := errors.Join(problems...); err != nil {
			return changed, err
		}
	}
	data, err := json.Marshal(now)
	return changed, errors.Join(err, os.WriteFile(file, data, 0o600))
}

func dropConfigured(dir string, old Setting) error {
	var outdated []string
	// What cannot be read here cannot be by the job either.
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		for _, ending := range configurations {
			if tree, ok := strings.CutSuffix(name, ending); ok && old.isNamedIn(name) {
				outdated = append(outdated, tree)
			}
		}
		// Make stops at a header that a compiler's list names, and that is no longer there.
		if path.Ext(name) == ".d" && old.isNamedIn(name) {
			outdated = append(outdated, name)
		}
		return nil
	})
	var problems []error
	for _, name := range outdated {
		problems = append(problems, sandbox.RemoveTree(name))
	}
	return errors.Join(problems...)
}

// isNamedIn tells a file that a job made from one that came with a package.
func (s Setting) isNamedIn(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxConfiguration)) // the part that was read is searched
	return bytes.Contains(text, []byte(s.Workspace+"/")) || bytes.Contains(text, []byte(s.Home+"/"))
}
