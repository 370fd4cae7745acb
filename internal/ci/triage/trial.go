package triage

import (
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// Observation is what another run of a job shows of one of its failures.
type Observation int

// The observations.
const (
	// NoResult is a job that did not come to the test, or did not run at all.
	NoResult Observation = iota
	Passes
	// Absent is a job that came to its end without running the test.
	Absent
	// FailsOtherwise lacks one of the failure's causes, or neither gives one.
	FailsOtherwise
	// FailsUncompared is alike as far as it is known, and FailsAlike has every cause.
	FailsUncompared
	FailsAlike
)

// Fails tells whether the test failed in any way.
func (o Observation) Fails() bool { return o >= FailsOtherwise }

// Alike tells whether it may have failed in the same way.
func (o Observation) Alike() bool { return o >= FailsUncompared }

// Failures returns a job's failures with their causes, and no class.
func (r Result) Failures() []Failure { return failuresOf(r) }

// Observe reads, in a job's result, how each of some failures of the first run went this time.
func (r Result) Observe(first Result, failures []Failure) []Observation {
	observed, failed := make([]Observation, len(failures)), r.failedTests()
	for i, f := range failures {
		switch there, fails := failed[f.Test]; {
		case !r.Outcome.Conclusive():
		case f.Test == "":
			observed[i] = r.observeJob(f, first.gap())
		case fails:
			observed[i] = observationOf(f.Compare(there))
		case r.passed(f.Test, f.Within):
			observed[i] = Passes
		case r.gap() == "" && r.Results.Counts.Passed > r.Results.Passed.Len():
			// Some consoles name only the tests that fail.
			observed[i] = Passes
		case r.gap() == "", r.ExitCode != nil && *r.ExitCode == 0 && r.Results.Counts.Ran() == 0:
			observed[i] = Absent
		}
	}
	return observed
}

// observeJob is Observe for a failure outside any test.
func (r Result) observeJob(f Failure, gap Gap) Observation {
	switch here := r.gap(); {
	case r.Outcome == ci.OutcomePassed, here == "":
		return Passes
	case here != gap:
		return FailsOtherwise
	case here == TimedOut:
		return FailsUncompared
	}
	return observationOf(f.Compare(r.Results.Log))
}

func observationOf(match report.Match) Observation {
	switch match {
	case report.Same:
		return FailsAlike
	case report.NotCompared:
		return FailsUncompared
	}
	return FailsOtherwise
}

// FindingOf returns how a test failed in the job or, for "", how the job did.
func (r Result) FindingOf(test string) report.Finding {
	if test == "" {
		return r.Results.Log
	}
	return r.failedTests()[test]
}
