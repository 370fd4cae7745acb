package culprit

// A tally is a search's usable observations, by position.
type tally struct {
	counts     []Count
	untestable []bool
	results    []Observation // the passes and failures, oldest first
}

func tallyRuns(s Search) tally {
	positions := max(s.Suspects, 0) + 1
	t := tally{counts: make([]Count, positions), untestable: make([]bool, positions)}
	for _, o := range s.Observations {
		if o.Position < 0 || o.Position >= positions {
			continue
		}
		switch o.Result {
		case Passed:
			t.counts[o.Position].Passed++
			t.results = append(t.results, o)
		case Failed:
			t.counts[o.Position].Failed++
			t.results = append(t.results, o)
		case Untestable:
			t.untestable[o.Position] = true
		}
	}
	return t
}

// last is the position of the first bad build.
func (t tally) last() int { return len(t.counts) - 1 }

// untestableIn counts the untestable positions from one up to, but without, another.
func (t tally) untestableIn(from, to int) int {
	n := 0
	for _, untestable := range t.untestable[from:to] {
		if untestable {
			n++
		}
	}
	return n
}

// chanceOfResult estimates whether a run at a position would give a result. A commit that does not build is often
// one of several in a row, so its neighbours are in doubt, up to the next commit that is known to build.
func (t tally) chanceOfResult(position int) float64 {
	if t.untestable[position] {
		return 0
	}
	chance := 1.0
	for _, step := range []int{-1, 1} {
		for p := position; p >= 0 && p <= t.last(); p += step {
			if t.counts[p] != (Count{}) {
				break
			}
			if t.untestable[p] {
				distance := float64((p - position) * step)
				chance *= distance / (distance + 1 + float64(t.last())/20)
				break
			}
		}
	}
	return chance
}

// failedTwiceAfterParentPassed reports whether two runs in a row failed at a position, after its parent had passed.
// A test that fails only for a while, or on every other run, can look like a break in the counts but cannot do this.
func (t tally) failedTwiceAfterParentPassed(position int) bool {
	parentPassed := false
	for i, o := range t.results {
		if parentPassed && o == (Observation{position, Failed}) && o == t.results[i-1] {
			return true
		}
		parentPassed = parentPassed || o == Observation{position - 1, Passed}
	}
	return false
}
