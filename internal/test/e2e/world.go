package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Repository is the one that a World has, and that its configuration must name.
const Repository = "example/project"

// World is a GitHub with the App installed, and the files that its servers share.
type World struct {
	GitHub *fakegithub.Server
	Repo   *fakegithub.Repo
	// Flags are those that Serve gives, by name. A test may change them first.
	Flags map[string]string

	t       testing.TB
	lockDir string
}

// NewWorld starts the stand-in. Its webhooks wait until the test sends them somewhere.
func NewWorld(t testing.TB, database, configuration string) *World {
	t.Helper()
	return NewWorldOn(t, fakegithub.Options{GitDir: t.TempDir()}, database, configuration)
}

// NewWorldOn is NewWorld with a stand-in of the caller's choice.
func NewWorldOn(t testing.TB, options fakegithub.Options, database, configuration string) *World {
	t.Helper()
	Binary(t)
	dir := t.TempDir()
	github := must.Get(fakegithub.Start(options))
	t.Cleanup(func() {
		github.Close()
		if unknown := github.UnknownRoutes(); len(unknown) > 0 {
			t.Errorf("requests for routes that the stand-in lacks: %v", unknown)
		}
	})
	repo := must.Get(github.CreateRepo(Repository, fakegithub.RepoOptions{Files: map[string]string{"README": "A project.\n"}}))
	github.Install("example", fakegithub.InstallOptions{})
	w := &World{t: t, lockDir: dir, GitHub: github, Repo: repo, Flags: map[string]string{
		"config":              filepath.Join(dir, "pleasetest.yaml"),
		"database":            database,
		"data-dir":            filepath.Join(dir, "data"),
		"listen":              "127.0.0.1:0",
		"github-url":          github.URL(),
		"app-id":              strconv.FormatInt(github.AppID(), 10),
		"private-key-file":    filepath.Join(dir, "app.pem"),
		"webhook-secret-file": filepath.Join(dir, "webhook.secret"),
	}}
	must.OK(t, os.WriteFile(w.Flags["private-key-file"], fakegithub.AppKeyPEM(), 0o600))
	must.OK(t, os.WriteFile(w.Flags["webhook-secret-file"], []byte(github.WebhookSecret()+"\n"), 0o600))
	w.Configure(configuration)
	return w
}

// Configure replaces the configuration file.
func (w *World) Configure(configuration string) {
	w.t.Helper()
	must.OK(w.t, os.WriteFile(w.Flags["config"], []byte(configuration), 0o600))
}

// ServeCommand is `pleasetest serve` with the world's Flags.
func (w *World) ServeCommand() Command {
	args := []string{"serve"}
	for name, value := range w.Flags {
		args = append(args, "--"+name+"="+value)
	}
	slices.Sort(args[1:])
	return Command{Args: args}
}

// Serve starts one more server, and waits until it listens.
func (w *World) Serve() *Server {
	w.t.Helper()
	return StartServer(w.t, w.ServeCommand())
}

// Token runs `pleasetest token create`, and returns the secret.
func (w *World) Token(name string, flags ...string) string {
	w.t.Helper()
	p := Run(w.t, append([]string{"token", "create", name, "--database", w.Flags["database"]}, flags...)...)
	if code := p.Wait(); code != 0 {
		w.t.Fatalf("%s exited with %d", p, code)
	}
	return strings.TrimSpace(p.Stdout())
}

// RunnerCommand is `pleasetest runner` with a new token. Its jobs have no sandbox,
// so that a test can meet them in files, unless the flags say --no-sandbox=false.
func (w *World) RunnerCommand(server *Server, name string, flags ...string) Command {
	w.t.Helper()
	return Command{
		Args: append([]string{"runner", "--server", server.URL, "--name", name, "--work-dir", w.t.TempDir()}, flags...),
		Env: []string{
			"PLEASETEST_TOKEN=" + w.Token(name), "PLEASETEST_NO_SANDBOX=true", "PLEASETEST_LOCK_DIR=" + w.lockDir, "no_proxy=127.0.0.1",
		},
	}
}

// Runner starts a RunnerCommand, and waits until the server has accepted it.
func (w *World) Runner(server *Server, name string, flags ...string) *Process {
	w.t.Helper()
	return StartRunner(w.t, w.RunnerCommand(server, name, flags...))
}

// StartRunner starts a runner, and waits until the server has accepted it.
func StartRunner(t testing.TB, command Command) *Process {
	t.Helper()
	p := Start(t, command)
	p.AwaitOutput(`\bconnected\b`)
	return p
}

// OpenPull opens a pull request that writes these files.
func (w *World) OpenPull(author string, files map[string]string) *fakegithub.Thread {
	w.t.Helper()
	pull := must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: author, Title: "A change", Change: fakegithub.Change{Files: files}}))
	return pull
}

// Ask writes a comment, and waits for the bot's reaction to it, such as "+1".
func (w *World) Ask(thread *fakegithub.Thread, by, body string) (reaction string) {
	w.t.Helper()
	id, err := thread.Comment(by, body)
	must.OK(w.t, err)
	must.Eventually(w.t, "a reaction to "+strconv.Quote(body), func() bool {
		for _, comment := range thread.Comments() {
			if comment.ID == id && len(comment.Reactions) > 0 {
				reaction = comment.Reactions[0].Content
			}
		}
		return reaction != ""
	})
	return reaction
}

// AwaitLabel waits until the thread has a label.
func (w *World) AwaitLabel(thread *fakegithub.Thread, label string) {
	w.t.Helper()
	must.Eventually(w.t, "the label "+label, func() bool { return slices.Contains(thread.View().Labels, label) })
}

// AwaitComment waits for a comment of the bot's of a kind, such as "result", and returns the latest.
func (w *World) AwaitComment(thread *fakegithub.Thread, kind string) (body string) {
	w.t.Helper()
	must.Eventually(w.t, "a "+kind+" comment", func() bool {
		for _, comment := range thread.Comments() {
			if wording.KindOf(comment.Body) == kind {
				body = comment.Body
			}
		}
		return body != ""
	})
	return body
}

// Server is a running `pleasetest serve`.
type Server struct {
	*Process
	URL string
}

// StartServer starts a server, and reads its address from its log.
func StartServer(t testing.TB, command Command) *Server {
	t.Helper()
	p := Start(t, command)
	return &Server{Process: p, URL: "http://" + p.AwaitOutput(`listening.*"address": ?"([^"]+)"`)[1]}
}

// Get returns the status and the body of a page.
func (s *Server) Get(path string) (int, string) {
	s.t.Helper()
	response, err := (&http.Client{Timeout: patience}).Get(s.URL + path)
	must.OK(s.t, err)
	defer response.Body.Close()
	body := must.Get(io.ReadAll(response.Body))
	return response.StatusCode, string(body)
}
