package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/playground"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
)

var (
	//go:embed pleasetest.yaml
	configuration string
	//go:embed project
	project embed.FS
)

// clock is the real time, plus what the story has skipped.
type clock struct{ skipped atomic.Int64 }

func (c *clock) now() time.Time       { return time.Now().Add(time.Duration(c.skipped.Load())) }
func (c *clock) skip(d time.Duration) { c.skipped.Add(int64(d)) }

// world is the stand-in, the server and the runners, in one temporary directory.
type world struct {
	log    *zap.Logger
	clock  clock
	dir    string
	url    string
	config *config.Config
	github *fakegithub.Server
	repo   *fakegithub.Repo
	roles  []playground.Role
	// own is nil in the demo's own repository.
	own *ownProject
	// store and queue are a second connection to the server's database, as `pleasetest token` makes.
	store   *store.Store
	queue   *queue.Queue
	runners []string

	// failed gets the error of the first part that stops by itself.
	failed  chan error
	closers []func() error
}

// start may fail half way; close undoes whatever it did.
func (w *world) start(ctx context.Context, listener net.Listener) (err error) {
	w.url, w.failed = "http://"+listener.Addr().String(), make(chan error, 1)
	if w.dir, err = standin.TempDir("pleasetest-demo-"); err != nil {
		return fmt.Errorf("making the demo's temporary directory: %w", err)
	}
	w.onClose(func() error { return sandbox.RemoveTree(w.dir) })
	if w.own != nil {
		err = w.useProject(ctx)
	} else {
		err = w.useExample()
	}
	if err != nil {
		return err
	}
	if err := w.startServer(ctx, listener); err != nil {
		return err
	}
	stop := w.github.DeliverTo(w.url+"/webhook", func(_ fakegithub.Delivery, err error) {
		w.fail(fmt.Errorf("a webhook was lost: %w", err))
	})
	w.onClose(func() error { stop(); return nil })
	return w.startRunners(ctx)
}

func (w *world) startGitHub(appSlug string) (err error) {
	gitDir := filepath.Join(w.dir, "github")
	if err := os.Mkdir(gitDir, 0o700); err != nil {
		return err
	}
	if w.github, err = fakegithub.Start(fakegithub.Options{Now: w.clock.now, GitDir: gitDir, AppSlug: appSlug}); err != nil {
		return err
	}
	w.onClose(func() error { w.github.Close(); return nil })
	return nil
}

func (w *world) useExample() error {
	files, err := projectFiles()
	if err != nil {
		return err
	}
	filledIn := strings.NewReplacer("PACE_FILE", strconv.Quote(w.paceFile()), "BAD_CARD_FILE", strconv.Quote(w.badCardFile())).Replace(configuration)
	if w.config, err = config.Parse("pleasetest.yaml", []byte(filledIn)); err != nil {
		return err
	}
	if err := w.startGitHub(""); err != nil {
		return err
	}
	w.roles = roles
	for _, login := range w.config.Logins() {
		w.github.AddUser(login)
	}
	name := w.config.Repositories[0].Name
	if w.repo, err = w.github.CreateRepo(name, fakegithub.RepoOptions{Files: files}); err != nil {
		return err
	}
	owner, _, _ := strings.Cut(name, "/")
	w.github.Install(owner, fakegithub.InstallOptions{})
	return w.repo.CreateBranch(nextBranch, branch)
}

// badCardFile is read by project/ci/gpu-tests.sh.
func (w *world) badCardFile() string { return filepath.Join(w.dir, "bad-card") }

func projectFiles() (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(project, "project", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := project.ReadFile(path)
		// A checkout may have changed the line ends, which sh would not accept.
		files[strings.TrimPrefix(path, "project/")] = strings.ReplaceAll(string(content), "\r\n", "\n")
		return err
	})
	return files, err
}

func (w *world) startServer(ctx context.Context, listener net.Listener) error {
	database, dataDir := filepath.Join(w.dir, "pleasetest.db"), filepath.Join(w.dir, "data")
	server, err := bot.New(ctx, bot.Options{
		Config: w.config, Database: database, DataDir: dataDir, PublicURL: w.url,
		GitHubURL: w.github.URL(), AppID: w.github.AppID(),
		PrivateKey: fakegithub.AppKeyPEM(), WebhookSecret: []byte(w.github.WebhookSecret()),
		ClientID: w.github.ClientID(), ClientSecret: []byte(w.github.ClientSecret()),
		Logger: w.log, Clock: w.clock.now, Unpaced: true, Volatile: true,
	})
	if err != nil {
		return err
	}
	w.onClose(server.Close)
	if w.store, err = store.Open(ctx, database, store.Options{Clock: w.clock.now, Volatile: true}); err != nil {
		return err
	}
	w.onClose(w.store.Close)
	w.queue = queue.New(queue.Options{Store: w.store, DataDir: dataDir})
	w.mountPlayground(server.Handler())
	front := &http.Server{Handler: playground.LocalOnly(server.Handler()), ReadHeaderTimeout: 10 * time.Second}
	w.background("the server", func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = front.Close() }) // Serve reports what matters
		if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	w.background("the bot", server.Run)
	return nil
}

func (w *world) fleet(ctx context.Context) []runner.Options {
	if w.own != nil {
		return w.own.fleet(ctx, w)
	}
	// Visitors change only data, so the demo runs only its own scripts. It must not depend on bubblewrap.
	bare := sandbox.Options{Off: true}
	fleet := []runner.Options{{Name: "cpu", Slots: 2, Sandbox: bare}}
	for _, name := range []string{"amd_mi300x", "nvidia_h100-a", "nvidia_h100-b"} {
		flavour, _, _ := strings.Cut(name, "-")
		fleet = append(fleet, runner.Options{Name: "simulated-" + name, SimulatedGPUs: []string{flavour}, Sandbox: bare})
	}
	return fleet
}

func (w *world) startRunners(ctx context.Context) error {
	token, err := w.queue.CreateToken(ctx, queue.TokenSpec{Name: "demo", Scope: queue.Scope{Untrusted: true}})
	if err != nil {
		return err
	}
	for _, options := range w.fleet(ctx) {
		options.Server, options.Token, options.Logger = w.url, token, w.log
		options.WorkDir = filepath.Join(w.dir, "runners", options.Name)
		agent, err := runner.New(options)
		if err != nil {
			return err
		}
		w.runners = append(w.runners, options.Name)
		w.background("the runner "+options.Name, agent.Run)
	}
	return nil
}

// background runs a part until close stops it. Ctrl-C does not stop it directly, since runners need the server until
// they end, and the server needs GitHub.
func (w *world) background(name string, run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			w.fail(fmt.Errorf("%s stopped: %w", name, err))
		}
	}()
	w.onClose(func() error {
		cancel()
		<-done
		return nil
	})
}

func (w *world) fail(err error) {
	select {
	case w.failed <- err:
	default:
	}
}

func (w *world) onClose(closer func() error) { w.closers = append(w.closers, closer) }

func (w *world) close() (err error) {
	for _, closer := range slices.Backward(w.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
