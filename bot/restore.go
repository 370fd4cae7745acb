package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// checkpointEvery bounds how old a copy can be without being behind the database's record.
	checkpointEvery = time.Minute
	// catchUpWithin is how long after a restore the bot may meet a comment or a check of its own that the database has lost.
	catchUpWithin = 24 * time.Hour

	mayBeDone = "the database was restored, and this may have been done before"
)

// keepCheckpoints renews the database's record: in time, when an admin changes something, and at the end.
func (b *Bot) keepCheckpoints(ctx context.Context) {
	changed, unsubscribe := b.store.Subscribe(store.RecordTopic)
	defer unsubscribe()
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-changed:
		case <-time.After(checkpointEvery):
		}
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		if err := b.checkpoint(bounded); err != nil {
			b.log.Warn("the database could not be checked for a restore, and will be later", zap.Error(err))
		}
		cancel()
	}
}

// checkpoint deals with a restore, if there has been one. The store has withdrawn what may have been revoked.
func (b *Bot) checkpoint(ctx context.Context) error {
	err := b.store.Checkpoint(ctx)
	if _, unwritten := errors.AsType[store.RecordError](err); unwritten {
		b.log.Warn("the database's record could not be written", zap.Error(err))
	} else if err != nil {
		return err
	}
	var r restore
	err = b.store.Write(ctx, func(tx *store.Tx) (err error) {
		r = restore{Bot: b}
		if r.sign, err = tx.TakeRestore(); err != nil || r.sign == "" {
			return err
		}
		r.unconfirmed, err = tx.UnconfirmedTokens()
		return errors.Join(err, r.dropWrites(tx), r.dropRequests(tx), r.rereadThreads(tx))
	})
	if err == nil && r.sign != "" {
		r.report()
	}
	return err
}

// restore keeps the work that waited at a backup from being done a second time.
type restore struct {
	*Bot
	sign        string
	unconfirmed []string
	// redraw are the threads whose writes were dropped.
	redraw []store.ThreadID
	// dropped describes what will not come again by itself.
	dropped [][]zap.Field
}

func (r *restore) dropWrites(tx *store.Tx) error {
	owed, err := tx.MarkAllTried()
	for _, w := range owed {
		switch w.Kind {
		case writeComment, writeReaction, writeDefinitions:
			// A comment is looked for first, and GitHub keeps only one of each of the others.
			continue
		case writeTag:
			tag, tagErr := decode[tagWrite]([]byte(w.Body))
			err = errors.Join(err, tagErr, tx.SetIBTag(tag.Build, tag.RepositoryID, ib.TagRefused, mayBeDone))
			fallthrough
		case writeOpen, writeBase, writeMilestone:
			repo, _ := tx.Repository(w.Thread.RepositoryID)
			r.dropped = append(r.dropped, []zap.Field{
				zap.String("repository", repo.Name), zap.Int("number", w.Thread.Number), zap.String("write", w.Kind), zap.String("body", w.Body),
			})
		}
		if err = errors.Join(err, tx.AckWrite(w.Write)); w.Thread.Number != 0 {
			r.redraw = append(r.redraw, w.Thread)
		}
	}
	return err
}

// dropRequests drops those for Jenkins, for integration builds, and for tests by a check's button, which carry no date.
func (r *restore) dropRequests(tx *store.Tx) error {
	runs, err := tx.PresumeHandedOver()
	for _, id := range runs {
		r.dropped = append(r.dropped, []zap.Field{zap.Int64("run", id), zap.String("write", "jenkins")})
		if remarkErr := r.queue.Remark(tx, id, "not handed to Jenkins, as "+mayBeDone); !errors.Is(remarkErr, queue.ErrRunEnded) {
			err = errors.Join(err, remarkErr)
		}
	}
	for _, kind := range []string{inbox.KindRerun, inbox.WebhookPrefix + "check_run", inbox.WebhookPrefix + "check_suite"} {
		err = errors.Join(err, tx.DropMessages(kind))
	}
	// A delivery that GitHub lists as failed may have been stored all the same.
	_, checkedErr := tx.DeliveriesCheckedUntil()
	return errors.Join(err, checkedErr, tx.MarkDeliveriesChecked(tx.Now()), tx.SkipPastIBs(mayBeDone))
}

// rereadThreads has them drawn again too, since GitHub no longer shows what the database remembers.
func (r *restore) rereadThreads(tx *store.Tx) error {
	open, err := tx.OpenThreads()
	if err != nil {
		return err
	}
	done := map[store.ThreadID]bool{}
	for _, id := range append(open, r.redraw...) {
		thread, err := tx.Thread(id)
		if done[id] || errors.Is(err, store.ErrNotFound) {
			continue
		}
		done[id] = true
		err = errors.Join(err, tx.EnqueueMessage(id, inbox.KindRestored, nil, time.Time{}),
			inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: thread.PullRequest}))
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) report() {
	r.log.Warn("the database was restored: old commands are not carried out again", zap.String("sign", r.sign))
	for _, fields := range r.dropped {
		r.log.Warn("not sending what was owed at the backup; if it was never done, ask for it again", fields...)
	}
	if len(r.unconfirmed) > 0 {
		r.log.Error("tokens are refused until an admin has repeated the revocations, drains and pauses since the backup, "+
			"and has run `pleasetest token confirm --all`", zap.Strings("tokens", r.unconfirmed))
	}
}

// findLost returns the id of a comment that was posted between a backup and its restore, or 0.
// It looks for the kinds that no command asks for, which a restored thread would post again.
func (s *sender) findLost(ctx context.Context, body string) (int64, error) {
	kind := wording.KindOf(body)
	if !slices.Contains([]string{wording.KindStatus, string(labels.Welcome), string(labels.RunResult)}, kind) {
		return 0, nil
	}
	restoredAt, err := s.restoredAt(ctx)
	if err != nil || s.owed.CreatedAt.Sub(restoredAt) > catchUpWithin {
		return 0, err
	}
	comments, _, err := s.client.Comments(ctx, s.id.Number, time.Time{})
	for _, c := range comments {
		// A thread has many results, which only their text tells apart.
		repeated := !c.CreatedAt.After(restoredAt) && strings.Replace(c.Body, wording.KeyOf(c.Body), wording.KeyOf(body), 1) == body
		if wording.KindOf(c.Body) != kind || kind == string(labels.RunResult) && !repeated {
			continue
		}
		if own, err := s.isSelf(ctx, c.Author); own || err != nil {
			return c.ID, err
		}
	}
	return 0, err
}

// findLostIssue returns the open issue that was opened for a branch between a backup and its restore, or 0.
func (s *sender) findLostIssue(ctx context.Context, words wording.Breakage) (int, error) {
	restoredAt, err := s.restoredAt(ctx)
	if err != nil || len(words.Breaks) == 0 {
		return 0, err
	}
	lastGood := words.Builds[words.Breaks[0].Good].CreatedAt
	if !lastGood.Before(restoredAt) {
		return 0, nil
	}
	issues, err := s.client.IssuesOpenedSince(ctx, lastGood.Add(-clockMargin))
	for _, issue := range issues {
		if issue.State != forge.StateOpen || issue.Title != words.Title() || wording.KindOf(issue.Body) != wording.KindBreakage {
			continue
		}
		if own, err := s.isSelf(ctx, issue.Author); own || err != nil {
			return issue.Number, err
		}
	}
	return 0, err
}

func (s *sender) restoredAt(ctx context.Context) (at time.Time, err error) {
	err = s.store.Read(ctx, func(tx *store.Tx) (err error) {
		at, err = tx.RestoredAt()
		return err
	})
	return at, err
}
