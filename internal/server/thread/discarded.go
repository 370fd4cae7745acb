package thread

import (
	"context"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// readDiscarded makes up for what an admin has given up. That may have been a veto, so the thread is read again.
func (r *Reconciliation) readDiscarded(ctx context.Context, message store.Message) (labels.Fact, error) {
	discarded, err := inbox.Decode[inbox.Discarded](message)
	if err != nil {
		return nil, err
	}
	r.deps.Log.Warn("reading a thread again after a discard", zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number),
		zap.String("admin", discarded.Admin), zap.String("id", discarded.ID), zap.String("kind", discarded.Kind))
	if discarded.Kind == inbox.KindStatuses {
		r.executor.OnStatuses()
	}
	if discarded.Result != nil {
		err = r.failRuns(ctx, *discarded.Result)
	}
	return labels.Refresh{}, err
}

// failRuns fails the round whose result was discarded or, if that is not known, each that has ended without the state machine knowing.
// To cancel it would let an earlier pass count again.
func (r *Reconciliation) failRuns(ctx context.Context, result inbox.RunEnded) error {
	if result.Run != 0 {
		r.Apply(labels.RunEnded{Run: result.Run, Round: result.Round})
		return nil
	}
	for _, run := range r.View().Runs {
		queued, err := r.queuedRun(ctx, run.Number)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		if err != nil || queued.Outcome != "" {
			r.Apply(labels.RunEnded{Run: run.Number, Round: run.Round})
		}
	}
	return nil
}

// explainDiscarded says why a run has failed whose jobs may all have passed.
func (c *Commit) explainDiscarded() error {
	for _, message := range c.Messages {
		if message.Kind != inbox.KindDiscarded {
			continue
		}
		if discarded, _ := inbox.Decode[inbox.Discarded](message); discarded.Result != nil {
			return outbox.CommentKind.Enqueue(c.Tx, c.ID, store.Ordinary, outbox.NewComment(wording.KindReply, wording.ResultDiscarded))
		}
	}
	return nil
}
