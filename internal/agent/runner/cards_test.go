package runner

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	h100 = gpu.Card{ID: "GPU-aaaa", Flavour: "nvidia_h100", Brand: gpu.NVIDIA, Architecture: "sm_90", MemoryMiB: 81559}
	l4   = gpu.Card{ID: "GPU-bbbb", Flavour: "nvidia_l4", Brand: gpu.NVIDIA, Architecture: "sm_89"}
)

// testMachine answers probes with whatever cards it has at the time.
type testMachine struct {
	mu    sync.Mutex
	cards []gpu.Card
}

func (m *testMachine) set(cards ...gpu.Card) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cards = cards
}

func (m *testMachine) probe(context.Context, gpu.Options) gpu.Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return gpu.Report{GPUs: slices.Clone(m.cards), Environment: map[string]string{"driver": "580.1"}}
}

func (s *testServer) machine(cards ...gpu.Card) (*testMachine, Options) {
	m, options := &testMachine{cards: cards}, s.options()
	options.Probe, options.LockDir = m.probe, s.t.TempDir()
	return m, options
}

// awaitProblem waits for the latest claim to give its first card this problem.
func (s *testServer) awaitProblem(problem string) {
	s.t.Helper()
	s.awaitClaim("a card with the problem "+problem, func(c protocol.Claim) bool { return len(c.Cards) > 0 && c.Cards[0].Problem == problem })
}

func TestAJobSeesItsOwnCardsAndACPUJobNone(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	_, options := s.machine(h100, l4)
	const script = `echo "[$CUDA_VISIBLE_DEVICES] [$PLEASETEST_GPU_ARCH]"`
	onCard, onCPU := s.add(protocol.Assignment{Script: script, Cards: []string{l4.ID}}), s.add(protocol.Assignment{Script: script})
	start(t, newTestRunner(t, options))
	_, log := s.awaitResult(onCard)
	must.Contain(t, log, "[GPU-bbbb] [sm_89]", "driver: 580.1")
	_, log = s.awaitResult(onCPU)
	must.Contain(t, log, "[] []")
}

func TestACardThatFailsReturnsItsJobAndRecovers(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	m, options := s.machine(h100)
	start(t, newTestRunner(t, options))
	s.awaitProblem("")
	m.set()
	result, log := s.awaitResult(s.add(protocol.Assignment{Script: "echo ran", Cards: []string{h100.ID}}))
	must.Equal(t, result, protocol.Result{Outcome: protocol.OutcomeInfraError, Returned: true, Reason: protocol.ReasonUnfitCard, Detail: "card GPU-aaaa is unfit: the card is no longer found"})
	must.Equal(t, strings.Contains(log, "\nran\n"), false)
	s.awaitProblem("the card is no longer found")

	m.set(h100)
	result, _ = s.awaitResult(s.add(protocol.Assignment{Script: "true", Cards: []string{h100.ID}}))
	must.Equal(t, result, passed)
}

func TestAnIdleCardIsProbedToo(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	m, options := s.machine(h100)
	r := newTestRunner(t, options)
	r.timing.probe = 10 * time.Millisecond
	start(t, r)
	s.awaitProblem("")
	broken := h100
	broken.Problem = "needs a reset"
	m.set(broken)
	s.awaitProblem("needs a reset")
}

func TestACardPassesToAnotherRunnerOnlyWhenTheFirstHasGone(t *testing.T) {
	t.Parallel()
	first, second := newTestServer(t), newTestServer(t)
	_, options := first.machine(h100)
	stop := start(t, newTestRunner(t, options))
	first.awaitProblem("")
	options.Server, options.WorkDir = second.url, t.TempDir()
	start(t, newTestRunner(t, options))
	second.awaitProblem(errLocked.Error())
	stop()
	second.awaitProblem("")
}

func TestNoProbeBringsBackARetiredCard(t *testing.T) {
	c := newCapacity(0, []gpu.Card{h100})
	c.retire([]string{h100.ID}, "a process is stuck")
	c.update(gpu.Report{GPUs: []gpu.Card{h100}})
	_, err := c.reserve([]string{h100.ID})
	must.Equal(t, err != nil && infraError(err).Returned, true)
}

func TestTheFlavourFlagChoosesOrNamesCards(t *testing.T) {
	for _, c := range []struct {
		flavour string
		probes  [][]gpu.Card
		want    string
	}{
		{"nvidia_l4", [][]gpu.Card{{h100, l4}}, "GPU-bbbb=nvidia_l4"},
		{"nvidia_h100_nvl", [][]gpu.Card{{h100}}, "GPU-aaaa=nvidia_h100_nvl"},
		{"big", [][]gpu.Card{{h100, l4}}, ""},
		{"amd_mi300x", [][]gpu.Card{{h100}}, ""},
		{"nvidia_l4", [][]gpu.Card{{h100, l4}, {h100}}, ""},
	} {
		m, options := newTestServer(t).machine()
		options.Flavour = c.flavour
		r := newTestRunner(t, options)
		for _, cards := range c.probes {
			m.set(cards...)
			r.probeCards(t.Context())
		}
		r.locks.close()
		var claim protocol.Claim
		r.capacity.offer(&claim)
		var got string
		for _, card := range claim.Cards {
			if card.Available() {
				got += card.ID + "=" + card.Flavour
			}
		}
		must.Equal(t, got, c.want)
	}
}

func TestARunnerWithNothingToOfferDoesNotStart(t *testing.T) {
	_, options := newTestServer(t).machine()
	options.Slots = 0
	must.Fail(t, newTestRunner(t, options).Run(t.Context()), "could take no job")
}

func TestARunnerWithoutACardOfItsFlavourDoesNotStart(t *testing.T) {
	_, options := newTestServer(t).machine()
	options.Slots, options.Flavour, options.IdleTimeout = 1, "nvidia_h100", time.Millisecond
	must.Fail(t, newTestRunner(t, options).Run(t.Context()), "--flavour nvidia_h100: there is no card")
}

func TestAOneShotRunnerTakesOneJobAndSaysThatItLeaves(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	options := s.options()
	options.OneShot, options.Slots, options.TimeLeft = true, 2, time.Hour
	first, second := s.add(protocol.Assignment{Script: "sleep 0.1"}), s.add(protocol.Assignment{})
	must.OK(t, newTestRunner(t, options).Run(t.Context()))
	s.with(func() {
		must.Equal(t, first.result, &passed)
		must.Equal(t, second.key, "")
		must.Equal(t, s.claims[len(s.claims)-1].Leaving, true)
		if left := time.Duration(s.claims[0].TimeLeft); left < 50*time.Minute || left > time.Hour {
			t.Errorf("the time left is %s", left)
		}
	})
}

func TestARunnerIsNotIdleWhileAJobRuns(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	options := s.options()
	options.IdleTimeout = 300 * time.Millisecond
	s.add(protocol.Assignment{Script: "sleep 0.5"})
	next := s.add(protocol.Assignment{})
	must.OK(t, newTestRunner(t, options).Run(t.Context()))
	s.with(func() { must.Equal(t, next.result, &passed) })
}

func TestARunnerStopsWhenItsTimeIsUp(t *testing.T) {
	s := newLifetime(Options{TimeLeft: time.Minute})
	wait, left := s.bound(time.Hour)
	must.Equal(t, wait+left <= time.Minute && s.endReason() == "", true)
	s.end = time.Now().Add(-time.Second)
	_, left = s.bound(time.Hour)
	must.Equal(t, left, time.Millisecond) // zero would mean no limit
	must.Equal(t, s.endReason(), "its time is up")
}
