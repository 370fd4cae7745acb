package bot

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	publicURL = "https://pleasetest.example"

	// manual merges on command, and automatic by itself.
	manual = `
repositories: [acme/widgets, acme/tools]
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [kernels/]}
pipelines:
  default:
    stages:
      build: make
`
	automatic = manual + "merge: {automatic: true}\n"
)

// world is a bot, the stand-in for GitHub and a clock that moves only when told.
type world struct {
	*testing.T
	github       *fakegithub.Server
	installation *fakegithub.Installation
	repo         *fakegithub.Repo
	bot          *Bot
	options      Options
	runner       *protocol.Client

	unix, serial atomic.Int64
	// deaf loses every webhook, and troubled lets the bot's turns fail.
	deaf, troubled bool
}

type setting func(*world)

func paced(w *world) { w.options.Unpaced = false }

func polling(w *world) { w.options.Poll, w.options.WebhookSecret, w.deaf = time.Minute, nil, true }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newWorld starts a bot on SQLite that is installed on acme/widgets.
func newWorld(t *testing.T, policy string, settings ...setting) *world {
	t.Helper()
	w := newUninstalledWorld(t, policy, settings...)
	w.install()
	return w
}

func newUninstalledWorld(t *testing.T, policy string, settings ...setting) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t}
	w.unix.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix())
	w.github = must(fakegithub.Start(fakegithub.Options{Now: w.now}))
	w.repo = w.createRepo("acme/widgets", false)
	for _, login := range parse(policy).Logins() {
		w.github.AddUser(login)
	}
	w.options = Options{
		Config: parse(policy), Database: filepath.Join(t.TempDir(), "bot.db"), DataDir: t.TempDir(), PublicURL: publicURL,
		GitHubURL: w.github.URL(), AppID: w.github.AppID(), PrivateKey: fakegithub.AppKeyPEM(),
		WebhookSecret: []byte(w.github.WebhookSecret()), Clock: w.now, Unpaced: true, Volatile: true,
	}
	for _, set := range settings {
		set(w)
	}
	w.bot = must(New(t.Context(), w.options))
	w.runner = protocol.NewClient(publicURL, must(w.bot.queue.CreateToken(t.Context(), queue.TokenSpec{Name: "runner"})), w)
	t.Cleanup(func() {
		w.ok(w.bot.Close())
		w.github.Close()
		if unknown := w.github.UnknownRoutes(); len(unknown) > 0 {
			t.Errorf("requests that GitHub has no route for: %v", unknown)
		}
	})
	return w
}

func onBothDatabases(t *testing.T, policy string, test func(*world), settings ...setting) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(newWorld(t, policy, settings...)) })
	t.Run("postgres", func(t *testing.T) {
		server := os.Getenv("PLEASETEST_TEST_POSTGRES")
		if server == "" {
			t.Skip("needs PostgreSQL: set PLEASETEST_TEST_POSTGRES")
		}
		test(newWorld(t, policy, append(slices.Clone(settings), func(w *world) {
			location, drop, err := store.Scratch(t.Context(), server)
			w.ok(err)
			t.Cleanup(drop)
			w.options.Database = location
		})...))
	})
}

func parse(policy string) *config.Config {
	return must(config.Parse("pleasetest.yaml", []byte(policy)))
}

func (w *world) now() time.Time          { return time.Unix(w.unix.Load(), 0).UTC() }
func (w *world) advance(d time.Duration) { w.unix.Add(int64(d / time.Second)) }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("%q is not in:\n%s", part, text)
	}
}

func (w *world) createRepo(name string, private bool) *fakegithub.Repo {
	return must(w.github.CreateRepo(name, fakegithub.RepoOptions{Private: private, Files: map[string]string{"README": "Read me.\n"}}))
}

func (w *world) install() {
	w.installation = w.github.Install("acme", fakegithub.InstallOptions{})
	w.settle()
	w.sweep()
}

func (w *world) restart(policy string) {
	w.ok(w.bot.Close())
	w.options.Config = parse(policy)
	w.bot = must(New(w.Context(), w.options))
}

// RoundTrip carries a request straight to the bot.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.serve(request.Clone(request.Context())).Result(), nil
}

func (w *world) serve(request *http.Request) *httptest.ResponseRecorder {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	w.bot.Handler().ServeHTTP(answer, request)
	return answer
}

func (w *world) post(d fakegithub.Delivery) int {
	return w.serve(must(d.Request(context.Background(), publicURL+"/webhook"))).Code
}

// deliver hands over the webhooks that wait, and tells whether there were any.
func (w *world) deliver() bool {
	deliveries := w.github.TakeDeliveries()
	for _, d := range deliveries {
		if !w.deaf && w.post(d) >= http.StatusMultipleChoices {
			w.Errorf("a %s webhook was not accepted", d.Event)
		}
	}
	return len(deliveries) > 0
}

// settle lets the bot do all that is due now.
func (w *world) settle() {
	w.Helper()
	for range 30 {
		delivered := w.deliver()
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		worked, err := w.bot.Step(ctx)
		cancel()
		if !w.troubled {
			w.ok(err)
		}
		if !delivered && !worked {
			return
		}
	}
	w.Fatal("the bot never comes to rest")
}

// reconcileOnly is settle with the outbox stalled.
func (w *world) reconcileOnly() {
	w.Helper()
	w.deliver()
	for {
		claim, _, err := w.bot.claimDue(w.Context(), store.InboxLane)
		if w.ok(err); claim == nil {
			return
		}
		w.ok(w.bot.work(w.Context(), *claim))
	}
}

func (w *world) wait(d time.Duration) {
	w.Helper()
	w.advance(d)
	w.settle()
}

func (w *world) sweep() {
	w.Helper()
	w.advance(time.Second)
	w.ok(w.bot.Sweep(w.Context()))
	w.settle()
}

// requests counts those since a mark that have a method and a route with some ending.
func (w *world) requests(from int, method, ending string) (count int) {
	for _, r := range w.github.Requests(from) {
		if r.Method == method && strings.HasSuffix(r.Route, ending) {
			count++
		}
	}
	return count
}

func (w *world) mark() int { return len(w.github.Requests(0)) }

// fail answers 502 to requests with a method and some text in their path, until mended.
func (w *world) fail(method, part string) (mend func()) {
	w.troubled = true
	return w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.Contains(r.URL.Path, part) {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
}

// takeJob returns the next job, or nil.
func (w *world) takeJob() *protocol.Assignment {
	id := fmt.Sprint(w.serial.Add(1))
	return must(w.runner.Claim(w.Context(), protocol.Claim{Runner: "runner", Session: id, Key: id, CPUSlotFree: true}))
}

// endJob ends the next job. With a detail it fails.
func (w *world) endJob(detail string) {
	w.Helper()
	job := w.takeJob()
	if job == nil {
		w.Fatal("no job waits")
	}
	w.finish(job, detail)
}

func (w *world) finish(job *protocol.Assignment, detail string) {
	w.Helper()
	result := protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}
	if detail != "" {
		result = protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: new(1), Detail: detail}
	}
	w.ok(w.runner.Finish(w.Context(), job.Lease, result))
}

// thread is a pull request or an issue as people see it.
type thread struct {
	*fakegithub.Thread
	w *world
}

func (w *world) change(paths ...string) fakegithub.Change {
	files := map[string]string{}
	for _, path := range paths {
		files[path] = fmt.Sprintln("version", w.serial.Add(1))
	}
	return fakegithub.Change{Files: files}
}

// propose opens a pull request, by default on a file of core's, and open lets the bot see it too.
func (w *world) propose(repo *fakegithub.Repo, pull fakegithub.NewPull) thread {
	w.advance(20 * time.Second)
	if pull.Author = "contributor"; pull.Title == "" {
		pull.Title = "Fix it"
	}
	if pull.Change.Files == nil {
		pull.Change = w.change(fmt.Sprintf("src/%d.cc", w.serial.Add(1)))
	}
	return thread{must(repo.OpenPull(pull)), w}
}

func (w *world) open(pull fakegithub.NewPull) thread {
	w.Helper()
	opened := w.propose(w.repo, pull)
	w.settle()
	return opened
}

func (w *world) openPull() thread { return w.open(fakegithub.NewPull{}) }

// openTested returns a pull request that lacks only core's signature.
func (w *world) openTested() thread {
	w.Helper()
	pull := w.openPull()
	pull.say("core-signer", "please test")
	w.endJob("")
	w.settle()
	return pull
}

// write posts a comment, and say lets the bot answer it too.
func (t thread) write(by, text string) int64 {
	t.w.advance(20 * time.Second)
	return must(t.Comment(by, text))
}

func (t thread) say(by, text string) int64 {
	t.w.Helper()
	id := t.write(by, text)
	t.w.settle()
	return id
}

func (t thread) expectLabels(want string) {
	t.w.Helper()
	t.w.equal("labels", strings.Join(t.View().Labels, " "), want)
}

func (t thread) expectState(want string) {
	t.w.Helper()
	t.w.equal("state", t.View().State, want)
}

// expectCheck takes the newest check run's conclusion, or its status until it has one.
func (t thread) expectCheck(want string) {
	t.w.Helper()
	got := "none"
	for _, run := range t.CheckRuns() {
		if got = run.Conclusion; got == "" {
			got = run.Status
		}
	}
	t.w.equal("check", got, want)
}

func (t thread) expectReaction(id int64, want string) {
	t.w.Helper()
	var got []string
	comments := t.Comments()
	for _, r := range comments[slices.IndexFunc(comments, func(c fakegithub.Comment) bool { return c.ID == id })].Reactions {
		got = append(got, r.Content)
	}
	t.w.equal("reaction", strings.Join(got, " "), want)
}

func (t thread) botComments(kind string) []fakegithub.Comment {
	return slices.DeleteFunc(t.Comments(), func(c fakegithub.Comment) bool {
		return c.Author != t.w.github.BotLogin() || wording.KindOf(c.Body) != kind
	})
}

// only returns the bot's one comment of a kind.
func (t thread) only(kind string) fakegithub.Comment {
	t.w.Helper()
	comments := t.botComments(kind)
	t.w.equal(kind+" comments", len(comments), 1)
	return comments[0]
}

func (t thread) status() string {
	t.w.Helper()
	return t.only(wording.KindStatus).Body
}
