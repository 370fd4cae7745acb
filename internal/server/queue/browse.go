package queue

import (
	"cmp"
	"math"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// RunsBefore lists runs without their jobs, newest first: those with an id below
// before, or from the newest on if that is 0.
func (q *Queue) RunsBefore(tx *store.Tx, filter store.RunFilter, before int64, limit int) ([]ci.Run, error) {
	rows, err := tx.RunsBefore(filter, cmp.Or(before, math.MaxInt64), limit)
	return store.Convert(rows, err, runWithoutJobs)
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
	Cards  []string
	// Outcome is empty while it runs.
	Outcome            ci.Outcome
	Detail             string
	StartedAt, EndedAt time.Time
	Environment        map[string]string
	// ArtifactBytes stays as it was when the archive is pruned.
	ArtifactBytes              int64
	LogPruned, ArtifactsPruned bool
	// LogEvicted and ArtifactsEvicted say that they were pruned before their time, to make room.
	LogEvicted, ArtifactsEvicted bool
}

// Attempts lists a job's attempts of all rounds, oldest first.
func (q *Queue) Attempts(tx *store.Tx, jobID int64) ([]Attempt, error) {
	rows, err := tx.AttemptsOfJob(jobID)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	pruned, err := tx.LogsPrunedThrough(rows[0].RunID)
	logsEvicted, logsErr := tx.EvictedThrough(store.RunLogs, rows[0].RunID)
	artifactsEvicted, artifactsErr := tx.EvictedThrough(store.RunArtifacts, rows[0].RunID)
	return store.Convert(rows, cmp.Or(err, logsErr, artifactsErr), func(row store.Attempt) (Attempt, error) {
		environment, err := decode[map[string]string](row.Environment)
		cards, cardsErr := decode[[]string](row.Cards)
		startedBy := func(t time.Time) bool { return !cmp.Or(row.StartedAt, row.EndedAt).After(t) }
		return Attempt{
			ID: row.ID, Runner: row.Runner, Outcome: ci.Outcome(row.Outcome), Detail: row.Detail, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
			ArtifactBytes: row.ArtifactBytes, ArtifactsPruned: row.ArtifactsPruned, LogPruned: startedBy(pruned) || startedBy(logsEvicted),
			LogEvicted: startedBy(logsEvicted), ArtifactsEvicted: row.ArtifactsPruned && startedBy(artifactsEvicted), Environment: environment,
			Cards: cards,
		}, cmp.Or(err, cardsErr)
	})
}

// QueuedByFlavour counts the queued jobs of each flavour that has any, up to one more than MaxPlace.
func (q *Queue) QueuedByFlavour(tx *store.Tx) (map[string]int, error) {
	flavours, err := tx.QueuedFlavours()
	counts := map[string]int{}
	for _, flavour := range flavours {
		if counts[flavour], err = tx.CountQueuedOfFlavour(flavour, MaxPlace+1); err != nil {
			break
		}
	}
	return counts, err
}
