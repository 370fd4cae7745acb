package thread

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// isBulk tells whether the thread is rendered only because the configuration has changed, as all open ones then are.
func (c *Commit) isBulk() bool {
	reloaded := c.Stored.State != "" && c.Stored.RenderedUnder != c.cfg.Fingerprint
	return reloaded && !c.isAwaited() && !slices.ContainsFunc(c.Messages, func(m store.Message) bool {
		return m.Kind != inbox.KindReloaded && m.Kind != inbox.KindTick && m.Kind != inbox.KindRefresh
	})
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

// raiseBulkWrites makes what a reload has left waiting part of an answer, which need not change it again.
func (c *Commit) raiseBulkWrites() error {
	if !c.isAwaited() {
		return nil
	}
	return c.Tx.RaiseBulkWrites(c.ID, outbox.StatusKind.Name)
}
