package labels

import (
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// Fact is something that happened to a thread, or the answer to a Need.
type Fact interface{ apply(*step) }

// Person is a GitHub account.
type Person struct {
	ID    int64
	Login string
	// ListedAs is the lower-case login under which the configuration knows this
	// account. It is empty if that login belonged to another account first.
	ListedAs string
}

// ThreadState is open, closed or merged.
type ThreadState string

// The states of a thread.
const (
	Open   ThreadState = "open"
	Closed ThreadState = "closed"
	Merged ThreadState = "merged"
)

// Cause tells where a Snapshot comes from.
type Cause string

// The causes of a snapshot. All but Read are webhooks.
const (
	Read       Cause = "read"
	Opened     Cause = "opened"
	Pushed     Cause = "pushed"
	Retargeted Cause = "retargeted"
	// StateSet is the closing, merging or reopening by Sender.
	StateSet Cause = "state-set"
	Changed  Cause = "changed"
)

// Snapshot is a thread as it was at one moment. As a Read it answers NeedThread.
type Snapshot struct {
	Cause Cause
	// At is that moment on GitHub's clock: an event's updated_at, a read's Date.
	At     time.Time
	Sender Person
	// Before is the previous head, for Pushed.
	Before string
	// BranchTip is where the head's branch is, for a Read of which State.ShowsFormerHead is true. It is empty if unknown.
	BranchTip string `json:",omitempty"`

	PullRequest bool
	Title, Body string
	Author      Person
	State       ThreadState
	Draft       bool
	Head, Base  string
	FromFork    bool
	// ByApp tells that the App itself is the author, as of a revert.
	ByApp bool `json:",omitempty"`
	// StackBase is the branch that the pull request's stack ends on. Only a Read shows that it is in none.
	StackBase string `json:",omitempty"`
	// Private tells whether the thread's repository is.
	Private              bool
	CreatedAt, UpdatedAt time.Time
	// InstalledAt is when the bot began to serve the repository. Nothing written
	// earlier is acted on, but for the vetoes on a thread that it had served before.
	InstalledAt time.Time
}

// CommentAction tells what happened to a comment.
type CommentAction string

// What can happen to a comment.
const (
	Written CommentAction = "written"
	Edited  CommentAction = "edited"
	Deleted CommentAction = "deleted"
)

// Comment is a webhook about a comment, or one entry of Comments.
type Comment struct {
	Action CommentAction
	ID     int64
	Author Person
	// ActorID is the account that edited or deleted the comment.
	ActorID              int64
	Body, PreviousBody   string
	CreatedAt, UpdatedAt time.Time
	// ThreadComments is how many comments the thread had, or 0 if unknown.
	ThreadComments int
}

// Comments answers NeedComments.
type Comments struct {
	At time.Time
	// Comments are those that the need asked for, and the State's GrantingComments.
	Comments []Comment
	Reviews  []Review
	// Gone are the GrantingComments that have been deleted.
	Gone []int64
	// Edits holds the history of each comment with a MissedEdit, where GitHub gave it.
	Edits map[int64][]Edit
}

// Edit is one version of a comment. The first, as it was written, may be among them.
type Edit struct {
	EditorID int64
	At       time.Time
}

// ReviewState is the verdict of a GitHub review.
type ReviewState string

// The review states that matter here.
const (
	ReviewApproved  ReviewState = "approved"
	ReviewRejected  ReviewState = "changes_requested"
	ReviewDismissed ReviewState = "dismissed"
)

// Review is a GitHub review.
type Review struct {
	ID     int64
	Author Person
	State  ReviewState
	Commit string
	At     time.Time
}

// Rerun is a click on the check's Re-run button.
type Rerun struct {
	By   Person
	Head string
	At   time.Time
}

// File is one path that a pull request changes. Mode and Blob are empty for a
// deleted path, BaseMode and BaseBlob for a new one.
type File struct {
	Path               string
	Mode, Blob         string
	BaseMode, BaseBlob string
	// Hunks is a digest of the patch without line numbers, or empty if there is no patch.
	Hunks string
}

// Content answers NeedContent: what a head changes against its base.
type Content struct {
	Head, Base         string
	BaseTip, MergeBase string
	Commits            int
	Files              []File
	// TooMany is set, and Files empty, if there are more than the need allowed.
	TooMany bool
}

// BaseRewritten says that the base branch no longer holds the merge base, or has gained
// commits of the head, so that the same head now brings other changes.
type BaseRewritten struct{ MergeBase string }

// BaseTip answers NeedBaseTip.
type BaseTip struct{ Branch, Commit string }

// Membership answers NeedMembership.
type Membership struct {
	Team, Login string
	Member      bool
}

// Access answers NeedAccess.
type Access struct {
	Repo, Login string
	Read, Write bool
}

// Account answers NeedAccount. Person is zero if there is no such account.
type Account struct {
	Login  string
	Person Person
}

// Other is another pull request: the answer to NeedOther, or an update on one that
// View.Watching lists. State is empty if it does not exist.
type Other struct {
	Ref   commands.Ref
	State ThreadState

	RepoID, InstallationID int64
	Private                bool
	CloneURL               string
	Head, Base, BaseTip    string
	// SameRepository says that it is in the thread's own, whatever name Ref has for that.
	SameRepository bool
}

// Beside answers NeedBeside with a Checkout, or with the Problem that rules the repository out.
type Beside struct {
	NeedBeside
	Checkout ci.Checkout
	Problem  string
}

// LookupFailed says that a look-up for a command failed. The command waits.
type LookupFailed struct{ Reason string }

// RunEnded is the end of one round of a run.
type RunEnded struct {
	Run, Round int
	Passed     bool
	// Cancelled runs leave no verdict.
	Cancelled      bool
	FailedFlavours []string
	// FailedJobs went wrong or were rejected. PassedJobs are the others that were not skipped.
	FailedJobs, PassedJobs []Job `json:"-"`
	// AlsoInIB says that the integration build has every failure with the same
	// cause, and that nothing else went wrong.
	AlsoInIB bool
	// Investigating says that the bot is looking into its failures, until Investigated.
	Investigating bool `json:",omitempty"`
	// External runs are Jenkins's, and cannot be retested. One that Jenkins
	// calls Optional is never the required run.
	External, Optional bool
}

// RunReopened says that Jenkins is at work again on a round that had ended.
// It takes back the verdict, and begins the next round.
type RunReopened struct{ Run, Round int }

// Job names one job of a run.
type Job = ci.JobKey

// Jobs answers NeedJobs with the required jobs of a run, and the optional ones that passed.
type Jobs struct {
	Run     int
	Covered []Job
}

// Answered answers NeedAnswer. Verdict is empty if the bot has not reacted.
type Answered struct {
	Source  Source
	Verdict Verdict
}

// Restored says that the state is from a backup, which was put in place at a time.
type Restored struct{ At time.Time }

// MergeSlot says whether the pull request is first among those that are MergeQueued for its base branch.
type MergeSlot struct{ First bool }

// MergeDone says that the bot has merged Head.
type MergeDone struct{ Head string }

// MergeRefused is GitHub's refusal to merge Head.
type MergeRefused struct {
	Head, Reason string
	// TooSoon says that GitHub may only have yet to see the green check.
	TooSoon bool `json:",omitempty"`
	// LacksWorkflows says that the App may not change the workflows of GitHub Actions.
	LacksWorkflows bool `json:",omitempty"`
}

// MergeAccepted says that GitHub has taken Head to merge it later: by the Request that is pending, or else through its merge queue.
type MergeAccepted struct{ Head, Request string }

// Refresh asks for the thread and its comments to be read again.
type Refresh struct{}

// Tick says only that time has passed.
type Tick struct{}

// Reloaded says that the policy has changed. It starts no run, and leads to no merge that was blocked.
type Reloaded struct{}
