package flaky

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// QuarantinesOf returns the quarantines in force for the tests that failed in a job.
func QuarantinesOf(tx *store.Tx, repositoryID int64, job triage.Result) (triage.Quarantines, error) {
	if len(job.Results.Failures) == 0 {
		return nil, nil
	}
	rows, err := tx.Quarantines(repositoryID)
	found := triage.Quarantines{}
	for _, q := range rows {
		if !q.InForce(tx.Now()) || !slices.ContainsFunc(job.Results.Failures, func(c report.Case) bool { return c.Test == q.Test }) {
			continue
		}
		known, err := knownFailures(tx, q.TestID, job.JobKey)
		if err != nil {
			return nil, err
		}
		found[q.Test] = triage.Quarantined{Quarantine: triage.Quarantine{By: q.Login, Reason: q.Reason, EndsAt: q.EndsAt}, Known: known}
	}
	return found, err
}

// Excuses tells whether a job has failed by quarantined tests alone, so that the jobs which need it may run.
// The run's triage decides whether it passes.
func Excuses(tx *store.Tx, repositoryID int64, job ci.Job) (bool, error) {
	result, err := resultOf(tx, job)
	if err != nil {
		return false, err
	}
	quarantines, err := QuarantinesOf(tx, repositoryID, result)
	return quarantines.Excuses(result), err
}
