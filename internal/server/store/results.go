package store

// SaveResults replaces what an attempt's reports came to. The tests that passed
// are kept apart, since they are many and seldom read.
func (tx *Tx) SaveResults(attemptID int64, results string, passed []byte) error {
	tx.step(`INSERT INTO results (attempt_id, results) VALUES ($1, $2)
		ON CONFLICT (attempt_id) DO UPDATE SET results = excluded.results`, attemptID, results)
	if err := tx.do(`DELETE FROM passed_tests WHERE attempt_id = $1`, attemptID); err != nil || len(passed) == 0 {
		return err
	}
	return tx.do(`INSERT INTO passed_tests (attempt_id, tests) VALUES ($1, $2)`, attemptID, passed)
}

// ResultsOf returns an attempt's results, or ErrNotFound.
func (tx *Tx) ResultsOf(attemptID int64) (string, error) {
	return value[string](tx, `SELECT results FROM results WHERE attempt_id = $1`, attemptID)
}

// PassedTestsOf returns the tests that passed in an attempt, or ErrNotFound.
func (tx *Tx) PassedTestsOf(attemptID int64) ([]byte, error) {
	return value[[]byte](tx, `SELECT tests FROM passed_tests WHERE attempt_id = $1`, attemptID)
}

// DeletePassedTests removes those of every attempt of a run.
func (tx *Tx) DeletePassedTests(runID int64) error {
	return tx.do(`DELETE FROM passed_tests WHERE attempt_id IN (SELECT id FROM attempts WHERE `+attemptsOfRun+`)`, runID)
}

// SaveTriage stores the triage of a round of a run, in place of any earlier one.
func (tx *Tx) SaveTriage(runID int64, round int, report string) error {
	return tx.do(`INSERT INTO triage (run_id, round, report) VALUES ($1, $2, $3)
		ON CONFLICT (run_id) DO UPDATE SET round = excluded.round, report = excluded.report`, runID, round, report)
}

// Triage returns that of a run's present round, or ErrNotFound.
func (tx *Tx) Triage(runID int64) (string, error) {
	return value[string](tx,
		`SELECT report FROM triage JOIN runs ON runs.id = triage.run_id AND runs.round = triage.round WHERE run_id = $1`, runID)
}
