package investigate

import (
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// recordFlakes keeps the base's failures of the tests that flake there, and what it took to find that out.
func (j pullJob) recordFlakes(tx *store.Tx, run ci.Run) (err error) {
	found := false
	for _, proof := range j.plan.Proofs {
		if !proof.BaseFlakes {
			continue
		}
		found = true
		for _, t := range j.trials {
			i := slices.IndexFunc(j.Runs, func(r fault.Run) bool { return r.ID == t.job().ID && !r.WithPR })
			if i < 0 {
				continue
			}
			if finding := j.Runs[i].FindingOf(proof.Test); !finding.IsZero() {
				err = errors.Join(err, flaky.RecordFlake(tx, flaky.Flake{
					RepositoryID: run.Repository.ID, Source: flaky.SourceInvestigation, Job: t.job(), RunID: t.RunID, Test: proof.Test, Finding: finding,
				}))
			}
		}
		for _, t := range j.trials {
			err = errors.Join(err, flaky.AddCost(tx, flaky.Cost{
				RepositoryID: run.Repository.ID, Key: j.First.JobKey, Test: proof.Test, Finding: j.First.FindingOf(proof.Test),
				RunID: t.RunID, Runs: 1, CardTime: t.job().CardTime(),
			}))
		}
	}
	if !found || err != nil {
		return err
	}
	return flaky.AddRunCost(tx, run)
}
