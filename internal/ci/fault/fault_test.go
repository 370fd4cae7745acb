package fault

import (
	"math/rand/v2"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// world gives the chance that a test fails, with the pull request or without, on the suspect or on the other card.
type world func(withPR, onSuspect bool) float64

// play runs what Decide asks for, until it asks for no more.
func play(t *testing.T, random *rand.Rand, fleet Fleet, chance world) (proof triage.Proof, trials int) {
	t.Helper()
	cards := map[bool]ci.Machine{true: {Runner: "a", Cards: []string{"0"}}, false: {Runner: "b", Cards: []string{"0"}}}
	e := Evidence{Suspect: cards[true], Fleet: fleet, Trials: []Trial{{true, cards[true], triage.FailsAlike}}}
	for {
		proof, asks := Decide(e)
		if len(asks) == 0 {
			return proof, len(e.Trials) - 1
		}
		for _, ask := range asks {
			if ask.Place == OnSuspect && !fleet.SuspectServes || ask.Place == Elsewhere && !fleet.OthersServe {
				t.Fatalf("with %+v it asks for %+v", fleet, ask)
			}
			here := ask.Place == OnSuspect || ask.Place == Anywhere && (!fleet.OthersServe || fleet.SuspectServes && random.IntN(2) == 0)
			result := triage.Passes
			if random.Float64() < chance(ask.WithPR, here) {
				result = triage.FailsAlike
			}
			e.Trials = append(e.Trials, Trial{ask.WithPR, cards[here], result})
		}
		if len(e.Trials) > MaxTrials {
			t.Fatalf("it does not end: %+v", e)
		}
	}
}

func certain(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

var twoCards = Fleet{SuspectServes: true, OthersServe: true}

func TestFindingsAndTheirCost(t *testing.T) {
	for name, c := range map[string]struct {
		chance world
		class  triage.Class
		trials int
	}{
		"the change":               {func(withPR, _ bool) float64 { return certain(withPR) }, triage.New, 2},
		"the base":                 {func(_, _ bool) float64 { return 1 }, triage.AlsoInBase, 4},
		"the card":                 {func(_, here bool) float64 { return certain(here) }, triage.Machine, 8},
		"a rare flake":             {func(_, _ bool) float64 { return 0 }, triage.Flaky, 6},
		"the change on one card":   {func(withPR, here bool) float64 { return certain(withPR && here) }, triage.Flaky, 6},
		"a fix for all but a card": {func(withPR, here bool) float64 { return certain(!withPR || here) }, triage.AlsoInBase, 4},
		"the change and the card":  {func(withPR, here bool) float64 { return certain(withPR || here) }, "", 6},
	} {
		t.Run(name, func(t *testing.T) {
			proof, trials := play(t, rand.New(rand.NewPCG(1, 1)), twoCards, c.chance)
			must.Equal(t, []any{proof.Class, trials, proof.BaseFlakes}, []any{c.class, c.trials, false})
		})
	}
}

func TestItEndsAndNeverExcusesWithoutTheBase(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	fleets := []Fleet{twoCards, {SuspectServes: true}, {OthersServe: true}, {}}
	for range 5_000 {
		chances := map[[2]bool]float64{}
		for _, key := range [][2]bool{{true, true}, {true, false}, {false, true}, {false, false}} {
			chances[key] = []float64{0, 1, random.Float64()}[random.IntN(3)]
		}
		fleet := fleets[random.IntN(len(fleets))]
		p, _ := play(t, random, fleet, func(withPR, here bool) float64 { return chances[[2]bool{withPR, here}] })
		sound := map[triage.Class]bool{
			"":                true,
			triage.New:        p.With.Failed >= 2 && p.With.Passed == 0 && p.Without.Passed > 0 && p.Without.Failed == 0,
			triage.AlsoInBase: p.Without.Failed >= 3 && p.Without.Passed == 0,
			triage.Flaky:      p.With.Passed > 0 && !p.BaseFlakes || p.Without.Passed > 0 && p.Without.Failed > 0,
			triage.Machine:    fleet == twoCards && p.Without.Failed >= 3 && p.Without.Passed >= 2 && p.With.Failed >= 2 && p.With.Passed >= 2,
		}
		if !sound[p.Class] {
			t.Fatalf("with %+v and %v it finds %+v", fleet, chances, p)
		}
	}
}

// docs/using/investigations.md has these figures.
func TestFlakesSeldomMislead(t *testing.T) {
	const cases = 10_000
	share := func(chance world, class triage.Class) float64 {
		random, found := rand.New(rand.NewPCG(3, 3)), 0.0
		for range cases {
			proof, _ := play(t, random, twoCards, chance)
			found += certain(proof.Class == class)
		}
		return found / cases
	}
	for _, rate := range []float64{0.05, 0.2, 0.5} {
		flaky := func(_, _ bool) float64 { return rate }
		drained, blamed := share(flaky, triage.Machine), share(flaky, triage.New)
		excused := share(func(withPR, _ bool) float64 { return max(rate, certain(withPR)) }, triage.AlsoInBase)
		t.Logf("flake rate %.0f%%: a good card drained %.2f%%, called new %.1f%%, a real break excused %.2f%%", 100*rate, 100*drained, 100*blamed, 100*excused)
		if drained > 0.006 || blamed > rate || excused > 0.001+1.2*rate*rate*rate {
			t.Error("that is more than the rules allow")
		}
	}
}

func TestMayDrain(t *testing.T) {
	for _, c := range []struct {
		Flavour
		cards int
		want  triage.Drain
	}{
		{Flavour{Serving: 2}, 1, triage.Drained},
		{Flavour{Serving: 1}, 1, triage.KeptLastCard},
		{Flavour{Serving: 2}, 2, triage.KeptLastCard},
		{Flavour{Serving: 7, Drained: 1}, 1, triage.Drained},
		{Flavour{Serving: 6, Drained: 1}, 1, triage.KeptTooMany},
		{Flavour{Serving: 40, DrainedByPull: true}, 1, triage.KeptOnePerPull},
		{Flavour{}, 0, triage.KeptNoCard},
	} {
		must.Equal(t, c.MayDrain(c.cards), c.want)
	}
}

func TestNamesThatMustNotReachAScript(t *testing.T) {
	must.Equal(t, TestNames([]triage.Failure{{Test: "b.case", Within: "a"}, {Test: "a"}}), []string{"a", "b.case"})
	for _, f := range []triage.Failure{{}, {Test: "--rootdir=/"}, {Test: "a", Within: "-p"}, {Test: string(make([]byte, 40_000))}} {
		must.Equal(t, TestNames([]triage.Failure{{Test: "fine"}, f}), []string(nil))
	}
}
