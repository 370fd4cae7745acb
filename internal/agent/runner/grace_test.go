package runner

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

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
