package api

import "time"

// MaxIBs is the most builds that one page lists.
const MaxIBs = 500

// TriggerIB is the body of a request to build now.
type TriggerIB struct {
	// Series is the start of the builds' names. It may be left out if there is only one.
	Series string `json:"series,omitempty"`
	// Arch is empty for every architecture.
	Arch string `json:"arch,omitempty"`
}

// IB is an integration build for one target.
type IB struct {
	ID        int64  `json:"id"`
	Name      string `json:"name"`
	Series    string `json:"series"`
	Release   string `json:"release,omitempty"`
	Arch      string `json:"arch,omitempty"`
	Cause     string `json:"cause"`
	Requester string `json:"requester,omitempty"`
	// State is waiting, running, skipped, or the outcome of its run.
	State     string     `json:"state"`
	Detail    string     `json:"detail,omitempty"`
	Slot      time.Time  `json:"slot,omitzero"`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
	Commits   []IBCommit `json:"commits"`
	Run       int64      `json:"run,omitempty"`
	// Jobs are left out of lists.
	Jobs []IBJob `json:"jobs,omitempty"`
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
	ID      int64  `json:"id"`
	Stage   string `json:"stage"`
	Flavour string `json:"flavour,omitempty"`
	// State is the job's outcome once it has one.
	State    string      `json:"state"`
	Detail   string      `json:"detail,omitempty"`
	Runner   string      `json:"runner,omitempty"`
	Tests    int         `json:"tests"`
	Failed   int         `json:"failed"`
	Failures []IBFailure `json:"failures,omitempty"`
}

// IBFailure is a test that failed or errored.
type IBFailure struct {
	Test     string `json:"test"`
	Headline string `json:"headline,omitempty"`
}
