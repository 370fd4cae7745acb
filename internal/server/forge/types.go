// Package forge is the client for GitHub: authentication, paging, conditional
// requests, rate limits and webhooks, behind plain values.
//
// Nothing here sleeps or retries. Callers decide by the kind of error: a
// *RateLimitError says when to come back, a *RefusedError will not change,
// ErrSuspended lasts until an owner acts, and any other error is temporary.
// After a temporary error a write may still have taken effect.
package forge

import "time"

// User is an account. A deleted one (GitHub's "ghost") may be the zero value.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

// Repository is a repository. Only its ID survives a rename or a transfer.
type Repository struct {
	ID            int64
	FullName      string
	Owner         User
	Private       bool
	CloneURL      string
	HTMLURL       string
	DefaultBranch string
}

// State is where a thread stands.
type State string

// The states of a thread.
const (
	StateOpen   State = "open"
	StateClosed State = "closed"
	StateMerged State = "merged"
)

// Thread is a pull request or an issue. A pull request seen as an issue (in a
// comment event, or through Repo.Issue) has no head, base or sizes; one seen in
// a review event has no sizes and no count of comments.
type Thread struct {
	Number        int
	NodeID        string // its name in GraphQL
	IsPullRequest bool
	Title         string
	Body          string
	Author        User
	State         State
	Draft         bool
	HeadSHA       string
	HeadRef       string
	HeadRepoName  string
	HeadRepoID    int64 // 0 once the fork is deleted
	BaseRef       string
	BaseSHA       string // lags behind the tip of BaseRef
	StackBase     string // the branch that its stack ends on, if it is in one; a webhook may leave it out
	Commits       int
	ChangedFiles  int
	Comments      int
	Labels        []string
	Milestone     string // its title
	Mergeable     *bool  // nil while GitHub works it out
	CreatedAt     time.Time
	UpdatedAt     time.Time
	MergedAt      time.Time // zero unless it is merged and was seen as a pull request
	ReadAt        time.Time // GitHub's clock at a read; zero in a webhook
}

// Comment is a comment in a thread's conversation.
type Comment struct {
	ID        int64
	NodeID    string
	Author    User
	Body      string
	CreatedAt time.Time
	UpdatedAt time.Time
	AppID     int64 // the App that posted it, or 0
}

// ReviewState is a review's verdict, in lower case wherever it came from.
type ReviewState string

// The states of a review that are a verdict. GitHub also has "commented", "dismissed" and "pending".
const (
	ReviewApproved         ReviewState = "approved"
	ReviewChangesRequested ReviewState = "changes_requested"
)

// Review is a review of a pull request. Trust the CommitID of the "submitted"
// event: in a later read it may be empty, or have moved to a newer head.
type Review struct {
	ID          int64
	Author      User
	State       ReviewState
	CommitID    string
	SubmittedAt time.Time
}

// Label is a label as a repository defines it.
type Label struct {
	Name        string
	Colour      string // six hex digits
	Description string
	NodeID      string // its name in GraphQL, which GitHub gives it
}

// Permission is a person's access to a repository. GitHub counts maintainers
// as write and triagers as read.
type Permission string

// The levels of access.
const (
	PermissionNone  Permission = "none"
	PermissionRead  Permission = "read"
	PermissionWrite Permission = "write"
	PermissionAdmin Permission = "admin"
)

// CanWrite reports whether the level allows pushing.
func (p Permission) CanWrite() bool { return p == PermissionWrite || p == PermissionAdmin }
