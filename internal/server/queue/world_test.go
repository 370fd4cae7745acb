package queue

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	h100    = config.Flavour{Name: "nvidia_h100", Brand: "nvidia", Arch: "sm_90", QueueDeadline: 2 * time.Hour}
	mi300x  = config.Flavour{Name: "amd_mi300x", Brand: "amd", Arch: "gfx942", QueueDeadline: 4 * time.Hour}
	baseSHA = strings.Repeat("b", 40)
	headSHA = strings.Repeat("a", 40)
)

// world is a queue behind its HTTP handler, on a clock that the test moves.
type world struct {
	*Queue
	t        testing.TB
	location string
	clock    *storetest.Clock
	url      string

	mu      sync.Mutex
	changes []Change
}

func eachWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, location string) { test(t, newWorld(t, location, &storetest.Clock{})) })
}

func newWorld(t testing.TB, location string, clock *storetest.Clock) *world {
	w := &world{t: t, location: location, clock: clock}
	w.Queue = New(Options{
		Store: storetest.Open(t, location, clock.Now), Gate: gate.Open{}, DataDir: t.TempDir(),
		OnChange: func(_ *store.Tx, change Change) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.changes = append(w.changes, change)
			return nil
		},
	})
	server := httptest.NewServer(w.Handler())
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func stage(name string, needs ...string) *config.Stage {
	return &config.Stage{Name: name, Run: "make " + name, Needs: needs, Timeout: time.Hour, QueueDeadline: time.Hour}
}

func gpuStage(name string, needs ...string) *config.Stage {
	s := stage(name, needs...)
	s.GPU = &config.GPUNeed{Count: 1}
	return s
}

func request(number int, stages ...*config.Stage) ci.RunSpec {
	repository := ci.Repository{ID: 1, Name: "Example/app", InstallationID: 9}
	return ci.RunSpec{
		Owner: ci.Owner{Origin: ci.OriginThread, RepositoryID: 1, Number: number, Sequence: 1}, Repository: repository, Kind: ci.KindTest,
		Pipeline: &config.Pipeline{Stages: stages}, Flavours: []config.Flavour{mi300x, h100}, Requester: "tester",
		Checkouts: []ci.Checkout{{
			Repository: repository, CloneURL: "https://git.example/app.git", BaseBranch: "main", BaseSHA: baseSHA,
			Heads: []ci.Head{{PullRequest: number, SHA: headSHA}},
		}},
	}
}

func (w *world) write(work func(*store.Tx) error) error { return w.store.Write(w.t.Context(), work) }

func (w *world) start(spec ci.RunSpec) ci.Owner {
	w.t.Helper()
	must.OK(w.t, w.write(func(tx *store.Tx) error { _, err := w.Start(tx, spec); return err }))
	return spec.Owner
}

func (w *world) cancel(owner ci.Owner) {
	w.t.Helper()
	must.OK(w.t, w.write(func(tx *store.Tx) error { return w.Cancel(tx, owner, "aborted by tester") }))
}

func (w *world) retest(owner ci.Owner, flavours ...string) error {
	return w.write(func(tx *store.Tx) error { return w.Retest(tx, owner, nil, flavours) })
}

func (w *world) run(owner ci.Owner) (run ci.Run) {
	w.t.Helper()
	must.OK(w.t, w.store.Read(w.t.Context(), func(tx *store.Tx) (err error) { run, err = w.Run(tx, owner); return err }))
	return run
}

// expect compares a run's outcome, and each job as "stage[/flavour] outcome-or-state".
func (w *world) expect(owner ci.Owner, outcome ci.Outcome, jobs ...string) {
	w.t.Helper()
	run := w.run(owner)
	var got []string
	for _, job := range run.Jobs {
		status := string(job.State)
		if job.State == ci.StateEnded {
			status = string(job.Outcome)
		}
		got = append(got, strings.TrimSuffix(job.Stage+"/"+job.Flavour, "/")+" "+status)
	}
	must.Equal(w.t, got, jobs)
	must.Equal(w.t, run.Outcome, outcome)
}

func (w *world) endedRounds() (rounds []int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, change := range w.changes {
		if change.Ended {
			rounds = append(rounds, change.Round)
		}
	}
	return rounds
}

func (w *world) pass(d time.Duration) {
	w.t.Helper()
	w.clock.Advance(d)
	must.OK(w.t, w.Tick(w.t.Context()))
}

// awaitResting waits until n polls have found nothing.
func (w *world) awaitResting(n int) {
	w.t.Helper()
	must.Eventually(w.t, "polls at rest", func() bool {
		w.dispatcher.mu.Lock()
		defer w.dispatcher.mu.Unlock()
		resting := 0
		for _, waiter := range w.dispatcher.waiters {
			if !waiter.trying {
				resting++
			}
		}
		return resting == n
	})
}

type testRunner struct {
	*protocol.Client
	t      testing.TB
	secret string
	offer  protocol.Claim
}

// runner has a token of its own, a CPU slot, and a card for each flavour given.
func (w *world) runner(name string, scope Scope, flavours ...config.Flavour) *testRunner {
	w.t.Helper()
	secret := must.Get(w.CreateToken(w.t.Context(), TokenSpec{Name: name, Scope: scope}))
	transport := &http.Transport{}
	w.t.Cleanup(transport.CloseIdleConnections)
	r := &testRunner{protocol.NewClient(w.url, secret, transport), w.t, secret, protocol.Claim{Runner: name, Session: "s", CPUSlotFree: true}}
	for i, flavour := range flavours {
		r.offer.Cards = append(r.offer.Cards, protocol.Card{ID: string(rune('0' + i)), Flavour: flavour.Name})
	}
	return r
}

func (r *testRunner) ask(ctx context.Context, key string, wait time.Duration) (*protocol.Assignment, error) {
	claim := r.offer
	claim.Key, claim.Wait = key, protocol.Duration(wait)
	return r.Claim(ctx, claim)
}

func (r *testRunner) take() *protocol.Assignment {
	r.t.Helper()
	job, err := r.ask(r.t.Context(), rand.Text(), 0)
	must.OK(r.t, err)
	if job == nil {
		r.t.Fatalf("%s got no job", r.offer.Runner)
	}
	return job
}

func (r *testRunner) findNothing() {
	r.t.Helper()
	job, err := r.ask(r.t.Context(), rand.Text(), 0)
	must.OK(r.t, err)
	if job != nil {
		r.t.Fatalf("%s got %s of run %d", r.offer.Runner, job.Stage, job.Run)
	}
}

func (r *testRunner) report(job *protocol.Assignment, outcome ci.Outcome) error {
	return r.Finish(r.t.Context(), job.Lease, protocol.Result{Outcome: protocol.Outcome(outcome)})
}

// work takes a job for each outcome, and ends it so.
func (r *testRunner) work(outcomes ...ci.Outcome) {
	r.t.Helper()
	for _, outcome := range outcomes {
		must.OK(r.t, r.report(r.take(), outcome))
	}
}

type answer struct {
	job *protocol.Assignment
	err error
}

// poll waits in the background, always under the same key.
func (r *testRunner) poll(answers chan<- answer) {
	go func() {
		job, err := r.ask(r.t.Context(), "key", protocol.MaxWait)
		answers <- answer{job, err}
	}()
}

// soon gives up before a poll would have ended by itself.
func soon[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(protocol.MaxWait - 5*time.Second):
		t.Fatal("nobody was woken")
	}
	return value
}
