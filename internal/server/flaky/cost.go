package flaky

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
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
	_, err := addCost(tx, c, c.Key.Name(), tx.Now())
	return err
}

func addCost(tx *store.Tx, c Cost, part string, at time.Time) (counts bool, _ error) {
	id := store.TestID{RepositoryID: c.RepositoryID, Test: c.Test}
	known, err := knownFailures(tx, id, c.Key)
	if len(triage.WithCause(known, c.Finding)) == 0 {
		return false, err
	}
	return true, tx.AddFlakeCost(store.FlakeCost{TestID: id, RunID: c.RunID, Part: part, Runs: c.Runs, CardTime: c.CardTime, SpentAt: at})
}

// AddRunCost counts a round of a run, and the card time of its jobs, against each flaky test that failed or was retried in it.
func AddRunCost(tx *store.Tx, run ci.Run) error {
	counted := map[string]bool{}
	for _, job := range run.Jobs {
		if job.Round != run.Round || !job.Outcome.Conclusive() {
			continue
		}
		result, err := resultOf(tx, job)
		if err != nil {
			return err
		}
		if failed := result.Failed(); len(failed) <= triage.MaxFlakes {
			for _, c := range failed {
				counts, err := addJobCost(tx, run.Repository.ID, run.ID, job, c, !counted[c.Test])
				if err != nil {
					return err
				}
				counted[c.Test] = counted[c.Test] || counts
			}
		}
	}
	return nil
}

// addJobCost counts the run too for the first of its jobs in which the test failed.
func addJobCost(tx *store.Tx, repositoryID, runID int64, job ci.Job, failed report.Case, first bool) (counts bool, _ error) {
	c := Cost{RepositoryID: repositoryID, Key: job.JobKey, Test: failed.Test, Finding: failed.Finding, RunID: runID}
	if first {
		c.Runs = 1
	}
	if job.UsesGPU() && !job.StartedAt.IsZero() {
		c.CardTime = job.EndedAt.Sub(job.StartedAt) * time.Duration(max(len(job.Cards), 1))
	}
	return addCost(tx, c, fmt.Sprint("attempt ", job.AttemptID), job.EndedAt)
}
