// Package bot is the GitHub App: it takes in webhooks, reconciles each thread
// with the state machine, queues jobs for runners, and sends what it owes to GitHub.
//
// All that it knows is in its database, so several Bots may share one.
package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pages"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/web"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

// DefaultSweep is how often a Bot that gets webhooks looks for lost ones.
const DefaultSweep = 5 * time.Minute

// DefaultThreadLease is how long a silent server keeps a thread from the others.
const DefaultThreadLease = 30 * time.Second

// Options configure a Bot.
type Options struct {
	Config *config.Config
	// Database is the path of a SQLite file, or a postgres:// URL.
	Database string
	// DataDir holds logs and artifacts. Replicas share it.
	DataDir string
	// PublicURL is where people reach this server. Without it comments have no links.
	PublicURL string

	// GitHubURL is the API root. The default is https://api.github.com.
	GitHubURL string
	AppID     int64
	// PrivateKey is the App's, in PEM form.
	PrivateKey []byte
	// WebhookSecret is required unless Poll is set.
	WebhookSecret []byte
	// ClientID and ClientSecret are the App's, and let people sign in to see private
	// repositories. They need PublicURL, and PublicURL/signin/callback among the App's callback URLs.
	ClientID     string
	ClientSecret []byte
	// Poll, if set, replaces DefaultSweep and lets the Bot work without webhooks.
	Poll time.Duration
	// JobLease is how long a silent runner keeps its job. The default is a minute.
	JobLease time.Duration
	// ThreadLease, if set, replaces DefaultThreadLease. A write to GitHub gets at most two thirds of it.
	ThreadLease time.Duration

	// Logger defaults to one that discards.
	Logger *zap.Logger
	// Clock replaces the database's clock, for simulations.
	Clock func() time.Time
	// Unpaced sends writes as fast as they come, which only a stand-in for GitHub tolerates.
	Unpaced bool
	// Volatile commits without waiting for the disk, so a crash can lose commands.
	Volatile bool
}

// Bot is one server. Serve its Handler, and call Run.
type Bot struct {
	options Options
	config  atomic.Pointer[config.Config]
	links   wording.Links
	log     *zap.Logger

	store   *store.Store
	github  *forge.App
	gate    gate.Gate
	queue   *queue.Queue
	people  *people
	defined *definedLabels
	metrics *metrics
	bodies  *bodies
	handler http.Handler

	// sweeping keeps this process to one sweep at a time.
	sweeping sync.Mutex
	// sweepNow cuts short the wait for the next sweep.
	sweepNow chan struct{}
	stopping atomic.Bool
	// unapplied is set while a reload has not reached the database.
	unapplied atomic.Bool
}

// New opens and migrates the database. It does not call GitHub, so a Bot starts
// and accepts deliveries while GitHub is down. Open threads that were drawn under
// another configuration are redrawn, as by Reload.
func New(ctx context.Context, options Options) (*Bot, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	b := &Bot{
		options: options, gate: shadow.Gate{}, log: options.Logger, defined: &definedLabels{names: map[int64]map[string]bool{}}, sweepNow: make(chan struct{}, 1),
		links: wording.Links(strings.TrimRight(options.PublicURL, "/")), metrics: newMetrics(), bodies: newBodies(options.WebhookSecret, options.DataDir),
	}
	if b.log == nil {
		b.log = zap.NewNop()
	}
	b.config.Store(options.Config)
	var err error
	b.github, err = forge.New(forge.Options{
		URL: options.GitHubURL, AppID: options.AppID, PrivateKey: options.PrivateKey,
		Now: options.Clock, OnRequest: b.metrics.countRequest, Shared: sharedLimits{b}, MayWrite: b.mayWrite,
	})
	if err != nil {
		return nil, err
	}
	b.store, err = store.Open(ctx, options.Database, store.Options{DataDir: options.DataDir, Clock: options.Clock, Volatile: options.Volatile})
	if err != nil {
		return nil, err
	}
	b.people = &people{store: b.store}
	var retention triage.Retention
	b.queue = queue.New(queue.Options{
		Store: b.store, Gate: b.gate, DataDir: options.DataDir, Logger: b.log, Config: b.config.Load, Lease: options.JobLease,
		OnChange: func(tx *store.Tx, change queue.Change) error { return inbox.TellOwner(tx, b.queue, change) },
		Baseline: func(ctx context.Context, runID int64, run queue.RunSpec, fits func(*store.Tx, int64) (bool, error)) (int64, error) {
			return b.baselines().ForArtifacts(ctx, runID, run, fits)
		},
		Keep: func(tx *store.Tx, runID int64, files store.RunFiles) (bool, error) {
			return retention.Keeps(tx, b.queue, b.config.Load(), runID, files)
		},
		CloneToken: func(ctx context.Context, checkout queue.Checkout) (string, error) {
			return b.github.CloneToken(ctx, checkout.Repository.InstallationID, checkout.Repository.ID)
		},
	})
	if err := b.checkpoint(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if err := b.applyConfig(ctx, options.Config); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.handler = b.routes()
	return b, nil
}

func (o Options) check() error {
	switch {
	case o.Config == nil:
		return errors.New("a configuration is required")
	case len(o.WebhookSecret) == 0 && o.Poll == 0:
		return errors.New("a webhook secret is required, or anyone could give commands in any name")
	case o.Poll < 0:
		return fmt.Errorf("the polling interval %s is negative", o.Poll)
	case o.ThreadLease < 0:
		return fmt.Errorf("the thread lease %s is negative", o.ThreadLease)
	case o.DataDir == "":
		return errors.New("a directory for logs and artifacts is required")
	case (o.ClientID == "") != (len(o.ClientSecret) == 0):
		return errors.New("signing in needs both the App's client ID and a client secret")
	case o.ClientID != "" && o.PublicURL == "":
		return errors.New("signing in needs the public URL, to which GitHub sends people back")
	case o.PublicURL == "":
		return nil
	}
	// A bracket would end a link in a comment.
	if _, ok := weburl.Plain(o.PublicURL); !ok || strings.ContainsAny(o.PublicURL, "()") {
		return errors.New("the public URL must look like https://ci.example.org")
	}
	return nil
}

// Handler serves webhooks, runners, health checks and metrics.
func (b *Bot) Handler() http.Handler { return b.handler }

func (b *Bot) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /webhook", b.serveWebhook)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", b.serveReady)
	mux.Handle("GET /metrics", b.metrics.handler(b))
	mux.Handle(protocol.Prefix, b.queue.Handler())
	mux.Handle("/", b.pages())
	return mux
}

func (b *Bot) pages() http.Handler {
	options := web.Options{PublicURL: b.options.PublicURL, Store: b.store, Gate: b.gate, Queue: b.queue, Config: b.config.Load, ResolveRef: b.resolveRef, Logger: b.log}
	options.Extension = pages.Extension{Adopter: adopter{b}}
	if o := b.options; o.ClientID != "" {
		options.GitHub = b.github
		options.SignIn = b.github.SignIn(o.ClientID, string(o.ClientSecret), strings.TrimRight(o.PublicURL, "/")+web.CallbackPath)
	}
	return web.New(options)
}

// serveReady does not ask GitHub: deliveries must be accepted while it is down.
func (b *Bot) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if b.stopping.Load() {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
		return
	}
	if err := b.store.Ping(ctx); err != nil {
		b.log.Warn("not ready", zap.Error(err))
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Close releases the database. Call it after Run has returned.
func (b *Bot) Close() error {
	b.github.Close()
	return b.store.Close()
}

// lease is how long a silent worker keeps a lane from the others.
func (b *Bot) lease() time.Duration { return cmp.Or(b.options.ThreadLease, DefaultThreadLease) }

func (b *Bot) now() time.Time {
	if b.options.Clock != nil {
		return b.options.Clock()
	}
	return time.Now()
}
