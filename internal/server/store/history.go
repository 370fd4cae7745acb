package store

import "time"

// runIsOutdated holds for a run that ended before a time, has no files left, and waits for nothing from the external executor.
func runIsOutdated(cutoff string) string {
	return `ended_at > 0 AND ended_at < ` + cutoff + ` AND logs_pruned_for >= ended_at AND artifacts_pruned_for >= ended_at
		AND NOT EXISTS (SELECT 1 FROM handovers WHERE run_id = runs.id AND due_at > 0)`
}

// RunsCreatedBefore lists up to limit, oldest first. They start after the given one, which may be the zero value.
func (tx *Tx) RunsCreatedBefore(cutoff time.Time, after Run, limit int) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE created_at < $1 AND (created_at, id) > ($2, $3) ORDER BY created_at, id LIMIT $4`,
		millis(cutoff), millis(after.CreatedAt), after.ID, limit)
}

// LockIfOutdated locks a run that ended before a time, and whose files have been pruned. It is false for any other.
func (tx *Tx) LockIfOutdated(runID int64, cutoff time.Time) (bool, error) {
	found, err := column[int64](tx, `SELECT id FROM runs WHERE id = $1 AND `+runIsOutdated("$2")+
		` AND id NOT IN (SELECT run_id FROM card_drains)`+tx.forUpdate(), runID, millis(cutoff))
	return len(found) > 0, err
}

// DeleteRun deletes a locked run with its jobs, attempts, results, triage and hand-overs.
func (tx *Tx) DeleteRun(runID int64) error {
	lastJob, err := value[int64](tx, `SELECT COALESCE(MAX(id + 0), 0) FROM jobs WHERE run_id = $1`, runID)
	if err != nil {
		return err
	}
	tx.step(`DELETE FROM runs WHERE id = $1`, runID)
	return tx.do(`UPDATE storage SET last_pruned_run = CASE WHEN last_pruned_run < $1 THEN $1 ELSE last_pruned_run END,
		last_pruned_job = CASE WHEN last_pruned_job < $2 THEN $2 ELSE last_pruned_job END WHERE id = 1`, runID, lastJob)
}

// ibIsSuperseded holds for a build that needs no more work, and after which its series has both started another and fired another slot.
// It takes the present time as $2.
const ibIsSuperseded = `NOT ` + ibPending + ` AND NOT EXISTS (SELECT 1 FROM ib_commits WHERE ib_id = b.id AND tag = 'owed')
	AND EXISTS (` + laterIB + ` AND (b.run_id = 0 OR n.run_id > b.run_id))
	AND (b.slot = 0 OR EXISTS (` + laterIB + ` AND n.slot > b.slot AND n.slot <= $2))`

const laterIB = `SELECT 1 FROM ibs n WHERE n.series = b.series AND n.arch = b.arch AND n.id > b.id AND n.lane = b.lane`

// DeleteIB deletes a build, unless its series or its schedule still goes by it. Its run is left to the caller.
func (tx *Tx) DeleteIB(id int64) (deleted bool, err error) {
	found, err := column[int64](tx, `SELECT id FROM ibs b WHERE id = $1 AND `+ibIsSuperseded, id, millis(tx.Now()))
	if len(found) == 0 {
		return false, err
	}
	tx.step(`DELETE FROM ib_commits WHERE ib_id = $1`, id)
	return tx.changes(`DELETE FROM ibs WHERE id = $1`, id)
}

// SkippedIBs lists up to limit builds that were skipped before a time, and that DeleteIB would delete.
func (tx *Tx) SkippedIBs(cutoff time.Time, limit int) ([]int64, error) {
	return column[int64](tx, `SELECT id FROM ibs b WHERE skipped_at > 0 AND skipped_at < $1 AND `+ibIsSuperseded+` ORDER BY skipped_at LIMIT $3`,
		millis(cutoff), millis(tx.Now()), limit)
}

// Breakages returns what is stored of every branch's failures.
func (tx *Tx) Breakages() ([]string, error) {
	return column[string](tx, `SELECT state FROM ib_breakages`)
}

// PruneLeftovers deletes up to batch rows of each small table that would otherwise grow, and tells whether more may be left.
func (tx *Tx) PruneLeftovers(cutoff time.Time, batch int) (more bool, err error) {
	// A process that another replaced so long ago is not coming back.
	sessions, _ := tx.exec(`DELETE FROM runner_sessions WHERE (runner_id, session) IN (SELECT runner_id, session FROM runner_sessions s
		WHERE started_at < (SELECT MAX(started_at) FROM runner_sessions WHERE runner_id = s.runner_id AND started_at < $1) LIMIT $2)`, millis(cutoff), batch)
	// These are of threads that were never stored, as in a repository that is not configured.
	lanes, _ := tx.exec(`DELETE FROM lanes WHERE `+laneIsIdle+` AND (kind, repository_id, number) IN (SELECT kind, repository_id, number FROM lanes l
		WHERE kind IN (`+threadLaneKinds+`) AND number > 0 AND `+laneIsIdle+` AND memory = ''
			AND NOT EXISTS (SELECT 1 FROM threads WHERE repository_id = l.repository_id AND number = l.number) LIMIT $1)`, batch)
	return max(sessions, lanes) >= int64(batch), tx.failed
}

// FoldCardTime adds up the days before a time as day 0, so that the totals stay.
func (tx *Tx) FoldCardTime(cutoff time.Time) error {
	fields := func(t *CardTime) []any { return []any{&t.Flavour, &t.Present, &t.Busy} }
	days, _ := collect(tx, fields, `DELETE FROM card_time WHERE day > 0 AND day < $1 RETURNING flavour, present, busy`, dayOf(cutoff))
	for _, t := range days {
		_ = tx.addCardTime(t, 0)
	}
	return tx.failed
}
