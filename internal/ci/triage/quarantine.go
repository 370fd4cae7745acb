package triage

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A quarantined test is released once it has passed so many integration builds in a row, over at least so many days.
const (
	RecoveryPasses = 20
	RecoveryDays   = 7
)

// HasRecovered tells whether a quarantined test has passed for long enough.
func HasRecovered(passes int, over time.Duration) bool {
	return passes >= RecoveryPasses && over >= RecoveryDays*24*time.Hour
}

// LastDay is the date, in UTC, of the last day of a quarantine that ends at a time.
func LastDay(endsAt time.Time) string { return endsAt.UTC().Add(-time.Second).Format(time.DateOnly) }

// Quarantine is a lead's word that a flaky test must not reject. Its JSON form is stored data.
type Quarantine struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	EndsAt time.Time `json:"ends_at"`
}

// Quarantined is a test in quarantine, with how it has failed in one job of merged code.
type Quarantined struct {
	Quarantine
	Known []FlakyFailure
}

// Quarantines are those that bear on one job, by test.
type Quarantines map[string]Quarantined

// Excuses tells whether a job failed by quarantined tests alone, as far as that shows without a baseline.
func (q Quarantines) Excuses(result Result) bool {
	failures := failuresOf(result)
	matched := q.mark(result, failures)
	if result.gap() != "" || !allQuarantined(failures) {
		return false
	}
	expected := pastResults{{Result: expectedEnding(matched, Result{})}}
	return !endedOtherwise(result, result, expected[0].Result) && len(expected.unreported(result, failures)) == 0
}

// mark gives their quarantine to the failures that have a known cause, and returns the flaky failures that they match.
func (q Quarantines) mark(result Result, failures []Failure) (matched []FlakyFailure) {
	// A test that errored has crashed, timed out or never started, and may have taken others with it.
	failedPlainly := func(test string) bool {
		return slices.ContainsFunc(result.Results.Failures, func(c report.Case) bool { return c.Test == test && c.Status == report.Failed })
	}
	for i := range failures {
		f := &failures[i]
		test, listed := q[f.Test]
		if !listed {
			continue
		}
		same := WithCause(test.Known, f.Finding)
		if f.UnknownCause = len(same) == 0 || !failedPlainly(f.Test) || result.Results.LacksCauses; !f.UnknownCause {
			f.quarantine(test.Quarantine)
			matched = append(matched, same...)
		}
	}
	// A ctest entry fails with the tests in it, and is excused if it adds nothing to them. Each of those still counts by itself.
	for i := range failures {
		outer := &failures[i]
		inner := lists.Filter(failures, func(f Failure) bool { return f.Within != "" && f.Within == outer.Test })
		same := func(k FlakyFailure) bool { return k.Within == outer.Test && outer.Compare(k.Outer) == report.Same }
		onlyTheirs := len(outer.Causes) > 0 && !outer.AddsTo(lists.Map(inner, func(f Failure) report.Finding { return f.Finding })...)
		covered, found := lists.Find(inner, func(f Failure) bool { return f.Quarantine != nil })
		if found && failedPlainly(outer.Test) && (onlyTheirs || slices.ContainsFunc(matched, same)) {
			outer.quarantine(*covered.Quarantine)
		}
	}
	return matched
}

func (f *Failure) quarantine(q Quarantine) {
	if f.Class != AlsoInIB || f.CauseNotCompared {
		f.Class = Flaky
	}
	f.Quarantine, f.UnknownCause, f.CauseNotCompared, f.OtherCause, f.Contrast = &q, false, false, false, nil
}

func allQuarantined(failures []Failure) bool {
	return len(failures) > 0 && !slices.ContainsFunc(failures, func(f Failure) bool { return f.Quarantine == nil })
}

// expectedEnding adds to a baseline how the jobs of merged code ended that had some flaky failures. A baseline mostly passes such a test.
func expectedEnding(matched []FlakyFailure, baseline Result) Result {
	ended := func(exitCode *int, log report.Finding) Result {
		return Result{Job: ci.Job{ExitCode: exitCode}, Results: report.Results{Log: log}}
	}
	// With 0, only the reports have failed the job.
	expected := Result{Results: baseline.Results, shards: []Result{ended(new(0), report.Finding{})}}
	for _, k := range matched {
		if k.Ending != nil {
			expected.shards = append(expected.shards, ended(k.Ending.ExitCode, k.Ending.Log))
			expected.Results.Unreported = slices.Concat(expected.Results.Unreported, k.Ending.Unreported)
		}
	}
	if len(expected.shards) == 1 {
		// No evidence shows an ending, so only the commonest is taken for granted.
		expected.shards = append(expected.shards, ended(new(1), report.Finding{}))
	}
	if baseline.ID != 0 {
		expected.shards = append(expected.shards, baseline.parts()...)
	}
	return expected
}

// expecting returns what a job with some quarantined failures is held to. If it has no others,
// the baseline's own failures explain nothing.
func (past pastResults) expecting(matched []FlakyFailure, failures []Failure) pastResults {
	switch {
	case len(matched) == 0:
		return past
	case len(past) == 0 || allQuarantined(failures) && past[0].Outcome != ci.OutcomePassed:
		return pastResults{{Result: expectedEnding(matched, Result{})}}
	}
	expected := slices.Clone(past)
	expected[0].Result = expectedEnding(matched, past[0].Result)
	return expected
}

// OnlyQuarantined tells whether all that fails the run is quarantined, and nothing else gives concern. Such a run passes.
func (r *Report) OnlyQuarantined() bool {
	return r.Concern() == NoConcern && !slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.Decides && len(j.Failures) > 0 && !allQuarantined(j.Failures) })
}

// excuse turns the verdict of such a run into a pass. The flavours of its optional jobs have still failed.
func (r *Report) excuse(v ci.Verdict) ci.Verdict {
	if v.Outcome != ci.OutcomeFailed || !r.OnlyQuarantined() {
		return v
	}
	v.Quarantined, v.FailedFlavours = true, lists.Filter(v.FailedFlavours, func(flavour string) bool {
		return slices.ContainsFunc(r.Jobs, func(j Job) bool {
			return j.Flavour == flavour && !j.Decides && (len(j.Failures) > 0 || j.Gap != "" && j.Gap != Blocked)
		})
	})
	return v
}

// HasQuarantined tells whether a quarantine covers any of the failures.
func (r *Report) HasQuarantined() bool {
	return slices.ContainsFunc(r.Jobs, func(j Job) bool {
		return slices.ContainsFunc(j.Failures, func(f Failure) bool { return f.Quarantine != nil })
	})
}
