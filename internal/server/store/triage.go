package store

// SaveTriage stores the triage of a round of a run, in place of any earlier one.
func (tx *Tx) SaveTriage(runID int64, round int, report string) error {
	_, err := tx.exec(`INSERT INTO triage (run_id, round, report) VALUES ($1, $2, $3)
		ON CONFLICT (run_id) DO UPDATE SET round = excluded.round, report = excluded.report`, runID, round, report)
	return err
}

// Triage returns that of a run's present round, or ErrNotFound.
func (tx *Tx) Triage(runID int64) (string, error) {
	return scanValue[string](tx.queryRow(
		`SELECT report FROM triage JOIN runs ON runs.id = triage.run_id AND runs.round = triage.round WHERE run_id = $1`, runID))
}
