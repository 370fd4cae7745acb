package report

import (
	"slices"
	"sort"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	maxContrastRows = 12
	maxCellBytes    = 160
)

// ContrastRow is a line of a failure beside the baseline's. Either may be empty. Its JSON form is stored data.
type ContrastRow struct {
	Here     string `json:"here,omitempty"`
	Baseline string `json:"baseline,omitempty"`
	// Differs is false for a line that is there only for context.
	Differs bool `json:"differs,omitempty"`
}

// Contrast sets each cause that the baseline lacks beside the likeliest of those that only the baseline has.
// A further cause stands beside nothing.
func (f Finding) Contrast(baseline Finding) (rows []ContrastRow) {
	here, there := f.evidence(), baseline.evidence()
	onlyThere := lacking(there, here)
	for _, c := range lacking(here, there) {
		if len(rows) >= maxContrastRows {
			break
		}
		other := closest(c, onlyThere)
		onlyThere = slices.DeleteFunc(onlyThere, func(left Cause) bool { return left == other })
		rows = append(rows, withLittleContext(align(cellsOf(c), cellsOf(other)))...)
	}
	return rows[:min(len(rows), maxContrastRows)]
}

type cell struct {
	text string
	signature
}

func cellsOf(c Cause) (cells []cell) {
	for line := range strings.Lines(c.Text) {
		cells = append(cells, cell{strings.Join(strings.Fields(line), " "), signatureOf(Cause{Text: line})})
	}
	return cells
}

// align pairs the lines that are the same, and those between them in their order.
func align(here, there []cell) (rows []ContrastRow) {
	for len(here)+len(there) > 0 {
		i, j := nextSame(here, there)
		for k := range max(i, j) {
			var a, b string
			if k < i {
				a = here[k].text
			}
			if k < j {
				b = there[k].text
			}
			rows = append(rows, ContrastRow{Here: aroundDifference(a, b), Baseline: aroundDifference(b, a), Differs: true})
		}
		if here, there = here[i:], there[j:]; len(here) > 0 {
			rows = append(rows, ContrastRow{Here: safetext.Cut(here[0].text, maxCellBytes), Baseline: safetext.Cut(there[0].text, maxCellBytes)})
			here, there = here[1:], there[1:]
		}
	}
	return rows
}

// nextSame returns where the first lines are that both have, or else the two lengths.
func nextSame(here, there []cell) (i, j int) {
	for i, line := range here {
		if j := slices.IndexFunc(there, func(other cell) bool { return line.same(other.signature) }); j >= 0 {
			return i, j
		}
	}
	return len(here), len(there)
}

// withLittleContext keeps the first row, which says what failed, and the rows that differ with the one before each.
func withLittleContext(rows []ContrastRow) (kept []ContrastRow) {
	for i, row := range rows {
		if i == 0 || row.Differs || i+1 < len(rows) && rows[i+1].Differs {
			kept = append(kept, row)
		}
	}
	return kept
}

// aroundDifference cuts a long line so that the first word is in view in which it differs by more than noise.
func aroundDifference(line, other string) string {
	const wordsBefore = 4
	if len(line) <= maxCellBytes {
		return line
	}
	words, others := strings.Fields(line), strings.Fields(other)
	at := sort.Search(min(len(words), len(others)), func(i int) bool {
		return !SameLine(strings.Join(words[:i+1], " "), strings.Join(others[:i+1], " "))
	})
	if len(strings.Join(words[:at], " ")) < maxCellBytes/2 {
		return safetext.Cut(line, maxCellBytes)
	}
	from := at
	for from > max(at-wordsBefore, 0) && len(strings.Join(words[from-1:at], " ")) < maxCellBytes/2 {
		from--
	}
	return safetext.Cut(safetext.Ellipsis+strings.Join(words[from:], " "), maxCellBytes)
}
