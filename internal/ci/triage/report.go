// Package triage says whose fault a failure is, by comparing a pull request's run
// with the integration builds of its branch. It is pure: server/baseline chooses and loads
// the builds. docs/using/triage.md has the rules.
package triage

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// Class is what the integration builds, or an investigation, say of a test.
type Class string

// The classes. A failure has none where its branch has no integration build.
const (
	New      Class = "new"
	Unknown  Class = "unknown"
	AlsoInIB Class = "also-in-ib"
	Flaky    Class = "flaky"
	Fixed    Class = "fixed"
	// AlsoInBase and Machine come only from an investigation.
	AlsoInBase Class = "also-in-base"
	Machine    Class = "machine"
)

// Known tells whether a failure happens without the pull request too.
func (f Failure) Known() bool {
	return f.Class == AlsoInIB || f.Class == AlsoInBase || f.Class == Flaky && (f.Proof == nil || f.Proof.BaseFlakes)
}

// Gap is why a job's failed tests are not the whole story.
type Gap string

// The gaps.
const (
	// OutsideTests is a job that failed while none of its tests did.
	OutsideTests Gap = "outside-tests"
	TimedOut     Gap = "timed-out"
	// BadReport is a job with Problems.
	BadReport Gap = "bad-report"
	// TooManyFailures is a job that had more than are kept.
	TooManyFailures Gap = "too-many-failures"
	// NoVerdict is a job that met a conflict or an infrastructure error, found no runner, or was cancelled.
	NoVerdict Gap = "no-verdict"
	// NoReport is a job that failed in Jenkins, and uploaded nothing to compare.
	NoReport Gap = "no-report"
	// Blocked is a job that was skipped, because one that it needs did not pass.
	Blocked Gap = "blocked"
)

// Report is the triage of one round of a run. Its JSON form is stored data.
type Report struct {
	At time.Time `json:"at"`
	// Compared is false where the branch has no integration build.
	Compared bool `json:"compared,omitempty"`
	// Unconfirmed says that builds were left out, as GitHub did not tell whether the run's base contains their commits.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Unfinished says that the run ended neither passed nor failed, as at its deadline in Jenkins.
	Unfinished bool `json:"unfinished,omitempty"`
	// Baselines are the builds that jobs were compared with, nearest to the run's base first.
	Baselines []Baseline `json:"baselines,omitempty"`
	Jobs      []Job      `json:"jobs,omitempty"`

	// Investigated says that the run has an Investigation, which is stored apart. With lays it over the report.
	Investigated  bool          `json:"investigated,omitempty"`
	Investigation Investigation `json:"-"`
}

// Baseline is an integration build.
type Baseline struct {
	Name  string `json:"name"`
	RunID int64  `json:"run_id"`
	// Commit is the one that it took from the pull request's base branch.
	Commit    string    `json:"commit"`
	CreatedAt time.Time `json:"created_at"`
	// Confidential is set if it took in a private repository other than the pull request's.
	Confidential bool `json:"confidential,omitempty"`
	// Since is nil unless the commits from Commit to the run's base were listed.
	Since *Commits `json:"since,omitempty"`
}

// Commits are those that a run's base has and a baseline lacks.
type Commits struct {
	Count int `json:"count"`
	// Listed are some of them, oldest first.
	Listed []Commit `json:"listed,omitempty"`
}

// Commit is one commit of the base branch.
type Commit struct {
	SHA     string `json:"sha"`
	Subject string `json:"subject,omitempty"`
}

// Job is the triage of one job.
type Job struct {
	ID      int64 `json:"id"`
	Attempt int64 `json:"attempt,omitempty"`
	ci.JobKey
	// Decides is false for an optional job, which cannot fail the run.
	Decides bool `json:"decides,omitempty"`
	// Baseline is the RunID of the build that it was compared with, or 0.
	Baseline int64 `json:"baseline,omitempty"`

	// Failures have a Line only if it is one of the job's log.
	Failures []Failure `json:"failures,omitempty"`
	// Fixed are the tests that fail in the baseline and pass here.
	Fixed    []string `json:"fixed,omitempty"`
	Gap      Gap      `json:"gap,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// EndedOtherwise says that the exit code or an error outside the tests is not the
	// baseline's, or that some of its tests did not run, so that more may have gone wrong.
	EndedOtherwise bool `json:"ended_otherwise,omitempty"`
	// MissedTests is the last of those signs.
	MissedTests bool `json:"missed_tests,omitempty"`
	// Uncounted says that only quarantined tests failed, but no baseline shows which tests there are to run.
	Uncounted bool `json:"uncounted,omitempty"`
	// FailedOtherwise says that an earlier attempt failed in a way that this one has neither repeated nor cleared.
	FailedOtherwise bool `json:"failed_otherwise,omitempty"`
	// OlderBaseline says that the build nearest to the run's base has no result for this failed job.
	OlderBaseline bool `json:"older_baseline,omitempty"`

	Differences []Difference `json:"differences,omitempty"`
	Numbers     []Number     `json:"numbers,omitempty"`
	Summary     string       `json:"summary,omitempty"`

	// Investigated is the investigation of this attempt, and Redone that of an earlier one which a bad machine failed.
	Investigated, Redone *JobInvestigation `json:"-"`
}

// Failure is a failed test or, without a Test, the failure of the job itself.
type Failure struct {
	Test string `json:"test,omitempty"`
	// Within names the test whose program ran it, such as a ctest entry.
	Within string `json:"within,omitempty"`
	// Finding has no causes once it is stored.
	report.Finding
	Class Class `json:"class,omitempty"`
	// CauseNotCompared marks an AlsoInIB for which one of the two results holds too little to compare all causes.
	CauseNotCompared bool `json:"cause_not_compared,omitempty"`
	// OtherCause marks a test that fails in the baseline too, but not provably in the same way.
	OtherCause bool `json:"other_cause,omitempty"`
	// Contrast shows how the two differ.
	Contrast []report.ContrastRow `json:"contrast,omitempty"`
	// FixedLater marks a failure that the branch had too, and has lost since the run's base.
	// It alone follows the builds that end after the run.
	FixedLater bool `json:"fixed_later,omitempty"`
	// Quarantine is that of a test which failed with its known cause. UnknownCause marks a quarantined test that did not.
	Quarantine   *Quarantine `json:"quarantine,omitempty"`
	UnknownCause bool        `json:"unknown_cause,omitempty"`
	// Proof is what an investigation has seen of it.
	Proof *Proof `json:"-"`
}

// Difference is a fact in which a GPU job's machine differs from the baseline's.
type Difference struct {
	Fact     string `json:"fact"`
	Here     string `json:"here,omitempty"`
	Baseline string `json:"baseline,omitempty"`
}

// Number is a named number of a job. It was compared only if it has a Value, and a Baseline or Confidential.
type Number struct {
	Name     string   `json:"name"`
	Value    *float64 `json:"value,omitempty"`
	Baseline *float64 `json:"baseline,omitempty"`
	// From names the older build that Baseline is from, where the job's own failed without that number.
	From string `json:"from,omitempty"`
	// Confidential says that Baseline is withheld, as that build is.
	Confidential bool `json:"confidential,omitempty"`
	// Limited says that the configuration has a threshold for it, and Over that it is past that.
	Limited bool `json:"limited,omitempty"`
	Over    bool `json:"over,omitempty"`
	// Rejects says that it fails the run: it is Over, a passed job left it out, or the Report is Unconfirmed.
	Rejects bool `json:"rejects,omitempty"`
}

// Baseline returns the build that a job was compared with, or nil.
func (r *Report) Baseline(job Job) *Baseline {
	for i := range r.Baselines {
		if r.Baselines[i].RunID == job.Baseline {
			return &r.Baselines[i]
		}
	}
	return nil
}
