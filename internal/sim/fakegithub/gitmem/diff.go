package gitmem

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Change is one file's difference between two trees.
type Change struct {
	Path     string
	OldPath  string // set for a rename only
	Old, New Entry
}

// Diff lists the files that differ between two trees, sorted by path.
func (s *Store) Diff(from, to ID) []Change {
	changes := s.diff(nil, "", from, to)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func (s *Store) diff(changes []Change, prefix string, from, to ID) []Change {
	if from == to {
		return changes
	}
	visit := func(name string, before, after Entry) {
		oldFile, oldDirectory := before.split()
		newFile, newDirectory := after.split()
		if oldFile != newFile {
			changes = append(changes, Change{Path: prefix + name, Old: oldFile, New: newFile})
		}
		changes = s.diff(changes, prefix+name+"/", oldDirectory, newDirectory)
	}
	before, after := s.tree(from), s.tree(to)
	for name, entry := range before {
		visit(name, entry, after[name])
	}
	for name, entry := range after {
		if _, existed := before[name]; !existed {
			visit(name, Entry{}, entry)
		}
	}
	return changes
}

func (e Entry) split() (file Entry, directory ID) {
	if e.Mode == Directory {
		return Entry{}, e.ID
	}
	return e, ""
}

// FindRenames folds each deletion and addition of the very same content into one change.
func FindRenames(changes []Change) []Change {
	deleted := map[ID][]Change{}
	for _, change := range changes {
		if change.New == (Entry{}) {
			deleted[change.Old.ID] = append(deleted[change.Old.ID], change)
		}
	}
	folded := slices.Clone(changes)
	moved := map[string]bool{}
	for i, change := range folded {
		if sources := deleted[change.New.ID]; change.Old == (Entry{}) && len(sources) > 0 {
			folded[i].OldPath, folded[i].Old = sources[0].Path, sources[0].Old
			moved[sources[0].Path] = true
			deleted[change.New.ID] = sources[1:]
		}
	}
	return slices.DeleteFunc(folded, func(change Change) bool { return moved[change.Path] })
}

// Patch is a file's unified diff, without file headers or a final newline.
// It is zero for a binary file and for unchanged content.
type Patch struct {
	Text                 string
	Additions, Deletions int
}

// Patch computes the patch of a change, with three lines of context.
func (s *Store) Patch(change Change) Patch {
	before, after := s.Content(change.Old), s.Content(change.New)
	if before == after || isBinary(before) || isBinary(after) {
		return Patch{}
	}
	var patch Patch
	oldLines := splitLines(before)
	lines := splitLines(udiff.Unified("", "", before, after))[2:] // without the file headers
	for i, line := range lines {
		switch line[0] {
		case '+':
			patch.Additions++
		case '-':
			patch.Deletions++
		case '@':
			var start int
			_, _ = fmt.Sscanf(line, "@@ -%d", &start) // every hunk's header begins so
			lines[i] = strings.TrimSuffix(line, "\n") + heading(oldLines[:max(start-1, 0)]) + "\n"
		}
	}
	patch.Text = strings.TrimSuffix(strings.Join(lines, ""), "\n")
	return patch
}

// heading is git's guess at the function a hunk lies in: the nearest line above
// that starts like an identifier.
func heading(above []string) string {
	for _, line := range slices.Backward(above) {
		if c := line[0]; c == '_' || c == '$' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			return " " + strings.TrimRight(line[:min(len(line), 80)], " \t\r\n")
		}
	}
	return ""
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

// isBinary applies git's test: a NUL among the first 8000 bytes.
func isBinary(content string) bool {
	return strings.Contains(content[:min(len(content), 8000)], "\x00")
}
