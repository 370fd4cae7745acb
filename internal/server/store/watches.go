package store

import "time"

// Watch is a thread's interest in a pull request, named as "owner/name#n".
type Watch struct {
	Thread  ThreadID
	Watched string
}

// SetWatches replaces the pull requests that a thread must hear of.
func (tx *Tx) SetWatches(id ThreadID, watched []string) error {
	tx.step(`DELETE FROM watches WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	for _, name := range watched {
		tx.step(`INSERT INTO watches (repository_id, number, watched, checked_at) VALUES ($1, $2, $3, $4)`,
			id.RepositoryID, id.Number, name, millis(tx.Now()))
	}
	return tx.failed
}

// Watchers returns the threads that must hear of a pull request.
func (tx *Tx) Watchers(watched string) ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM watches WHERE watched = $1 ORDER BY repository_id, number`, watched)
}

// TakeStaleWatches returns the watches not checked for a while, and marks them checked.
func (tx *Tx) TakeStaleWatches(age time.Duration) ([]Watch, error) {
	fields := func(w *Watch) []any { return []any{&w.Thread.RepositoryID, &w.Thread.Number, &w.Watched} }
	return collect(tx, fields, `UPDATE watches SET checked_at = $1 WHERE checked_at <= $2 RETURNING repository_id, number, watched`,
		millis(tx.Now()), millis(tx.Now().Add(-age)))
}
