package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// pastResult is one build's result for a job.
type pastResult struct {
	Result
	build *Build
	// age counts the newer builds.
	age    int
	failed map[string]report.Finding
}

// pastResults are newest first, so the first is the baseline.
type pastResults []pastResult

func pastResultsOf(job Result, builds []Build) (found pastResults) {
	for age := range builds {
		build := &builds[age]
		i := slices.IndexFunc(build.Jobs, func(r Result) bool { return r.hasResultFor(job) })
		if i < 0 {
			continue
		}
		found = append(found, pastResult{Result: build.Jobs[i], build: build, age: age, failed: build.Jobs[i].failedTests()})
	}
	return found
}

func (r Result) failedTests() map[string]report.Finding {
	failed := map[string]report.Finding{}
	for _, failure := range r.Results.Failures {
		failed[failure.Test] = failure.Finding
	}
	return failed
}

// hasResultFor tells whether a build's job came far enough for another to be compared with it.
// A time-out before any test says something only about another time-out.
func (r Result) hasResultFor(job Result) bool {
	return r.JobKey == job.Unsharded() && r.Outcome.Conclusive() && (r.Outcome.Complete() || r.Results.Counts.Tests() > 0 || job.Outcome == r.Outcome)
}

// NeedsOlder holds until the builds give a job its baseline, a reference for its numbers, and the history that tells flaky tests.
func (r Result) NeedsOlder(builds []Build, numbersRequired bool) bool {
	if len(r.Results.Failures) > 0 && len(builds) < FlakyWindow {
		return true
	}
	past := pastResultsOf(r, builds)
	return len(past) == 0 || past.lacksNumbers(r, numbersRequired)
}

// HasFailures tells whether a job has anything to classify.
func (r Result) HasFailures() bool { return len(failuresOf(r)) > 0 }

// RestsOn returns the commits of the builds that a report depends on. The baselines' come
// first. The others go from the oldest, as comparing that one lists those after it.
func (r *Report) RestsOn(builds []Build) []string {
	commits := lists.Map(r.Baselines, func(b Baseline) string { return b.Commit })
	for age, b := range slices.Backward(builds) {
		if slices.ContainsFunc(r.Jobs, func(j Job) bool {
			return age == 0 && j.OlderBaseline ||
				age < FlakyWindow && slices.ContainsFunc(j.Failures, func(f Failure) bool { return f.Class == Flaky }) ||
				slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.From == b.Name })
		}) {
			commits = append(commits, b.Commit)
		}
	}
	return commits
}

// NoteFixes sets FixedLater from the builds after and before the run's base, and tells whether that changed anything.
func (j *Job) NoteFixes(result Result, laterBuilds, pastBuilds []Build) (changed bool) {
	later, past := pastResultsOf(result, laterBuilds), pastResultsOf(result, pastBuilds)
	causes := map[string][]report.Cause{}
	for _, f := range failuresOf(result) {
		causes[f.Test] = f.Causes
	}
	for i := range j.Failures {
		f := &j.Failures[i]
		whole := *f
		whole.Causes = causes[f.Test]
		fixed := later.fixes(whole, j.Gap, past)
		changed, f.FixedLater = changed || fixed != f.FixedLater, fixed
	}
	return changed
}

// fixes tells whether the branch had a failure too, and its newest build no longer has.
func (later pastResults) fixes(f Failure, gap Gap, past pastResults) bool {
	if len(later) == 0 || !later[0].passes(f) || slices.Concat(later, past).flaky(f) {
		return false
	}
	for i := 1; i < len(later) && f.Class != AlsoInIB; i++ {
		later[i:].classify(&f, gap)
	}
	return f.Class == AlsoInIB
}

// passes takes a failure without a test for all that a job does outside its tests. A job that passed without a test has had it removed or skipped.
func (p pastResult) passes(f Failure) bool {
	if f.Test == "" {
		return p.gap() == ""
	}
	_, failed := p.failed[f.Test]
	return !failed && (p.passed(f.Test, f.Within) || p.Outcome == ci.OutcomePassed)
}
