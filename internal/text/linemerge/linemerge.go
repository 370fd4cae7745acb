// Package linemerge merges two changes to a text, by lines.
package linemerge

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Merge returns original with the changes of both sides, unless they conflict.
// As in git, changes conflict if they differ and no unchanged line lies between them.
func Merge(original, ours, theirs string) (merged string, clean bool) {
	edits := append(udiff.Lines(original, ours), udiff.Lines(original, theirs)...)
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for i := 1; i < len(edits); i++ {
		if edits[i].Start <= edits[i-1].End {
			return "", false
		}
	}
	merged, err := udiff.Apply(original, edits)
	return merged, err == nil
}
