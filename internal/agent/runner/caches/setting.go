package caches

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
)

// maxSearched is how much of a file is searched for a name.
const maxSearched = 1 << 20

// archsVariable lists the GPUs to compile for. What was built for more of them will do.
const archsVariable = "PLEASETEST_GPU_ARCHS"

// Setting is what a build depends on, though no file's time shows it.
type Setting struct {
	// Recipe stands for the script and its variables, and System for the machine's or the image's programs.
	Recipe, System string
	// Workspace and Home are the paths that the script sees.
	Workspace, Home string
	// Asked are the variables that count only if a rule names them.
	Asked   map[string]string
	Sources []checkout.Source
}

// Rules are the sources that say how to build. Make does not notice a changed flag in them, CMake and Meson
// no changed default, and none of them removes what a dropped target made.
var (
	ruleNames = []string{
		"GNUmakefile", "Makefile", "makefile", "Makefile.am", "Makefile.in", "configure", "configure.ac",
		"CMakeLists.txt", "CMakePresets.json", "meson.build", "meson.options", "meson_options.txt",
	}
	ruleScript = regexp.MustCompile(`/(\.?ci/[^/]*|[^/]*(build|compile|configure)[^/]*)$`)
)

func isRule(name string) bool {
	switch path.Ext(name) {
	case ".mk", ".mak", ".cmake":
		return true
	case ".sh", ".py":
		return ruleScript.MatchString(name)
	}
	return slices.Contains(ruleNames, path.Base(name))
}

func isHeader(name string) bool {
	return slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc"}, path.Ext(name))
}

// Adapt prepares the cache for a job. If a build tree in it could hide a change, it removes the tree, has
// everything built again, and says why.
func (c *Cache) Adapt(now Setting) (reason string, err error) {
	file := filepath.Join(c.dir, settingFile)
	if data, err := os.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
		var old Setting
		_ = gob.NewDecoder(bytes.NewReader(data)).Decode(&old) // one that cannot be read differs from any
		change := c.compare(old, now)
		if reason = change.reason; reason != "" {
			if err := errors.Join(os.RemoveAll(c.Storage().Record), c.dropBuildTrees(old, change)); err != nil {
				return reason, err
			}
		}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(now); err != nil {
		return reason, err
	}
	return reason, os.WriteFile(file, data.Bytes(), 0o600)
}

// change is how a job differs from the last one.
type change struct {
	// reason is empty if file times show all of it.
	reason string
	// elsewhere says that it is not only the sources.
	elsewhere bool
	// removed has the stem of each source that is gone.
	removed map[string]bool
}

// stem is what the name of an output mostly shares with that of its source.
func stem(name string) string {
	before, _, _ := strings.Cut(path.Base(name), ".")
	return before
}

func (c *Cache) compare(old, next Setting) change {
	found := old.compareSources(next)
	archs := func(s Setting) []string { return strings.Fields(strings.ReplaceAll(s.Asked[archsVariable], ",", " ")) }
	switch {
	case old.Recipe != next.Recipe:
		found.reason, found.elsewhere = "it was made with another script or other variables", true
	case old.System != next.System:
		found.reason, found.elsewhere = "it was made on another system", true
	case old.Workspace != next.Workspace && c.mayName(old.Workspace, old), old.Home != next.Home && c.mayName(old.Home, old):
		found.reason, found.elsewhere = "it was made at another path", true
	case slices.ContainsFunc(archs(next), func(arch string) bool { return !slices.Contains(archs(old), arch) }):
		found.reason = "it was made for fewer GPU architectures"
	case found.reason == "":
		found.reason = old.compareAsked(next, c.workspace)
	}
	return found
}

func (s Setting) compareSources(next Setting) change {
	c, ids, headers := change{removed: map[string]bool{}}, make(map[string]string, len(s.Sources)), map[string]bool{}
	for _, source := range s.Sources {
		if ids[source.Path] = source.ID; isHeader(source.Path) {
			headers[path.Base(source.Path)] = true
		}
	}
	for _, source := range next.Sources {
		switch id, was := ids[source.Path]; {
		case id == source.ID:
		case isRule(source.Path):
			c.reason = source.Path + " has changed"
		case !was && headers[path.Base(source.Path)]:
			c.reason = source.Path + " may hide another header of that name"
		}
		delete(ids, source.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		c.reason, c.removed[stem(name)] = name+" was removed", true
	}
	delete(c.removed, "")
	return c
}

func (s Setting) compareAsked(next Setting, workspace string) (reason string) {
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(next.Asked)), func(name string) bool {
		return name == archsVariable || s.Asked[name] == next.Asked[name]
	})
	for _, source := range next.Sources {
		if len(changed) > 0 && isRule(source.Path) && namesAny(workspace, source.Path, changed...) {
			return source.Path + " depends on what was asked for"
		}
	}
	return ""
}

// namesAny searches a file, which no link may lead out of dir.
func namesAny(dir, name string, words ...string) bool {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxSearched)) // the part that was read is searched
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}
