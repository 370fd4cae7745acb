package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// MaxFlakes is the most tests that fail in a job by chance. More point to its machine or its build.
const MaxFlakes = 50

// Flake is a failure of merged code that shows a test to be flaky.
type Flake struct {
	// Job is the shard in which it failed, and RunID its build's.
	Job   Result
	RunID int64
	report.Case
	// Retried says that it passed on a retry in that job.
	Retried bool
}

// Flakes returns the failures that some builds, newest first, show to be flaky. It looks at the jobs of the newest.
func Flakes(builds []Build) (found []Flake) {
	if len(builds) == 0 {
		return nil
	}
	for _, job := range builds[0].Jobs {
		past := pastResultsOf(job, builds[:min(len(builds), FlakyWindow)])
		for _, p := range past {
			if len(p.Results.Failures)+len(p.Results.Retried) > MaxFlakes {
				continue
			}
			for _, shard := range p.parts() {
				for _, c := range shard.Results.Retried {
					found = append(found, Flake{Job: shard, RunID: p.build.RunID, Case: c, Retried: true})
				}
				for _, c := range shard.Results.Failures {
					if past.flaky(Failure{Test: c.Test, Within: c.Within, Finding: c.Finding}) {
						found = append(found, Flake{Job: shard, RunID: p.build.RunID, Case: c})
					}
				}
			}
		}
	}
	return found
}

// Shards is the reverse of Merged.
func Shards(merged []Result) []Result { return slices.Concat(lists.Map(merged, Result.parts)...) }

// Tells says whether a job shows a test to pass, or to fail in any try. within are the programs that are known to run it.
func (r Result) Tells(test string, within []string) (passed, failed bool) {
	failed = slices.ContainsFunc(r.Failed(), func(c report.Case) bool { return c.Test == test })
	return !failed && slices.ContainsFunc(append(within, ""), func(outer string) bool { return r.passed(test, outer) }), failed
}

// Failed returns the tests that failed in a job, whether or not they passed on a retry.
func (r Result) Failed() []report.Case { return slices.Concat(r.Results.Failures, r.Results.Retried) }

// FailedWithin tells whether a test, such as a ctest entry, ran another that failed. That one speaks for both.
func (r Result) FailedWithin(test string) bool {
	return slices.ContainsFunc(r.Failed(), func(c report.Case) bool { return c.Within == test })
}

// FlakyFailure is how a flaky test has failed in merged code. Its JSON form is stored data.
type FlakyFailure struct {
	report.Finding
	// Within names the test whose program ran it, and Outer is how that one failed.
	Within string         `json:"within,omitempty"`
	Outer  report.Finding `json:"outer,omitzero"`
	// Ending is nil unless the job failed by this test alone, and so shows how that failure ends.
	Ending *Ending `json:"ending,omitempty"`
}

// Ending is what a job shows of a failed test, besides the test's own result.
type Ending struct {
	ExitCode   *int           `json:"exit_code,omitempty"`
	Log        report.Finding `json:"log,omitzero"`
	Unreported []report.Case  `json:"unreported,omitempty"`
}

// FlakyFailure describes the failure of one of the job's tests.
func (r Result) FlakyFailure(test string, finding report.Finding) FlakyFailure {
	named := func(name string) report.Case {
		c, _ := lists.Find(r.Failed(), func(c report.Case) bool { return c.Test == name })
		return c
	}
	f := FlakyFailure{Finding: finding, Within: named(test).Within}
	if f.Within != "" {
		f.Outer = named(f.Within).Finding
	}
	own := func(c report.Case) bool { return c.Test == test || c.Test == f.Within }
	if failures := r.Results.Failures; r.gap() == "" && len(failures) > 0 && len(lists.Filter(failures, own)) == len(failures) {
		f.Ending = &Ending{ExitCode: r.ExitCode, Log: r.Results.Log, Unreported: r.Results.Unreported}
	}
	return f
}

// WithCause returns those of a test's flaky failures that account for all of a finding.
func WithCause(known []FlakyFailure, finding report.Finding) []FlakyFailure {
	return lists.Filter(known, func(k FlakyFailure) bool { return finding.Compare(k.Finding) == report.Same })
}
