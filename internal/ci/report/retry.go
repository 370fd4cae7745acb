package report

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// After returns the results of a job's attempt, given those of its earlier attempts that failed. A test that failed
// there and has passed here is Retried. One that has neither passed nor failed here is a problem, which is also returned.
func (r Results) After(earlier ...Results) (_ Results, problem string) {
	r.Retried, r.Uncleared = slices.Clone(r.Retried), nil
	var missing []string
	for _, before := range earlier {
		for _, c := range slices.Concat(before.Failures, before.Retried) {
			switch again, failsAgain := lists.Find(r.Failures, func(again Case) bool { return again.Test == c.Test }); {
			case failsAgain:
				if len(r.Uncleared) < maxRetried && before.failedOtherwise(c, again) {
					r.Uncleared = append(r.Uncleared, c)
				}
			case c.Status == Passed || r.showsPassOf(c, before):
				// Its line is one of another log.
				c.Line = 0
				r.Retried = withRetried(r.Retried, Case{Test: c.Test, Within: c.Within, Status: Passed, Finding: c.Finding})
			case !slices.Contains(missing, c.Test):
				missing = append(missing, c.Test)
			}
		}
		if len(before.Failures) >= MaxFailures && !r.ranAllOf(before) {
			problem = "an earlier attempt had too many failures to list, and this one ran fewer tests"
		}
	}
	if len(missing) == 1 {
		problem = "a test failed in an earlier attempt, and this one does not show that it passed: " + missing[0]
	} else if len(missing) > 1 {
		problem = fmt.Sprintf("%d tests failed in an earlier attempt, and this one does not show that they passed; the first is %s", len(missing), missing[0])
	}
	if problem != "" {
		problem = asHeadline(problem)
		r.Problems = append([]string{problem}, r.Problems...)
	}
	return r, problem
}

// failedOtherwise tells whether one of the failures shows more than a later one of its test. The cases of a ctest entry count by themselves.
func (r Results) failedOtherwise(failed, again Case) bool {
	known := []Finding{again.Finding}
	for _, c := range r.Failures {
		if c.Within == failed.Test {
			known = append(known, c.Finding)
		}
	}
	return failed.Status == Errored && again.Status != Errored || failed.AddsTo(known...)
}

// showsPassOf tells whether a test that failed before has passed here.
func (r Results) showsPassOf(failed Case, before Results) bool {
	if r.Passed.Has(failed.Test) {
		return true
	}
	if failed.Within != "" && r.Passed.Has(failed.Within) {
		// A ctest entry that passes stands for its cases, unless it names the others.
		entry, _ := lists.Find(before.Failures, func(c Case) bool { return c.Test == failed.Within })
		return entry.CasesPassed.Len() == 0 || !entry.CasesPassed.Within(r.Passed)
	}
	// Where a console names only failures, its counts must show it.
	return r.FromLog && r.Counts.Passed > r.Passed.Len() && r.ranAllOf(before)
}

func (r Results) ranAllOf(before Results) bool {
	return r.Counts.Ran() >= before.Counts.Ran() && r.Counts.Skipped <= before.Counts.Skipped
}
