package culprit

import "slices"

const (
	// sure is the probability that a finding needs.
	sure = 0.995
	// minFailures is how often a commit must fail before it is called broken, however clean the test's history.
	minFailures = 3
	// maxUntestable ends a search that has met so many untestable commits among the suspects that remain.
	maxUntestable = 8
	// minGain is the information, in bits, below which a run is not worth a card's time.
	minGain = 1e-4
)

// decide returns the answer so far, and what a run at each position is worth. That is nil once the search is over.
func (s Search) decide() (Answer, []float64) {
	runs := tallyRuns(s)
	b := newBelief(s.History, runs)
	first, last := b.remaining()

	answer := Answer{Kind: Undecided}
	if from, to := max(first, 1), min(last, runs.last()); from <= to {
		answer.First, answer.Last, answer.Confidence = from, to, sum(b.breaksAt[from:to+1])
	}

	var gains []float64
	if first == last {
		finding, missing := runs.confirm(first)
		if missing == nothingMissing {
			finding.Confidence = b.breaksAt[first]
			return finding, nil
		}
		gains = make([]float64, runs.last()+1)
		gains[missing] = 1
	} else {
		// Positions first to last-1 are those that tell the remaining answers apart.
		if n := runs.untestableIn(first, last); n == last-first || n >= maxUntestable {
			return answer, nil
		}
		gains = b.gains()
	}
	for p := range gains {
		gains[p] *= runs.chanceOfResult(p)
	}
	if len(s.Observations) >= MaxRuns || slices.Max(gains) < minGain {
		return answer, nil
	}
	return answer, gains
}

const nothingMissing = -1

// confirm checks the direct evidence that the test first breaks at a position, which no probability replaces.
// It returns the finding, or the position that must be run first.
func (t tally) confirm(position int) (finding Answer, missing int) {
	switch {
	case position > t.last():
		if t.counts[t.last()].Passed == 0 {
			return Answer{}, t.last()
		}
		return Answer{Kind: None, At: t.counts[t.last()]}, nothingMissing
	case position == 0:
		if t.counts[0].Failed < minFailures {
			return Answer{}, 0
		}
		return Answer{Kind: Environment, At: t.counts[0]}, nothingMissing
	case t.counts[position-1].Passed == 0:
		return Answer{}, position - 1
	case t.counts[position].Failed < minFailures || !t.failedTwiceAfterParentPassed(position):
		return Answer{}, position
	}
	return Answer{Kind: Culprit, Suspect: position, At: t.counts[position], Parent: t.counts[position-1]}, nothingMissing
}
