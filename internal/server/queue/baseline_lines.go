package queue

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// maxBuildsForLines bounds the queries that a claim makes for a job that no integration build passes.
const maxBuildsForLines = 10

func (q *Queue) baselineLinesPath(attemptID int64) string {
	return q.attemptPath("logs", attemptID, ".lines")
}

// KeepBaselineLines digests the log of an integration build's job, for the headlines of later jobs.
// It reads the stored log, in which secrets are masked. A failure costs only better headlines, so it is just logged.
func (q *Queue) KeepBaselineLines(attemptID int64) {
	if q.options.DataDir == "" {
		return
	}
	if err := store.IgnoreNotFound(q.writeBaselineLines(attemptID)); err != nil {
		q.log.Warn("cannot keep the error lines of an integration build's log", zap.Int64("attempt", attemptID), zap.Error(err))
	}
}

func (q *Queue) writeBaselineLines(attemptID int64) error {
	reader, err := report.NewReader(report.Patterns(q.config().LogPatterns))
	if err != nil {
		return err
	}
	log, err := q.OpenLog(attemptID)
	if err != nil {
		return err
	}
	defer log.Close()
	defer time.AfterFunc(logReadingLimit, func() { log.Close() }).Stop()
	lines, _ := reader.ReadBaseline(log) // the lines before an error serve too
	if len(lines) == 0 {
		return nil
	}
	return q.keepWhole(context.Background(), attemptID, q.baselineLinesPath(attemptID), bytes.NewReader(lines))
}

// BaselineLines returns those of the nearest integration build in which a job passed, among the builds that
// its run may see. It asks nothing of GitHub, and returns none if anything fails, since a job can do without.
func (q *Queue) BaselineLines(ctx context.Context, runID int64, run ci.RunSpec, key ci.JobKey) report.Baseline {
	if q.baselines == nil || q.options.DataDir == "" || run.Unasked() {
		return nil
	}
	attemptID, err := store.Get(ctx, q.store, func(tx *store.Tx) (int64, error) { return q.nearestPass(tx, runID, run, key) })
	var lines []byte
	if err == nil && attemptID != 0 {
		lines, err = os.ReadFile(q.baselineLinesPath(attemptID))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		q.log.Warn("cannot read the error lines of an integration build's log", zap.Int64("run", runID), zap.Error(err))
	}
	return lines
}

// nearestPass returns 0 if there is none.
func (q *Queue) nearestPass(tx *store.Tx, runID int64, run ci.RunSpec, key ci.JobKey) (attemptID int64, err error) {
	builds, err := q.baselines.Candidates(tx, runID, run)
	if err != nil {
		return 0, err
	}
	for _, id := range builds[:min(len(builds), maxBuildsForLines)] {
		jobID, err := tx.JobIDOf(id, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return 0, err
		}
		job, err := tx.JobByID(jobID)
		if err != nil {
			return 0, err
		} else if ci.Outcome(job.Outcome) != ci.OutcomePassed {
			continue
		}
		row, err := tx.RunByID(id)
		if err != nil {
			return 0, err
		}
		if build, err := runWithoutJobs(row); err != nil || run.MaySee(build.RunSpec) {
			return job.AttemptID, err
		}
	}
	return 0, nil
}
