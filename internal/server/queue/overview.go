package queue

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// QueuedJob is a job that waits for a runner.
type QueuedJob struct {
	ID, Run  int64
	Stage    string
	QueuedAt time.Time
}

// QueuedJobs lists a flavour's in order, without the first skip. The flavour of jobs without a GPU is "".
func (q *Queue) QueuedJobs(tx *store.Tx, flavour string, skip, limit int) ([]QueuedJob, error) {
	rows, err := tx.QueuedJobs(flavour, skip, limit)
	jobs := make([]QueuedJob, len(rows))
	for i, row := range rows {
		jobs[i] = QueuedJob{ID: row.ID, Run: row.RunID, Stage: row.Stage, QueuedAt: row.QueuedAt}
	}
	return jobs, err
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
