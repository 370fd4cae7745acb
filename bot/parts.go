package bot

import (
	"context"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Parts lets this module's tests take single steps of what Run does in loops. It may change in any release.
type Parts struct {
	Store  *store.Store
	Queue  *queue.Queue
	GitHub *forge.App
	Pages  func() http.Handler
	// Work serves a claimed lane, and releases it.
	Work func(context.Context, store.Claim) error

	FireSchedules, RedeliverWebhooks, Prune func(context.Context) error
	// SweepRequested tells whether the next sweep would start at once.
	SweepRequested func() bool
}

// Parts returns the Bot's parts.
func (b *Bot) Parts() Parts {
	return Parts{
		Store: b.store, Queue: b.queue, GitHub: b.github, Pages: b.pages, Work: b.work,
		FireSchedules:     func(ctx context.Context) error { return b.fireSlots(ctx, b.config.Load(), true) },
		RedeliverWebhooks: b.askForLostDeliveries, Prune: b.prune,
		SweepRequested: func() bool { return len(b.sweepNow) > 0 },
	}
}
