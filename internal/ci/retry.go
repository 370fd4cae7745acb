package ci

import "time"

// FailedAttempt is an attempt that failed or timed out, after which the stage's retries queued its job again.
type FailedAttempt struct {
	// ID names its log. Number counts among the job's attempts of every round, from 1.
	ID       int64
	Number   int
	Outcome  Outcome
	Detail   string
	ExitCode *int
	Runner   string
	// CardTime is as for a Job.
	CardTime time.Duration
	// Tests are the first that failed in it, and MoreTests counts the rest.
	Tests     []string
	MoreTests int
}

// PassedOnRetry tells whether the job passed only after an attempt of its round had failed.
func (j Job) PassedOnRetry() bool { return j.Outcome == OutcomePassed && len(j.FailedAttempts) > 0 }
