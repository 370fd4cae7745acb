package store

// ThreadWrite is a pending write, with its thread.
type ThreadWrite struct {
	Thread ThreadID
	Write
}

// MarkAllTried marks every write as one that may have been sent, and lists them.
func (tx *Tx) MarkAllTried() ([]ThreadWrite, error) {
	fields := func(w *ThreadWrite) []any {
		return []any{&w.Thread.RepositoryID, &w.Thread.Number, &w.ID, &w.Version, &w.Kind, &w.Body}
	}
	return collect(tx, fields, `UPDATE outbox SET tried = TRUE RETURNING repository_id, number, id, version, kind, body`)
}

// DropMessages removes the messages of one kind from every inbox.
func (tx *Tx) DropMessages(kind string) error {
	return tx.do(`DELETE FROM inbox WHERE kind = $1`, kind)
}

// OpenThreads lists those of every repository.
func (tx *Tx) OpenThreads() ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM threads WHERE is_open ORDER BY repository_id, number`)
}

// PresumeHandedOver takes the requests that wait for the external executor as sent, and returns their runs.
func (tx *Tx) PresumeHandedOver() (runIDs []int64, err error) {
	return column[int64](tx, `UPDATE handovers SET sent_at = $1, due_at = 0 WHERE due_at > 0 AND sent_at = 0 RETURNING run_id`, millis(tx.Now()))
}

// SkipPastIBs skips the builds that wait, and every slot up to now.
func (tx *Tx) SkipPastIBs(reason string) error {
	tx.step(`UPDATE ibs SET skipped_at = $1, detail = $2 WHERE run_id = 0 AND skipped_at = 0`, millis(tx.Now()), reason)
	return tx.do(`UPDATE ib_clocks SET served_until = $1 WHERE served_until < $1`, millis(tx.Now()))
}
