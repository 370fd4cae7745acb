package ci

import "slices"

// Outcome is why a job or a run ended. It is empty until then. The values are stored data.
type Outcome string

// The outcomes. Only OutcomePassed is good news.
const (
	OutcomePassed     Outcome = "passed"
	OutcomeFailed     Outcome = "failed"
	OutcomeTimedOut   Outcome = "timed_out"
	OutcomeCancelled  Outcome = "cancelled"
	OutcomeConflict   Outcome = "conflict"
	OutcomeInfraError Outcome = "infrastructure_error"
	OutcomeNoRunner   Outcome = "no_runner"
	// OutcomeSkipped is a job whose needs were not met, or a run with no job to do.
	OutcomeSkipped Outcome = "skipped"
)

// ConclusiveOutcomes say something about the code, and not about the machines or the request.
var ConclusiveOutcomes = []Outcome{OutcomePassed, OutcomeFailed, OutcomeTimedOut}

// Conclusive is the one test of whether a job has a usable result, which others can be compared with.
func (o Outcome) Conclusive() bool { return slices.Contains(ConclusiveOutcomes, o) }

// Complete is Conclusive for a job whose script also came to its end, so that its reports and artifacts are whole.
func (o Outcome) Complete() bool { return o.Conclusive() && o != OutcomeTimedOut }
