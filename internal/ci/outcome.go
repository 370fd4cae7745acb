package ci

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

// Conclusive tells whether the outcome says something about the code, and not about the machines or the request.
func (o Outcome) Conclusive() bool {
	return o == OutcomePassed || o == OutcomeFailed || o == OutcomeTimedOut
}
