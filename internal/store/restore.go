package store

import "time"

// restoredMark is the row of turns that holds the time of the latest restore.
const restoredMark = "restored"

// RestoredAt returns when the database was first opened after its latest restore, or the zero time.
func (tx *Tx) RestoredAt() (at time.Time, err error) {
	err = tx.queryRow(`SELECT MAX(taken_at) FROM turns WHERE name = $1`, restoredMark).Scan(instant{&at})
	return at, err
}
