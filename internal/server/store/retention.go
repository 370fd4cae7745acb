package store

import "time"

// RunFiles is a kind of file that a run's attempts leave in the data directory.
type RunFiles struct{ column string }

// The kinds of file.
var (
	RunLogs      = RunFiles{"logs_pruned_for"}
	RunArtifacts = RunFiles{"artifacts_pruned_for"}
)

// RunsToPrune lists up to limit runs that ended by the given time and still have those files,
// after the first offset of them.
func (tx *Tx) RunsToPrune(files RunFiles, endedBy time.Time, offset, limit int) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE ended_at > `+files.column+` AND ended_at <= $1 ORDER BY ended_at, id LIMIT $2 OFFSET $3`,
		millis(endedBy), limit, offset)
}

// SetRunPruned records that the files which the run had at its EndedAt are gone.
func (tx *Tx) SetRunPruned(files RunFiles, run Run) error {
	return tx.do(`UPDATE runs SET `+files.column+` = $1 WHERE id = $2`, millis(run.EndedAt), run.ID)
}

// GiveUpArtifacts marks those of a locked run as pruned.
func (tx *Tx) GiveUpArtifacts(runID int64) error {
	return tx.do(`UPDATE attempts SET artifacts_pruned = TRUE WHERE artifact_bytes > 0 AND `+attemptsOfRun, runID)
}

// OpenRun is a run of an open pull request, with the head which that has now.
type OpenRun struct {
	ID   int64
	Head string
}

// RunsOfOpenPulls lists those that were not cancelled, newest first.
func (tx *Tx) RunsOfOpenPulls() ([]OpenRun, error) {
	fields := func(r *OpenRun) []any { return []any{&r.ID, &r.Head} }
	return collect(tx, fields, `SELECT r.id, t.head FROM threads t
		JOIN runs r ON r.owner_kind = 'thread' AND r.repository_id = t.repository_id AND r.owner_number = t.number
		WHERE t.is_open AND r.outcome <> 'cancelled' ORDER BY r.id DESC`)
}

// LogsPrunedThrough is a time by which all of a run's pruned attempts had started, or zero if none is pruned.
func (tx *Tx) LogsPrunedThrough(runID int64) (time.Time, error) {
	return tx.queryTime(`SELECT logs_pruned_for FROM runs WHERE id = $1`, runID)
}
