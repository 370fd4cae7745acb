package store

import "time"

// ExecutorLane sends a pull request's requests to the external executor or, with Number 0, a repository's integration builds.
const ExecutorLane LaneKind = "jenkins"

// Handover is the request to the external executor to start a run, or to abort it.
type Handover struct {
	ID, RunID int64
	Abort     bool
	// DueAt is when to try it or to look at its build. It is zero once nothing is left to do.
	CreatedAt, SentAt, DueAt time.Time
	// Notes are the sender's.
	Notes string
}

const selectHandovers = `SELECT id, run_id, is_abort, created_at, sent_at, due_at, notes FROM handovers `

func handoverFields(h *Handover) []any {
	return []any{&h.ID, &h.RunID, &h.Abort, instant{&h.CreatedAt}, instant{&h.SentAt}, instant{&h.DueAt}, &h.Notes}
}

// EnqueueStart has a run handed to the external executor, after its lane's pending requests.
func (tx *Tx) EnqueueStart(lane ThreadID, runID int64) error {
	return tx.addHandover(lane, runID, false)
}

// EnqueueAbort has the external executor told, once, to stop a run.
func (tx *Tx) EnqueueAbort(lane ThreadID, runID int64) error {
	return tx.addHandover(lane, runID, true)
}

func (tx *Tx) addHandover(lane ThreadID, runID int64, abort bool) error {
	// The lane is locked first, as its holder does.
	if err := tx.wake(lane.Lane(ExecutorLane), tx.Now(), Essential); err != nil {
		return err
	}
	return tx.do(`INSERT INTO handovers (run_id, is_abort, repository_id, number, created_at, due_at)
		VALUES ($1, $2, $3, $4, $5, $5) ON CONFLICT DO NOTHING`, runID, abort, lane.RepositoryID, lane.Number, millis(tx.Now()))
}

// OpenHandovers lists those of a lane that need more work, oldest first.
func (tx *Tx) OpenHandovers(lane ThreadID) ([]Handover, error) {
	return collect(tx, handoverFields, selectHandovers+`WHERE repository_id = $1 AND number = $2 AND due_at > 0 ORDER BY id`, lane.RepositoryID, lane.Number)
}

// StartOf returns the request that starts a run, or ErrNotFound.
func (tx *Tx) StartOf(runID int64) (Handover, error) {
	return first(tx, handoverFields, selectHandovers+`WHERE run_id = $1 AND NOT is_abort`, runID)
}

// SaveHandover stores the progress of one whose lane the transaction holds.
func (tx *Tx) SaveHandover(h Handover) error {
	return tx.do(`UPDATE handovers SET sent_at = $2, due_at = $3, notes = $4 WHERE id = $1`, h.ID, millis(h.SentAt), millis(h.DueAt), h.Notes)
}
