package queue

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// sharePenalty puts a run further back in the queue, for each unfinished run of its share.
	sharePenalty = 30 * time.Minute
	// maxCountedRuns bounds those runs, and so for how long a run can be overtaken.
	maxCountedRuns = 48
)

// nextPosition returns a new run's position in the queue: a time, in milliseconds, that is fixed once.
// So the queue's index holds the fair order, and nothing starves: no ordinary run asked for after that time goes first.
func nextPosition(tx *store.Tx, share string) (int64, error) {
	unfinished, last, err := tx.UnfinishedRuns(share, maxCountedRuns)
	return max(last, tx.Now().Add(time.Duration(unfinished)*sharePenalty).UnixMilli()), err
}
