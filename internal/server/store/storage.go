package store

import "time"

// Storage is what all replicas know of the data directory, and of what has been pruned.
type Storage struct {
	// Upgraded says that a server used the database before there were limits on history and on the total of files.
	Upgraded bool
	// LastOldRun is the last run from that time, and OldBytes what is left of those runs' artifacts.
	LastOldRun, OldBytes int64
	UsedBytes            int64
	// EvictedAt and RefusedAt are when files were last removed, and an upload refused, for lack of room.
	EvictedAt, RefusedAt time.Time
	// These are the highest ids that retention has deleted.
	LastPrunedRun, LastPrunedJob int64
}

// Storage reads it.
func (tx *Tx) Storage() (s Storage, err error) {
	err = tx.queryRow(`SELECT upgraded, last_old_run, old_bytes, used_bytes, evicted_at, refused_at, last_pruned_run, last_pruned_job FROM storage WHERE id = 1`).
		Scan(&s.Upgraded, &s.LastOldRun, &s.OldBytes, &s.UsedBytes, instant{&s.EvictedAt}, instant{&s.RefusedAt}, &s.LastPrunedRun, &s.LastPrunedJob)
	return s, err
}

// AddUsedBytes counts what one replica has written, less what it has removed.
func (tx *Tx) AddUsedBytes(change int64) error {
	return tx.do(`UPDATE storage SET used_bytes = CASE WHEN used_bytes + $1 > 0 THEN used_bytes + $1 ELSE 0 END WHERE id = 1`, change)
}

// SetUsedBytes replaces the count with a measurement.
func (tx *Tx) SetUsedBytes(used int64) error {
	return tx.do(`UPDATE storage SET used_bytes = $1, old_bytes = (SELECT COALESCE(SUM(artifact_bytes), 0) FROM attempts
		WHERE NOT artifacts_pruned AND job_id IN (SELECT id FROM jobs WHERE run_id IN (
			SELECT id FROM runs WHERE ended_at > artifacts_pruned_for AND id + 0 <= storage.last_old_run))) WHERE id = 1`, used)
}

// NoteRefusal records that an upload found no room.
func (tx *Tx) NoteRefusal() error {
	return tx.do(`UPDATE storage SET refused_at = $1 WHERE id = 1`, millis(tx.Now()))
}

// RunsToEvict lists up to limit runs with an id above lastKept that have ended and still have those files.
// They are in the order of their ends, and start after the given one, which may be the zero value.
func (tx *Tx) RunsToEvict(files RunFiles, lastKept int64, after Run, limit int) ([]Run, error) {
	where := `WHERE ended_at > ` + files.pruned + ` AND ended_at > ` + files.evicted + ` AND id + 0 > $1 AND ended_at >= $2 AND (ended_at > $2 OR id > $3)`
	if files == RunArtifacts {
		where += ` AND EXISTS (SELECT 1 FROM jobs j JOIN attempts a ON a.job_id = j.id WHERE j.run_id = runs.id AND a.artifact_bytes > 0 AND NOT a.artifacts_pruned)`
	}
	return collect(tx, runFields, selectRuns+where+` ORDER BY ended_at, id LIMIT $4`, lastKept, millis(after.EndedAt), after.ID, limit)
}

// SetRunEvicted records that the files which a locked run has are removed to make room.
func (tx *Tx) SetRunEvicted(files RunFiles, run Run) error {
	tx.step(`UPDATE runs SET `+files.evicted+` = $1 WHERE id = $2`, millis(run.EndedAt), run.ID)
	return tx.do(`UPDATE storage SET evicted_at = $1 WHERE id = 1`, millis(tx.Now()))
}

// EvictedThrough is a time by which all of a run's attempts that lost those files to make room had started, or zero.
func (tx *Tx) EvictedThrough(files RunFiles, runID int64) (time.Time, error) {
	return tx.queryTime(`SELECT `+files.evicted+` FROM runs WHERE id = $1`, runID)
}

// EvictedJobs lists the ids of a run's jobs whose artifacts were removed to make room.
func (tx *Tx) EvictedJobs(runID int64) ([]int64, error) {
	return column[int64](tx, `SELECT j.id FROM runs r JOIN jobs j ON j.run_id = r.id JOIN attempts a ON a.id = j.attempt_id
		WHERE r.id = $1 AND r.artifacts_evicted_for > 0 AND a.artifacts_pruned`, runID)
}

// UnfinishedJobs lists those of all runs.
func (tx *Tx) UnfinishedJobs() ([]Job, error) {
	return collect(tx, jobFields, selectJobs+`WHERE ended_at = 0 AND run_id IN (SELECT id FROM runs WHERE ended_at = 0)`)
}
