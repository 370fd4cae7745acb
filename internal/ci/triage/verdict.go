package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Doubt is why a failed run takes a person to accept it.
type Doubt string

// The doubts. With any but DoubtUnexplained, nothing in the run is new or unknown.
const (
	NoDoubt Doubt = ""
	// DoubtUnexplained is a run with something that the integration builds do not account for.
	DoubtUnexplained Doubt = "unexplained"
	DoubtBlocked     Doubt = "blocked"
	DoubtNoTest      Doubt = "no-test"
	DoubtNameOnly    Doubt = "name-only"
	DoubtFlaky       Doubt = "flaky"
	DoubtEnding      Doubt = "ending"
	DoubtNumber      Doubt = "number"
	DoubtOlder       Doubt = "older"
)

// doubts are in the order of their weight.
var doubts = []Doubt{DoubtUnexplained, DoubtBlocked, DoubtNoTest, DoubtNameOnly, DoubtFlaky, DoubtEnding, DoubtNumber, DoubtOlder}

// Doubt returns the weightiest doubt about the jobs that decide the run. With NoDoubt
// some tests failed, each as it does in the baseline, and nothing else went wrong.
func (r *Report) Doubt() Doubt {
	found, failures := map[Doubt]bool{}, 0
	for _, job := range r.Jobs {
		if job.Decides {
			failures += len(job.Failures)
			job.addDoubts(found)
		}
	}
	if failures == 0 || r.Unfinished {
		return DoubtUnexplained
	}
	if i := slices.IndexFunc(doubts, func(d Doubt) bool { return found[d] }); i >= 0 {
		return doubts[i]
	}
	return NoDoubt
}

func (j Job) addDoubts(found map[Doubt]bool) {
	switch j.Gap {
	case "":
	case Blocked:
		found[DoubtBlocked] = true
	case OutsideTests:
		found[DoubtNoTest] = true
	default:
		found[DoubtUnexplained] = true
	}
	if j.Rejected() {
		found[DoubtUnexplained] = true
	}
	if j.EndedOtherwise {
		found[DoubtEnding] = true
	}
	if slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.Value == nil }) {
		found[DoubtNumber] = true
	}
	if j.OlderBaseline {
		found[DoubtOlder] = true
	}
	for _, failure := range j.Failures {
		switch {
		case !failure.Class.Known():
			found[DoubtUnexplained] = true
		case failure.CauseNotCompared:
			found[DoubtNameOnly] = true
		case failure.Class == Flaky:
			found[DoubtFlaky] = true
		}
	}
}

// Rejected tells whether one of the job's numbers fails the run.
func (j Job) Rejected() bool {
	return slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.Rejects })
}

// Apply adds to a run's verdict the jobs whose numbers fail it.
func (r *Report) Apply(v ci.Verdict) ci.Verdict {
	for _, job := range r.Jobs {
		if job.Rejected() {
			v = v.Reject(job.ID, ci.JobKey{Stage: job.Stage, Flavour: job.Flavour})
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
