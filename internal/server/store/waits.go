package store

import (
	"errors"
	"time"
)

// WaitUntil has every replica wait for something, by name. It never shortens a wait.
func (tx *Tx) WaitUntil(name string, until time.Time) error {
	_, err := tx.exec(`INSERT INTO turns (name, taken_at) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET taken_at = excluded.taken_at WHERE turns.taken_at < excluded.taken_at`,
		"wait for "+name, millis(until))
	return err
}

// WaitEnds returns when the wait for something is over, or the zero time if there is none now.
func (tx *Tx) WaitEnds(name string) (until time.Time, err error) {
	err = tx.queryRow(`SELECT taken_at FROM turns WHERE name = $1 AND taken_at > $2`, "wait for "+name, millis(tx.Now())).Scan(instant{&until})
	if errors.Is(err, ErrNotFound) {
		return time.Time{}, nil
	}
	return until, err
}
