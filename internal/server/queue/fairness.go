package queue

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// turnSpacing is how much later a run counts as asked for, for each unfinished run of its share.
	turnSpacing = 30 * time.Minute
	// maxTurnsBehind bounds those counted, and so how long a run can be overtaken.
	maxTurnsBehind = 48
)

// nextTurn is a time, fixed once, so the queue's index holds the fair order and
// nothing starves: no ordinary run asked for after that time can go first.
func nextTurn(tx *store.Tx, share string) (int64, error) {
	unfinished, last, err := tx.UnfinishedRuns(share, maxTurnsBehind)
	return max(last, tx.Now().Add(time.Duration(unfinished)*turnSpacing).UnixMilli()), err
}
