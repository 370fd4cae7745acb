package bot

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot/adopt"
	"github.com/pleasetest/pleasetest/internal/cmsbot/jenkins"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib/series"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/investigate"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/retention"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
	"github.com/pleasetest/pleasetest/internal/server/thread/intake"
	"github.com/pleasetest/pleasetest/internal/server/thread/sweep"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// writeGate keeps the bot read-only wherever cms-bot is still in charge.
var writeGate shadow.Gate

// connect makes the client for GitHub, and opens the database.
func (b *Bot) connect(ctx context.Context) (err error) {
	o, limits := b.options, &outbox.SharedLimits{Log: b.log}
	b.github, err = forge.New(forge.Options{
		URL: o.GitHubURL, AppID: o.AppID, PrivateKey: o.PrivateKey,
		Now: o.Clock, OnRequest: b.metrics.CountRequest, Shared: limits, MayWrite: b.mayWrite,
	})
	if err != nil {
		return err
	}
	b.store, err = store.Open(ctx, o.Database, store.Options{DataDir: o.DataDir, Clock: o.Clock, Elapsed: o.Elapsed, Volatile: o.Volatile})
	limits.Store = b.store
	return err
}

// mayWrite has the client refuse any write to a read-only repository, whatever has been enqueued.
func (b *Bot) mayWrite(ctx context.Context, repo forge.Repository) error {
	why, err := store.Get(ctx, b.store, func(tx *store.Tx) (string, error) {
		return gate.WhyReadOnly(writeGate, tx, b.config.Load(), repo.ID, repo.FullName)
	})
	if why != "" {
		return &forge.RefusedError{Status: http.StatusForbidden, Message: why}
	}
	return err
}

func (b *Bot) now() time.Time {
	if b.options.Clock != nil {
		return b.options.Clock()
	}
	return time.Now()
}

// wire makes each part with what it needs, and registers its lanes, writes and listeners.
func (b *Bot) wire() {
	o, db, github, cfg, log := b.options, b.store, b.github, b.config.Load, b.log
	links, sweepRequests := wording.Links(o.PublicURL), make(chan struct{}, 1)

	b.webhook = intake.Handler(intake.Options{Store: db, GitHub: github, Metrics: b.metrics, Log: log, Secret: o.WebhookSecret, SpoolDir: o.DataDir})
	b.queue = b.newQueue()
	baselines := &baseline.Baselines{Store: db, Queue: b.queue, Config: cfg, Compare: baseline.OnGitHub(github, log), Quarantines: flaky.QuarantinesOf}
	b.queue.UseBaselines(baselines)
	b.repos = &repos.Directory{Store: db, GitHub: github, Gate: writeGate, Config: cfg, People: &repos.People{Store: db}, Log: log, RequestSweep: func() {
		select {
		case sweepRequests <- struct{}{}:
		default:
		}
	}}
	b.queue.UseSubmodules(b.repos)
	b.lanes = &lane.Pool{Store: db, Lease: cmp.Or(o.ThreadLease, DefaultThreadLease), Metrics: b.metrics, Log: log}
	investigator := &investigate.Investigator{Store: db, Queue: b.queue, Repos: b.repos, Config: cfg, Gate: writeGate, Links: links, Metrics: b.metrics, Log: log, Off: o.NoInvestigations}
	flakyTests := &flaky.Tracker{Store: db, Queue: b.queue, Gate: writeGate, Config: cfg}
	b.builds = &series.Builder{
		Store: db, GitHub: github, Queue: b.queue, Baselines: baselines, Flaky: flakyTests, Investigator: investigator,
		Repos: b.repos, Gate: writeGate, Config: cfg, Log: log,
	}
	investigator.OnFindings = b.builds.ShowFindings
	b.threads = &thread.Reconciler{
		Store: db, GitHub: github, Queue: b.queue, Repos: b.repos, Lanes: b.lanes, Gate: writeGate, Config: cfg,
		Baselines: baselines, Investigator: investigator, Links: links, AppID: o.AppID, Metrics: b.metrics, Log: log, Now: b.now,
	}
	b.outbox = &outbox.Outbox{Store: db, GitHub: github, Gate: writeGate, Config: cfg, Links: links, Metrics: b.metrics, Log: log, Now: b.now, Unpaced: o.Unpaced}

	// With writeGate and the site's extension, these connect cms-bot to the server.
	b.adopter = &adopt.Adopter{Store: db, GitHub: github, Queue: b.queue, Repos: b.repos, Config: cfg, Log: log, Load: b.threads.Load}
	external := &jenkins.Executor{Store: db, Queue: b.queue, Repos: b.repos, Gate: writeGate, Config: cfg, Links: links, Log: log, Now: b.now}
	b.threads.NewHook, b.threads.NewExecutor, b.repos.OnReadOnly = b.adopter.Hook, external.Follow, b.adopter.OnReadOnly

	b.lanes.Register(
		b.threads.Lane(b.outbox.VetoUnread),
		b.outbox.VetoLane(),
		b.builds.Lane(),
		investigator.Lane(),
		b.outbox.Lane(),
		external.Lane(),
	)
	b.outbox.Register(
		outbox.ReactionKind,
		outbox.CommentKind,
		outbox.RevisionKind,
		outbox.StatusKind,
		outbox.LabelsKind,
		outbox.DefinitionsKind,
		outbox.CheckKind,
		outbox.VetoKind,
		outbox.GroupEndedKind,
		outbox.FinishKind,
		outbox.OpenKind,
		outbox.BaseKind,
		outbox.MilestoneKind,
		outbox.RevertKind,
		outbox.BlameKind,
		b.threads.MergeKind(),
		series.TagKind(db, github),
		series.BreakageKind(db, github, links),
	)
	b.threads.Listeners = []thread.Listener{b.repos.HandleEvent, b.builds.HandleEvent, external.HandleEvent}

	b.sweeper = &sweep.Sweeper{
		Store: db, GitHub: github, Repos: b.repos, Metrics: b.metrics, Log: log, Every: cmp.Or(o.Poll, DefaultSweep), Requests: sweepRequests,
		Polling:        len(o.WebhookSecret) == 0,
		EachRepository: []func(context.Context, store.Repository) error{b.adopter.Sweep, b.threads.SweepMergeGroups},
		AtEnd:          []func(context.Context) error{b.builds.SweepBranches, flakyTests.Expire},
		ApplyConfig:    b.applyConfig,
	}
	redelivery := &intake.Redelivery{
		Store: db, GitHub: github, Repos: b.repos, Gate: writeGate, Config: cfg, Log: log, Unpaced: o.Unpaced, NoWebhook: len(o.WebhookSecret) == 0,
	}
	b.clock = &upkeep.Timekeeper{Store: db, Log: log, GitHubTime: github.Time}
	b.pruner = &retention.Pruner{Store: db, Queue: b.queue, Config: cfg, Log: log}
	b.keeper = &upkeep.Keeper{
		Store: db, Log: log, Redeliver: redelivery.AskForLost,
		AfterRestore: []func(*store.Tx, *upkeep.Restore) error{b.outbox.AfterRestore, external.AfterRestore},
	}
}

func (b *Bot) newQueue() *queue.Queue {
	return queue.New(queue.Options{
		Store: b.store, Gate: writeGate, DataDir: b.options.DataDir, Disk: queue.DiskOf, Logger: b.log, Config: b.config.Load, Lease: b.options.JobLease,
		OnChange: func(tx *store.Tx, change queue.Change) error { return inbox.TellOwner(tx, b.queue, change) },
		Excuses:  flaky.Excuses,
		CloneToken: func(ctx context.Context, checkout ci.Checkout) (string, error) {
			if !checkout.Private {
				return b.github.PublicCloneToken(ctx, checkout.Repository.InstallationID, checkout.Repository.ID)
			}
			return b.github.CloneToken(ctx, checkout.Repository.InstallationID, checkout.Repository.ID)
		},
	})
}
