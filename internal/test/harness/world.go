// Package harness runs a whole bot in a test, against the stand-in for GitHub and a clock
// that moves only when told. A test acts as people and runners do, and checks what they would see.
//
// It imports bot, so only external test packages (package x_test) can use it.
package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// World is a bot, the stand-in for GitHub and a clock that moves only when told.
type World struct {
	testing.TB
	GitHub       *fakegithub.Server
	Installation *fakegithub.Installation
	Repo         *fakegithub.Repo
	Bot          *bot.Bot
	Options      bot.Options
	Runner       *protocol.Client

	// Logs is set by WithLogs.
	Logs *observer.ObservedLogs

	// Serial gives numbers for names that must differ.
	Serial atomic.Int64
	// DropWebhooks loses every webhook, and AllowErrors lets the bot's work fail without failing the test.
	DropWebhooks, AllowErrors bool

	unix atomic.Int64
	// jumped is how far the clock of the bot's machine is off, with WithJumpingClock.
	jumped atomic.Int64
}

// PublicURL is where the bot takes itself to be. No request leaves the process for it.
const PublicURL = "https://pleasetest.example"

// Manual is a configuration that merges on command.
const Manual = `
repositories: [acme/widgets, acme/tools]
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [kernels/]}
pipelines:
  default:
    stages:
      build: make
`

// Automatic is Manual with automatic merges.
const Automatic = Manual + "merge: {automatic: true}\n"

// New starts a bot on SQLite that is installed on acme/widgets. It makes the test parallel.
func New(t testing.TB, policy string, options ...Option) *World {
	t.Helper()
	w := NewUninstalled(t, policy, options...)
	w.Install()
	return w
}

// NewUninstalled is New before the App is installed.
func NewUninstalled(t testing.TB, policy string, options ...Option) *World {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &World{TB: t}
	w.unix.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix())
	w.GitHub = must.Get(fakegithub.Start(fakegithub.Options{Now: w.Now}))
	w.Repo = w.CreateRepo("acme/widgets", false)
	cfg := ParseConfig(policy)
	for _, login := range cfg.Logins() {
		w.GitHub.AddUser(login)
	}
	w.Options = bot.Options{
		Config: cfg, Database: storetest.MigratedSQLite(t), DataDir: t.TempDir(), PublicURL: PublicURL,
		GitHubURL: w.GitHub.URL(), AppID: w.GitHub.AppID(), PrivateKey: fakegithub.AppKeyPEM(),
		WebhookSecret: []byte(w.GitHub.WebhookSecret()), Clock: w.Now, Unpaced: true, Volatile: true, NoInvestigations: true,
	}
	for _, set := range options {
		set(w)
	}
	w.Start()
	w.Runner = protocol.NewClient(PublicURL, w.NewToken(queue.TokenSpec{Name: "runner"}), w)
	t.Cleanup(func() {
		w.OK(w.Bot.Close())
		w.GitHub.Close()
		if unknown := w.GitHub.UnknownRoutes(); len(unknown) > 0 {
			t.Errorf("requests that GitHub has no route for: %v", unknown)
		}
	})
	return w
}

// OnBothDatabases runs a test in a New world on SQLite, and in one on PostgreSQL.
func OnBothDatabases(t *testing.T, policy string, test func(*World), options ...Option) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(New(t, policy, options...)) })
	t.Run("postgres", func(t *testing.T) {
		test(New(t, policy, append(slices.Clone(options), OnDatabase(storetest.Postgres(t)))...))
	})
}

// ParseConfig parses a configuration that must be valid.
func ParseConfig(policy string) *config.Config {
	return must.Get(config.Parse("pleasetest.yaml", []byte(policy)))
}

// Now is the time for the bot, its database and GitHub.
func (w *World) Now() time.Time { return time.Unix(w.unix.Load(), 0).UTC() }

// Advance only moves the clock, in whole seconds.
func (w *World) Advance(d time.Duration) { w.unix.Add(int64(d / time.Second)) }

// JumpClock moves the clock of the bot's machine, while no time passes. It needs WithJumpingClock.
func (w *World) JumpClock(d time.Duration) { w.jumped.Add(int64(d)) }

// Start replaces a Bot that has been closed.
func (w *World) Start() { w.Bot = must.Get(bot.New(w.Context(), w.Options)) }

// Restart closes the bot, and starts another with this configuration.
func (w *World) Restart(policy string) {
	w.OK(w.Bot.Close())
	w.Options.Config = ParseConfig(policy)
	w.Start()
}

// ReloadWith changes the configuration of the running bot.
func (w *World) ReloadWith(policy string) {
	w.Helper()
	w.Options.Config = ParseConfig(policy)
	w.OK(w.Bot.Reload(w.Context(), w.Options.Config))
}

// AddReplica starts another bot on the same database.
func (w *World) AddReplica() *bot.Bot {
	replica := must.Get(bot.New(w.Context(), w.Options))
	w.Cleanup(func() { w.OK(replica.Close()) })
	return replica
}

// OnThreeReplicas has new replicas do the same work at once.
func (w *World) OnThreeReplicas(work func(bot.Parts) error) {
	var replicas sync.WaitGroup
	for range 3 {
		parts := w.AddReplica().Parts()
		replicas.Go(func() {
			if err := work(parts); err != nil {
				w.Error(err)
			}
		})
	}
	replicas.Wait()
}

// OK ends the test if there is an error.
func (w *World) OK(err error) {
	w.Helper()
	must.OK(w, err)
}

// Equal compares values as they print.
func (w *World) Equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Contains checks that a text has each of the parts.
func (w *World) Contains(text string, parts ...string) {
	w.Helper()
	must.Contain(w, text, parts...)
}

// ExpectAbsent checks that a text has none of the parts.
func (w *World) ExpectAbsent(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

// Option changes a World before its bot starts.
type Option func(*World)

// Paced keeps writes to GitHub within the configured budget.
func Paced(w *World) { w.Options.Unpaced = false }

// Polling does without webhooks.
func Polling(w *World) {
	w.Options.Poll, w.Options.WebhookSecret, w.DropWebhooks = time.Minute, nil, true
}

// WithJumpingClock tells the bot's machine's clock from GitHub's, and from the time that passes.
func WithJumpingClock(w *World) {
	start := w.Now()
	w.Options.Elapsed = func() time.Duration { return w.Now().Sub(start) }
	w.Options.Clock = func() time.Time { return w.Now().Add(time.Duration(w.jumped.Load())) }
}

// WithSignIn lets people sign in.
func WithSignIn(w *World) {
	w.Options.ClientID, w.Options.ClientSecret = w.GitHub.ClientID(), []byte(w.GitHub.ClientSecret())
}

// WithLogs records the bot's log from a level up in World.Logs.
func WithLogs(level zapcore.Level) Option {
	return func(w *World) {
		core, logs := observer.New(level)
		w.Options.Logger, w.Logs = zap.New(core), logs
	}
}

// Investigating lets the bot run failed jobs again, as a server does by default.
func Investigating(w *World) { w.Options.NoInvestigations = false }

// OnDatabase replaces the empty SQLite database.
func OnDatabase(location string) Option { return func(w *World) { w.Options.Database = location } }
