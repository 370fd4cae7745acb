package runner

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAJobIsHandedBackBeforeItsRunnerIsKilled(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	options := s.options()
	options.KillWait, options.FinishWithin = 4*time.Second, time.Hour
	started := t.TempDir() + "/started"
	job := s.add(protocol.Assignment{Script: "trap 'echo got it' TERM; touch " + started + "; while :; do sleep 0.1 || :; done", Grace: protocol.Duration(time.Hour)})
	stop := start(t, newTestRunner(t, options))
	must.Eventually(t, "the script to start", func() bool { return exists(started) })
	stop()
	result, log := s.awaitResult(job)
	must.Equal(t, result.Reason, protocol.ReasonShutdown)
	must.Contain(t, log, "\ngot it\n")
}

func TestAStoppedJobGetsTheGraceThatItAsksFor(t *testing.T) {
	const slowToClean = `trap 'sleep 4; echo cleaned up' EXIT; echo started; sleep 600`
	for name, options := range map[string]sandbox.Options{"bubblewrap": {}, "bare": {Off: true}} {
		t.Run(name, func(t *testing.T) {
			m := newProject(t).machine(options)
			cancelled := m.start(protocol.Assignment{Script: slowToClean, Grace: protocol.Duration(time.Minute)})
			late := m.start(protocol.Assignment{Script: slowToClean, Grace: protocol.Duration(time.Minute), TimeLimit: protocol.Duration(3 * time.Second)})
			m.awaitStart(cancelled)
			m.with(func() { cancelled.cancelled = true })
			for job, want := range map[*testJob]protocol.Outcome{cancelled: protocol.OutcomeCancelled, late: protocol.OutcomeTimedOut} {
				result, log := m.awaitResult(job)
				must.Equal(t, result.Outcome, want)
				must.Contain(t, log, "cleaned up\n")
			}
		})
	}
}
