package gitmem

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 3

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
	before, after := s.trees[from], s.trees[to]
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
	oldLines, newLines := splitLines(before), splitLines(after)
	edits := lcs.DiffLines(oldLines, newLines)
	var patch Patch
	var text strings.Builder
	first := 0
	for i, edit := range edits {
		patch.Deletions += edit.End - edit.Start
		patch.Additions += edit.ReplEnd - edit.ReplStart
		if i+1 == len(edits) || edits[i+1].Start-edit.End > 2*contextLines {
			writeHunk(&text, oldLines, newLines, edits[first:i+1])
			first = i + 1
		}
	}
	patch.Text = strings.TrimSuffix(text.String(), "\n")
	return patch
}

func writeHunk(text *strings.Builder, oldLines, newLines []string, edits []lcs.Diff) {
	first, last := edits[0], edits[len(edits)-1]
	lead, trail := min(contextLines, first.Start), min(contextLines, len(oldLines)-last.End)
	fmt.Fprintf(text, "@@ -%s +%s @@%s\n",
		lineRange(first.Start-lead, last.End+trail),
		lineRange(first.ReplStart-lead, last.ReplEnd+trail),
		heading(oldLines[:first.Start-lead]))
	write := func(mark string, lines []string) {
		for _, line := range lines {
			text.WriteString(mark + line)
			if !strings.HasSuffix(line, "\n") {
				text.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	at := first.Start - lead
	for _, edit := range edits {
		write(" ", oldLines[at:edit.Start])
		write("-", oldLines[edit.Start:edit.End])
		write("+", newLines[edit.ReplStart:edit.ReplEnd])
		at = edit.End
	}
	write(" ", oldLines[at:at+trail])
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

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

// isBinary applies git's test: a NUL among the first 8000 bytes.
func isBinary(content string) bool {
	return strings.Contains(content[:min(len(content), 8000)], "\x00")
}
