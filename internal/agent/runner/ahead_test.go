package runner

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const preparedNote = "Preparing the files began while the job was queued\n"

// busyCard is a runner of the real queue, whose one card runs a job until free is called.
type busyCard struct {
	*realServer
	up     *gittest.Repository
	runner Options
	events *observer.ObservedLogs
	free   func()
	runs   int
}

func newBusyCard(t *testing.T, changes ...func(*Runner)) *busyCard {
	t.Parallel()
	core, events := observer.New(zap.InfoLevel)
	c := &busyCard{realServer: newRealServer(t), up: gittest.New(t), events: events}
	c.runner = Options{
		Server: c.http.URL, Token: must.Get(c.queue.CreateToken(t.Context(), queue.TokenSpec{Name: "box"})), Name: "box",
		WorkDir: t.TempDir(), Slots: 1, SimulatedGPUs: []string{h100.Flavour}, Sandbox: sandbox.Options{Off: true}, Logger: zap.New(core),
	}
	r := newTestRunner(t, c.runner)
	for _, change := range changes {
		change(r)
	}
	start(t, r)
	first := onCard(atGate)
	first.Env, c.free = newGate(t)
	c.awaitState(c.queueRun(c.sources("first\n"), first), ci.StateRunning)
	return c
}

func onCard(script string) *config.Stage {
	return &config.Stage{Name: "unit", Run: script, GPU: &config.GPUNeed{Count: 1}}
}

// sources are a pull request that adds b.txt.
func (c *busyCard) sources(text string) ci.Checkout {
	head := c.up.PullRequest(c.runs+1, c.up.Root, map[string]string{"b.txt": text})
	return ci.Checkout{
		Repository: ci.Repository{ID: 1, Name: "org/app"}, CloneURL: c.up.Dir, BaseBranch: "main", BaseSHA: c.up.Root, Heads: []ci.Head{ci.Head(head)},
	}
}

func (c *busyCard) queueRun(sources ci.Checkout, stages ...*config.Stage) ci.Owner {
	c.runs++
	for _, stage := range stages {
		stage.Timeout, stage.QueueDeadline = time.Minute, time.Hour
	}
	spec := ci.NewRunSpec(ci.ThreadOwner(1, c.runs, 1), ci.KindTest, &config.Pipeline{Stages: stages}, sources)
	spec.Flavours = []config.Flavour{{Name: h100.Flavour, QueueDeadline: time.Hour}}
	c.write(func(tx *store.Tx) error { _, err := c.queue.Start(tx, spec); return err })
	return spec.Owner
}

func (c *busyCard) write(work func(*store.Tx) error) {
	must.OK(c.t, c.options.Store.Write(c.t.Context(), work))
}

// awaitState returns the run's last job.
func (c *busyCard) awaitState(owner ci.Owner, state ci.State) (job ci.Job) {
	c.t.Helper()
	must.Eventually(c.t, "a job that is "+string(state), func() bool {
		run := must.Get(store.Get(c.t.Context(), c.options.Store, func(tx *store.Tx) (ci.Run, error) { return c.queue.Run(tx, owner) }))
		job = run.Jobs[len(run.Jobs)-1]
		return job.State == state
	})
	return job
}

func (c *busyCard) awaitEnd(owner ci.Owner, outcome ci.Outcome) (job ci.Job, log string) {
	c.t.Helper()
	job = c.awaitState(owner, ci.StateEnded)
	file := must.Get(c.queue.OpenLog(job.AttemptID))
	defer file.Close()
	if log = string(must.Get(io.ReadAll(file))); job.Outcome != outcome {
		c.t.Fatalf("got %+v with the log:\n%s", job, log)
	}
	return job, log
}

func (c *busyCard) awaitEvent(message string) {
	c.t.Helper()
	must.Eventually(c.t, message, func() bool { return c.events.FilterMessageSnippet(message).Len() > 0 })
}

func (c *busyCard) awaitWorkspaces(n int) {
	c.t.Helper()
	must.Eventually(c.t, "the number of workspaces", func() bool { return len(attemptDirs(c.runner)) == n })
}

func TestTheNextJobIsPreparedWhileTheCardIsBusy(t *testing.T) {
	c := newBusyCard(t)
	test := onCard("cat b.txt built")
	test.Needs = []string{"build"}
	next := c.queueRun(c.sources("second\n"), &config.Stage{Name: "build", Run: "echo library >built", Artifacts: []string{"built"}}, test)
	c.awaitEvent("job prepared")
	must.Equal(t, c.awaitState(next, ci.StateQueued).Tries, 0)

	c.restart()
	must.OK(t, os.RemoveAll(filepath.Join(c.runner.WorkDir, "mirrors")))
	must.OK(t, os.RemoveAll(c.up.Dir))
	c.free()
	job, log := c.awaitEnd(next, ci.OutcomePassed)
	must.Equal(t, job.Tries, 1)
	must.Contain(t, log, "Card simulated-0: nvidia_h100\n"+preparedNote, "\nMerged #2 at ", "\nUnpacked the artifacts of build", "\nsecond\nlibrary\n")
	c.awaitWorkspaces(0)
}

func TestWhatWasPreparedForACancelledJobIsRemoved(t *testing.T) {
	c := newBusyCard(t)
	next := c.queueRun(c.sources("second\n"), onCard("true"))
	c.awaitEvent("job prepared")
	c.awaitWorkspaces(2)
	c.write(func(tx *store.Tx) error { return c.queue.Cancel(tx, next, "aborted") })
	c.awaitWorkspaces(1)
}

func TestAPreparedJobGoesToAnIdleCardElsewhere(t *testing.T) {
	c := newBusyCard(t)
	next := c.queueRun(c.sources("second\n"), onCard("true"))
	c.awaitEvent("job prepared")
	c.startRunner("other")
	job, _ := c.awaitEnd(next, ci.OutcomePassed)
	must.Equal(t, job.Runner, "other")
	c.awaitWorkspaces(1)
}

func TestAConflictIsReportedWhileTheCardIsBusy(t *testing.T) {
	c := newBusyCard(t)
	sources := c.sources("second\n")
	sources.BaseSHA = c.up.Commit(c.up.Root, "refs/heads/main", map[string]string{"b.txt": "base\n"})
	job, log := c.awaitEnd(c.queueRun(sources, onCard("true")), ci.OutcomeConflict)
	must.Equal(t, job.Conflict, &ci.Conflict{Repository: "org/app", PullRequest: 2, Files: []string{"b.txt"}})
	must.Contain(t, log, "Checked out org/app main")
	must.Equal(t, strings.Contains(log, "Card "), false)
	c.awaitWorkspaces(1)
}

func TestAPassingFaultInPreparingCostsNoTry(t *testing.T) {
	c := newBusyCard(t)
	sources := c.sources("second\n")
	sources.CloneURL = filepath.Join(t.TempDir(), "later")
	next := c.queueRun(sources, onCard("cat b.txt"))
	c.awaitEvent("preparing a queued job failed")
	c.awaitWorkspaces(1)
	must.OK(t, os.Symlink(c.up.Dir, sources.CloneURL))
	c.free()
	job, log := c.awaitEnd(next, ci.OutcomePassed)
	must.Equal(t, job.Tries, 1)
	must.Contain(t, log, "\nsecond\n")
}

// tellOf answers the next claim with a job to prepare, in the place of any others.
func (s *testServer) tellOf(files protocol.Assignment) {
	s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/claim") {
			next.ServeHTTP(w, r)
			return
		}
		s.intercept = nil
		protocol.WriteMessage(w, protocol.Answer{Upcoming: &protocol.Upcoming{Add: files.Job, Files: &files}})
	}
}

func TestPreparedFilesServeOnlyTheSameCommits(t *testing.T) {
	t.Parallel()
	up := gittest.New(t)
	version := func(text, token string) []protocol.Checkout {
		spec := up.Checkout(up.Root, up.PullRequest(1, up.Root, map[string]string{"b.txt": text + "\n"}))
		spec.CloneToken = token
		return []protocol.Checkout{spec}
	}
	for _, text := range []string{"first", "second"} {
		s := newTestServer(t)
		s.tellOf(protocol.Assignment{Run: 9, Job: 5, Stage: "unit", TimeLimit: protocol.Duration(time.Minute), Checkouts: version("first", "earlier")})
		core, events := observer.New(zap.InfoLevel)
		_, options := s.machine(h100)
		options.Logger = zap.New(core)
		start(t, newTestRunner(t, options))
		must.Eventually(t, "the preparation", func() bool { return events.FilterMessage("job prepared").Len() > 0 })
		_, log := s.awaitResult(s.add(protocol.Assignment{Job: 5, Cards: []string{h100.ID}, Script: "cat b.txt", Checkouts: version(text, "later")}))
		must.Contain(t, log, "\n"+text+"\n")
		must.Equal(t, strings.Contains(log, preparedNote), text == "first")
	}
}

func TestAJobWithoutItsCardNeverRuns(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	_, options := s.machine(h100)
	start(t, newTestRunner(t, options))
	result, _ := s.awaitResult(s.add(protocol.Assignment{ReportOnly: true, Script: "true"}))
	must.Equal(t, result, protocol.Result{Outcome: protocol.OutcomeInfraError, Returned: true, Reason: protocol.ReasonNotPrepared, Detail: errNotPrepared.Error()})
}

func TestACardIsFreeBeforeTheUploadUnlessUploadsPileUp(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	refusals := map[string]int{}
	s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			refusals[r.URL.Path]++
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	}
	var jobs []*testJob
	for range uploadsPerCard + 2 {
		jobs = append(jobs, s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "touch out", Artifacts: []string{"out"}}))
	}
	_, options := s.machine(h100)
	start(t, newTestRunner(t, options))
	s.await("the uploads", func() bool { return len(refusals) == uploadsPerCard+1 })
	var claims int
	s.with(func() { claims = len(s.claims) })
	s.await("more claims", func() bool { return len(s.claims) > claims+1 })
	s.with(func() {
		last := s.claims[len(s.claims)-1]
		must.Equal(t, last.Released, []int64{1, 2})
		must.Equal(t, last.Cards[0].Busy, true)
		s.intercept = nil
	})
	for _, job := range jobs {
		result, _ := s.awaitResult(job)
		must.Equal(t, result, passed)
	}
}

func TestAFixedWorkspaceIsNeitherPreparedNorFreedEarly(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	_, options := s.machine(h100)
	options.Workspace = t.TempDir()
	job := protocol.Assignment{Cards: []string{h100.ID}, Script: "touch out", Artifacts: []string{"out"}}
	s.add(job)
	last := s.add(job)
	start(t, newTestRunner(t, options))
	s.awaitResult(last)
	s.with(func() {
		for _, claim := range s.claims {
			must.Equal(t, claim.Prepares+len(claim.Released), 0)
		}
	})
}

func TestOnlyACardThatHasJustPassedIsProbedBesideTheScript(t *testing.T) {
	t.Parallel()
	for before, beside := range map[string]bool{"true": true, "false": false} {
		s := newTestServer(t)
		m, options := s.machine(h100)
		ran := filepath.Join(t.TempDir(), "ran")
		var checks atomic.Int32
		options.Probe = func(ctx context.Context, o gpu.Options) gpu.Report {
			if o.Brand != "" && checks.Add(1) == 2 {
				for beside && ctx.Err() == nil && !exists(ran) {
					sleep(ctx, time.Millisecond)
				}
				m.set()
			}
			return m.probe(ctx, o)
		}
		s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: before})
		job := s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "touch " + ran})
		start(t, newTestRunner(t, options))
		result, _ := s.awaitResult(job)
		must.Equal(t, result, protocol.Result{Outcome: protocol.OutcomeInfraError, Returned: true, Reason: protocol.ReasonUnfitCard, Detail: "card GPU-aaaa is unfit: the card is no longer found"})
		must.Equal(t, exists(ran), beside)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAOneShotRunnerReportsTheTimeOfItsCard(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	_, options := s.machine(h100, l4)
	options.OneShot = true
	s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "sleep 0.05"})
	must.OK(t, newTestRunner(t, options).Run(t.Context()))
	s.with(func() {
		times := s.claims[len(s.claims)-1].CardTime
		if used, idle := times[h100.Flavour], times[l4.Flavour]; time.Duration(used.Busy) < 50*time.Millisecond || used.Busy > used.Present ||
			idle != (protocol.CardTime{Present: used.Present}) {
			t.Errorf("got %v", times)
		}
	})
}

func (s *testServer) sandboxed() Options {
	_, options := s.machine(h100)
	options.Sandbox.Off = false
	if isolated := must.Get(sandbox.New(options.Sandbox)); isolated.Check(s.t.Context()) != nil {
		s.t.Skip("needs a working bubblewrap")
	}
	return options
}

func TestAKeptCacheGoesToAPreparedJobAndComesBackUnused(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	core, events := observer.New(zap.InfoLevel)
	options := s.sandboxed()
	options.Logger = zap.New(core)
	start(t, newTestRunner(t, options))
	job := protocol.Assignment{
		Run: 9, Job: 5, Stage: "unit", TimeLimit: protocol.Duration(time.Minute), Cards: []string{h100.ID}, Script: "echo -n x >>~/.cache/runs; cat ~/.cache/runs",
		Cache: &protocol.Cache{Paths: []string{"~/.cache"}, Key: "key", Name: "name"},
	}
	s.awaitResult(s.add(job))
	for i, used := range []bool{true, false} {
		must.Eventually(t, "the last job to go", func() bool { return len(attemptDirs(options)) == 0 })
		s.with(func() { s.tellOf(job.Files()) })
		must.Eventually(t, "the preparation", func() bool { return events.FilterMessage("job prepared").Len() > i })
		if !used {
			s.with(func() { s.tellOf(protocol.Assignment{Job: 6}) })
			must.Eventually(t, "the preparation to go", func() bool { return len(attemptDirs(options)) == 0 })
		}
		_, log := s.awaitResult(s.add(job))
		must.Contain(t, log, "is as the last job on this runner left it\n", "\nxx"+strings.Repeat("x", i)+"\n")
		must.Equal(t, strings.Contains(log, preparedNote), used)
	}
}

func TestAPreparedJobIsNewerThanWhatTheLastOneBuiltOutsideItsFiles(t *testing.T) {
	c := newBusyCard(t)
	built := filepath.Join(t.TempDir(), "built")
	next := c.queueRun(c.sources("second\n"), onCard("[ b.txt -nt "+built+" ]"))
	c.awaitEvent("job prepared")
	must.WriteFile(t, built, "")
	c.free()
	_, log := c.awaitEnd(next, ci.OutcomePassed)
	must.Contain(t, log, preparedNote)
}

func TestWithoutASandboxTheNextJobGetsThePathThatItsCacheSuits(t *testing.T) {
	c := newBusyCard(t)
	paths := filepath.Join(t.TempDir(), "paths")
	var last ci.Owner
	for range 3 {
		stage := onCard("pwd >>" + paths + "; touch out")
		stage.Cache, stage.Artifacts = []string{"~/.cache"}, []string{"out"}
		last = c.queueRun(c.sources("second\n"), stage)
	}
	c.awaitEvent("job prepared")
	c.free()
	c.awaitEnd(last, ci.OutcomePassed)
	used := strings.Fields(string(must.Get(os.ReadFile(paths))))
	must.Equal(t, used, []string{used[0], used[0], used[0]})
}
