package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// classify gives one failure its class.
func (past pastResults) classify(f *Failure, gap Gap) {
	switch {
	case len(past) == 0:
		f.Class = Unknown
	case f.Test == "":
		past[0].classifyInShards(f, gap)
	default:
		past.classifyTest(f)
	}
}

// classifyInShards lets any of the baseline's shards account for a failure that belongs to no test.
func (p pastResult) classifyInShards(f *Failure, gap Gap) {
	for _, shard := range p.shards {
		try := *f
		if (pastResult{Result: shard}).classifyJob(&try, gap); try.Class == AlsoInIB {
			*f = try
			return
		}
	}
	p.classifyJob(f, gap)
}

// classifyJob classifies a failure that belongs to no test.
func (p pastResult) classifyJob(f *Failure, gap Gap) {
	switch {
	case gap == TimedOut && p.gap() == TimedOut, p.gap() == NoReport:
		f.Class = Unknown
	case gap == OutsideTests && len(f.Causes) == 0 && p.resembles(f.Finding):
		// A runner from before causes were kept does not count the tests of most consoles.
		f.alsoInIB(report.NotCompared)
	case gap != OutsideTests || p.gap() != OutsideTests:
		f.Class = New
	case !f.alsoInIB(f.Compare(p.Results.Log)):
		f.Class, f.OtherCause = New, true
	}
}

func (past pastResults) classifyTest(f *Failure) {
	baseline := past[0]
	there, failedThere := baseline.failed[f.Test]
	switch {
	case failedThere && f.alsoInIB(f.Compare(there)):
	case past.flaky(*f):
		f.Class = Flaky
	case failedThere:
		f.Class, f.OtherCause = New, true
	case baseline.Results.Passed.Has(f.Test):
		f.Class = New
	case baseline.hides(*f):
		f.alsoInIB(report.NotCompared)
	case baseline.gap() != "":
		// The build may never have come to this test.
		f.Class = Unknown
	default:
		f.Class = New
	}
}

// alsoInIB gives a failure that class if the match allows it, and tells whether it does.
func (f *Failure) alsoInIB(match report.Match) bool {
	if match != report.Different {
		f.Class, f.CauseNotCompared = AlsoInIB, match == report.NotCompared
	}
	return match != report.Different
}

// contrast shows how a failure differs from the build's, unless that may quote private code.
func (p pastResult) contrast(f Failure) []report.ContrastRow {
	switch {
	case p.build.Confidential:
		return nil
	case f.Test == "":
		return f.Finding.Contrast(p.Results.Log)
	}
	return f.Finding.Contrast(p.failed[f.Test])
}

// hides tells whether a build may hold a test's failure without its name: in a failed ctest entry
// of which it kept no causes, or in the log of a test runner that was not read then.
func (p pastResult) hides(f Failure) bool {
	if entry, failed := p.failed[f.Within]; failed {
		return len(entry.Causes) == 0
	}
	return p.gap() == OutsideTests && len(p.Results.Log.Causes) == 0 && !f.NamedOnly && f.Compare(p.Results.Log) != report.Different
}

// resembles tells whether one of a job's failed tests, under any name, or one of some others may have failed in that way.
func (r Result) resembles(f report.Finding, others ...report.Finding) bool {
	for _, c := range r.Results.Failures {
		others = append(others, c.Finding)
	}
	return !f.NamedOnly && slices.ContainsFunc(others, func(other report.Finding) bool { return !other.NamedOnly && f.Compare(other) != report.Different })
}

// predatesCauses is true of the results of a version that did not keep them.
func (r Result) predatesCauses() bool {
	return !slices.ContainsFunc(r.Results.Failures, func(c report.Case) bool { return len(c.Causes) > 0 })
}

// fixes tells whether a job passed a test that fails in the baseline. Where a console names only failures, its counts must show it.
func (r Result) fixes(failure report.Case, baseline pastResult) bool {
	here, there := r.Results.Counts, baseline.Results.Counts
	if slices.ContainsFunc(r.Results.Failures, func(c report.Case) bool { return c.Test == failure.Test }) {
		return false
	}
	// A name that this job has not shown may be of private code.
	if baseline.build.Confidential {
		return r.Results.Passed.Has(failure.Test)
	}
	return r.passed(failure.Test, failure.Within) ||
		r.Results.FromLog && r.gap() == "" && here.Passed > r.Results.Passed.Len() && here.Skipped <= there.Skipped && here.Tests() >= there.Tests()
}

// passed tells whether a test passed. A passing ctest entry does not show the cases within it.
func (r Result) passed(test, within string) bool {
	return r.Results.Passed.Has(test) || within != "" && r.Results.Passed.Has(within)
}

func (past pastResults) flaky(f Failure) bool {
	alike := func(there report.Finding) bool {
		return !f.NamedOnly && !there.NamedOnly && f.Compare(there) != report.Different
	}
	// Comparing is slow, and a test that has never passed is not flaky.
	everPassed := slices.ContainsFunc(past, func(p pastResult) bool { return p.passed(f.Test, f.Within) })
	failedOn, passedOn := map[string]bool{}, map[string]bool{}
	recoveries, failing := 0, false
	for _, p := range slices.Backward(past) {
		if p.age >= FlakyWindow {
			continue
		}
		if slices.ContainsFunc(p.Results.Retried, func(c report.Case) bool { return (c.Test == f.Test || c.Test == f.Within) && alike(c.Finding) }) {
			return true
		}
		sources := p.build.Sources
		if there, failed := p.failed[f.Test]; failed && everPassed && alike(there) {
			failing, failedOn[sources] = true, true
		} else if p.passed(f.Test, f.Within) {
			if failing {
				recoveries++
			}
			failing, passedOn[sources] = false, true
		}
		if failedOn[sources] && passedOn[sources] {
			return true
		}
	}
	return recoveries >= flakyRecoveries
}
