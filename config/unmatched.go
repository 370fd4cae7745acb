package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/pathglob"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// maxExplained bounds the patterns whose likely cause is looked for, which can take a pass over all files.
const maxExplained = 30

// Files lists what a repository holds.
type Files struct {
	Repository *Repository
	// Source is what messages call the place, such as "example/project at main".
	Source string
	Paths  []string
}

// Unmatched returns a warning for each path pattern that matches no file, in the order of the file.
// A pattern that several of the repositories share needs a match in only one.
func (c *Config) Unmatched(repositories ...Files) Problems {
	return unmatched(c.filename, (*Repository).patternLists, repositories)
}

// Unmatched is Config.Unmatched for the pipelines that Parse returned.
func (f *PipelineFile) Unmatched(pipelines []*Pipeline, files Files) Problems {
	var all []Patterns
	for _, pipeline := range pipelines {
		all = append(all, lists.Map(pipeline.Stages, func(s *Stage) Patterns { return s.When.Paths })...)
	}
	return unmatched(f.Path, func(*Repository) []Patterns { return all }, []Files{files})
}

func unmatched(filename string, listsOf func(*Repository) []Patterns, repositories []Files) Problems {
	type miss struct {
		written string
		// in holds the repositories that lack it, until one has it.
		in    []*fileIndex
		found bool
	}
	type place struct {
		yamlfile.Pos
		written string
	}
	misses := map[place]*miss{}
	for _, files := range repositories {
		index := newFileIndex(files)
		for _, list := range listsOf(files.Repository) {
			for i, written := range list.written {
				m := cmp.Or(misses[place{list.places[i], written}], &miss{written: written})
				misses[place{list.places[i], written}] = m
				if m.found = m.found || index.hasInList(written, list.written); !slices.Contains(m.in, index) {
					m.in = append(m.in, index)
				}
			}
		}
	}
	maps.DeleteFunc(misses, func(_ place, m *miss) bool { return m.found })
	var warnings Problems
	for _, at := range slices.SortedFunc(maps.Keys(misses), func(a, b place) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.written, b.written))
	}) {
		var sources []string
		fix := ""
		for _, index := range misses[at].in {
			if sources = append(sources, index.source); fix == "" && len(warnings) < maxExplained {
				fix = index.explain(at.written)
			}
		}
		warnings = append(warnings, yamlfile.Problem{
			File: filename, Line: at.Line, Column: at.Column,
			Cause: quote(at.written) + " matches no file in " + strings.Join(sources, " or "),
			Fix:   cmp.Or(fix, "correct or remove it, unless it is meant for files that are elsewhere or yet to come"),
		})
	}
	return warnings
}

// patternLists returns every list of paths that holds for the repository.
func (r *Repository) patternLists() []Patterns {
	all := slices.Concat(
		lists.Map(r.Categories, func(c *Category) Patterns { return c.paths }),
		lists.Map(r.ownerRules, func(o ownerRule) Patterns { return o.paths }),
		lists.Map(r.Watchers, func(w Watcher) Patterns { return w.Paths }),
		lists.Map(r.PathLabels, func(l PathLabel) Patterns { return l.Paths }),
		lists.Map(r.OptionalTests, func(t OptionalTest) Patterns { return t.Paths }),
	)
	seen := map[*Pipeline]bool{nil: true}
	for _, branch := range r.Branches {
		for _, pipeline := range []*Pipeline{branch.Pipeline, branch.Precheck} {
			if seen[pipeline] {
				continue
			}
			seen[pipeline] = true
			for _, stage := range pipeline.Stages {
				all = append(all, stage.When.Paths)
			}
		}
	}
	return all
}

// fileIndex finds a pattern's first match among the files that start as it does.
type fileIndex struct {
	source string
	sorted []string
	// first remembers each pattern's match, or "".
	first map[string]string
	// lower is the same in lower case, made when first needed, and actual leads back from it.
	lower  *fileIndex
	actual map[string]string
}

func newFileIndex(files Files) *fileIndex {
	index := &fileIndex{source: files.Source, first: map[string]string{}}
	for _, path := range files.Paths {
		index.sorted = append(index.sorted, pathglob.Spellings(path)...)
	}
	slices.Sort(index.sorted)
	return index
}

// hasInList takes "x" and "x/**" in one list as one pattern, which is how a line of CODEOWNERS is written here.
func (x *fileIndex) hasInList(written string, list []string) bool {
	if x.find(written) != "" {
		return true
	}
	other, isBelow := strings.CutSuffix(written, "/**")
	if !isBelow {
		other += "/**"
	}
	return slices.Contains(list, other) && x.find(other) != ""
}

// find returns a file that a pattern matches, or "".
func (x *fileIndex) find(written string) string {
	if path, known := x.first[written]; known {
		return path
	}
	var one Patterns
	found := ""
	if one.add(written) == nil {
		for _, prefix := range one.prefixes() {
			at, _ := slices.BinarySearch(x.sorted, prefix)
			for ; found == "" && at < len(x.sorted) && strings.HasPrefix(x.sorted[at], prefix); at++ {
				if one.Match(x.sorted[at]) {
					found = x.sorted[at]
				}
			}
		}
	}
	x.first[written] = found
	return found
}

// explain tries the usual typos, and returns the fix for the first that would match.
func (x *fileIndex) explain(written string) string {
	if source, isRegexp := strings.CutPrefix(written, regexpMark); isRegexp {
		if path := x.find(source); path != "" {
			return "without " + quote(regexpMark) + " it would match " + quote(path)
		}
		return ""
	}
	if x.lower == nil {
		x.actual = make(map[string]string, len(x.sorted))
		for _, path := range x.sorted {
			x.actual[strings.ToLower(path)] = path
		}
		x.lower = newFileIndex(Files{Paths: slices.Collect(maps.Keys(x.actual))})
	}
	if path := x.lower.find(strings.ToLower(written)); path != "" {
		return "letter case matters, and there is " + quote(x.actual[path])
	}
	if x.find(written+"/") != "" {
		return `it matches only directories, so end it with "/"`
	}
	if deeper := "**/" + strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/"); x.find(deeper) != "" {
		return "patterns start at the root, and " + quote(deeper) + " would match " + quote(x.find(deeper))
	}
	return ""
}
