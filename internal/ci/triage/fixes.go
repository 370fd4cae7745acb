package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// NoteFixes sets FixedLater from the builds after and before the run's base, and tells whether that changed anything.
func (j *Job) NoteFixes(result Result, laterBuilds, pastBuilds []Build) (changed bool) {
	later, past := pastResultsOf(result, laterBuilds), pastResultsOf(result, pastBuilds)
	for i := range j.Failures {
		f := &j.Failures[i]
		fixed := later.fixes(*f, j.Gap, past)
		changed, f.FixedLater = changed || fixed != f.FixedLater, fixed
	}
	return changed
}

// fixes tells whether the branch had a failure too, and its newest build no longer has.
func (later pastResults) fixes(f Failure, gap Gap, past pastResults) bool {
	if len(later) == 0 || !later[0].passes(f.Test) || slices.Concat(later, past).flaky(f) {
		return false
	}
	for i := 1; i < len(later) && f.Class != AlsoInIB; i++ {
		later[i:].classify(&f, gap)
	}
	return f.Class == AlsoInIB
}

// passes takes "" for all that a job does outside its tests. A job that passed without a test has had it removed or skipped.
func (p pastResult) passes(test string) bool {
	if test == "" {
		return p.gap() == ""
	}
	_, failed := p.failed[test]
	return !failed && (p.Results.Passed.Has(test) || p.Outcome == ci.OutcomePassed)
}
