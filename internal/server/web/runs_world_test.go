package web

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const runsConfiguration = `
repositories: [example/app, example/vault]
branches: {main: {}}
targets: {releases: [nightly, hush]}
pipelines:
  default:
    stages:
      unit: {run: make}
comparisons:
  - {numbers: size, increase: 10%, fail: true}
integration_builds:
  - {release: nightly, repository: example/app, branch: main, schedule: "0 2 * * *"}
  - {release: hush, repository: example/vault, branch: main, schedule: "0 3 * * *"}
`

var (
	openRepo  = store.Repository{ID: 1, Name: "example/app", PolicyName: "example/app", HTMLURL: "https://github.example/example/app"}
	vaultRepo = store.Repository{ID: 2, Name: "example/vault", PolicyName: "example/vault", Private: true}
)

// runsWorld is the handler over a real queue, whose one runner the test plays.
type runsWorld struct {
	t       *testing.T
	cfg     *config.Config
	clock   *storetest.Clock
	store   *store.Store
	queue   *queue.Queue
	runner  *protocol.Client
	cards   []protocol.Card
	visitor http.Handler
	admin   http.Handler
	pulls   int
}

func eachRunsWorld(t *testing.T, test func(t *testing.T, w *runsWorld)) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, location string) { test(t, newRunsWorld(t, location)) })
}

func newRunsWorld(t *testing.T, location string) *runsWorld {
	w := &runsWorld{t: t, clock: &storetest.Clock{}}
	var err error
	w.cfg, err = config.Parse("pleasetest.yaml", []byte(runsConfiguration))
	must.OK(w.t, err)
	current := func() *config.Config { return w.cfg }
	w.store = storetest.Open(t, location, w.clock.Now)
	w.queue = queue.New(queue.Options{Store: w.store, DataDir: t.TempDir(), Gate: gate.Open{}, Config: current})
	w.visitor = New(Options{Store: w.store, Queue: w.queue, Gate: gate.Open{}, Config: current})
	w.admin = New(Options{Store: w.store, Queue: w.queue, Gate: gate.Open{}, Config: current, Operator: "operator"})
	server := httptest.NewServer(w.queue.Handler())
	t.Cleanup(server.Close)
	secret := must.Get(w.queue.CreateToken(t.Context(), queue.TokenSpec{Name: "node"}))
	w.runner = protocol.NewClient(server.URL, secret, server.Client().Transport)
	for _, repo := range []store.Repository{openRepo, vaultRepo} {
		repo.ServedSince = w.clock.Now()
		w.write(func(tx *store.Tx) error { return tx.SaveRepository(repo) })
	}
	return w
}

func (w *runsWorld) write(work func(*store.Tx) error) {
	w.t.Helper()
	must.OK(w.t, w.store.Write(w.t.Context(), work))
}

func (w *runsWorld) request(repo store.Repository) ci.RunSpec {
	w.pulls++
	own := ci.Repository{ID: repo.ID, Name: repo.Name}
	return ci.RunSpec{
		Owner: ci.ThreadOwner(repo.ID, w.pulls, 1), Repository: own, Kind: ci.KindTest,
		Pipeline: w.cfg.IntegrationBuilds[0].Pipeline, Target: w.cfg.IntegrationBuilds[0].Target, Requester: "tester",
		Checkouts: []ci.Checkout{{
			Repository: own, CloneURL: "https://git.example/app.git", BaseBranch: "main", BaseSHA: strings.Repeat("b", 40),
			Heads: []ci.Head{{PullRequest: w.pulls, SHA: strings.Repeat("a", 40)}},
		}},
	}
}

func (w *runsWorld) start(spec ci.RunSpec) (id int64) {
	w.t.Helper()
	w.write(func(tx *store.Tx) (err error) { id, err = w.queue.Start(tx, spec); return err })
	return id
}

// ask leaves a build of a definition waiting, a day after the last.
func (w *runsWorld) ask(definition int) (build ib.Build) {
	w.t.Helper()
	w.clock.Advance(24 * time.Hour)
	w.write(func(tx *store.Tx) error {
		builds, err := ib.Trigger(tx, w.cfg.IntegrationBuilds[definition:definition+1], "operator")
		if err == nil {
			build = builds[0]
		}
		return err
	})
	return build
}

// build starts a nightly build of some repositories.
func (w *runsWorld) build(repos ...store.Repository) (build ib.Build) {
	w.t.Helper()
	id := w.ask(0).ID
	var tips []ib.Commit
	for _, repo := range repos {
		tips = append(tips, ib.Commit{
			RepositoryID: repo.ID, Repository: repo.Name, CloneURL: "https://git.example/app.git", Branch: "main", SHA: fmt.Sprintf("%040x", id),
		})
	}
	w.write(func(tx *store.Tx) (err error) {
		build, err = ib.Start(tx, w.queue, w.cfg, id, ib.Source{Commits: tips})
		return err
	})
	return build
}

func (w *runsWorld) take() *protocol.Assignment {
	w.t.Helper()
	job, err := w.runner.Claim(w.t.Context(), protocol.Claim{Runner: "node", Session: "s", CPUSlotFree: true, Key: rand.Text(), Cards: w.cards})
	must.OK(w.t, err)
	if job == nil {
		w.t.Fatal("the runner got no job")
	}
	return job
}

func (w *runsWorld) log(job *protocol.Assignment, offset int64, text string) {
	w.t.Helper()
	_, err := w.runner.AppendLog(w.t.Context(), job.Lease, offset, []byte(text))
	must.OK(w.t, err)
}

// finish ends a job as its log says, with some lines of numbers.
func (w *runsWorld) finish(job *protocol.Assignment, log, numbers string) {
	w.t.Helper()
	w.log(job, 0, log)
	reader := must.Get(report.NewReader(report.Patterns{}))
	collector := reader.Collect()
	collector.AddLog(strings.NewReader(log), true)
	collector.AddNumbers(strings.NewReader(numbers))
	results, outcome := collector.Results(), protocol.OutcomePassed
	if len(results.Failures) > 0 {
		outcome = protocol.OutcomeFailed
	}
	must.OK(w.t, w.runner.SendResults(w.t.Context(), job.Lease, results))
	must.OK(w.t, w.runner.Finish(w.t.Context(), job.Lease, protocol.Result{Outcome: outcome}))
}

func (w *runsWorld) triage(id int64) {
	w.t.Helper()
	var run ci.Run
	w.write(func(tx *store.Tx) (err error) { run, err = w.queue.RunByID(tx, id); return err })
	contains := func(_ context.Context, _ ci.Checkout, commit string) (forge.History, error) {
		return forge.History{MergeBase: commit}, nil
	}
	baselines := baseline.Baselines{Store: w.store, Queue: w.queue, Config: func() *config.Config { return w.cfg }, Compare: contains}
	judged, err := baselines.Triage(w.t.Context(), w.cfg.Repository(openRepo.Name), run, run.CreatedAt)
	must.OK(w.t, err)
	w.write(func(tx *store.Tx) error { return baseline.SaveTriage(tx, id, run.Round, judged) })
}

func passingTest(name string) string {
	return fmt.Sprintf("\x1b[32m[ RUN      ]\x1b[m %s\n\x1b[32m[       OK ]\x1b[m %[1]s (1 ms)\n", name)
}

func failingTest(name, cause string) string {
	return fmt.Sprintf("\x1b[32m[ RUN      ]\x1b[m %s\nCUDA error cudaError%s\n\x1b[31m[  FAILED  ]\x1b[m %[1]s (1 ms)\n", name, cause)
}

// get takes headers as names and values in turn.
func (w *runsWorld) get(as http.Handler, path string, status int, header ...string) *httptest.ResponseRecorder {
	w.t.Helper()
	request, answer := httptest.NewRequestWithContext(w.t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	if as.ServeHTTP(answer, request); answer.Code != status {
		w.t.Fatalf("%s: status %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
	return answer
}

func (w *runsWorld) shows(path string, texts ...string) {
	w.t.Helper()
	page := w.get(w.visitor, path, http.StatusOK).Body.String()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			w.t.Fatalf("%s lacks %q:\n%s", path, text, page)
		}
	}
}

// hides checks a page and its JSON, and that an admin does get each text.
func (w *runsWorld) hides(path string, texts ...string) {
	w.t.Helper()
	for _, path := range []string{path, "/api/v1" + path} {
		seen, all := w.get(w.visitor, path, http.StatusOK).Body.String(), w.get(w.admin, path, http.StatusOK).Body.String()
		for _, text := range texts {
			if strings.Contains(seen, text) || !strings.Contains(all, text) {
				w.t.Fatalf("%s: %q is not for admins alone.\nA visitor gets:\n%s\nAn admin gets:\n%s", path, text, seen, all)
			}
		}
	}
}

func visitorGets[T any](w *runsWorld, path string) (value T) {
	w.t.Helper()
	body := w.get(w.visitor, "/api/v1/"+path, http.StatusOK).Body.Bytes()
	must.Equal(w.t, strings.Contains(string(body), ":null"), false)
	must.OK(w.t, json.Unmarshal(body, &value))
	return value
}
