package bot

import (
	"context"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Parts lets this module's tests take single steps of what Run does in loops. It may change in any release.
type Parts struct {
	Store   *store.Store
	Queue   *queue.Queue
	GitHub  *forge.App
	Lanes   *lane.Pool
	Outbox  *outbox.Outbox
	Webhook http.Handler
	Pages   func() http.Handler

	FireSchedules, RedeliverWebhooks, Prune, PruneHistory func(context.Context) error
	TickClock                                             func(context.Context)
	// SweepRequested tells whether the next sweep would start at once.
	SweepRequested func() bool
}

// Parts returns the Bot's parts.
func (b *Bot) Parts() Parts {
	return Parts{
		Store: b.store, Queue: b.queue, GitHub: b.github, Lanes: b.lanes, Outbox: b.outbox, Webhook: b.webhook, Pages: b.site,
		FireSchedules:     func(ctx context.Context) error { return b.builds.FireSlots(ctx, b.config.Load(), true) },
		RedeliverWebhooks: b.keeper.Redeliver, Prune: b.keeper.Prune, PruneHistory: b.pruner.Prune, TickClock: b.clock.Tick,
		SweepRequested: func() bool { return len(b.sweeper.Requests) > 0 },
	}
}
