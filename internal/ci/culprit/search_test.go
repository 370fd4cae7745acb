package culprit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/culprit"
)

func Example() {
	s := culprit.Search{Suspects: 12, History: culprit.History{Runs: 1}}
	var positions []int
	for p := culprit.Next([]culprit.Search{s}); p >= 0; p = culprit.Next([]culprit.Search{s}) {
		positions = append(positions, p)
		s.Observations = append(s.Observations, culprit.Observation{Position: p, Result: failsIf(p >= 5)})
	}
	answer, _ := s.Answer()
	fmt.Println(answer.Kind, answer.Suspect, "after runs at", positions)
	// Output: culprit 5 after runs at [9 5 2 4 5 5 5 5 5 5]
}

// steady is a test without flakes that is broken from a position on.
func steady(suspects, from int, untestable ...int) world {
	return world{suspects: suspects, history: onePass, run: func(p, _ int) culprit.Result {
		if slices.Contains(untestable, p) {
			return culprit.Untestable
		}
		return failsIf(p >= from)
	}}
}

func TestAnswers(t *testing.T) {
	const never = math.MaxInt
	nothingBuilds := steady(1000, 1)
	nothingBuilds.run = func(int, int) culprit.Result { return culprit.Untestable }
	for _, c := range []struct {
		name                 string
		world                world
		kind                 culprit.Kind
		suspect, first, last int
		maxRuns              int
	}{
		{"a flake with nothing merged", steady(0, never), culprit.None, 0, 0, 0, 1},
		{"the environment with nothing merged", steady(0, 0), culprit.Environment, 0, 0, 0, 10},
		{"nothing merged and no result", steady(0, 0, 0), culprit.Undecided, 0, 0, 0, 1},
		{"the only suspect", steady(1, 1), culprit.Culprit, 1, 0, 0, 8},
		{"the environment, not the only suspect", steady(1, 0), culprit.Environment, 0, 0, 0, 12},
		{"the last good commit does not build", steady(5, 0, 0), culprit.Undecided, 0, 1, 1, 12},
		{"the first bad commit does not build", steady(5, never, 5), culprit.Undecided, 0, 5, 5, 5},
		{"the parent does not build", steady(12, 7, 6), culprit.Undecided, 0, 6, 7, 12},
		{"the culprit is among commits that do not build", steady(12, 5, 4, 5, 6), culprit.Undecided, 0, 4, 7, 14},
		{"the culprit is beside commits that do not build", steady(12, 8, 3, 4, 5, 6, 9, 10), culprit.Culprit, 8, 0, 0, 14},
		{"nothing builds", nothingBuilds, culprit.Undecided, 0, 1, 1000, 10},
		{"a thousand suspects", steady(1000, 337), culprit.Culprit, 337, 0, 0, 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			answers, runs := searchTogether(t, c.world)
			if a := answers[0]; a.Kind != c.kind || a.Suspect != c.suspect || a.First != c.first || a.Last != c.last || runs > c.maxRuns {
				t.Errorf("got %+v after %d runs, want %+v", a, runs, c)
			}
		})
	}
}

func TestTestsShareRuns(t *testing.T) {
	_, alone := searchTogether(t, steady(12, 4))
	if _, runs := searchTogether(t, slices.Repeat([]world{steady(12, 4)}, 20)...); runs != alone {
		t.Errorf("20 tests with one culprit took %d runs, and one took %d", runs, alone)
	}

	r := rand.New(rand.NewPCG(*seed, 0))
	var shared score
	apart := 0
	for range 300 {
		worlds := []world{broken(r, 12, upTo20(r)), broken(r, 12, upTo20(r)), broken(r, 12, upTo20(r)), flaky(r, 12, upTo20(r))}
		answers, runs := searchTogether(t, worlds...)
		for i, w := range worlds {
			shared.add(w, answers[i], runs)
			_, runs := searchTogether(t, w)
			apart += runs
		}
	}
	right, blamed, runs := shared.figures()
	t.Logf("three culprits and a flake: %s together, %.1f runs apart", &shared, float64(apart)/300)
	if right < 99.5 || blamed > 0.3 || runs > 0.8*float64(apart)/300 {
		t.Error("sharing runs must keep the answers, and save a fifth of the runs")
	}
}

// Whatever the history and the results, a search ends, repeats no untestable run, and has evidence for its finding.
func TestFindingsHaveDirectEvidence(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	histories := []culprit.History{{}, onePass, {Runs: 1e6}, {Runs: 1e6, Flakes: 1e6}, {Runs: 3, Flakes: 9}, {Runs: -1, Flakes: -1}}
	for range 3000 {
		n := r.IntN(8)
		rates := make([]float64, n+1)
		for p := range rates {
			rates[p] = []float64{0, 0.5, 0.9, 1, 1}[r.IntN(5)]
		}
		counts, untestable := make([]culprit.Count, n+1), make([]bool, n+1)
		w := world{suspects: n, history: histories[r.IntN(len(histories))], run: func(p, _ int) culprit.Result {
			switch {
			case untestable[p]:
				t.Fatalf("position %d is asked for again", p)
			case r.IntN(15) == 0:
				untestable[p] = true
				return culprit.Untestable
			case r.Float64() < rates[p]:
				counts[p].Failed++
				return culprit.Failed
			}
			counts[p].Passed++
			return culprit.Passed
		}}
		answers, _ := searchTogether(t, w)
		a, ok := answers[0], false
		switch a.Kind {
		case culprit.Culprit:
			ok = a.At == counts[a.Suspect] && a.At.Failed >= 3 && a.At.Passed == 0 && a.Parent == counts[a.Suspect-1] && a.Parent.Passed > 0
		case culprit.None:
			ok = a.At == counts[n] && a.At.Passed > 0
		case culprit.Environment:
			ok = a.At == counts[0] && a.At.Failed >= 3 && a.At.Passed == 0
		case culprit.Undecided:
			ok = a.Suspect == 0 && a.First <= a.Last && a.Last <= n
		}
		if !ok || !(a.Confidence >= 0 && a.Confidence < 1+1e-9) {
			t.Fatalf("got %+v from %+v", a, counts)
		}
	}
}

func TestUnusableObservationsSayNothingButEndTheSearch(t *testing.T) {
	s := culprit.Search{Suspects: 3}
	unusable := []culprit.Observation{{Position: -1, Result: culprit.Passed}, {Position: 4, Result: culprit.Passed}, {Position: 3}}
	for i := range culprit.MaxRuns {
		if _, done := s.Answer(); done {
			t.Fatalf("over after %d runs", i)
		}
		s.Observations = append(s.Observations, unusable[i%len(unusable)])
	}
	if a, done := s.Answer(); !done || a.Kind != culprit.Undecided || a.First != 1 || a.Last != 3 {
		t.Errorf("got %+v, %v", a, done)
	}
}

func BenchmarkSearchOfAThousandSuspects(b *testing.B) {
	for b.Loop() {
		searchTogether(b, steady(1000, 337))
	}
}
