package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Concern is why a failed run takes a person to accept it.
type Concern string

// The concerns. With any but ConcernUnexplained, nothing in the run is new or unknown.
const (
	NoConcern Concern = ""
	// ConcernUnexplained is a run with something that the integration builds do not account for.
	ConcernUnexplained Concern = "unexplained"
	ConcernAttempt     Concern = "attempt"
	ConcernBlocked     Concern = "blocked"
	ConcernNoTest      Concern = "no-test"
	ConcernNameOnly    Concern = "name-only"
	ConcernFlaky       Concern = "flaky"
	ConcernEnding      Concern = "ending"
	ConcernNumber      Concern = "number"
	ConcernUncounted   Concern = "uncounted"
	ConcernOlder       Concern = "older"
)

// concerns start with the most serious.
var concerns = []Concern{ConcernUnexplained, ConcernAttempt, ConcernBlocked, ConcernNoTest, ConcernNameOnly, ConcernFlaky, ConcernEnding, ConcernNumber, ConcernUncounted, ConcernOlder}

// Concern returns the most serious concern about the jobs that decide the run. With NoConcern
// some tests failed, each as it does in the baseline or as its quarantine allows, and nothing else went wrong.
func (r *Report) Concern() Concern {
	found, failures := map[Concern]bool{}, 0
	for _, job := range r.Jobs {
		if job.Decides {
			failures += len(job.Failures)
			job.addConcerns(found)
		}
	}
	if failures == 0 || r.Unfinished {
		return ConcernUnexplained
	}
	if i := slices.IndexFunc(concerns, func(d Concern) bool { return found[d] }); i >= 0 {
		return concerns[i]
	}
	return NoConcern
}

func (j Job) addConcerns(found map[Concern]bool) {
	switch j.Gap {
	case "":
	case Blocked:
		found[ConcernBlocked] = true
	case OutsideTests:
		found[ConcernNoTest] = true
	default:
		found[ConcernUnexplained] = true
	}
	if j.Rejected() {
		found[ConcernUnexplained] = true
	}
	if j.FailedOtherwise {
		found[ConcernAttempt] = true
	}
	if j.EndedOtherwise {
		found[ConcernEnding] = true
	}
	if slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.Value == nil }) {
		found[ConcernNumber] = true
	}
	if j.Uncounted {
		found[ConcernUncounted] = true
	}
	if j.OlderBaseline {
		found[ConcernOlder] = true
	}
	for _, failure := range j.Failures {
		switch {
		case !failure.Known():
			found[ConcernUnexplained] = true
		case failure.CauseNotCompared:
			found[ConcernNameOnly] = true
		case failure.Class == Flaky && failure.Quarantine == nil:
			found[ConcernFlaky] = true
		}
	}
}

// Rejected tells whether one of the job's numbers fails the run.
func (j Job) Rejected() bool {
	return slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.Rejects })
}

// Apply adds to a run's verdict the jobs whose numbers fail it. A number may be of any of a job's shards.
// It passes a run in which only quarantined tests failed.
func (r *Report) Apply(v ci.Verdict) ci.Verdict {
	v = r.excuse(v)
	rejected := map[ci.JobKey]bool{}
	for _, job := range r.Jobs {
		if key := job.Unsharded(); rejected[key] || job.Rejected() {
			rejected[key] = true
			v = v.Reject(job.ID, job.JobKey)
		}
	}
	return v
}

// RejectsUncompared tells whether a number fails the run without being over its threshold.
func (r *Report) RejectsUncompared() bool {
	return slices.ContainsFunc(r.Jobs, func(j Job) bool {
		return slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.Rejects && !n.Over })
	})
}

// FixedLater counts the failures that fail the run, and that the branch has fixed since its base.
func (r *Report) FixedLater() (count int) {
	for _, job := range r.Jobs {
		for _, failure := range job.Failures {
			if job.Decides && failure.FixedLater {
				count++
			}
		}
	}
	return count
}

// Main returns the baseline of the first job with a new failure, or else the nearest, or nil.
func (r *Report) Main() *Baseline {
	for _, job := range r.Jobs {
		if slices.ContainsFunc(job.Failures, func(f Failure) bool { return f.Class == New }) {
			return r.Baseline(job)
		}
	}
	if len(r.Baselines) == 0 {
		return nil
	}
	return &r.Baselines[0]
}
