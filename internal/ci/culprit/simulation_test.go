package culprit_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/culprit"
)

var (
	cases = flag.Int("cases", 2000, "simulated cases for each row")
	seed  = flag.Uint64("seed", 1, "seed of the simulation")
)

// A world is one broken build, of which the search is told only the suspects and the history.
type world struct {
	suspects int
	history  culprit.History
	want     culprit.Kind
	guilty   int // the culprit, or 0
	fixed    int // a suspect that broke the test too, but whose break was fixed, or 0
	// run gives the result at a position. The number of the run starts at 1.
	run func(position, number int) culprit.Result
}

var onePass = culprit.History{Runs: 1}

func failsIf(fails bool) culprit.Result {
	if fails {
		return culprit.Failed
	}
	return culprit.Passed
}

func between(r *rand.Rand, low, high int) int { return low + r.IntN(high-low+1) }

func upTo20(r *rand.Rand) float64 { return 0.2 * r.Float64() }

func flaky(r *rand.Rand, suspects int, rate float64) world {
	return world{suspects: suspects, history: onePass, want: culprit.None, run: func(int, int) culprit.Result {
		return failsIf(r.Float64() < rate)
	}}
}

func broken(r *rand.Rand, suspects int, rate float64) world {
	guilty := between(r, 1, suspects)
	return world{suspects: suspects, history: onePass, want: culprit.Culprit, guilty: guilty, run: func(p, _ int) culprit.Result {
		return failsIf(p >= guilty || r.Float64() < rate)
	}}
}

// mixed has no culprit in 40% of cases.
func mixed(r *rand.Rand, suspects int, rate float64) world {
	if r.Float64() < 0.4 {
		return flaky(r, suspects, rate)
	}
	return broken(r, suspects, rate)
}

// withUntestable makes some commits between the two builds untestable. If that hides the culprit, nobody can be named.
func (w world) withUntestable(is func(position int) bool) world {
	untestable := make([]bool, w.suspects+1)
	for p := 1; p < w.suspects; p++ {
		untestable[p] = is(p)
	}
	if w.guilty > 0 && (untestable[w.guilty] || untestable[w.guilty-1]) {
		w.want = culprit.Undecided
	}
	run := w.run
	w.run = func(p, number int) culprit.Result {
		if untestable[p] {
			return culprit.Untestable
		}
		return run(p, number)
	}
	return w
}

// searchTogether runs the searches of tests that broke in the same build, and returns their answers and the runs.
func searchTogether(t testing.TB, worlds ...world) (answers []culprit.Answer, runs int) {
	searches := make([]culprit.Search, len(worlds))
	for i, w := range worlds {
		searches[i] = culprit.Search{Suspects: w.suspects, History: w.history}
	}
	for p := culprit.Next(searches); p >= 0; p = culprit.Next(searches) {
		if runs++; runs > culprit.MaxRuns {
			t.Fatalf("the search does not end: %+v", searches)
		}
		for i, w := range worlds {
			searches[i].Observations = append(searches[i].Observations, culprit.Observation{Position: p, Result: w.run(p, runs)})
		}
	}
	for _, s := range searches {
		answer, done := s.Answer()
		if !done {
			t.Fatalf("no run is asked for, but the search is not over: %+v", s)
		}
		answers = append(answers, answer)
	}
	return answers, runs
}

// bisect believes each result, and both builds. Like git bisect, it steps around untestable commits.
func bisect(w world) (answer culprit.Answer, runs int) {
	good, bad := 0, w.suspects
	var open []int
	for p := 1; p < bad; p++ {
		open = append(open, p)
	}
	for len(open) > 0 {
		runs++
		i := len(open) / 2
		switch p := open[i]; w.run(p, runs) {
		case culprit.Passed:
			good, open = p, open[i+1:]
		case culprit.Failed:
			bad, open = p, open[:i]
		case culprit.Untestable:
			open = append(open[:i], open[i+1:]...)
		}
	}
	// One run of what it found lets it see a flake at all.
	if runs++; w.run(bad, runs) == culprit.Passed {
		return culprit.Answer{Kind: culprit.None}, runs
	}
	if bad != good+1 {
		return culprit.Answer{Kind: culprit.Undecided, First: good + 1, Last: bad}, runs
	}
	return culprit.Answer{Kind: culprit.Culprit, Suspect: bad}, runs
}

type score struct{ cases, right, blamed, runs int }

func (s *score) add(w world, a culprit.Answer, runs int) {
	s.cases++
	s.runs += runs
	switch {
	case a.Kind == culprit.Culprit && a.Suspect == w.guilty:
		s.right++
	case a.Kind == culprit.Culprit && a.Suspect != w.fixed:
		s.blamed++
	case a.Kind == culprit.Undecided && w.want == a.Kind && a.First <= w.guilty && w.guilty <= a.Last:
		s.right++
	case a.Kind == w.want && w.guilty == 0:
		s.right++
	}
}

func (s *score) figures() (right, blamed, runs float64) {
	n := float64(s.cases)
	return 100 * float64(s.right) / n, 100 * float64(s.blamed) / n, float64(s.runs) / n
}

func (s *score) String() string {
	right, blamed, runs := s.figures()
	return fmt.Sprintf("%.2f%% | %.2f%% | %.1f", right, blamed, runs)
}

// The limits of each row are the percentage right, the percentage falsely blamed, and the mean of runs.
var rows = []struct {
	name                string
	right, blamed, runs float64
	world               func(r *rand.Rand) world
}{
	{"1 to 50 suspects", 99.5, 0.3, 10, func(r *rand.Rand) world { return mixed(r, between(r, 1, 50), upTo20(r)) }},
	{"1 to 50, all with a culprit", 99.5, 0.3, 13, func(r *rand.Rand) world { return broken(r, between(r, 1, 50), upTo20(r)) }},
	{"1 to 50, none with a culprit", 99.5, 0.3, 6, func(r *rand.Rand) world { return flaky(r, between(r, 1, 50), upTo20(r)) }},
	{"1 to 12 suspects", 99.5, 0.3, 8, func(r *rand.Rand) world { return mixed(r, between(r, 1, 12), upTo20(r)) }},
	{"12 suspects, all flaking at 20%", 99.5, 0.3, 9, func(r *rand.Rand) world { return mixed(r, 12, 0.2) }},
	{"12 suspects, no flakes in the search", 100, 0, 7, func(r *rand.Rand) world { return mixed(r, 12, 0) }},
	{"12 suspects, a history of 100 runs", 99.5, 0.3, 8, func(r *rand.Rand) world {
		rate := upTo20(r)
		w := mixed(r, 12, rate)
		w.history = culprit.History{Runs: 100}
		for range w.history.Runs {
			if r.Float64() < rate {
				w.history.Flakes++
			}
		}
		return w
	}},
	{"The environment changed, 0 to 50 suspects", 100, 0, 12, func(r *rand.Rand) world {
		w := flaky(r, between(r, 0, 50), 1)
		w.want = culprit.Environment
		return w
	}},
	{"A tenth of the commits do not build", 99, 0.3, 11, func(r *rand.Rand) world {
		return mixed(r, between(r, 1, 50), upTo20(r)).withUntestable(func(int) bool { return r.IntN(10) == 0 })
	}},
	{"2 to 10 commits in a row do not build", 99, 0.3, 12, func(r *rand.Rand) world {
		w := mixed(r, between(r, 1, 50), upTo20(r))
		from, length := between(r, 1, w.suspects), between(r, 2, 10)
		return w.withUntestable(func(p int) bool { return from <= p && p < from+length })
	}},

	// The rest are outside the model. What matters is that they seldom blame the innocent.
	{"12 suspects, all flaking at 50%", 97, 3, 14, func(r *rand.Rand) world { return mixed(r, 12, 0.5) }},
	{"12 suspects, the culprit makes it fail half the time", 0, 3, 10, func(r *rand.Rand) world {
		w := broken(r, 12, 0)
		w.run = func(p, _ int) culprit.Result { return failsIf(p >= w.guilty && r.IntN(2) == 0) }
		return w
	}},
	{"12 suspects, broken, fixed and broken again", 50, 0.3, 13, func(r *rand.Rand) world {
		rate, guilty := upTo20(r), between(r, 3, 12)
		fix := between(r, 2, guilty-1)
		w := world{suspects: 12, history: onePass, want: culprit.Culprit, guilty: guilty, fixed: between(r, 1, fix-1)}
		w.run = func(p, _ int) culprit.Result {
			return failsIf(p >= guilty || w.fixed <= p && p < fix || r.Float64() < rate)
		}
		return w
	}},
	{"12 suspects, only the first 1 to 6 runs fail", 97, 0, 14, func(r *rand.Rand) world {
		w, k := flaky(r, 12, 0), between(r, 1, 6)
		w.run = func(_, number int) culprit.Result { return failsIf(number <= k) }
		return w
	}},
	{"1 to 50 suspects, every other run fails", 97, 0, 14, func(r *rand.Rand) world {
		w, phase := flaky(r, between(r, 1, 50), 0), r.IntN(2)
		w.run = func(_, number int) culprit.Result { return failsIf(number%2 == phase) }
		return w
	}},
}

func TestSimulation(t *testing.T) {
	var table strings.Builder
	table.WriteString("\n| Cases | Right | Falsely blamed | Runs | Bisection: right | Falsely blamed | Runs |\n|---|---|---|---|---|---|---|\n")
	for i, row := range rows {
		r := rand.New(rand.NewPCG(*seed, uint64(i)))
		var search, bisection score
		for range *cases {
			w := row.world(r)
			answers, runs := searchTogether(t, w)
			search.add(w, answers[0], runs)
			answer, runs := bisect(w)
			bisection.add(w, answer, runs)
		}
		fmt.Fprintf(&table, "| %s | %s | %s |\n", row.name, &search, &bisection)
		if right, blamed, runs := search.figures(); right < row.right || blamed > row.blamed || runs > row.runs {
			t.Errorf("%s: got %s, want at least %v%% right, at most %v%% falsely blamed and %v runs",
				row.name, &search, row.right, row.blamed, row.runs)
		}
	}
	t.Log(table.String())
}
