package store

import "errors"

// Failure tells how a thread's inbox is doing.
type Failure struct {
	// Count is that of the turns in a row that ended in an error, and Error the last.
	Count int
	Error string
	// Excused errors pass by themselves, as a rate limit does.
	Excused bool
	// Idle says that the inbox has nothing to do.
	Idle bool
}

// InboxFailure returns that of a thread, which need not be known.
func (tx *Tx) InboxFailure(id ThreadID) (f Failure, err error) {
	err = tx.queryRow(`SELECT failures, last_error, failing_since = 0, due_at = 0 AND expires_at = 0 FROM lanes
		WHERE kind = $1 AND repository_id = $2 AND number = $3`, InboxLane, id.RepositoryID, id.Number).
		Scan(&f.Count, &f.Error, &f.Excused, &f.Idle)
	if errors.Is(err, ErrNotFound) {
		return Failure{Idle: true}, nil
	}
	return f, err
}
