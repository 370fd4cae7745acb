package store

import "time"

// A mark is a named time that all replicas share. Marks are the rows of the table "turns".

// lockName locks a name until the commit. The next statement returns its error.
func (tx *Tx) lockName(name string) { _ = tx.setMark(name, time.Time{}) }

func (tx *Tx) setMark(name string, at time.Time) error {
	return tx.do(`INSERT INTO turns (name, taken_at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET taken_at = excluded.taken_at`, name, millis(at))
}

// mark returns the zero time for one that was never set.
func (tx *Tx) mark(name string) (time.Time, error) {
	return tx.queryTime(`SELECT taken_at FROM turns WHERE name = $1`, name)
}

// WaitUntil has every replica wait for something, by name. It never shortens a wait.
func (tx *Tx) WaitUntil(name string, until time.Time) error {
	return tx.do(`INSERT INTO turns (name, taken_at) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET taken_at = excluded.taken_at WHERE turns.taken_at < excluded.taken_at`,
		"wait for "+name, millis(until))
}

// WaitEnds returns when the wait for something is over, or the zero time if there is none now.
func (tx *Tx) WaitEnds(name string) (time.Time, error) {
	return tx.queryTime(`SELECT taken_at FROM turns WHERE name = $1 AND taken_at > $2`, "wait for "+name, millis(tx.Now()))
}
