package queue

import (
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxRetriedTests bounds the names in a retryNote.
const maxRetriedTests = 10

// retryNote marks an attempt after which the stage's retries queued its job again. It names some tests, so that
// showing a run reads no results. Its JSON form is stored data.
type retryNote struct {
	Round     int      `json:"round"`
	ExitCode  *int     `json:"exit_code,omitempty"`
	Tests     []string `json:"tests,omitempty"`
	MoreTests int      `json:"more_tests,omitempty"`
}

// failedAttempts picks, from the attempts of a run, those that a job was retried after in its round. The oldest is first.
func failedAttempts(attempts []store.Attempt, jobID int64, round int) (failed []ci.FailedAttempt, _ error) {
	own := lists.Filter(attempts, func(a store.Attempt) bool { return a.JobID == jobID })
	slices.SortFunc(own, func(a, b store.Attempt) int { return int(a.Epoch - b.Epoch) })
	for i, a := range own {
		outcome := ci.Outcome(a.Outcome)
		if outcome != ci.OutcomeFailed && outcome != ci.OutcomeTimedOut {
			continue
		}
		inputs, err := decode[attemptInputs](a.Inputs)
		cards, cardsErr := decode[[]string](a.Cards)
		if err := errors.Join(err, cardsErr); err != nil {
			return nil, err
		}
		if note := inputs.Retry; note != nil && note.Round == round {
			failed = append(failed, ci.FailedAttempt{
				ID: a.ID, Number: i + 1, Outcome: outcome, Detail: a.Detail, ExitCode: note.ExitCode, Runner: a.Runner, Tests: note.Tests, MoreTests: note.MoreTests,
				CardTime: a.EndedAt.Sub(a.StartedAt) * time.Duration(len(cards)),
			})
		}
	}
	return failed, nil
}

// hasRetries is false in an investigation, which counts each run as one observation and pays for it from its budget.
func (p *lockedRun) hasRetries(j *job) bool {
	return j.spec.Retries > 0 && ownerOf(p.run).Investigated() == 0
}

// endOrRetry is endAttempt for a conclusive attempt of a stage with retries.
func (p *lockedRun) endOrRetry(j *job, attempt store.Attempt, outcome ci.Outcome, detail string, result jobResult) error {
	attempts, err := p.tx.AttemptsOfRun(p.run.ID)
	if err != nil {
		return err
	}
	failed, err := failedAttempts(attempts, j.ID, j.Round)
	if err != nil {
		return err
	}
	results, problem, err := p.resultsAfter(attempt.ID, failed)
	if err != nil {
		return err
	}
	if outcome == ci.OutcomePassed && problem != "" {
		outcome, detail = ci.OutcomeFailed, problem
	}
	again, err := p.earnsRetry(j, outcome, detail, failed)
	if err != nil {
		return err
	}
	if again {
		// The tries are for infrastructure errors.
		j.Tries--
		if err = p.noteRetry(j, attempt, results, result.ExitCode); err == nil {
			err = p.retry(j, attempt.RunnerID, detail)
		}
	} else {
		if len(failed) > 0 {
			err = saveResults(p.tx, attempt.ID, results)
		}
		err = errors.Join(err, p.endJob(j, attempt, outcome, detail, result))
	}
	if err != nil {
		return err
	}
	if err := p.closeAttempt(attempt, outcome, detail); err != nil {
		return err
	}
	return p.save()
}

// resultsAfter holds an attempt's results to the failures of the earlier ones.
func (p *lockedRun) resultsAfter(attemptID int64, failed []ci.FailedAttempt) (results report.Results, problem string, err error) {
	if results, err = p.queue.Results(p.tx, attemptID); err != nil || len(failed) == 0 {
		return results, "", err
	}
	results.Passed, err = p.queue.Passed(p.tx, attemptID)
	earlier, err := store.Convert(failed, err, func(a ci.FailedAttempt) (report.Results, error) { return p.queue.Results(p.tx, a.ID) })
	results, problem = results.After(earlier...)
	return results, problem, err
}

func (p *lockedRun) earnsRetry(j *job, outcome ci.Outcome, detail string, failed []ci.FailedAttempt) (bool, error) {
	switch {
	case outcome == ci.OutcomePassed || len(failed) >= j.spec.Retries:
		return false, nil
	case outcome == ci.OutcomeTimedOut:
		// A hang may be a flake, but each one holds its cards for the whole time limit.
		return !slices.ContainsFunc(failed, func(a ci.FailedAttempt) bool { return a.Outcome == ci.OutcomeTimedOut }), nil
	}
	// A fault of all the shards together is the script's, and would come again.
	ofAll, err := p.shardsFault(j)
	return ofAll == "" || ofAll != detail, err
}

func (p *lockedRun) noteRetry(j *job, attempt store.Attempt, results report.Results, exitCode *int) error {
	inputs, err := decode[attemptInputs](attempt.Inputs)
	if err != nil {
		return err
	}
	tests := lists.Map(results.Failures[:min(len(results.Failures), maxRetriedTests)], func(c report.Case) string { return c.Test })
	inputs.Retry = &retryNote{Round: j.Round, ExitCode: exitCode, Tests: tests, MoreTests: len(results.Failures) - len(tests)}
	return p.tx.SetAttemptInputs(attempt.ID, encode(inputs))
}
