package store

import (
	"fmt"
	"time"
)

// WritesSent counts the writes of the last while, for each installation that has a served repository.
func (tx *Tx) WritesSent(within time.Duration) (map[int64]int, error) {
	return collectMap[int64, int](tx, `SELECT id, (SELECT COUNT(*) FROM sent_writes WHERE installation_id = served.id AND at > $1)
		FROM (SELECT DISTINCT installation_id AS id FROM repositories WHERE served_since > 0) AS served`, millis(tx.Now().Add(-within)))
}

// Allowance is how many writes may be sent in a sliding window of at most an hour.
type Allowance struct {
	Writes int
	Window time.Duration
}

// SpendWrite counts one write against an installation if every allowance has room.
// Otherwise it returns the time at which they will.
func (tx *Tx) SpendWrite(installationID int64, allowances ...Allowance) (notBefore time.Time, err error) {
	// Replicas count one at a time.
	tx.lockName(fmt.Sprint("writes ", installationID))
	last, err := value[int64](tx, `SELECT COALESCE(MAX(number), 0) FROM sent_writes WHERE installation_id = $1`, installationID)
	if err != nil {
		return notBefore, err
	}
	for _, a := range allowances {
		// The window is full while it still holds the write that many back.
		filledAt, err := tx.queryTime(`SELECT at FROM sent_writes WHERE installation_id = $1 AND number = $2 AND at > $3`,
			installationID, last+1-int64(max(a.Writes, 1)), millis(tx.Now().Add(-a.Window)))
		if err != nil {
			return notBefore, err
		}
		if free := filledAt.Add(a.Window); !filledAt.IsZero() && free.After(notBefore) {
			notBefore = free
		}
	}
	if !notBefore.IsZero() {
		return notBefore, nil
	}
	return notBefore, tx.do(`INSERT INTO sent_writes (installation_id, number, at) VALUES ($1, $2, $3)`, installationID, last+1, millis(tx.Now()))
}
