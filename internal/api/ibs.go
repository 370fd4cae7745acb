package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// TriggerIB is the body of a request to build now.
type TriggerIB struct {
	// Repository is needed only if several have the series.
	Repository string `json:"repository,omitempty"`
	// Series is the start of the builds' names. It may be left out if there is only one.
	Series string `json:"series,omitempty"`
	// Arch is empty for every architecture.
	Arch string `json:"arch,omitempty"`
}

// IB is an integration build for one target.
type IB struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Series     string `json:"series"`
	Repository string `json:"repository"`
	Release    string `json:"release,omitempty"`
	Arch       string `json:"arch,omitempty"`
	Cause      string `json:"cause"`
	Requester  string `json:"requester,omitempty"`
	// State is waiting, running, skipped, or the outcome of its run.
	State     string     `json:"state"`
	Detail    string     `json:"detail,omitempty"`
	Slot      time.Time  `json:"slot,omitzero"`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
	Commits   []IBCommit `json:"commits"`
	Run       int64      `json:"run,omitempty"`
	// Flavours sum up its jobs, starting with those that need no GPU.
	Flavours []IBFlavour `json:"flavours"`
	// Jobs are left out of lists.
	Jobs []IBJob `json:"jobs,omitempty"`
	// Searches are those for the culprits of its failures. They too are left out of lists.
	Searches []Search `json:"searches,omitempty"`
}

// Searching is the Answer of a search that goes on.
const Searching = "searching"

// Search is that for the culprit of some failures of one job, which have the same evidence.
type Search struct {
	ci.JobKey
	// Tests are empty for a failure outside any test.
	Tests []string `json:"tests"`
	// Build names the one that began it, which may be an earlier one, and Run is that one's.
	Build string `json:"build"`
	Run   int64  `json:"run"`
	// Answer is searching, culprit, none, environment or undecided. Text says it in words, with the evidence.
	Answer  string   `json:"answer"`
	Text    string   `json:"text"`
	Culprit *Suspect `json:"culprit,omitempty"`
	// Suspects are those that an undecided search has not ruled out.
	Suspects []Suspect `json:"suspects,omitempty"`
	// Logs are the ids of the jobs on the commit that decided, and ParentLogs of those just before a culprit.
	Logs       []int64 `json:"logs,omitempty"`
	ParentLogs []int64 `json:"parent_logs,omitempty"`
}

// Suspect is a merged pull request, or a commit that was pushed without one.
type Suspect struct {
	Repository  string `json:"repository"`
	Commit      string `json:"commit"`
	PullRequest int    `json:"pull_request,omitempty"`
	Title       string `json:"title,omitempty"`
	Author      string `json:"author,omitempty"`
}

// IBCommit is what a build pinned in one repository.
type IBCommit struct {
	Repository string `json:"repository"`
	Branch     string `json:"branch"`
	SHA        string `json:"sha"`
	// Tag is owed, made or refused, where the build tags its commits.
	Tag        string `json:"tag,omitempty"`
	TagProblem string `json:"tag_problem,omitempty"`
}

// IBJob is one job of a build.
type IBJob struct {
	ID int64 `json:"id"`
	ci.JobKey
	// State is the job's outcome once it has one.
	State    string      `json:"state"`
	Detail   string      `json:"detail,omitempty"`
	Runner   string      `json:"runner,omitempty"`
	Tests    int         `json:"tests"`
	Failed   int         `json:"failed"`
	Failures []IBFailure `json:"failures,omitempty"`
	// FailedAttempts are those that the stage's retries ran it again after.
	FailedAttempts []FailedAttempt `json:"failed_attempts,omitempty"`
}

// IBFailure is a test that failed or errored.
type IBFailure struct {
	Test     string `json:"test"`
	Headline string `json:"headline,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// IBFlavour is how a build's jobs of one flavour went. Flavour is empty for those without a GPU.
type IBFlavour struct {
	Flavour string `json:"flavour,omitempty"`
	// State is the worst of theirs, and Job the first that has it.
	State      string `json:"state"`
	Job        int64  `json:"job"`
	Jobs       int    `json:"jobs"`
	PassedJobs int    `json:"passed_jobs"`
	// FailedTests counts those that errored too.
	FailedTests int `json:"failed_tests"`
}

// IBList is a page of builds, with what the configuration will build.
type IBList struct {
	Page[IB]
	Targets []IBTarget `json:"targets"`
}

// IBTarget is a configured series for one architecture.
type IBTarget struct {
	Repository string    `json:"repository"`
	Series     string    `json:"series"`
	Arch       string    `json:"arch,omitempty"`
	NextSlot   time.Time `json:"next_slot,omitzero"`
	AfterMerge bool      `json:"after_merge,omitempty"`
}

// TestRecord is how one test went in one build.
type TestRecord struct {
	IB         int64      `json:"ib"`
	Name       string     `json:"name"`
	Repository string     `json:"repository"`
	Arch       string     `json:"arch,omitempty"`
	CreatedAt  time.Time  `json:"created_at"`
	Commits    []IBCommit `json:"commits"`
	// Results has the jobs in which it passed, failed or errored.
	Results []TestResult `json:"results"`
}

// TestResult is how one test went in one job.
type TestResult struct {
	Job int64 `json:"job"`
	ci.JobKey
	State    string `json:"state"`
	Headline string `json:"headline,omitempty"`
	Line     int    `json:"line,omitempty"`
}
