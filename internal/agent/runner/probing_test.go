package runner

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestASlowFirstProbeHoldsUpNoJobWithoutACard(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	m, options := s.machine(h100)
	answer := make(chan struct{})
	options.Probe = func(ctx context.Context, o gpu.Options) gpu.Report {
		sleepUnless(ctx, time.Hour, answer)
		return m.probe(ctx, o)
	}
	r := newTestRunner(t, options)
	r.timing.cards = time.Millisecond
	start(t, r)
	s.awaitPass(s.add(protocol.Assignment{Script: "true"}))
	close(answer)
	s.awaitProblem("")
}

func TestAWaitForTheProbeIsNotTheJobsTime(t *testing.T) {
	t.Parallel()
	const limit = 3 * time.Second
	for _, fit := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			s := newTestServer(t)
			m, options := s.machine(h100)
			options.Probe = func(ctx context.Context, o gpu.Options) gpu.Report {
				if o.Brand != "" {
					if sleep(ctx, limit+100*time.Millisecond); !fit {
						m.set()
					}
				}
				return m.probe(ctx, o)
			}
			job := s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "true", TimeLimit: protocol.Duration(limit)})
			start(t, newTestRunner(t, options))
			result, _ := s.awaitResult(job)
			must.Equal(t, result.Outcome == protocol.OutcomePassed, fit)
			must.Equal(t, result.Returned, !fit)
		})
	}
}

func TestOnASlowMachineOnlyTheResultWaitsForTheProbe(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	m, options := s.machine(h100)
	second := filepath.Join(t.TempDir(), "second")
	options.Probe = func(ctx context.Context, o gpu.Options) gpu.Report {
		for o.Brand != "" && ctx.Err() == nil && !exists(second) {
			sleep(ctx, time.Millisecond)
		}
		if o.Brand != "" {
			m.set()
		}
		report := m.probe(ctx, o)
		report.Slow = "turn on persistence mode"
		return report
	}
	first := s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "true"})
	s.add(protocol.Assignment{Cards: []string{h100.ID}, Script: "touch " + second})
	start(t, newTestRunner(t, options))
	result, log := s.awaitResult(first)
	must.Equal(t, result.Reason, protocol.ReasonUnfitCard)
	must.Contain(t, log, "turn on persistence mode")
}

func TestAnOlderProbeDoesNotBringBackACardThatHasFailedSince(t *testing.T) {
	m, options := newTestServer(t).machine(h100)
	var r *Runner
	var overtaken atomic.Bool
	options.Probe = func(ctx context.Context, o gpu.Options) gpu.Report {
		report := m.probe(ctx, o)
		if overtaken.Swap(false) {
			m.set()
			must.Fail(t, r.checkCards(ctx, []gpu.Card{h100}), "no longer found")
		}
		return report
	}
	r = newTestRunner(t, options)
	defer r.locks.close()
	r.probeCards(t.Context())
	overtaken.Store(true)
	r.probeCards(t.Context())
	must.Equal(t, r.capacity.healthy(), false)
}

func TestARunnerRefusesInstancesThatOneProcessCannotUse(t *testing.T) {
	c := newCapacity(0, []gpu.Card{{ID: "MIG-a", Group: "mig"}, {ID: "MIG-b", Group: "mig"}})
	var claim protocol.Claim
	c.offer(&claim)
	must.Equal(t, claim.Cards[1].Group, "mig")
	_, err := c.reserve([]string{"MIG-a", "MIG-b"})
	must.Fail(t, err, "could not use the MIG instance MIG-b")
	must.Get(c.reserve([]string{"MIG-a"}))
	must.Get(c.reserve([]string{"MIG-b"}))
}
