package forge

// Event is one of the types below, as a value: ThreadEvent, HeadlessEvent,
// CommentEvent, ReviewEvent, CheckRerunEvent, InstallationEvent, RepositoryEvent,
// MembershipEvent, MergeGroupEvent, PushEvent or StatusEvent.
type Event interface {
	Header() EventHeader
}

// EventHeader is what all events have in common.
type EventHeader struct {
	Action         string
	InstallationID int64
	Repository     Repository // zero for an event about no repository
	Sender         User       // who acted; not always the author
}

// Header returns the common part of an event.
func (h EventHeader) Header() EventHeader { return h }

// ThreadEvent is a pull_request event, or an issues event about an issue.
// A pull request in it always has a head and a base.
type ThreadEvent struct {
	EventHeader
	Thread Thread
	Before string // the head before a "synchronize"
	// What "edited" replaced; nil for what it left alone.
	PreviousBase *string
	PreviousBody *string
	Label        string // of "labeled" and "unlabeled"; empty if it was deleted from the repository
}

// HeadlessEvent is an issues event about a pull request, such as "milestoned".
// It names no head and no base, so it only tells that something has happened.
type HeadlessEvent struct {
	EventHeader
	Number int
}

// CommentEvent is an issue_comment event. Its Thread has no head and no base.
type CommentEvent struct {
	EventHeader
	Thread       Thread
	Comment      Comment
	PreviousBody *string // what "edited" replaced, if GitHub says
}

// ReviewEvent is a pull_request_review event.
type ReviewEvent struct {
	EventHeader
	Thread Thread
	Review Review
}

// CheckRerunEvent is a click on "Re-run". For a whole check suite, ExternalID
// is empty and Number is 0.
type CheckRerunEvent struct {
	EventHeader
	HeadSHA    string
	ExternalID string
	Number     int // the pull request that ExternalID names
	AppID      int64
}

// InstallationEvent is an installation or installation_repositories event. Its
// repositories have only an ID, FullName, Owner and Private.
type InstallationEvent struct {
	EventHeader
	Added   []Repository
	Removed []Repository
}

// RepositoryEvent tells that the header's Repository was renamed, transferred,
// privatized, publicized or deleted.
type RepositoryEvent struct {
	EventHeader
}

// MembershipEvent tells that someone was added to or removed from a team.
type MembershipEvent struct {
	EventHeader
	Org      string
	TeamSlug string // may be empty for a deleted team
	Member   User
}

// PushEvent tells that a ref has moved.
type PushEvent struct {
	EventHeader
	Ref     string // such as refs/heads/main
	After   string
	Deleted bool
}
