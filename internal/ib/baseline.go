package ib

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
)

// baselineDepth is how many builds back a job's baseline is looked for.
const baselineDepth = 10

// BaselineRuns returns the runs whose artifacts a job of some run may get, newest first.
// What was built from a private repository never reaches a run on public ones.
func BaselineRuns(tx *store.Tx, run queue.RunSpec) ([]int64, error) {
	if len(run.Checkouts) == 0 {
		return nil, nil
	}
	own := run.Checkouts[0]
	trusted := own.Private || run.Owner.Kind == queue.OwnerIB && slices.ContainsFunc(run.Checkouts, func(c queue.Checkout) bool { return c.Private })
	builds, err := Finished(tx, own.Repository.ID, own.BaseBranch, run.Target, baselineDepth)
	var ids []int64
	for _, b := range builds {
		if trusted || !b.Private() {
			ids = append(ids, b.RunID)
		}
	}
	return ids, err
}

// IsBaseline tells whether a run is the newest with results of a build that is
// still configured. On a quiet branch that may be older than files are kept.
func IsBaseline(tx *store.Tx, cfg *config.Config, runID int64) (bool, error) {
	builds, err := load(tx)(tx.IBsOfRun(runID))
	if err != nil || len(builds) == 0 || builds[0].Definition(cfg) == nil {
		return false, err
	}
	own := builds[0].Commits[0]
	newest, err := Finished(tx, own.RepositoryID, own.Branch, builds[0].Target, 1)
	return len(newest) > 0 && newest[0].RunID == runID, err
}
