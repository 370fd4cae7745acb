package bot

import (
	"context"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// readDiscarded makes up for what an admin has given up. That may have been a veto, so the thread is read again.
func (p *pass) readDiscarded(ctx context.Context, letter store.Message) (labels.Fact, error) {
	l, err := decode[inbox.Discarded](letter.Body)
	if err != nil {
		return nil, err
	}
	p.log.Warn("reading a thread again after a discard", zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number),
		zap.String("admin", l.Admin), zap.String("id", l.ID), zap.String("kind", l.Kind))
	if l.Kind == inbox.KindStatuses {
		p.notes.Following.Stale = true
	}
	if l.Result != nil {
		err = p.failRuns(ctx, *l.Result)
	}
	return labels.Refresh{}, err
}

// failRuns fails the round whose result was discarded or, if that is not known, each that has ended unheard.
// To cancel it would let an earlier pass count again.
func (p *pass) failRuns(ctx context.Context, result inbox.RunEnded) error {
	if result.Run != 0 {
		p.apply(labels.RunEnded{Run: result.Run, Round: result.Round})
		return nil
	}
	for _, run := range p.state.View(p.policy).Runs {
		queued, err := p.queuedRun(ctx, run.Number)
		if unlessAbsent(err) != nil {
			return err
		}
		if err != nil || queued.Outcome != "" {
			p.apply(labels.RunEnded{Run: run.Number, Round: run.Round})
		}
	}
	return nil
}

// explainDiscarded says why a run has failed whose jobs may all have passed.
func (c *commitment) explainDiscarded() error {
	for _, letter := range c.letters {
		if letter.Kind != inbox.KindDiscarded {
			continue
		}
		if l, _ := decode[inbox.Discarded](letter.Body); l.Result != nil {
			return owe(c.tx, c.id, writeComment, store.Ordinary, newComment(wording.KindReply, wording.ResultDiscarded))
		}
	}
	return nil
}
