package fakegithub

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Request is one HTTP request, logged when its answer begins.
type Request struct {
	Method string
	Path   string // as sent, with escapes
	// Route is the pattern that matched, such as "/repos/{owner}/{repo}/pulls/{pull_number}".
	// It is GitRoute for git's own requests, and empty if the route is unknown.
	Route string
	// Status is 0 if an interceptor gave no answer.
	Status int
	// Write is what IsWrite says of it.
	Write bool
}

// Requests returns the log of requests, skipping the first from.
func (s *Server) Requests(from int) []Request {
	defer s.lock()()
	return slices.Clone(s.requests[min(from, len(s.requests)):])
}

// UnknownRoutes returns the requests for routes that the stand-in does not have.
// They were answered with 501. A test should end by checking that there are none.
func (s *Server) UnknownRoutes() []Request {
	return slices.DeleteFunc(s.Requests(0), func(r Request) bool { return r.Route != "" })
}

// ActivityKind says what an Activity was.
type ActivityKind string

// The kinds of Activity, with what its Text holds.
const (
	Opened          ActivityKind = "opened" // the title
	Edited          ActivityKind = "edited" // the title
	Closed          ActivityKind = "closed"
	Reopened        ActivityKind = "reopened"
	Merged          ActivityKind = "merged"         // the method
	Pushed          ActivityKind = "pushed"         // the new head
	Retargeted      ActivityKind = "retargeted"     // the new base branch
	DraftChanged    ActivityKind = "draft changed"  // "draft" or "ready"
	Milestoned      ActivityKind = "milestoned"     // the title, empty for none
	Commented       ActivityKind = "commented"      // the body
	CommentEdited   ActivityKind = "comment edited" // the new body
	CommentDeleted  ActivityKind = "comment deleted"
	Reacted         ActivityKind = "reacted"          // the content
	ReactionRemoved ActivityKind = "reaction removed" // the content
	Labeled         ActivityKind = "labeled"          // the label
	Unlabeled       ActivityKind = "unlabeled"        // the label
	Reviewed        ActivityKind = "reviewed"         // the review's state
	Checked         ActivityKind = "checked"          // "name: conclusion", or the status until then
)

// Activity is one change that a person or the App made to a thread or a check run.
type Activity struct {
	Kind   ActivityKind
	Time   time.Time
	Actor  string
	ByBot  bool
	Repo   string
	Number int   // 0 for a check run
	ID     int64 // of the comment, review or check run; 0 for a reaction to the thread itself
	Text   string
}

// Activities returns the log of changes, skipping the first from.
func (s *Server) Activities(from int) []Activity {
	defer s.lock()()
	return slices.Clone(s.activities[min(from, len(s.activities)):])
}

// BotWrites returns those of Activities(from) that were the App's.
func (s *Server) BotWrites(from int) []Activity {
	return slices.DeleteFunc(s.Activities(from), func(a Activity) bool { return !a.ByBot })
}

// Changed returns a channel that is closed at the next activity or queued
// webhook. To miss nothing, get it before looking at the state.
func (s *Server) Changed() <-chan struct{} {
	defer s.lock()()
	return s.changed
}

func (s *Server) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (r *Repo) record(by *account, activity Activity) {
	s := r.server
	activity.Time, activity.Actor, activity.ByBot, activity.Repo = s.now(), by.login, by == s.bot, r.fullName()
	s.activities = append(s.activities, activity)
	s.notify()
}

// ThreadView is an issue or pull request at one moment.
type ThreadView struct {
	Number              int
	Author, Title, Body string
	State               string   // "open", "closed" or "merged"
	Labels              []string // sorted, never nil
	Milestone           string
	Reactions           []Reaction
	UpdatedAt           time.Time

	// The rest is for pull requests only.
	IsPull, Draft bool
	Head          string // a commit
	Base          string // a branch
	MergeCommit   string
}

// Comment is a comment at one moment.
type Comment struct {
	ID                   int64
	Author, Body         string
	Reactions            []Reaction
	CreatedAt, UpdatedAt time.Time
}

// Reaction is somebody's reaction, such as "+1" or "eyes".
type Reaction struct{ By, Content string }

// View returns the thread as it is now.
func (t *Thread) View() ThreadView {
	defer t.server.lock()()
	view := ThreadView{
		Number: t.number, Author: t.author.login, Title: t.title, Body: t.body, State: t.state(),
		Labels: lists.MapNonNil(t.labels, func(l *label) string { return l.Name }), Reactions: t.reactions.view(), UpdatedAt: t.updated,
	}
	slices.Sort(view.Labels)
	if t.milestone != nil {
		view.Milestone = t.milestone.title
	}
	if p := t.pull; p != nil {
		view.IsPull, view.Draft, view.Head, view.Base = true, p.draft, string(p.head), p.baseBranch
		if p.merged() {
			view.State, view.MergeCommit = "merged", string(p.mergeCommit)
		}
	}
	return view
}

// Comments returns the thread's comments, oldest first.
func (t *Thread) Comments() []Comment {
	defer t.server.lock()()
	return lists.MapNonNil(t.comments, func(c *comment) Comment {
		return Comment{c.id, c.author.login, c.body, c.reactions.view(), c.created, c.updated}
	})
}

// MergeBase returns the commit that a pull request's changes start from, or "" for an issue.
func (t *Thread) MergeBase() string {
	defer t.server.lock()()
	if t.pull == nil {
		return ""
	}
	return string(t.repo.git.MergeBase(t.repo.branches[t.pull.baseBranch], t.pull.head).ID)
}
