package runner

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// realServer is the real queue, at an address that outlasts its restarts.
type realServer struct {
	t       *testing.T
	http    *httptest.Server
	options queue.Options
	stop    func()

	mu    sync.Mutex
	queue *queue.Queue
}

func newRealServer(t *testing.T) *realServer {
	s := &realServer{t: t, stop: func() {}}
	s.options = queue.Options{Store: storetest.Open(t, storetest.SQLite(t), time.Now), Gate: gate.Open{}, DataDir: t.TempDir()}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		handler := s.queue.Handler()
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { s.stop(); s.http.Close() })
	s.restart()
	return s
}

func (s *realServer) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.http.CloseClientConnections()
	s.stop()
	ctx, cancel := context.WithCancel(context.Background())
	q := queue.New(s.options)
	var serving sync.WaitGroup
	serving.Go(func() { q.Serve(ctx) })
	s.queue, s.stop = q, func() { cancel(); serving.Wait() }
}

func (s *realServer) startRunner(name string) (stop func()) {
	token := must.Get(s.queue.CreateToken(s.t.Context(), queue.TokenSpec{Name: name}))
	return start(s.t, newTestRunner(s.t, Options{
		Server: s.http.URL, Token: token, Name: name, WorkDir: s.t.TempDir(), SimulatedGPUs: []string{"nvidia_h100"},
		Sandbox: sandbox.Options{Off: true},
	}))
}

var owner = ci.ThreadOwner(1, 1, 1)

// request starts a run of one GPU job on a pull request that adds b.txt.
func (s *realServer) request(script string, env map[string]string) {
	up := gittest.New(s.t)
	head := up.PullRequest(1, up.Root, map[string]string{"b.txt": "started\n"})
	repository := ci.Repository{ID: 1, Name: "org/app"}
	must.OK(s.t, s.options.Store.Write(s.t.Context(), func(tx *store.Tx) error {
		_, err := s.queue.Start(tx, ci.RunSpec{
			Owner: owner, Repository: repository, Flavours: []config.Flavour{{Name: "nvidia_h100", Brand: "nvidia"}},
			Pipeline: &config.Pipeline{Stages: []*config.Stage{
				{Name: "unit", Run: script, Env: env, Timeout: time.Minute, GPU: &config.GPUNeed{Count: 1}},
			}},
			Checkouts: []ci.Checkout{{
				Repository: repository, CloneURL: up.Dir, BaseBranch: "main", BaseSHA: up.Root, Heads: []ci.Head{ci.Head(head)},
			}},
		})
		return err
	}))
}

// await returns the job once it is in the state, with a log that ends in logEnd.
func (s *realServer) await(state ci.State, logEnd string) ci.Job {
	s.t.Helper()
	var run ci.Run
	var log []byte
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		must.OK(s.t, s.options.Store.Read(s.t.Context(), func(tx *store.Tx) (err error) {
			run, err = s.queue.Run(tx, owner)
			return err
		}))
		if file, err := s.queue.OpenLog(run.Jobs[0].AttemptID); err == nil {
			log, err = io.ReadAll(file)
			must.OK(s.t, err)
			file.Close()
		}
		if run.Jobs[0].State == state && strings.HasSuffix(string(log), logEnd) {
			return run.Jobs[0]
		}
	}
	s.t.Fatalf("gave up on %+v with the log:\n%s", run.Jobs[0], log)
	return ci.Job{}
}

func TestWithTheQueueAJobSurvivesItsRunnerAndARestart(t *testing.T) {
	t.Parallel()
	s := newRealServer(t)
	env, open := newGate(t)
	stopFirst := s.startRunner("first")
	s.request("cat b.txt; "+atGate+"echo $PLEASETEST_FLAVOUR on $PLEASETEST_RUNNER", env)
	s.await(ci.StateRunning, "started\n")
	stopFirst()
	s.await(ci.StateQueued, "")

	s.startRunner("second")
	s.await(ci.StateRunning, "started\n")
	s.restart()
	open()
	job := s.await(ci.StateEnded, "\nstarted\nnvidia_h100 on second\nResult: passed\n")
	if job.Outcome != ci.OutcomePassed || job.Tries != 1 || !job.Simulated {
		t.Errorf("got %+v", job)
	}
}

func TestWithTheQueueACancellationReachesTheJob(t *testing.T) {
	t.Parallel()
	s := newRealServer(t)
	s.startRunner("box")
	s.request(endless, nil)
	s.await(ci.StateRunning, "started\n")
	must.OK(t, s.options.Store.Write(t.Context(), func(tx *store.Tx) error { return s.queue.Cancel(tx, owner, "aborted") }))
	s.await(ci.StateEnded, "\nstopping\nResult: cancelled; aborted\n")
}
