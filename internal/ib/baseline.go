package ib

import (
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
)

// baselineDepth is how many builds back a job's baseline is looked for.
const baselineDepth = 10

// BaselineRuns returns the runs whose artifacts a job of some run may get, newest first.
func BaselineRuns(tx *store.Tx, run queue.RunSpec) ([]int64, error) {
	if len(run.Checkouts) == 0 {
		return nil, nil
	}
	own := run.Checkouts[0]
	builds, err := Finished(tx, own.Repository.ID, own.BaseBranch, run.Target, baselineDepth)
	var ids []int64
	for _, b := range builds {
		ids = append(ids, b.RunID)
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
