package thread

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

func (r *Reconciliation) readEvent(ctx context.Context, event forge.Event, receivedAt time.Time) (err error) {
	header := event.Header()
	if r.Repo, err = r.deps.Repos.Observe(ctx, r.Repo, repos.Observation{
		Repository: header.Repository, InstallationID: header.InstallationID, Since: happenedAt(event, receivedAt),
	}); err != nil {
		return err
	}
	r.Policy = r.Repo.ServedPolicy(r.cfg)
	if e, ok := event.(forge.ThreadEvent); ok && e.Thread.IsPullRequest && (e.Action == "closed" || e.Action == "reopened") {
		r.seenState = labels.ThreadState(e.Thread.State)
	}
	if own, err := r.isAboutOwnIssue(ctx, event); own || err != nil || r.Policy == nil {
		r.Policy = nil
		return err
	}
	r.Hook.OnEvent(event)
	switch e := event.(type) {
	case forge.ThreadEvent:
		return r.readThreadEvent(ctx, e)
	case forge.HeadlessEvent:
		r.readHeadlessEvent(e)
	case forge.MergeGroupEvent:
		r.Apply(r.readMergeGroup(""))
	case forge.CommentEvent:
		return r.readCommentEvent(ctx, e)
	case forge.ReviewEvent:
		r.Stored.PullRequest = true
		review, err := r.review(ctx, e.Review)
		if e.Action == "dismissed" {
			review.State = labels.ReviewDismissed
		}
		if err == nil && e.Action != "edited" {
			r.Apply(review)
		}
		return err
	case forge.CheckRerunEvent:
		r.Stored.PullRequest = true
		by, err := r.Identify(ctx, e.Sender)
		if err == nil && e.AppID == r.deps.AppID {
			r.Apply(labels.Rerun{By: by, Head: e.HeadSHA, At: receivedAt})
		}
		return err
	}
	return nil
}

// isAboutOwnIssue tells whether an event is about an issue that the App opened, which it does not manage.
func (r *Reconciliation) isAboutOwnIssue(ctx context.Context, event forge.Event) (bool, error) {
	switch e := event.(type) {
	case forge.ThreadEvent:
		return r.deps.GitHub.IsOwnIssue(ctx, e.Thread)
	case forge.CommentEvent:
		return r.deps.GitHub.IsOwnIssue(ctx, e.Thread)
	}
	return false, nil
}

// happenedAt is a time at which the App is known to have been installed. Other
// events need not touch the thread, whose date may then be far older.
func happenedAt(event forge.Event, receivedAt time.Time) time.Time {
	var at time.Time
	switch e := event.(type) {
	case forge.ThreadEvent:
		if e.Action == "opened" || e.Action == "synchronize" {
			at = e.Thread.UpdatedAt
		}
	case forge.CommentEvent:
		if e.Action == "created" {
			at = e.Comment.CreatedAt
		}
	}
	if at.IsZero() || at.After(receivedAt) {
		return receivedAt
	}
	return at
}

func (r *Reconciliation) readThreadEvent(ctx context.Context, e forge.ThreadEvent) error {
	snapshot, err := r.Snapshot(ctx, e.Thread)
	if err != nil {
		return err
	}
	if snapshot.Sender, err = r.Identify(ctx, e.Sender); err != nil {
		return err
	}
	switch {
	case e.Action == "opened":
		snapshot.Cause = labels.Opened
	case e.Action == "synchronize":
		snapshot.Cause, snapshot.Before = labels.Pushed, e.Before
	case e.Action == "closed" || e.Action == "reopened":
		snapshot.Cause = labels.StateSet
	case e.Action == "enqueued" || e.Action == "dequeued":
		r.notes.Queue.Stale = true
	case e.PreviousBase != nil:
		snapshot.Cause = labels.Retargeted
	case e.Action == "labeled" || e.Action == "unlabeled":
		own, err := r.deps.GitHub.IsSelf(ctx, e.Sender)
		if err != nil {
			return err
		}
		if own {
			// The echo of a label says nothing that another event does not.
			return nil
		}
		r.notes.LabelRereads++
		r.Hook.OnLabelChange(e.Sender, e.Thread.UpdatedAt)
	}
	r.Apply(snapshot)
	return nil
}

// readHeadlessEvent has the pull request read, unless only the milestone of a known one changed: no rule reads that.
func (r *Reconciliation) readHeadlessEvent(e forge.HeadlessEvent) {
	r.Stored.PullRequest = true
	if r.state.ThreadState() == "" || e.Action != "milestoned" && e.Action != "demilestoned" {
		r.Apply(labels.Refresh{})
	}
}

func (r *Reconciliation) readCommentEvent(ctx context.Context, e forge.CommentEvent) error {
	r.Stored.PullRequest = e.Thread.IsPullRequest
	comment, err := r.Comment(ctx, e.Comment)
	if err != nil {
		return err
	}
	comment.ActorID, comment.ThreadComments = e.Sender.ID, e.Thread.Comments
	comment.PreviousBody = comment.Body
	if e.PreviousBody != nil && comment.Author.ID != 0 {
		comment.PreviousBody = *e.PreviousBody
	}
	switch e.Action {
	case "created":
		comment.Action = labels.Written
		if err := r.executor.OnComment(ctx, e.Comment); err != nil {
			return err
		}
	case "edited":
		comment.Action = labels.Edited
	case "deleted":
		comment.Action = labels.Deleted
	}
	tampered := e.Action != "created" && e.Comment.Author.Bot && e.Sender.ID != e.Comment.Author.ID
	if tampered && (wording.KindOf(e.Comment.Body) == wording.KindStatus || e.PreviousBody != nil && wording.KindOf(*e.PreviousBody) == wording.KindStatus) {
		r.notes.StatusRewrites++
	}
	// An issue's payload is all of it, which saves a read.
	if !e.Thread.IsPullRequest && e.Action == "created" {
		snapshot, err := r.Snapshot(ctx, e.Thread)
		if err != nil {
			return err
		}
		r.Apply(snapshot)
	}
	r.Apply(comment)
	return nil
}

// Snapshot turns GitHub's form of the thread into the state machine's.
func (r *Reconciliation) Snapshot(ctx context.Context, t forge.Thread) (labels.Snapshot, error) {
	if t.IsPullRequest && (t.HeadSHA == "" || t.BaseRef == "") {
		return labels.Snapshot{}, errors.New("GitHub gave the pull request without its head or base")
	}
	r.Stored.PullRequest = t.IsPullRequest
	r.notes.NodeID = t.NodeID
	r.Hook.OnSnapshot(t)
	byApp, err := r.deps.GitHub.IsSelf(ctx, t.Author)
	if err != nil {
		return labels.Snapshot{}, err
	}
	author, err := r.Identify(ctx, t.Author)
	s := labels.Snapshot{
		Cause: labels.Changed, At: t.UpdatedAt,
		PullRequest: t.IsPullRequest, Title: t.Title, Body: t.Body, Author: author, ByApp: byApp,
		State: labels.ThreadState(t.State), Draft: t.Draft, Head: t.HeadSHA, Base: t.BaseRef, StackBase: t.StackBase,
		FromFork: t.IsPullRequest && t.HeadRepoID != r.Repo.ID, Private: r.Repo.Private,
		CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt, InstalledAt: r.InstalledAt(),
	}
	if !t.ReadAt.IsZero() {
		s.Cause, s.At = labels.Read, t.ReadAt
	}
	return s, err
}

// Comment leaves the bot's own comments, the Executor's reports and those of deleted accounts without
// author or text: they are counted, and never commands.
func (r *Reconciliation) Comment(ctx context.Context, c forge.Comment) (labels.Comment, error) {
	comment := labels.Comment{ID: c.ID, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
	own, err := r.deps.GitHub.IsSelf(ctx, c.Author)
	if err != nil || own || c.Author.ID == 0 {
		return comment, err
	}
	author, err := r.Identify(ctx, c.Author)
	if !r.executor.IsReport(author, c) {
		comment.Author, comment.Body = author, c.Body
	}
	return comment, err
}

func (r *Reconciliation) review(ctx context.Context, review forge.Review) (labels.Review, error) {
	author, err := r.Identify(ctx, review.Author)
	return labels.Review{ID: review.ID, Author: author, State: labels.ReviewState(review.State), Commit: review.CommitID, At: review.SubmittedAt}, err
}

// InstalledAt is since when the repository is served, in GitHub's whole seconds.
func (r *Reconciliation) InstalledAt() time.Time { return r.Repo.ServedSince.Truncate(time.Second) }

// Identify finds the login under which the configuration knows an account.
func (r *Reconciliation) Identify(ctx context.Context, user forge.User) (labels.Person, error) {
	r.accountIDs[strings.ToLower(user.Login)] = user.ID
	return r.deps.Repos.People.Identify(ctx, user)
}
