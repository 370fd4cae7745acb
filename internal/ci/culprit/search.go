// Package culprit decides which change broke a test that may also be flaky, and which commit to run next to find out.
// It does no I/O and keeps no state: everything is computed from the observations, so a search survives a restart.
// Search is the method, and Evidence applies it to the results of real jobs.
//
// Commits are known by position. Position 0 is the last good build's commit, position i is the tree after suspect i,
// and the last position is the first bad build's commit.
package culprit

// MaxRuns is the number of observations after which a search ends. Tests that share runs share this limit.
const MaxRuns = 50

// A Search is what is known of one test that failed at position Suspects.
type Search struct {
	// Suspects is the number of changes between the two builds. It may be 0.
	Suspects int
	History  History
	// Observations are the search's own runs, oldest first. The results of the two builds are not among them.
	// One with an unknown result or a position out of range counts towards MaxRuns, and says nothing.
	Observations []Observation
}

// History is how the test did in earlier builds, leaving out those in which it was broken.
type History struct {
	Runs   int `json:"runs"`
	Flakes int `json:"flakes,omitempty"` // how many of the runs failed
}

// An Observation is the test's result in one run.
type Observation struct {
	Position int
	Result   Result
}

// A Result is how the test did in one run.
type Result string

// The results.
const (
	Passed Result = "passed"
	Failed Result = "failed"
	// Untestable means that the commit does not build, or gave no result for the test. It is not asked for again.
	Untestable Result = "untestable"
)

// A Kind is what a search found.
type Kind string

// The kinds of answer.
const (
	Culprit     Kind = "culprit"     // one suspect broke the test
	None        Kind = "none"        // a flake: the test passed on the commit on which it had failed
	Environment Kind = "environment" // the last good commit fails now too
	Undecided   Kind = "undecided"
)

// An Answer is a search's finding, with its evidence.
type Answer struct {
	Kind Kind `json:"kind"`
	// Suspect is the culprit's position, from 1. It is 0 for other kinds.
	Suspect int `json:"suspect,omitempty"`
	// First and Last are the suspects that remain, both included, when the kind is Undecided. Both are 0 if none does.
	First int `json:"first,omitempty"`
	Last  int `json:"last,omitempty"`
	// Confidence is the probability of the finding. For Undecided, it is that of a culprit from First to Last.
	Confidence float64 `json:"confidence,omitempty"`
	// At counts the runs of the commit that decided: the culprit, the first bad commit for None, and the last good
	// one for Environment. Parent counts those of a culprit's parent.
	At     Count `json:"at,omitzero"`
	Parent Count `json:"parent,omitzero"`
}

// A Count is how often the test passed and failed on one commit, in the search's own runs.
type Count struct {
	Passed int `json:"passed,omitempty"`
	Failed int `json:"failed,omitempty"`
}

// Answer returns the finding, and whether the search is over. Until it is, the kind is Undecided.
// Further observations can change an answer, so add none to a search whose answer was announced.
func (s Search) Answer() (answer Answer, done bool) {
	answer, gains := s.decide()
	return answer, gains == nil
}

// Next returns the position whose run tells most about all the searches that are not over, or -1 if all are.
// The searches are of the same suspects, and one run observes all their tests.
func Next(searches []Search) (position int) {
	var total []float64
	for _, s := range searches {
		_, gains := s.decide()
		for p, gain := range gains {
			if p == len(total) {
				total = append(total, 0)
			}
			total[p] += gain
		}
	}
	position = -1
	best := 0.0
	for p, gain := range total {
		// Rounding differs between processors, and must not settle a tie.
		if gain > best*(1+1e-9) {
			position, best = p, gain
		}
	}
	return position
}
