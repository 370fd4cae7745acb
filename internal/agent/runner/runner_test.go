package runner

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	header = "Stage unit of run 9, on runner box\n"
	// endless prints "started", and exits 0 when told to stop.
	endless = "trap 'echo stopping; exit 0' TERM; echo started; while :; do sleep 0.02 & wait; done"
	// atGate waits for the file named in $GATE.
	atGate = `until [ -e "$GATE" ]; do sleep 0.01; done; `
)

var passed = protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}

func newGate(t *testing.T) (env map[string]string, open func()) {
	path := filepath.Join(t.TempDir(), "gate")
	return map[string]string{"GATE": path}, func() { must.OK(t, os.WriteFile(path, nil, 0o600)) }
}

func attemptDirs(options Options) []string {
	dirs, _ := filepath.Glob(filepath.Join(options.WorkDir, attemptPrefix+"*"))
	return dirs
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	up := gittest.New(t)
	base := up.Commit(up.Root, "refs/heads/main", map[string]string{"a.txt": "base\n"})
	clean := up.Checkout(base, up.PullRequest(1, up.Root, map[string]string{"b.txt": "new\n"}))
	clash := up.Checkout(base, up.PullRequest(2, up.Root, map[string]string{"a.txt": "mine\n"}))
	failed := func(code int, detail string) protocol.Result {
		return protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: &code, Detail: detail}
	}
	for name, c := range map[string]struct {
		job    protocol.Assignment
		result protocol.Result
		logEnd string
	}{
		"passes on the merge": {protocol.Assignment{Script: "cat a.txt b.txt", Checkouts: []protocol.Checkout{clean}},
			passed, "base\nnew\nResult: passed\n"},
		"stops at the first failure": {protocol.Assignment{Script: "printf half\n(exit 3)\necho after"},
			failed(3, "exit code 3"), "half\nResult: failed; exit code 3\n"},
		"fails inside a pipe": {protocol.Assignment{Script: "false | cat"}, failed(1, "exit code 1"), "exit code 1\n"},
		"dies by a signal": {protocol.Assignment{Script: "kill -KILL $$"},
			protocol.Result{Outcome: protocol.OutcomeFailed, Detail: "ended by signal 9 (killed)"}, "(killed)\n"},
		"times out": {protocol.Assignment{Script: "exec sleep 60", TimeLimit: protocol.Duration(300 * time.Millisecond)},
			protocol.Result{Outcome: protocol.OutcomeTimedOut, Detail: "the time limit of 300ms was reached"}, "reached\n"},
		"conflicts": {protocol.Assignment{Script: "echo ran", Checkouts: []protocol.Checkout{clash}},
			protocol.Result{Outcome: protocol.OutcomeConflict, Detail: "org/app#2 conflicts in a.txt",
				Conflict: &protocol.Conflict{Repository: "org/app", PullRequest: 2, Files: []string{"a.txt"}}},
			base + "\nResult: conflict; org/app#2 conflicts in a.txt\n"},
		"is given a card that is not there": {protocol.Assignment{Script: "echo ran", Cards: []string{"other"}},
			infraError(errors.New(`the runner has no free card "other"`)), header + "Result: infrastructure_error; the runner has no free card \"other\"\n"},
		"has a variable that cannot be set": {protocol.Assignment{Env: map[string]string{"A=B": ""}},
			infraError(errors.New(`the job's variable "A=B" cannot be put in an environment`)), "environment\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestServer(t)
			job := s.add(c.job)
			start(t, newTestRunner(t, s.options()))
			result, log := s.awaitResult(job)
			must.Equal(t, result, c.result)
			if !strings.HasSuffix(log, c.logEnd) {
				t.Errorf("the log does not end in %q:\n%s", c.logEnd, log)
			}
		})
	}
}

func TestWhatAJobSees(t *testing.T) {
	t.Setenv(TokenVariable, testToken)
	t.Setenv("HOST_SECRET", "hidden")
	t.Setenv("HOST_SHARED", "shown")
	up, s := gittest.New(t), newTestServer(t)
	spec := up.Checkout(up.Root)
	spec.CloneToken = "ghs_clone"
	job := s.add(protocol.Assignment{
		Script: "env", Cards: []string{"simulated-0"}, Checkouts: []protocol.Checkout{spec},
		Env: map[string]string{"WORKFLOWS": "$(false) 4.53", "CUDA_VISIBLE_DEVICES": "0", "PLEASETEST_SIMULATED": ""},
	})
	options := s.options()
	options.PassEnv, options.SimulatedGPUs, options.Tags = []string{"HOST_SHARED"}, []string{"amd_mi300x"}, []string{"rdma"}
	start(t, newTestRunner(t, options))
	_, log := s.awaitResult(job)
	for _, want := range []string{
		"\nSIMULATED: ", "\nWORKFLOWS=$(false) 4.53\n", "\nHOST_SHARED=shown\n", "\nCUDA_VISIBLE_DEVICES=\n",
		"\nROCR_VISIBLE_DEVICES=\n", "\nPLEASETEST_SIMULATED=1\n", "\nHOME=" + options.WorkDir,
	} {
		must.Contain(t, log, want)
	}
	for _, secret := range []string{testToken, "HOST_SECRET", spec.CloneToken, "GIT_CONFIG"} {
		if strings.Contains(log, secret) {
			t.Errorf("the job saw %s", secret)
		}
	}
	s.with(func() {
		first := s.claims[0]
		must.Equal(t, first, protocol.Claim{
			Runner: "box", Session: first.Session, Key: first.Key, Tags: []string{"rdma"}, Simulated: true, CPUSlotFree: true, ChecksLog: true, Zstd: true,
			Cards: []protocol.Card{{ID: "simulated-0", Flavour: "amd_mi300x", Brand: "amd"}}, Prepares: 2, CardTime: first.CardTime,
		})
	})
}

func TestJobsRunSideBySideUpToSlotsAndCards(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	env, open := newGate(t)
	var jobs []*testJob
	for _, cards := range [][]string{nil, nil, {"simulated-0"}, nil, {"simulated-0"}} {
		jobs = append(jobs, s.add(protocol.Assignment{Script: "echo started; " + atGate, Env: env, Cards: cards}))
	}
	options := s.options()
	options.Slots, options.SimulatedGPUs = 2, []string{"nvidia_h100"}
	start(t, newTestRunner(t, options))
	for _, job := range jobs[:3] {
		s.awaitStart(job)
	}
	s.await("a claim that offers nothing", func() bool {
		last := s.claims[len(s.claims)-1]
		return !last.CPUSlotFree && last.Cards[0].Busy
	})
	s.with(func() { must.Equal(t, jobs[3].key+jobs[4].key, "") })
	open()
	for _, job := range jobs {
		result, _ := s.awaitResult(job)
		must.Equal(t, result, passed)
	}
}

func TestAHeldPollIsRenewedWhenASlotComesFree(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	env, open := newGate(t)
	s.add(protocol.Assignment{Script: atGate, Env: env})
	next := s.add(protocol.Assignment{})
	held := false
	s.intercept = func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/claim") && len(s.claims) == 1 && !held {
			held = true
			_, _ = io.Copy(io.Discard, r.Body)
			s.mu.Unlock()
			defer s.mu.Lock()
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	}
	r := newTestRunner(t, s.options())
	r.timing.claimWait = time.Hour
	start(t, r)
	s.await("a held poll", func() bool { return held })
	open()
	result, _ := s.awaitResult(next)
	must.Equal(t, result, passed)
}

func TestCancellation(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job := s.add(protocol.Assignment{Script: endless})
	start(t, newTestRunner(t, s.options()))
	s.awaitStart(job)
	s.await("renewals", func() bool { return job.renewals >= 3 })
	s.with(func() { job.cancelled = true })
	result, log := s.awaitResult(job)
	must.Equal(t, result, protocol.Result{Outcome: protocol.OutcomeCancelled, ExitCode: new(0), Detail: "aborted by core-signer"})
	must.Equal(t, log, header+"started\nstopping\nResult: cancelled; aborted by core-signer\n")
}

func TestALostLeaseStopsTheJobAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job, next := s.add(protocol.Assignment{Script: endless}), s.add(protocol.Assignment{})
	start(t, newTestRunner(t, s.options()))
	s.awaitStart(job)
	s.with(func() { job.lost = true })
	result, _ := s.awaitResult(next)
	must.Equal(t, result, passed)
}

func TestShutdownHandsTheJobBack(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job, options := s.add(protocol.Assignment{Script: endless}), s.options()
	stop := start(t, newTestRunner(t, options))
	s.awaitStart(job)
	stop()
	result, log := s.awaitResult(job)
	must.Equal(t, result, protocol.Result{Outcome: protocol.OutcomeInfraError, ExitCode: new(0), Returned: true, Reason: protocol.ReasonShutdown, Detail: "the runner was shut down"})
	must.Equal(t, log, header+"started\nstopping\nResult: infrastructure_error; the runner was shut down\n")
	must.Equal(t, attemptDirs(options), nil)
}

func TestShutdownDoesNotWaitForAnAbsentServer(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job, options := s.add(protocol.Assignment{Script: endless}), s.options()
	r := newTestRunner(t, options)
	r.timing.shutdown = 50 * time.Millisecond
	stop := start(t, r)
	s.awaitStart(job)
	s.with(func() {
		s.intercept = func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }
	})
	stop()
	must.Equal(t, attemptDirs(options), nil)
}

func TestAJobOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	env, open := newGate(t)
	job := s.add(protocol.Assignment{Script: "echo started; " + atGate + `yes | head -c 700000 || true; rm "$GATE"`, Env: env})
	start(t, newTestRunner(t, s.options()))
	s.awaitStart(job)
	refused := 0
	s.with(func() {
		job.log = job.log[:5] // the crash cost the server the end of its file
		s.intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			if refused++; refused%2 == 0 {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, "a proxy with no backend", http.StatusNotFound)
		}
	})
	open()
	s.await("the script's end, and many refusals", func() bool {
		_, err := os.Stat(env["GATE"])
		return err != nil && refused > 50
	})
	s.with(func() { s.intercept = nil })
	result, log := s.awaitResult(job)
	must.Equal(t, result, passed)
	if want := header + "started\n" + strings.Repeat("y\n", 350000) + "Result: passed\n"; log != want {
		t.Errorf("the log has %d bytes that are not the %d written", len(log), len(want))
	}
}

func TestLostAnswersLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job := s.add(protocol.Assignment{Script: "echo once"})
	calls := map[string]int{}
	s.intercept = func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if calls[r.URL.String()]++; calls[r.URL.String()] == 1 {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	}
	start(t, newTestRunner(t, s.options()))
	result, log := s.awaitResult(job)
	must.Equal(t, result, passed)
	must.Equal(t, log, header+"once\nResult: passed\n")
	s.await("the result again", func() bool { return calls[protocol.Prefix+"attempts/1/finish?epoch=3"] == 2 })
}

func TestLimitsOnTheLogDoNotStopTheJob(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	s.logLimit = 100_000
	s.intercept = func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.ContentLength > 20_000 {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, "a proxy's limit", http.StatusRequestEntityTooLarge)
			return
		}
		server.ServeHTTP(w, r)
	}
	job := s.add(protocol.Assignment{Script: "head -c 3000000 /dev/zero"})
	start(t, newTestRunner(t, s.options()))
	result, log := s.awaitResult(job)
	must.Equal(t, result, passed)
	must.Equal(t, len(log), s.logLimit)
}

func TestWorkspacesAndLeftoversAreRemovedAndNothingElse(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	options := s.options()
	leftover, kept := filepath.Join(options.WorkDir, attemptPrefix+"1", "module"), filepath.Join(options.WorkDir, "notes")
	must.OK(t, os.MkdirAll(filepath.Join(leftover, "inner"), 0o700))
	must.OK(t, os.Chmod(leftover, 0o500))
	must.OK(t, os.MkdirAll(filepath.Join(kept, "inner"), 0o700))
	job := s.add(protocol.Assignment{
		Script: `mkdir -p a/b; touch a/b/c; ln -s "$KEPT" a/link; chmod 0 a/b; chmod 500 a .`, Env: map[string]string{"KEPT": kept},
	})
	stop := start(t, newTestRunner(t, options))
	result, _ := s.awaitResult(job)
	must.Equal(t, result, passed)

	must.Fail(t, newTestRunner(t, options).Run(t.Context()), "another runner is using")
	stop()
	must.Equal(t, attemptDirs(options), nil)
	must.Get(os.Stat(filepath.Join(kept, "inner")))
}

func TestARefusedTokenIsFatal(t *testing.T) {
	t.Parallel()
	options := newTestServer(t).options()
	options.Token = "revoked"
	err := newTestRunner(t, options).Run(t.Context())
	must.FailWith(t, err, protocol.ErrUnauthorized)
	must.Fail(t, err, "refused this runner's token")
}
