package queue

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// pruneBatch is small, so that a backlog of old files does not hold up leases and deadlines.
const pruneBatch = 20

// prune removes the files of the runs that ended longer ago than they are kept.
func (q *Queue) prune(ctx context.Context) error {
	if q.options.DataDir == "" {
		return nil
	}
	storage := q.storage()
	return errors.Join(q.pruneFiles(ctx, store.RunLogs, storage.KeepLogs), q.pruneFiles(ctx, store.RunArtifacts, storage.KeepArtifacts))
}

// pathsOf names an attempt's log or artifacts, and what was made of them.
func (q *Queue) pathsOf(files store.RunFiles, attemptID int64) []string {
	if files == store.RunLogs {
		return []string{q.logPath(attemptID), q.baselineLinesPath(attemptID)}
	}
	return []string{q.artifactsPath(attemptID), q.gzipPath(attemptID), q.uploadsPath(attemptID)}
}

// isSpared tells whether a run's files are those of a baseline.
func (q *Queue) isSpared(tx *store.Tx, runID int64, files store.RunFiles) (bool, error) {
	if q.baselines == nil {
		return false, nil
	}
	return q.baselines.Keeps(tx, runID, files)
}

func (q *Queue) pruneFiles(ctx context.Context, files store.RunFiles, keep time.Duration) error {
	if keep == 0 {
		return nil
	}
	runs, err := store.Get(ctx, q.store, func(tx *store.Tx) ([]store.Run, error) {
		return q.runsToPrune(tx, files, tx.OlderThan(keep))
	})
	for _, run := range runs {
		err = errors.Join(err, q.pruneRun(ctx, files, run))
	}
	return err
}

// runsToPrune looks past the runs that are spared, which stay the oldest.
func (q *Queue) runsToPrune(tx *store.Tx, files store.RunFiles, endedBy time.Time) (due []store.Run, err error) {
	for offset := 0; len(due) == 0; offset += pruneBatch {
		runs, err := tx.RunsToPrune(files, endedBy, offset, pruneBatch)
		if err != nil || len(runs) == 0 {
			return runs, err
		}
		for _, run := range runs {
			if spared, err := q.isSpared(tx, run.ID, files); err != nil {
				return nil, err
			} else if !spared {
				due = append(due, run)
			}
		}
	}
	return due, nil
}

// pruneRun gives the files up before it removes them, so that no retest counts
// on them, and notes it only afterwards, so that a crash leaves none behind.
func (q *Queue) pruneRun(ctx context.Context, files store.RunFiles, run store.Run) error {
	var attempts []store.Attempt
	err := q.store.Write(ctx, func(tx *store.Tx) error {
		current, _, err := tx.LockRun(run.ID)
		if err != nil || current.Round != run.Round {
			return err
		}
		attempts, err = tx.AttemptsOfRun(run.ID)
		switch {
		case err != nil:
			return err
		case files == store.RunArtifacts:
			return tx.GiveUpArtifacts(run.ID)
		case ownerOf(run).Origin.Rules().KeepsPassedTests:
			return nil
		}
		return tx.DeletePassedTests(run.ID)
	})
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		if err := q.remove(q.pathsOf(files, attempt.ID)...); err != nil {
			return err
		}
	}
	return q.store.Write(ctx, func(tx *store.Tx) error { return tx.SetRunPruned(files, run) })
}
