package bot

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// read turns one letter into facts and applies them.
func (p *pass) read(ctx context.Context, letter store.Message) error {
	if p.policy != nil && p.lostHead() {
		p.apply(labels.Refresh{})
	}
	if name, isWebhook := strings.CutPrefix(letter.Kind, inbox.WebhookPrefix); isWebhook {
		event, err := forge.ParseEvent(name, letter.Body)
		if err != nil {
			// Trying again cannot help, and the sweep finds whatever it announced.
			p.log.Warn("dropping a delivery that cannot be read", zap.String("event", name), zap.Error(err))
			return nil
		}
		return p.readEvent(ctx, event, letter.ReceivedAt)
	}
	if p.policy == nil {
		return nil
	}
	fact, err := p.factOf(ctx, letter)
	if err == nil {
		p.apply(fact)
	}
	return err
}

// lostHead tells whether the pull request was stored without its head and base, as the first release
// did after an issues event. Until it is read again it counts as unmanaged, and even a hold is ignored.
func (p *pass) lostHead() bool {
	return p.stored.PullRequest && p.stored.Head == "" && p.state.ThreadState() != "" && p.state.View(p.policy).Head == ""
}

func (p *pass) factOf(ctx context.Context, letter store.Message) (labels.Fact, error) {
	switch letter.Kind {
	case inbox.KindTick, inbox.KindAdopt:
		return labels.Tick{}, nil
	case inbox.KindStatuses:
		p.notes.Following.Stale = true
		return labels.Tick{}, nil
	case inbox.KindCheckOverwritten:
		p.notes.Check = ""
		return labels.Tick{}, nil
	case inbox.KindWriteDropped, inbox.KindRestored:
		p.notes.Check = ""
		p.notes.LabelDoubts++
		p.notes.StatusDoubts++
		p.notes.Returned = p.notes.Returned || letter.Kind == inbox.KindWriteDropped
		return labels.Refresh{}, nil
	case inbox.KindDiscarded:
		return p.readDiscarded(ctx, letter)
	case inbox.KindMerged:
		l, err := decode[inbox.Merged](letter.Body)
		return labels.MergeDone{Head: l.Head}, err
	case inbox.KindReloaded:
		return labels.Reloaded{}, nil
	case inbox.KindRefresh:
		l, err := decode[inbox.Refresh](letter.Body)
		p.stored.PullRequest = l.PullRequest
		return labels.Refresh{}, err
	case inbox.KindRunEnded:
		l, err := decode[inbox.RunEnded](letter.Body)
		if err != nil {
			return nil, err
		}
		return p.runEnded(ctx, l)
	case inbox.KindOther:
		l, err := decode[inbox.Other](letter.Body)
		return labels.Other{Ref: commands.Ref{Repo: l.Repo, Number: l.Number}, State: labels.ThreadState(l.State)}, err
	case inbox.KindMergeRefused:
		l, err := decode[inbox.MergeRefused](letter.Body)
		return labels.MergeRefused{Head: l.Head, Reason: l.Reason}, err
	case inbox.KindRerun:
		l, err := decode[inbox.Rerun](letter.Body)
		if err != nil {
			return nil, err
		}
		by, err := p.identify(ctx, forge.User{ID: l.UserID, Login: l.Login})
		return labels.Rerun{By: by, Head: l.Head, At: letter.ReceivedAt}, err
	}
	return nil, errors.New("a newer pleasetest wrote this letter: upgrade this replica")
}

func (p *pass) readEvent(ctx context.Context, event forge.Event, receivedAt time.Time) (err error) {
	header := event.Header()
	if p.repo, err = p.noteRepository(ctx, p.repo, sighting{
		repository: header.Repository, installationID: header.InstallationID, since: happenedAt(event, receivedAt),
	}); err != nil {
		return err
	}
	p.policy = policyUnder(p.cfg, p.repo)
	if e, ok := event.(forge.ThreadEvent); ok && e.Thread.IsPullRequest && (e.Action == "closed" || e.Action == "reopened") {
		p.seenState = labels.ThreadState(e.Thread.State)
	}
	if own, err := p.isAboutOwnIssue(ctx, event); own || err != nil || p.policy == nil {
		p.policy = nil
		return err
	}
	p.watchEvent(event)
	switch e := event.(type) {
	case forge.ThreadEvent:
		return p.readThreadEvent(ctx, e)
	case forge.HeadlessEvent:
		p.readHeadlessEvent(e)
	case forge.CommentEvent:
		return p.readCommentEvent(ctx, e)
	case forge.ReviewEvent:
		p.stored.PullRequest = true
		review, err := p.review(ctx, e.Review)
		if e.Action == "dismissed" {
			review.State = labels.ReviewDismissed
		}
		if err == nil && e.Action != "edited" {
			p.apply(review)
		}
		return err
	case forge.CheckRerunEvent:
		p.stored.PullRequest = true
		by, err := p.identify(ctx, e.Sender)
		if err == nil && e.AppID == p.options.AppID {
			p.apply(labels.Rerun{By: by, Head: e.HeadSHA, At: receivedAt})
		}
		return err
	}
	return nil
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

func (p *pass) readThreadEvent(ctx context.Context, e forge.ThreadEvent) error {
	snapshot, err := p.snapshot(ctx, e.Thread)
	if err != nil {
		return err
	}
	if snapshot.Sender, err = p.identify(ctx, e.Sender); err != nil {
		return err
	}
	switch {
	case e.Action == "opened":
		snapshot.Cause = labels.Opened
	case e.Action == "synchronize":
		snapshot.Cause, snapshot.Before = labels.Pushed, e.Before
	case e.Action == "closed" || e.Action == "reopened":
		snapshot.Cause = labels.StateSet
	case e.PreviousBase != nil:
		snapshot.Cause = labels.Retargeted
	case e.Action == "labeled" || e.Action == "unlabeled":
		own, err := p.isSelf(ctx, e.Sender)
		if err != nil {
			return err
		}
		if own {
			// The echo of a label says nothing that another event does not.
			return nil
		}
		p.doubtLabels(e.Sender, e.Thread.UpdatedAt)
	}
	p.apply(snapshot)
	return nil
}

// readHeadlessEvent has the pull request read, unless only the milestone of a known one changed: no rule reads that.
func (p *pass) readHeadlessEvent(e forge.HeadlessEvent) {
	p.stored.PullRequest = true
	if p.state.ThreadState() == "" || e.Action != "milestoned" && e.Action != "demilestoned" {
		p.apply(labels.Refresh{})
	}
}

func (p *pass) readCommentEvent(ctx context.Context, e forge.CommentEvent) error {
	p.stored.PullRequest = e.Thread.IsPullRequest
	comment, err := p.comment(ctx, e.Comment)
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
		if err := p.noteResult(ctx, e.Comment); err != nil {
			return err
		}
	case "edited":
		comment.Action = labels.Edited
	case "deleted":
		comment.Action = labels.Deleted
	}
	tampered := e.Action != "created" && e.Comment.Author.Bot && e.Sender.ID != e.Comment.Author.ID
	if tampered && (wording.KindOf(e.Comment.Body) == wording.KindStatus || e.PreviousBody != nil && wording.KindOf(*e.PreviousBody) == wording.KindStatus) {
		p.notes.StatusDoubts++
	}
	// An issue's payload is all of it, which saves a read.
	if !e.Thread.IsPullRequest && e.Action == "created" {
		snapshot, err := p.snapshot(ctx, e.Thread)
		if err != nil {
			return err
		}
		p.apply(snapshot)
	}
	p.apply(comment)
	return nil
}

func (p *pass) snapshot(ctx context.Context, t forge.Thread) (labels.Snapshot, error) {
	if t.IsPullRequest && (t.HeadSHA == "" || t.BaseRef == "") {
		return labels.Snapshot{}, errors.New("GitHub gave the pull request without its head or base")
	}
	p.stored.PullRequest = t.IsPullRequest
	p.adoptIfNew(t)
	author, err := p.identify(ctx, t.Author)
	s := labels.Snapshot{
		Cause: labels.Changed, At: t.UpdatedAt,
		PullRequest: t.IsPullRequest, Title: t.Title, Body: t.Body, Author: author,
		State: labels.ThreadState(t.State), Draft: t.Draft, Head: t.HeadSHA, Base: t.BaseRef,
		FromFork: t.IsPullRequest && t.HeadRepoID != p.repo.ID, Private: p.repo.Private,
		CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt, InstalledAt: p.installedAt(),
	}
	if !t.ReadAt.IsZero() {
		s.Cause, s.At = labels.Read, t.ReadAt
	}
	return s, err
}

// comment leaves the bot's own comments, Jenkins's results and those of deleted accounts without
// author or text: they are counted, and never commands.
func (p *pass) comment(ctx context.Context, c forge.Comment) (labels.Comment, error) {
	comment := labels.Comment{ID: c.ID, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
	own, err := p.isSelf(ctx, c.Author)
	if err != nil || own || c.Author.ID == 0 {
		return comment, err
	}
	author, err := p.identify(ctx, c.Author)
	if !p.isReport(author, c) {
		comment.Author, comment.Body = author, c.Body
	}
	return comment, err
}

func (p *pass) review(ctx context.Context, r forge.Review) (labels.Review, error) {
	author, err := p.identify(ctx, r.Author)
	return labels.Review{ID: r.ID, Author: author, State: labels.ReviewState(r.State), Commit: r.CommitID, At: r.SubmittedAt}, err
}

func (p *pass) installedAt() time.Time { return p.repo.ServedSince.Truncate(time.Second) }

func (p *pass) identify(ctx context.Context, user forge.User) (labels.Person, error) {
	p.met[strings.ToLower(user.Login)] = user.ID
	return p.people.identify(ctx, user)
}

// isSelf tells whether an account is this App's.
func (b *Bot) isSelf(ctx context.Context, user forge.User) (bool, error) {
	if !user.Bot {
		return false, nil
	}
	identity, err := b.github.Identity(ctx)
	return err == nil && strings.EqualFold(user.Login, identity.BotLogin), err
}
