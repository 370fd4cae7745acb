package store

import "time"

// RunFiles is a kind of file that a run's attempts leave in the data directory.
type RunFiles struct{ pruned, evicted string }

// The kinds of file.
var (
	RunLogs      = RunFiles{"logs_pruned_for", "logs_evicted_for"}
	RunArtifacts = RunFiles{"artifacts_pruned_for", "artifacts_evicted_for"}
)

// RunsToPrune lists up to limit runs that ended by the given time and still have those files,
// after the first offset of them.
func (tx *Tx) RunsToPrune(files RunFiles, endedBy time.Time, offset, limit int) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE ended_at > `+files.pruned+` AND ended_at <= $1 ORDER BY ended_at, id LIMIT $2 OFFSET $3`,
		millis(endedBy), limit, offset)
}

// SetRunPruned records that the files which the run had at its EndedAt are gone.
func (tx *Tx) SetRunPruned(files RunFiles, run Run) error {
	return tx.do(`UPDATE runs SET `+files.pruned+` = $1 WHERE id = $2`, millis(run.EndedAt), run.ID)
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

const (
	// keepDeliveries outlasts the time in which one can be sent again: 3 days on
	// github.com, and 7 on Enterprise Server.
	keepDeliveries = 8 * 24 * time.Hour
	// keepSentWrites outlasts every window of the write budget.
	keepSentWrites = 2 * time.Hour
	keepRunners    = 30 * 24 * time.Hour
	// keepChecks outlasts the time in which a check run is updated. A check that may be green is kept for good.
	keepChecks = 14 * 24 * time.Hour
	// keepQuarantines outlasts the time in which an older command about the same test can still be read.
	keepQuarantines = 30 * 24 * time.Hour
)

// prunings each delete up to $2 rows that are older than $1.
var prunings = []struct {
	keep      time.Duration
	statement string
}{
	{keepDeliveries, `DELETE FROM deliveries WHERE guid IN (SELECT guid FROM deliveries WHERE received_at < $1 LIMIT $2)`},
	{keepDeliveries, `DELETE FROM redeliveries WHERE guid IN (SELECT guid FROM redeliveries WHERE asked_at < $1 LIMIT $2)`},
	{0, `DELETE FROM sessions WHERE hash IN (SELECT hash FROM sessions WHERE expires_at < $1 LIMIT $2)`},
	{keepSentWrites, `DELETE FROM sent_writes WHERE (installation_id, number) IN (SELECT installation_id, number FROM sent_writes WHERE at < $1 LIMIT $2)`},
	{keepChecks, `DELETE FROM checks WHERE NOT green AND (repository_id, head) IN (SELECT repository_id, head FROM checks WHERE NOT green AND changed_at < $1 LIMIT $2)`},
	{keepQuarantines, `DELETE FROM quarantines WHERE released_at > 0 AND (repository_id, test) IN (SELECT repository_id, test FROM quarantines
		WHERE released_at > 0 AND released_at < $1 LIMIT $2)`},
	// Revoking a token zeroes its runners' seen_at.
	{keepRunners, `DELETE FROM runners WHERE id IN (SELECT runners.id FROM runners JOIN tokens ON tokens.id = token_id
		WHERE seen_at < $1 AND (seen_at > 0 OR revoked_at > 0 AND revoked_at < $1)
			AND runners.name NOT IN (SELECT runner FROM drains)
			AND NOT EXISTS (SELECT 1 FROM attempts WHERE runner_id = runners.id AND ended_at = 0) LIMIT $2)`},
	{keepRunners, `DELETE FROM tokens WHERE id IN (SELECT id FROM tokens WHERE launcher_id > 0 AND revoked_at > 0 AND revoked_at < $1
		AND NOT EXISTS (SELECT 1 FROM runners WHERE token_id = tokens.id) LIMIT $2)`},
}

// Prune deletes up to batch outdated rows from each table that has any, and tells whether more may be left.
func (tx *Tx) Prune(batch int) (more bool, err error) {
	for _, p := range prunings {
		deleted, err := tx.exec(p.statement, millis(tx.OlderThan(p.keep)), batch)
		if err != nil {
			return false, err
		}
		more = more || deleted >= int64(batch)
	}
	return more, nil
}
