package flaky

import (
	"errors"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Cost is what was spent on one failure of a test.
type Cost struct {
	RepositoryID int64
	Key          ci.JobKey
	Test         string
	Finding      report.Finding
	// RunID is counted once for a Key and a Test.
	RunID    int64
	Runs     int
	CardTime time.Duration
}

// AddCost counts a cost if merged code has shown the test to fail in that way, so record such evidence first.
func AddCost(tx *store.Tx, c Cost) error {
	if known, err := hasKnownCause(tx, c); !known {
		return err
	}
	return tx.AddFlakeCost(c.row(c.Key.Name(), tx.Now()))
}

func (c Cost) id() store.TestID { return store.TestID{RepositoryID: c.RepositoryID, Test: c.Test} }

func (c Cost) row(part string, at time.Time) store.FlakeCost {
	return store.FlakeCost{TestID: c.id(), RunID: c.RunID, Part: part, Runs: c.Runs, CardTime: c.CardTime, SpentAt: at}
}

func hasKnownCause(tx *store.Tx, c Cost) (bool, error) {
	known, err := knownFailures(tx, c.id(), c.Key)
	return len(triage.WithCause(known, c.Finding)) > 0, err
}

// AddRunCost counts a run's last round, and the card time of its jobs, against each flaky test that failed or was retried in it.
// The failures of a run that a quarantine has passed cost nothing, which its stored triage tells.
func AddRunCost(tx *store.Tx, run ci.Run) error {
	triaged, err := baseline.TriageOf(tx, run.ID)
	if err != nil {
		return err
	}
	ran := lists.Filter(run.Jobs, func(job ci.Job) bool { return job.Round == run.Round && job.Outcome.Conclusive() })
	jobs, err := store.Convert(ran, nil, func(job ci.Job) (triage.Result, error) {
		result, err := resultOf(tx, job)
		if triaged.OnlyQuarantined() {
			result.Results.Failures = nil
		}
		return result, err
	})
	if err != nil {
		return err
	}
	return addJobCosts(tx, run.Repository.ID, run.ID, run.Round, jobs)
}

func addJobCosts(tx *store.Tx, repositoryID, runID int64, round int, jobs []triage.Result) error {
	for _, job := range jobs {
		if len(job.Failed()) > triage.MaxFlakes {
			continue
		}
		for _, failed := range job.Failed() {
			c := Cost{RepositoryID: repositoryID, Key: job.JobKey, Test: failed.Test, Finding: failed.Finding, RunID: runID}
			if known, err := hasKnownCause(tx, c); err != nil {
				return err
			} else if !known {
				continue
			}
			// The round counts once, in however many of its jobs the test failed.
			ofRound, ofJob := c.row(fmt.Sprint("round ", round), job.EndedAt), c.row(fmt.Sprint("attempt ", job.AttemptID), job.EndedAt)
			ofRound.Runs, ofJob.CardTime = 1, lostCardTime(job.Job)
			if err := errors.Join(tx.AddFlakeCost(ofRound), tx.AddFlakeCost(ofJob)); err != nil {
				return err
			}
		}
	}
	return nil
}

// lostCardTime is that of the attempts of a job's round. The one that passed after a retry was needed in any case.
func lostCardTime(job ci.Job) (lost time.Duration) {
	for _, a := range job.FailedAttempts {
		lost += a.CardTime
	}
	if job.PassedOnRetry() {
		return lost
	}
	return lost + job.CardTime()
}
