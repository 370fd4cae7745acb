package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Repository is one that the bot serves.
type Repository struct {
	Name       string   `json:"name"`
	Private    bool     `json:"private"`
	URL        string   `json:"url"`
	Categories []string `json:"categories"`
}

// Pull is an open pull request in a list.
type Pull struct {
	Repository string `json:"repository"`
	Number     int    `json:"number"`
	Title      string `json:"title"`
	Author     string `json:"author"`
	Base       string `json:"base"`
	Head       string `json:"head"`
	Draft      bool   `json:"draft"`
	Urgent     bool   `json:"urgent"`
	// Ready is set if nothing keeps it from being merged.
	Ready bool `json:"ready"`
	// Summary is the title of its check.
	Summary string `json:"summary"`
	// Tests is pending, started, approved or rejected.
	Tests    string    `json:"tests"`
	Blockers []Blocker `json:"blockers"`
	// ChangedAt is when any of the above last changed.
	ChangedAt time.Time `json:"changed_at"`
	// ParkedSince is set while the bot's work on it always fails. The rest may then be out of date.
	ParkedSince time.Time `json:"parked_since,omitzero"`
}

// Blocker is one reason why a pull request does not merge, or an issue is not fully signed.
type Blocker struct {
	Kind string `json:"kind"`
	// Subject is the category or the companion, where there is one.
	Subject string `json:"subject,omitempty"`
	// Failed tells a refusal or a failure from something that is merely awaited.
	Failed bool `json:"failed"`
	// Why is plain sentences, with names between backticks.
	Why string `json:"why"`
	// Who holds the logins and teams that can lift it. Lists of pull requests leave it out.
	Who []string `json:"who,omitempty"`
}

// Thread is a pull request or an issue.
type Thread struct {
	Repository  string `json:"repository"`
	Number      int    `json:"number"`
	PullRequest bool   `json:"pull_request"`
	// URL is its address on GitHub.
	URL    string `json:"url"`
	Title  string `json:"title"`
	Author string `json:"author"`
	// State is open, closed or merged.
	State   string `json:"state"`
	Draft   bool   `json:"draft"`
	Base    string `json:"base,omitempty"`
	Head    string `json:"head,omitempty"`
	HeadURL string `json:"head_url,omitempty"`
	Ready   bool   `json:"ready"`
	Summary string `json:"summary"`
	// ParkedSince is as for a Pull.
	ParkedSince time.Time `json:"parked_since,omitzero"`
	// Silent is shadow or unadopted while the bot writes nothing to it. The rest is then what it would do.
	Silent string `json:"silent,omitempty"`
	// AdoptedAt is when it was taken over from cms-bot, if it was.
	AdoptedAt time.Time `json:"adopted_at,omitzero"`
	// MergeRefusal is GitHub's last reason not to merge the head.
	MergeRefusal string `json:"merge_refusal,omitempty"`
	// Mergers may give the merge command.
	Mergers    []string    `json:"mergers"`
	Blockers   []Blocker   `json:"blockers"`
	Signatures []Signature `json:"signatures"`
	// Holds are the logins of those who hold it.
	Holds  []string `json:"holds"`
	Labels []Label  `json:"labels"`
	// Runs are the latest, newest first. The history leads to older ones.
	Runs []ThreadRun `json:"runs"`
}

// Signature is how one required category stands.
type Signature struct {
	Category string `json:"category"`
	// Status is pending, approved or rejected.
	Status     string   `json:"status"`
	Signers    []string `json:"signers"`
	AssignedBy string   `json:"assigned_by,omitempty"`
	// ByTests is set if passing tests stand in for a person.
	ByTests   bool      `json:"by_tests,omitempty"`
	By        string    `json:"by,omitempty"`
	Commit    string    `json:"commit,omitempty"`
	CommitURL string    `json:"commit_url,omitempty"`
	At        time.Time `json:"at,omitzero"`
	Lapse     *Lapse    `json:"lapse,omitempty"`
}

// Lapse is a signature that a change has ended.
type Lapse struct {
	By        string `json:"by"`
	Commit    string `json:"commit"`
	CommitURL string `json:"commit_url"`
	Why       string `json:"why"`
}

// Label is one that the bot keeps on a thread.
type Label struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// ThreadRun is a run as its pull request shows it.
type ThreadRun struct {
	ID   int64  `json:"id"`
	Kind string `json:"kind"`
	// State is started, or the run's outcome.
	State     string `json:"state"`
	Round     int    `json:"round"`
	Requester string `json:"requester,omitempty"`
	Commit    string `json:"commit"`
	CommitURL string `json:"commit_url"`
	Target    string `json:"target,omitempty"`
	// Current is unset once a push or a later request has replaced the run.
	Current bool     `json:"current"`
	With    []string `json:"with"`
	// Override is the reason for which its failure was accepted.
	Override  string    `json:"override,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Jobs are given for current runs.
	Jobs []ThreadJob `json:"jobs,omitempty"`
}

// ThreadJob is a job of a ThreadRun.
type ThreadJob struct {
	ID int64 `json:"id"`
	ci.JobKey
	// State is the job's outcome once it has one.
	State string `json:"state"`
}

// HistoryEntry is one thing that happened to a thread.
type HistoryEntry struct {
	ID        int64     `json:"id"`
	At        time.Time `json:"at"`
	Action    string    `json:"action"`
	By        string    `json:"by,omitempty"`
	Commit    string    `json:"commit,omitempty"`
	CommitURL string    `json:"commit_url,omitempty"`
	// Subject is the command, the category, the base branch, the kind of run or an override's reason.
	Subject string `json:"subject,omitempty"`
	// Outcome is a command's verdict or a run's.
	Outcome string `json:"outcome,omitempty"`
	Why     string `json:"why,omitempty"`
	// Run is the id of a run that the viewer may see.
	Run        int64  `json:"run,omitempty"`
	CommentURL string `json:"comment_url,omitempty"`
}
