package retention

import (
	"context"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func isOfBuild(run store.Run) bool { return run.Owner.Kind == string(ci.OriginIB) }

func (r *round) oldRuns(tx *store.Tx, after store.Run) ([]store.Run, error) {
	return tx.RunsCreatedBefore(r.cutoff, after, batch)
}

// pruneRuns takes those of integration builds last, since the others that stay need their baselines.
func (r *round) pruneRuns(ctx context.Context) (err error) {
	r.runs, err = inBatches(ctx, r.Store, r.oldRuns, r.pruneRun)
	if err != nil {
		return err
	}
	needed, err := store.Get(ctx, r.Store, r.neededBuilds)
	if err != nil {
		return err
	}
	builds, err := inBatches(ctx, r.Store, r.oldRuns, func(tx *store.Tx, run store.Run) (bool, error) {
		if !isOfBuild(run) || needed[run.ID] {
			return false, nil
		}
		return r.pruneBuild(tx, run)
	})
	r.runs += builds
	return err
}

func (r *round) pruneRun(tx *store.Tx, run store.Run) (bool, error) {
	if isOfBuild(run) {
		return false, nil
	}
	if held, err := r.isHeld(tx, run); held || err != nil {
		return false, err
	}
	if outdated, err := tx.LockIfOutdated(run.ID, r.cutoff); !outdated {
		return false, err
	}
	return true, tx.DeleteRun(run.ID)
}

// neededBuilds finds those that a run may be compared with, or a broken branch's issue names.
func (r *round) neededBuilds(tx *store.Tx) (baseline.Needed, error) {
	needed := baseline.Needed{}
	var last store.Run
	for more := true; more; {
		runs, err := r.oldRuns(tx, last)
		for _, last = range runs {
			if err == nil && !isOfBuild(last) {
				err = needed.AddRun(tx, r.Queue, r.cfg, last.ID)
			}
		}
		if err != nil {
			return nil, err
		}
		more = len(runs) > 0
	}
	if err := needed.AddSeries(tx, r.cfg, last.ID); err != nil {
		return nil, err
	}
	named, err := ib.NamedByBreakages(tx)
	for _, b := range named {
		needed[b.RunID] = true
	}
	return needed, err
}

func (r *round) pruneBuild(tx *store.Tx, run store.Run) (bool, error) {
	if outdated, err := tx.LockIfOutdated(run.ID, r.cutoff); !outdated {
		return false, err
	}
	if deleted, err := tx.DeleteIB(int64(run.Owner.Number)); !deleted {
		return false, err
	}
	return true, tx.DeleteRun(run.ID)
}

func (r *round) pruneSkippedBuilds(ctx context.Context) error {
	list := func(tx *store.Tx, _ int64) ([]int64, error) { return tx.SkippedIBs(r.cutoff, batch) }
	_, err := inBatches(ctx, r.Store, list, (*store.Tx).DeleteIB)
	return err
}
