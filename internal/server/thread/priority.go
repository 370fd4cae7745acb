package thread

import (
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// isBulk tells whether the thread is rendered only because hundreds are: after a reload, a restore or an adoption,
// or because an older release left its checks unfinished.
func (c *Commit) isBulk() bool {
	bulk := c.Stored.State != "" && c.Stored.RenderedUnder != c.cfg.Fingerprint || c.endedLongAgo()
	for _, message := range c.Messages {
		switch message.Kind {
		case inbox.KindRestored, inbox.KindAdopt:
			bulk = true
		case inbox.KindReloaded, inbox.KindTick, inbox.KindRefresh:
		default:
			return false
		}
	}
	return bulk && !c.isAwaited()
}

// isAwaited tells whether someone is about to look at the thread: the bot answers, announces or merges.
func (c *Commit) isAwaited() bool { return len(c.Effects) > 0 || c.Wording.View.MergeDue }

// priority is that of a write of desired state.
func (c *Commit) priority(usual store.Priority) store.Priority {
	if c.isBulk() {
		return store.Bulk
	}
	return usual
}

// raiseBulkWrites makes the bulk writes that wait part of an answer, which need not change it again.
func (c *Commit) raiseBulkWrites() error {
	if !c.isAwaited() {
		return nil
	}
	return c.Tx.RaiseBulkWrites(c.ID, outbox.StatusKind.Name)
}
