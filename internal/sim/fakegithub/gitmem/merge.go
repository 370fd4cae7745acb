package gitmem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// ErrConflict means that two sides changed the same place in different ways.
var ErrConflict = errors.New("merge conflict")

// Merge applies to the tree ours what theirs changed since base. It follows a
// file that one side renamed without changing its content.
func (s *Store) Merge(base, ours, theirs ID) (ID, error) {
	movedByUs := map[string]string{}
	for _, change := range FindRenames(s.Diff(base, ours)) {
		if change.OldPath != "" {
			movedByUs[change.OldPath] = change.Path
		}
	}
	edits := map[string]Entry{}
	for _, change := range FindRenames(s.Diff(base, theirs)) {
		source, target := cmp.Or(change.OldPath, change.Path), change.Path
		if moved, ok := movedByUs[source]; ok {
			if change.New == (Entry{}) || change.OldPath != "" && moved != target {
				return "", fmt.Errorf("%w in %s", ErrConflict, source)
			}
			source, target = moved, moved
		}
		mine, _ := s.Lookup(ours, source).split()
		merged, clean := s.mergeEntry(change.Old, mine, change.New)
		if source != target {
			inTheWay := s.Lookup(ours, target)
			clean = clean && mine != Entry{} && (inTheWay == Entry{} || inTheWay == merged)
			edits[source] = Entry{}
		}
		if !clean {
			return "", fmt.Errorf("%w in %s", ErrConflict, target)
		}
		if merged != mine || source != target {
			edits[target] = merged
		}
	}
	tree, err := s.Edit(ours, edits)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrConflict, err)
	}
	return tree, nil
}

// pick resolves a value that at most one side changed, or both alike.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

func (s *Store) mergeEntry(base, ours, theirs Entry) (Entry, bool) {
	if entry, clean := pick(base, ours, theirs); clean {
		return entry, true
	}
	for _, entry := range []Entry{base, ours, theirs} {
		if entry.Mode != Regular && entry.Mode != Executable {
			return Entry{}, false
		}
	}
	mode, _ := pick(base.Mode, ours.Mode, theirs.Mode) // two modes cannot conflict
	if id, clean := pick(base.ID, ours.ID, theirs.ID); clean {
		return Entry{mode, id}, true
	}
	text, clean := mergeText(s.Content(base), s.Content(ours), s.Content(theirs))
	if !clean {
		return Entry{}, false
	}
	return Entry{mode, s.PutBlob(text)}, true
}

type replacement struct {
	start, end int
	text       string
}

// mergeText merges by lines. As in git, edits that merely touch conflict too.
func mergeText(base, ours, theirs string) (string, bool) {
	if isBinary(base) || isBinary(ours) || isBinary(theirs) {
		return "", false
	}
	baseLines := splitLines(base)
	var all []replacement
	for _, side := range [][]string{splitLines(ours), splitLines(theirs)} {
		for _, edit := range lcs.DiffLines(baseLines, side) {
			all = append(all, replacement{edit.Start, edit.End, strings.Join(side[edit.ReplStart:edit.ReplEnd], "")})
		}
	}
	slices.SortStableFunc(all, func(a, b replacement) int { return a.start - b.start })
	var merged strings.Builder
	at := 0
	for i, next := range slices.Compact(all) {
		if i > 0 && next.start <= at {
			return "", false
		}
		merged.WriteString(strings.Join(baseLines[at:next.start], "") + next.text)
		at = next.end
	}
	merged.WriteString(strings.Join(baseLines[at:], ""))
	return merged.String(), true
}
