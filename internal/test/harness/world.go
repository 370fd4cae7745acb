// Package harness runs a whole bot in a test, against the stand-in for GitHub and a clock
// that moves only when told. A test acts as people and runners do, and checks what they would see.
//
// It imports bot, so only external test packages (package x_test) can use it.
package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (w *World) ExpectAbsent(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

const PublicURL = "https://pleasetest.example"

// Manual merges on command, and automatic by itself.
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

const Automatic = Manual + "merge: {automatic: true}\n"

// World is a bot, the stand-in for GitHub and a clock that moves only when told.
type World struct {
	*testing.T
	GitHub       *fakegithub.Server
	Installation *fakegithub.Installation
	Repo         *fakegithub.Repo
	Bot          *bot.Bot
	Options      bot.Options
	Runner       *protocol.Client

	unix, Serial atomic.Int64
	// DropWebhooks loses every webhook, and troubled lets the bot's turns fail.
	DropWebhooks, AllowErrors bool
}

type Option func(*World)

func Paced(w *World) { w.Options.Unpaced = false }

// OnDatabase replaces the empty SQLite database.
func OnDatabase(location string) Option { return func(w *World) { w.Options.Database = location } }

func Polling(w *World) {
	w.Options.Poll, w.Options.WebhookSecret, w.DropWebhooks = time.Minute, nil, true
}

// New starts a bot on SQLite that is installed on acme/widgets.
func New(t *testing.T, policy string, settings ...Option) *World {
	t.Helper()
	w := NewUninstalled(t, policy, settings...)
	w.Install()
	return w
}

func NewUninstalled(t *testing.T, policy string, settings ...Option) *World {
	t.Helper()
	t.Parallel()
	w := &World{T: t}
	w.unix.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix())
	w.GitHub = must.Get(fakegithub.Start(fakegithub.Options{Now: w.Now}))
	w.Repo = w.CreateRepo("acme/widgets", false)
	for _, login := range ParseConfig(policy).Logins() {
		w.GitHub.AddUser(login)
	}
	w.Options = bot.Options{
		Config: ParseConfig(policy), Database: storetest.MigratedSQLite(t), DataDir: t.TempDir(), PublicURL: PublicURL,
		GitHubURL: w.GitHub.URL(), AppID: w.GitHub.AppID(), PrivateKey: fakegithub.AppKeyPEM(),
		WebhookSecret: []byte(w.GitHub.WebhookSecret()), Clock: w.Now, Unpaced: true, Volatile: true,
	}
	for _, set := range settings {
		set(w)
	}
	w.Bot = must.Get(bot.New(t.Context(), w.Options))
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

func OnBothDatabases(t *testing.T, policy string, test func(*World), settings ...Option) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(New(t, policy, settings...)) })
	t.Run("postgres", func(t *testing.T) {
		test(New(t, policy, append(slices.Clone(settings), OnDatabase(storetest.Postgres(t)))...))
	})
}

func ParseConfig(policy string) *config.Config {
	return must.Get(config.Parse("pleasetest.yaml", []byte(policy)))
}

func (w *World) Now() time.Time { return time.Unix(w.unix.Load(), 0).UTC() }

func (w *World) Advance(d time.Duration) { w.unix.Add(int64(d / time.Second)) }

func (w *World) OK(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *World) Equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *World) Contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("%q is not in:\n%s", part, text)
	}
}

func (w *World) Restart(policy string) {
	w.OK(w.Bot.Close())
	w.Options.Config = ParseConfig(policy)
	w.Bot = must.Get(bot.New(w.Context(), w.Options))
}

// ReloadWith changes the configuration of the running bot.
func (w *World) ReloadWith(policy string) {
	w.Helper()
	w.Options.Config = ParseConfig(policy)
	w.OK(w.Bot.Reload(w.Context(), w.Options.Config))
}

func WithSignIn(w *World) {
	w.Options.ClientID, w.Options.ClientSecret = w.GitHub.ClientID(), []byte(w.GitHub.ClientSecret())
}
