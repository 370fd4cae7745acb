// Package bot is the GitHub App: it takes in webhooks, reconciles each thread with the state machine,
// queues jobs for runners, and sends its writes to GitHub. It only wires the parts in internal/server together.
//
// All that it knows is in its database, so several Bots may share one.
package bot

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/adopt"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib/series"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/retention"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
	"github.com/pleasetest/pleasetest/internal/server/thread/sweep"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
)

// Bot is one server. Serve its Handler, and call Run.
type Bot struct {
	options Options
	config  atomic.Pointer[config.Config]
	log     *zap.Logger
	metrics *metrics.Set
	store   *store.Store
	github  *forge.App
	queue   *queue.Queue
	repos   *repos.Directory
	lanes   *lane.Pool
	outbox  *outbox.Outbox
	threads *thread.Reconciler
	builds  *series.Builder
	adopter *adopt.Adopter
	sweeper *sweep.Sweeper
	keeper  *upkeep.Keeper
	pruner  *retention.Pruner
	clock   *upkeep.Timekeeper
	webhook http.Handler
	handler http.Handler
}

// New opens and migrates the database. It does not call GitHub, so a Bot starts
// and accepts deliveries while GitHub is down. Open threads that were rendered under
// another configuration are rendered again, as by Reload.
func New(ctx context.Context, options Options) (*Bot, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	options.PublicURL = strings.TrimRight(options.PublicURL, "/")
	b := &Bot{options: options, log: cmp.Or(options.Logger, zap.NewNop()), metrics: metrics.New()}
	b.config.Store(options.Config)
	if err := b.connect(ctx); err != nil {
		return nil, err
	}
	b.wire()
	if err := b.clock.Save(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if err := b.keeper.Checkpoint(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if err := b.applyConfig(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.handler = b.routes()
	return b, nil
}

// Run reconciles, sends, sweeps, and keeps the job queue and the schedules until ctx ends.
// It then finishes the work that has begun and returns. What is left is safe in the database.
func (b *Bot) Run(ctx context.Context) error {
	// The machine may have started with a wrong clock.
	b.clock.Tick(ctx)
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){b.lanes.Run, b.builds.Run, b.queue.Serve, b.queue.KeepRoom, b.sweeper.Run, b.keeper.Run, b.pruner.Run, b.clock.Run} {
		loops.Go(func() { loop(ctx) })
	}
	loops.Wait()
	return nil
}

// Step does the reconciling and sending that is due, one thread after another,
// and tells whether there was any. It lets a simulation do without Run.
// It starts the integration builds that were asked for, but no scheduled one.
func (b *Bot) Step(ctx context.Context) (worked bool, err error) { return b.lanes.Step(ctx) }

// Sweep asks GitHub where the App is installed and which threads have changed,
// and has each of those read again. It finds what no webhook brought.
func (b *Bot) Sweep(ctx context.Context) error { return b.sweeper.Sweep(ctx) }

// Close releases the database. Call it after Run has returned.
func (b *Bot) Close() error {
	b.github.Close()
	return b.store.Close()
}
