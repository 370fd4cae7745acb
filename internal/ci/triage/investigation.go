package triage

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Investigation is what the bot has learnt of a pull request's failures by running them again. Its JSON form is stored data.
type Investigation struct {
	// Round is the last one that it looked into, and Open says that it still does.
	Round int  `json:"round"`
	Open  bool `json:"open,omitempty"`
	// StoppedBy names what ended it early, such as "a push".
	StoppedBy string             `json:"stopped_by,omitempty"`
	Jobs      []JobInvestigation `json:"jobs,omitempty"`
	// AfterTrial is the run of the last trial for an earlier round, or 0.
	AfterTrial int64 `json:"after_trial,omitempty"`
}

// JobInvestigation is that of one failed attempt.
type JobInvestigation struct {
	ID int64 `json:"id"`
	// Attempt is the attempt's id, and Number its place among the job's.
	Attempt int64 `json:"attempt"`
	Number  int   `json:"number"`
	ci.JobKey
	// Machine is the one that failed it.
	Machine ci.Machine `json:"machine"`
	// Done says that no more trials will be started.
	Done   bool    `json:"done,omitempty"`
	Proofs []Proof `json:"proofs"`
	Trials []Trial `json:"trials,omitempty"`
	// Limit is what kept it from running all that it wanted, and LimitStage the stage that may not be repeated.
	Limit      Limit  `json:"limit,omitempty"`
	LimitStage string `json:"limit_stage,omitempty"`
	// LimitFlavour is the one whose budget is spent, which may be that of a job that this one needs.
	LimitFlavour string `json:"limit_flavour,omitempty"`

	// Against is how the job compares with the base's, if a failure is AlsoInBase or flakes there.
	Against *BaseComparison `json:"against,omitempty"`
	// Drain is what became of a machine that was found bad, and Redo says that the job is then done again elsewhere.
	Drain Drain `json:"drain,omitempty"`
	Redo  bool  `json:"redo,omitempty"`
}

// Limit is why an investigation stopped short. Its value is stored data.
type Limit string

// The limits.
const (
	LimitBudget Limit = "budget"
	// LimitStage is a stage that has secrets or has opted out.
	LimitStage Limit = "stage"
	// LimitBaseBuild is a base on which a needed job fails, or whose pipeline lacks the job.
	LimitBaseBuild Limit = "base"
	// LimitNoResult is trials that found no runner, or did not come to the test.
	LimitNoResult Limit = "no-result"
	// LimitTrials is the most that one job gets.
	LimitTrials Limit = "trials"
)

// Drain is what became of a bad machine. Its value is stored data.
type Drain string

// Only Drained takes cards out of service.
const (
	Drained        Drain = "drained"
	KeptLastCard   Drain = "last-card"
	KeptTooMany    Drain = "too-many"
	KeptOnePerPull Drain = "one-per-pull"
	KeptNoCard     Drain = "no-card"
)

// Trial is one job of the evidence.
type Trial struct {
	Job     int64      `json:"job"`
	Attempt int        `json:"attempt"`
	WithPR  bool       `json:"with_pr,omitempty"`
	Machine ci.Machine `json:"machine"`
	Outcome ci.Outcome `json:"outcome"`
	// Reused ones were run for another pull request.
	Reused bool `json:"reused,omitempty"`
}

// Proof is the evidence on one failure.
type Proof struct {
	Test string `json:"test,omitempty"`
	// Class is empty unless the evidence decides.
	Class Class `json:"class,omitempty"`
	// With and Without count the runs with the pull request, the first included, and those of its base.
	With    Tally `json:"with,omitzero"`
	Without Tally `json:"without,omitzero"`
	// BaseFlakes says that the base both passes and fails in the same way, and BaseLacks that it has no such test.
	BaseFlakes bool `json:"base_flakes,omitempty"`
	BaseLacks  bool `json:"base_lacks,omitempty"`
	// CauseNotCompared is that of Failure.
	CauseNotCompared bool `json:"cause_not_compared,omitempty"`
}

// Tally counts how a test went in some runs.
type Tally struct {
	Passed int `json:"passed,omitempty"`
	Failed int `json:"failed,omitempty"`
	// Otherwise are those of Failed that had another cause, or gave none.
	Otherwise int `json:"otherwise,omitempty"`
	// Machines counts those on which it failed.
	Machines int `json:"machines,omitempty"`
}

// Ran is the number of runs with a result.
func (t Tally) Ran() int { return t.Passed + t.Failed }

// Tests lists the failures that were found to be of a class. A nil investigation has none.
func (j *JobInvestigation) Tests(class Class) []string {
	if j == nil {
		return nil
	}
	return lists.Map(lists.Filter(j.Proofs, func(p Proof) bool { return p.Class == class }), func(p Proof) string { return p.Test })
}

// Undecided stands for a Proof without a class.
const Undecided = "undecided"

// Findings lists the classes of the job's failures, each once.
func (j JobInvestigation) Findings() []string {
	findings := lists.Map(j.Proofs, func(p Proof) string { return cmp.Or(string(p.Class), Undecided) })
	slices.Sort(findings)
	return slices.Compact(findings)
}

// ToRedo returns the jobs that are to be done again, each with the machine that failed it.
func (r *Report) ToRedo() map[int64]ci.Machine {
	failedOn := map[int64]ci.Machine{}
	for _, job := range r.Jobs {
		if found := job.Investigated; found != nil && found.Redo {
			failedOn[job.ID] = found.Machine
		}
	}
	return failedOn
}

// BaseComparison is what else a failed job shows, beside a job of its base that fails the same tests.
type BaseComparison struct {
	// EndedOtherwise is that of Job, and Partial says that the base's job ran fewer tests.
	EndedOtherwise bool `json:"ended_otherwise,omitempty"`
	Partial        bool `json:"partial,omitempty"`
	// Unreported are the failures that only the job's log has, and the base's does not.
	Unreported []Failure `json:"unreported,omitempty"`
}

// CompareWithBase holds a job to all that it would be held to against a baseline.
func (r Result) CompareWithBase(base Result) *BaseComparison {
	past := pastResults{{Result: base, failed: base.failedTests()}}
	unreported := past.unreported(r, nil)
	for i := range unreported {
		unreported[i].Causes = nil
	}
	return &BaseComparison{
		EndedOtherwise: endedOtherwise(r, r, base) || r.Shards == base.Shards && missedTests(r, base),
		Partial:        r.Shards != base.Shards || base.Results.Counts.Ran() <= len(base.Results.Failures) && r.Results.Counts.Passed > 0,
		Unreported:     unreported,
	}
}

// With returns the report with an investigation's findings in place of the first classes.
func (r Report) With(i Investigation) Report {
	r.Investigation, r.Jobs = i, slices.Clone(r.Jobs)
	for n := range r.Jobs {
		job := &r.Jobs[n]
		for _, found := range i.Jobs {
			if found.ID == job.ID && found.Attempt == job.Attempt {
				job.take(&found)
			} else if found.ID == job.ID && found.Redo {
				job.Redone = &found
			}
		}
	}
	return r
}

func (j *Job) take(found *JobInvestigation) {
	if j.Investigated = found; !found.Done {
		return
	}
	j.Failures = slices.Clone(j.Failures)
	for i := range j.Failures {
		f := &j.Failures[i]
		proof, has := lists.Find(found.Proofs, func(p Proof) bool { return p.Test == f.Test })
		if !has || f.Known() {
			continue
		}
		if f.Proof = &proof; proof.Class != "" {
			f.Class, f.CauseNotCompared = proof.Class, proof.CauseNotCompared
		}
		if f.Known() {
			f.OtherCause, f.Contrast = false, nil
		}
	}
	if against := found.Against; against != nil && !slices.ContainsFunc(j.Failures, func(f Failure) bool { return !f.Known() }) {
		// Only a whole job shows which tests there are to run.
		j.EndedOtherwise = against.EndedOtherwise || j.MissedTests || j.Baseline == 0 && against.Partial
		j.OlderBaseline = j.OlderBaseline && slices.ContainsFunc(j.Failures, func(f Failure) bool { return f.Proof == nil })
		j.Failures = append(j.Failures, against.Unreported...)
	}
}
