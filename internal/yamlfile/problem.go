package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// maxProblems is how many problems of one file are kept.
const maxProblems = 200

// Pos is a place in a file, counted from 1. A struct that embeds it learns
// where its key stands.
type Pos struct {
	Line, Column int
}

// Problem is one thing that is wrong with a file.
type Problem struct {
	File         string
	Line, Column int
	// Cause says what is wrong, and Fix what is likely to correct it.
	Cause, Fix string
}

// String gives "file:line:column: cause; fix", which editors can jump to.
func (p Problem) String() string {
	return fmt.Sprintf("%s:%d:%d: %s; %s", p.File, p.Line, p.Column, p.Cause, p.Fix)
}

// Problems is an error that lists all that is wrong with a file, in the file's order.
type Problems []Problem

// Error gives a line to each problem.
func (ps Problems) Error() string {
	return strings.Join(lists.Map(ps, Problem.String), "\n")
}

// Report gathers the problems of one file, from decoding and from the caller's own checks.
type Report struct {
	File     string
	problems Problems
	overflow bool
}

// Add notes a problem, once however often it is met.
func (r *Report) Add(at Pos, cause, fix string) {
	if r.overflow {
		return
	}
	problem := Problem{File: r.File, Line: max(at.Line, 1), Column: max(at.Column, 1), Cause: cause, Fix: fix}
	switch {
	case slices.Contains(r.problems, problem):
	case len(r.problems) == maxProblems:
		r.overflow = true
	default:
		r.problems = append(r.problems, problem)
	}
}

// Unknown notes that name is not one of the known things of its kind, and
// returns the one that was most likely meant, or "".
func (r *Report) Unknown(at Pos, kind, name string, known []string) string {
	if r.overflow {
		return ""
	}
	const listed = 30
	closest, ok := spelling.Closest(name, known)
	var fix string
	switch {
	case ok:
		fix = "did you mean " + Quote(closest) + "?"
	case len(known) == 0:
		fix = "none is defined, so define it or remove this"
	case len(known) > listed:
		fix = "use one of: " + strings.Join(known[:listed], ", ") + ", ..."
	default:
		fix = "use one of: " + strings.Join(known, ", ")
	}
	r.Add(at, "unknown "+kind+" "+Quote(name), fix)
	return closest
}

// Err returns the Problems, or nil if there is none.
func (r *Report) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	problems := slices.Clone(r.problems)
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if r.overflow {
		last := problems[len(problems)-1]
		last.Cause, last.Fix = fmt.Sprintf("there are more than %d problems", maxProblems), "mend these and check again"
		problems = append(problems, last)
	}
	return problems
}

// Quote makes text from a file fit to stand in a message: quoted, escaped and short.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strconv.Quote(text)
}
