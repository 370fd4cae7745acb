package store

import "time"

// ExternalRun is what is kept beside a run that something else carries out.
type ExternalRun struct {
	RunID int64
	// DeadlineAt is zero once the run has ended.
	DeadlineAt time.Time
	ResultText string
}

// SaveExternalRun adds or replaces it, for a run that is new or locked.
func (tx *Tx) SaveExternalRun(r ExternalRun) error {
	return tx.do(`INSERT INTO external_runs (run_id, deadline_at, result_text) VALUES ($1, $2, $3)
		ON CONFLICT (run_id) DO UPDATE SET deadline_at = excluded.deadline_at, result_text = excluded.result_text`,
		r.RunID, millis(r.DeadlineAt), r.ResultText)
}

// ExternalRunByID returns ErrNotFound for an ordinary run.
func (tx *Tx) ExternalRunByID(runID int64) (ExternalRun, error) {
	r := ExternalRun{RunID: runID}
	err := tx.queryRow(`SELECT deadline_at, result_text FROM external_runs WHERE run_id = $1`, runID).Scan(instant{&r.DeadlineAt}, &r.ResultText)
	return r, err
}

// OverdueExternalRuns lists up to limit that are past their deadline.
func (tx *Tx) OverdueExternalRuns(limit int) ([]int64, error) {
	return column[int64](tx, `SELECT run_id FROM external_runs WHERE deadline_at > 0 AND deadline_at <= $1
		ORDER BY deadline_at LIMIT $2`, millis(tx.Now()), limit)
}

// PostponeExternalDeadlines keeps every unfinished external run open at least until then.
func (tx *Tx) PostponeExternalDeadlines(until time.Time) error {
	return tx.do(`UPDATE external_runs SET deadline_at = $1 WHERE deadline_at > 0 AND deadline_at < $1`, millis(until))
}
