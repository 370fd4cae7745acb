package queue

import (
	"cmp"
	"math"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// RunFilter narrows a list of runs. Its zero value takes all.
type RunFilter struct {
	RepositoryID int64
	// PullRequest is one of that repository.
	PullRequest int
	Unfinished  bool
}

// RunsBefore lists runs without their jobs, newest first: those with an id below
// before, or from the newest on if that is 0.
func (q *Queue) RunsBefore(tx *store.Tx, filter RunFilter, before int64, limit int) ([]ci.Run, error) {
	rows, err := tx.RunsBefore(store.RunFilter{
		RepositoryID: filter.RepositoryID, OwnerKind: string(ci.OriginThread), Number: filter.PullRequest, Unfinished: filter.Unfinished,
	}, cmp.Or(before, math.MaxInt64), limit)
	runs := make([]ci.Run, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		runs[i], err = runWithoutJobs(rows[i])
	}
	return runs, err
}

func runWithoutJobs(row store.Run) (ci.Run, error) {
	spec, err := specOf(row)
	return ci.Run{
		ID: row.ID, RunSpec: spec, Round: row.Round, Outcome: ci.Outcome(row.Outcome), Detail: row.Detail,
		CreatedAt: row.CreatedAt, EndedAt: row.EndedAt,
	}, err
}

// Attempt is one try at a job.
type Attempt struct {
	ID     int64
	Runner string
	// Outcome is empty while it runs.
	Outcome            ci.Outcome
	Detail             string
	StartedAt, EndedAt time.Time
	Environment        map[string]string
	// ArtifactBytes stays as it was when the archive is pruned.
	ArtifactBytes              int64
	LogPruned, ArtifactsPruned bool
}

// Attempts lists a job's attempts of all rounds, oldest first.
func (q *Queue) Attempts(tx *store.Tx, jobID int64) ([]Attempt, error) {
	rows, err := tx.AttemptsOfJob(jobID)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	pruned, err := tx.LogsPrunedThrough(rows[0].RunID)
	attempts := make([]Attempt, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		row := rows[i]
		attempts[i] = Attempt{
			ID: row.ID, Runner: row.Runner, Outcome: ci.Outcome(row.Outcome), Detail: row.Detail, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
			ArtifactBytes: row.ArtifactBytes, ArtifactsPruned: row.ArtifactsPruned, LogPruned: !cmp.Or(row.StartedAt, row.EndedAt).After(pruned),
		}
		attempts[i].Environment, err = decode[map[string]string](row.Environment)
	}
	return attempts, err
}
