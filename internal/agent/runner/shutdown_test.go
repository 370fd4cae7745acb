package runner

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// beginToStop returns once the server has heard.
func (s *testServer) beginToStop(stop func()) {
	go stop()
	s.await("the runner to say that it stops", func() bool {
		return slices.ContainsFunc(s.claims, func(c protocol.Claim) bool { return c.Leaving && c.Stopping })
	})
}

func TestAStoppingRunnerLetsJobsFinishUntilItIsHurried(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	env, open := newGate(t)
	short, long := s.add(protocol.Assignment{Script: "echo started; " + atGate, Env: env}), s.add(protocol.Assignment{Script: endless})
	options := s.options()
	options.Slots, options.FinishWithin = 2, time.Hour
	r := newTestRunner(t, options)
	stop := start(t, r)
	s.awaitStart(short)
	s.awaitStart(long)
	s.beginToStop(stop)
	time.Sleep(sharedSignalWindow)
	open()
	s.awaitPass(short)
	r.HandBackJobs()
	result, _ := s.awaitResult(long)
	must.Equal(t, result.Reason, protocol.ReasonShutdown)
}

func TestAScriptThatCatchesTheRunnersSignalHasNotPassed(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	env, open := newGate(t)
	// As if every process had been signalled, and the script had taken its time to leave.
	job, options := s.add(protocol.Assignment{Script: "kill $PPID; echo started; " + atGate, Env: env}), s.options()
	options.FinishWithin = time.Hour
	stop := start(t, newTestRunner(t, options))
	s.awaitStart(job)
	s.beginToStop(stop)
	time.Sleep(sharedSignalWindow)
	open()
	result, _ := s.awaitResult(job)
	must.Equal(t, result.Reason, protocol.ReasonShutdown)
}

func TestAJobThatHasEndedIsDeliveredThroughAShutdown(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	job := s.add(protocol.Assignment{Script: "echo built >out", Artifacts: []string{"out"}, MaxArtifactBytes: 1 << 20, MaxUnpackedBytes: 1 << 20})
	uploading, admitted := make(chan struct{}), false
	refuse := sync.OnceFunc(func() { close(uploading) })
	s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/artifacts") && !admitted {
			refuse()
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	}
	stop := start(t, newTestRunner(t, s.options()))
	<-uploading
	time.Sleep(sharedSignalWindow)
	s.beginToStop(stop)
	s.with(func() { admitted = true })
	s.awaitPass(job)
	must.Equal(t, len(job.archive) > 0, true)
}
