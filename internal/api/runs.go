package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// The states of a run or a job that are not outcomes.
const (
	StateRunning  = ci.VerdictRunning
	StateRejected = ci.VerdictRejected
)

// RunSummary is a run as lists show it.
type RunSummary struct {
	ID         int64  `json:"id"`
	Repository string `json:"repository"`
	// Origin is pull_request, merge_group, ib, admin or investigation, and Kind is test, build or precheck.
	Origin      string `json:"origin"`
	Kind        string `json:"kind"`
	PullRequest int    `json:"pull_request,omitempty"`
	IB          string `json:"ib,omitempty"`
	// Trial is set for a run that an investigation has started. It has no PullRequest or IB of its own.
	Trial *TrialOf `json:"trial,omitempty"`
	// Commit is the pull request's head, or else the base, which is on Branch.
	Commit    string `json:"commit"`
	Branch    string `json:"branch"`
	Release   string `json:"release,omitempty"`
	Arch      string `json:"arch,omitempty"`
	Requester string `json:"requester,omitempty"`
	// State is running, rejected, or the outcome.
	State  string `json:"state"`
	Detail string `json:"detail,omitempty"`
	// External is handed_over or followed, for a run that Jenkins carries out.
	External string `json:"jenkins,omitempty"`
	// Round is 1, and one more for each retest.
	Round     int       `json:"round"`
	Urgent    bool      `json:"urgent,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Run is a pipeline on pinned commits, with what it came to.
type Run struct {
	RunSummary
	Checkouts []Checkout        `json:"checkouts"`
	Stages    []string          `json:"stages"`
	Enabled   []string          `json:"enabled"`
	Flavours  []string          `json:"flavours"`
	Workflows []string          `json:"workflows"`
	Variables map[string]string `json:"variables"`
	// Omissions are the submodules and LFS files that its checkouts lacked.
	Omissions []ci.Omission `json:"omissions,omitempty"`
	// DeadlineAt is when Jenkins must have finished, and ResultText is its own account once it has.
	DeadlineAt time.Time `json:"deadline_at,omitzero"`
	ResultText string    `json:"result_text,omitempty"`
	// Jobs come after those that they need.
	Jobs []JobSummary `json:"jobs"`
	// Compared says that the branch has integration builds. Baselines are those of them that the viewer may see.
	Compared  bool       `json:"compared"`
	Baselines []Baseline `json:"baselines"`
	// Failures start with what the run may have caused. MoreFailures counts those that only their jobs list.
	Failures     []Failure `json:"failures"`
	MoreFailures int       `json:"more_failures,omitempty"`
	// Classes counts all failures and fixed tests by class, with "failed" for those that have none.
	Classes map[string]int `json:"classes"`
	// Investigation is the latest of its failures, in whichever round.
	Investigation *Investigation `json:"investigation,omitempty"`
}

// Checkout is a repository at a pinned base, with pinned heads merged in order.
type Checkout struct {
	Repository string `json:"repository"`
	// URL is the repository's page on GitHub, if it is known.
	URL    string `json:"url,omitempty"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Heads  []Head `json:"heads"`
}

// Head is the pinned commit of a pull request.
type Head struct {
	PullRequest int    `json:"pull_request"`
	SHA         string `json:"sha"`
}

// Baseline is an integration build that a run was compared with.
type Baseline struct {
	Name       string    `json:"name"`
	Repository string    `json:"repository"`
	Run        int64     `json:"run"`
	Commit     string    `json:"commit"`
	CreatedAt  time.Time `json:"created_at"`
	// CommitsSince counts what the run's base has gained on it, where that is known. Commits are some of them.
	CommitsSince *int           `json:"commits_since,omitempty"`
	Commits      []ListedCommit `json:"commits"`
}

// ListedCommit is a commit with the first line of its message.
type ListedCommit struct {
	SHA     string `json:"sha"`
	Subject string `json:"subject"`
}

// Failure is a failed or fixed test or, without a Test, a job that failed outside any.
type Failure struct {
	Job int64 `json:"job"`
	ci.JobKey
	Test string `json:"test,omitempty"`
	// Within names the test whose program ran it, such as a ctest entry.
	Within string `json:"within,omitempty"`
	// Class is new, unknown, also-in-ib, also-in-base, flaky, machine or fixed, or failed if nothing was compared.
	Class    string `json:"class"`
	Optional bool   `json:"optional,omitempty"`
	Headline string `json:"headline,omitempty"`
	Excerpt  string `json:"excerpt,omitempty"`
	// Known says that it happens without the pull request too, and Proven that trials have decided its class.
	Known  bool `json:"known,omitempty"`
	Proven bool `json:"proven,omitempty"`
	// Evidence is that of its FaultFinding.
	Evidence string `json:"evidence,omitempty"`
	// Line is that of the headline in the job's log, counted from 1.
	Line int `json:"line,omitempty"`
	// CauseNotCompared marks an also-in-ib for which one of the two results holds too little to compare all causes.
	CauseNotCompared bool `json:"cause_not_compared,omitempty"`
	// OtherCause marks a test that fails in the baseline too, but not provably in the same way.
	OtherCause bool `json:"other_cause,omitempty"`
	// Contrast shows how the two differ.
	Contrast []ContrastRow `json:"contrast,omitempty"`
	// Quarantine is that of a test which failed with its known cause.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
}

// ContrastRow is a line of a failure beside the baseline's. Either may be empty.
type ContrastRow struct {
	Here     string `json:"here,omitempty"`
	Baseline string `json:"baseline,omitempty"`
	// Differs is false for a line that is there only for context.
	Differs bool `json:"differs,omitempty"`
}

// StartRun asks for an admin's run. Only Ref is required.
type StartRun struct {
	// Ref is a branch, a tag, a commit or "pull/N".
	Ref string `json:"ref"`
	// Repository may be left out if only one is configured.
	Repository string `json:"repository,omitempty"`
	// Branch is the one whose policy applies to a tag or a commit, in place of the default branch.
	Branch     string            `json:"branch,omitempty"`
	Pipeline   string            `json:"pipeline,omitempty"`
	Stages     []string          `json:"stages,omitempty"`
	Flavours   []string          `json:"flavours,omitempty"`
	Enable     []string          `json:"enable,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Release    string            `json:"release,omitempty"`
	Arch       string            `json:"arch,omitempty"`
}

// StartedRun answers StartRun.
type StartedRun struct {
	ID int64 `json:"id"`
	// Restricted says that the code may be a pull request's, so the run has only the secrets of one, and no caches.
	Restricted bool `json:"restricted"`
	// URL is the run's page, if the server knows its own address.
	URL string `json:"url,omitempty"`
}
