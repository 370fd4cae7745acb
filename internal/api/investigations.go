package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// The states of an investigation.
const (
	InvestigationOpen    = "open"
	InvestigationEnded   = "ended"
	InvestigationStopped = "stopped"
)

// InvestigationList is a page of investigations, with the budgets that all of them share.
type InvestigationList struct {
	Page[ListedInvestigation]
	// Enabled is false if the configuration starts none.
	Enabled bool     `json:"enabled"`
	Budgets []Budget `json:"budgets"`
}

// Budget is the card time of one flavour that investigations may have in 24 hours.
type Budget struct {
	Flavour      string `json:"flavour"`
	LimitSeconds int64  `json:"limit_seconds"`
	// UsedSeconds are those of the last 24 hours, and ReservedSeconds what unfinished trials will probably add.
	UsedSeconds     int64 `json:"used_seconds"`
	ReservedSeconds int64 `json:"reserved_seconds"`
}

// Taken is what is used or reserved.
func (b Budget) Taken() int64 { return b.UsedSeconds + b.ReservedSeconds }

// Spent tells whether no more trials can start.
func (b Budget) Spent() bool { return b.Taken() >= b.LimitSeconds }

// ListedInvestigation is one with the run that it looks into.
type ListedInvestigation struct {
	Run RunSummary `json:"run"`
	InvestigationSummary
}

// InvestigationSummary is what one has found and cost.
type InvestigationSummary struct {
	// State is open, ended or stopped. StoppedBy is such as "a push".
	State     string    `json:"state"`
	StoppedBy string    `json:"stopped_by,omitempty"`
	StartedAt time.Time `json:"started_at"`
	// Found counts the failures by their finding, with "undecided" for those that got none.
	Found map[string]int `json:"found"`
	// Culprits are those that the searches of an integration build have named.
	Culprits []Suspect `json:"culprits,omitempty"`
	// TrialCount and CardSeconds are of its own trials in all rounds. An attempt's time counts once it has ended.
	TrialCount  int   `json:"trial_count"`
	CardSeconds int64 `json:"card_seconds"`
}

// Investigation is that of one run, with its evidence.
type Investigation struct {
	InvestigationSummary
	// Jobs are the failed ones of a pull request's run.
	Jobs []InvestigatedJob `json:"jobs"`
	// Trials are oldest first.
	Trials []Trial `json:"trials"`
}

// InvestigatedJob is one failed attempt, with what was found of it.
type InvestigatedJob struct {
	ID int64 `json:"id"`
	ci.JobKey
	Attempt int        `json:"attempt"`
	Machine ci.Machine `json:"machine"`
	// Done says that its findings are final. Until then it has none.
	Done     bool           `json:"done"`
	Findings []FaultFinding `json:"findings"`
	// Limit says why it was not run as often as the evidence needed.
	Limit string `json:"limit,omitempty"`
	// Drain is drained, or else why a bad machine was not: last-card, too-many, one-per-pull or no-card.
	Drain string `json:"drain,omitempty"`
	// Redone says that a later attempt, on another machine, counts in place of this one.
	Redone bool `json:"redone,omitempty"`
}

// FaultFinding is the failures of a job that have the same evidence.
type FaultFinding struct {
	// Class is new, also-in-base, flaky, machine or undecided.
	Class string `json:"class"`
	// Tests are the first of them, and none for a failure outside any test.
	Tests     []string `json:"tests"`
	MoreTests int      `json:"more_tests,omitempty"`
	// Evidence completes a sentence that starts with a test. Consequence is whole sentences.
	Evidence    string `json:"evidence"`
	Consequence string `json:"consequence,omitempty"`
}

// Trial is a job that an investigation has run again.
type Trial struct {
	// Repeats is the id of the failed job.
	Repeats int64 `json:"repeats"`
	// Reused ones were run for another pull request, and cost this one nothing.
	Reused      bool  `json:"reused,omitempty"`
	CardSeconds int64 `json:"card_seconds"`
	// Private is set for one that the viewer may not see. All below is then left out.
	Private bool  `json:"private,omitempty"`
	Run     int64 `json:"run,omitempty"`
	Job     int64 `json:"job,omitempty"`
	// Name, State and Detail are the job's.
	Name   string `json:"name,omitempty"`
	State  string `json:"state,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Bases are the commits of its branches, one for each repository. WithPullRequest says that it is merged onto them.
	Bases           []string `json:"bases,omitempty"`
	WithPullRequest bool     `json:"with_pull_request,omitempty"`
	// Machine is where it ran. Until then it may have a Placement.
	Machine ci.Machine `json:"machine,omitzero"`
	Placement
}

// Placement keeps a waiting job on one machine, or off one.
type Placement struct {
	OnlyOn ci.Machine `json:"only_on,omitzero"`
	NotOn  ci.Machine `json:"not_on,omitzero"`
}

// TrialOf says what a run is a trial of.
type TrialOf struct {
	// Run is the one that is investigated, with its PullRequest or IB.
	Run             int64  `json:"run"`
	PullRequest     int    `json:"pull_request,omitempty"`
	IB              string `json:"ib,omitempty"`
	WithPullRequest bool   `json:"with_pull_request"`
	// Tests are those that its job is told to run. Without any it runs all.
	Tests []string `json:"tests"`
}
