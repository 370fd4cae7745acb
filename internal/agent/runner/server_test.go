package runner

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const testToken = "ptr_runnerTokenOfTheTest"

// testJob is a job as the test server knows it.
type testJob struct {
	protocol.Assignment
	key             string
	log, archive    []byte
	result          *protocol.Result
	results         report.Results
	renewals        int
	cancelled, lost bool
}

// testServer is the server's side of the protocol, in memory. It holds no request:
// it answers at once, and the runner's pace spaces out the polls.
type testServer struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	jobs     []*testJob
	claims   []protocol.Claim
	logLimit int
	// intercept may answer in the server's place. It runs under the lock.
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

func newTestServer(t *testing.T) *testServer {
	s := &testServer{t: t, logLimit: 1 << 30}
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.RouteClaim, s.claim)
	mux.HandleFunc(protocol.RouteRenew, s.leased(s.renew))
	mux.HandleFunc(protocol.RouteLog, s.leased(s.appendLog))
	mux.HandleFunc(protocol.RouteFinish, s.leased(s.finish))
	mux.HandleFunc(protocol.RouteArtifacts, s.leased(func(_ http.ResponseWriter, r *http.Request, job *testJob) (err error) {
		job.archive, err = io.ReadAll(r.Body)
		return err
	}))
	mux.HandleFunc(protocol.RouteResults, s.leased(func(_ http.ResponseWriter, r *http.Request, job *testJob) (err error) {
		job.results, err = protocol.ReadResults(r)
		return err
	}))
	mux.HandleFunc(protocol.RouteInput, s.leased(func(w http.ResponseWriter, r *http.Request, _ *testJob) error {
		attempt, err := strconv.Atoi(r.PathValue(protocol.ParamInput))
		if err == nil {
			_, err = w.Write(s.jobs[attempt-1].archive)
		}
		return err
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case protocol.ReadToken(r) != testToken:
			protocol.WriteError(w, protocol.ErrUnauthorized)
		case s.intercept != nil:
			s.intercept(w, r, mux)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *testServer) claim(w http.ResponseWriter, r *http.Request) {
	claim, err := protocol.ReadMessage[protocol.Claim](r)
	if err != nil {
		protocol.WriteError(w, err)
		return
	}
	// A poll that the runner gave up can arrive after its retry. No lease expires here, so a job given to it would be lost.
	repeated := slices.ContainsFunc(s.claims, func(earlier protocol.Claim) bool { return earlier.Key == claim.Key })
	s.claims = append(s.claims, claim)
	i := slices.IndexFunc(s.jobs, func(job *testJob) bool { return job.key == claim.Key })
	if i < 0 && !repeated {
		i = slices.IndexFunc(s.jobs, func(job *testJob) bool { return job.key == "" && fits(job, claim) })
	}
	if i < 0 {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	s.jobs[i].key = claim.Key
	protocol.WriteMessage(w, s.jobs[i].Assignment)
}

// fits lets a card that the runner never offered pass, as a faulty server would.
func fits(job *testJob, claim protocol.Claim) bool {
	if len(job.Cards) == 0 {
		return claim.CPUSlotFree
	}
	return !slices.ContainsFunc(claim.Cards, func(card protocol.Card) bool {
		return !card.Available() && slices.Contains(job.Cards, card.ID)
	})
}

func (s *testServer) leased(handle func(http.ResponseWriter, *http.Request, *testJob) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		lease, err := protocol.ReadLease(r)
		if err == nil {
			err = protocol.ErrLeaseLost
			if job := s.jobs[lease.Attempt-1]; job.Lease == lease && !job.lost {
				err = handle(w, r, job)
			}
		}
		if err != nil {
			protocol.WriteError(w, err)
		}
	}
}

func (s *testServer) renew(w http.ResponseWriter, _ *http.Request, job *testJob) error {
	job.renewals++
	renewal := protocol.Renewal{Action: protocol.ActionContinue}
	if job.cancelled {
		renewal = protocol.Renewal{Action: protocol.ActionCancel, Reason: "aborted by core-signer"}
	}
	protocol.WriteMessage(w, renewal)
	return nil
}

func (s *testServer) appendLog(w http.ResponseWriter, r *http.Request, job *testJob) error {
	offset, chunk, err := protocol.ReadLogChunk(r)
	if err != nil {
		return err
	}
	if known := len(job.log) - int(offset); known >= 0 && known < len(chunk) {
		job.log = append(job.log, chunk[known:]...)
		job.log = job.log[:min(len(job.log), s.logLimit)]
	}
	protocol.WriteMessage(w, protocol.LogState{Size: int64(len(job.log)), Full: len(job.log) == s.logLimit})
	return nil
}

func (s *testServer) finish(w http.ResponseWriter, r *http.Request, job *testJob) error {
	result, err := protocol.ReadMessage[protocol.Result](r)
	if err != nil {
		return err
	}
	job.result = &result
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *testServer) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *testServer) add(assignment protocol.Assignment) *testJob {
	job := &testJob{Assignment: assignment}
	s.with(func() {
		s.jobs = append(s.jobs, job)
		job.Lease = protocol.Lease{Attempt: int64(len(s.jobs)), Epoch: 3}
		job.Run, job.Stage, job.LeaseDuration = 9, "unit", protocol.Duration(60*time.Millisecond)
		if job.TimeLimit == 0 {
			job.TimeLimit = protocol.Duration(time.Minute)
		}
	})
	return job
}

// await polls, since its conditions hang on real processes.
func (s *testServer) await(what string, done func() bool) {
	s.t.Helper()
	must.Eventually(s.t, what, func() (ok bool) {
		s.with(func() { ok = done() })
		return ok
	})
}

func (s *testServer) awaitStart(job *testJob) {
	s.t.Helper()
	s.await("the script to start", func() bool { return strings.Contains(string(job.log), "started\n") })
}

func (s *testServer) awaitResult(job *testJob) (result protocol.Result, log string) {
	s.t.Helper()
	s.await("a result", func() bool { return job.result != nil })
	s.with(func() { result, log = *job.result, string(job.log) })
	return result, log
}

func (s *testServer) awaitPass(job *testJob) {
	s.t.Helper()
	result, _ := s.awaitResult(job)
	must.Equal(s.t, result, passed)
}

// awaitClaim waits until something holds of the newest claim.
func (s *testServer) awaitClaim(what string, holds func(protocol.Claim) bool) (last protocol.Claim) {
	s.t.Helper()
	s.await(what, func() bool {
		if len(s.claims) > 0 {
			last = s.claims[len(s.claims)-1]
		}
		return len(s.claims) > 0 && holds(last)
	})
	return last
}

func (s *testServer) options() Options {
	return Options{Server: s.url, Token: testToken, Name: "box", WorkDir: s.t.TempDir(), Slots: 1, Sandbox: sandbox.Options{Off: true}}
}

func newTestRunner(t *testing.T, options Options) *Runner {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	r, err := New(options)
	must.OK(t, err)
	r.timing.firstRetry, r.timing.lastRetry, r.timing.pace = time.Millisecond, 10*time.Millisecond, 10*time.Millisecond
	r.timing.firstProbe, r.timing.cards = 10*time.Millisecond, time.Minute
	return r
}

// start runs r until stop, which waits for it, or until the end of the test.
func start(t *testing.T, r *Runner) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}
