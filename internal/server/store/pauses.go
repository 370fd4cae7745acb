package store

import "time"

// Pause keeps the jobs of a flavour in the queue.
type Pause struct {
	// Flavour is in lower case.
	Flavour string
	Reason  string
	By      string
	Since   time.Time
}

// SetPause pauses a flavour, or gives its pause a new reason.
func (tx *Tx) SetPause(p Pause) error {
	tx.Notify(RecordTopic)
	return tx.do(`INSERT INTO pauses (flavour, reason, paused_by, paused_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (flavour) DO UPDATE SET reason = excluded.reason, paused_by = excluded.paused_by`,
		p.Flavour, p.Reason, p.By, millis(tx.Now()))
}

// DeletePause returns ErrNotFound if the flavour is not paused.
func (tx *Tx) DeletePause(flavour string) error {
	tx.Notify(RecordTopic)
	return tx.queryRow(`DELETE FROM pauses WHERE flavour = $1 RETURNING flavour`, flavour).Scan(new(string))
}

// Pauses lists the paused flavours by name.
func (tx *Tx) Pauses() ([]Pause, error) {
	fields := func(p *Pause) []any { return []any{&p.Flavour, &p.Reason, &p.By, instant{&p.Since}} }
	return collect(tx, fields, `SELECT flavour, reason, paused_by, paused_at FROM pauses ORDER BY flavour`)
}

// PauseReasons returns the reason of each paused flavour.
func (tx *Tx) PauseReasons() (map[string]string, error) {
	return collectMap[string, string](tx, `SELECT flavour, reason FROM pauses`)
}

// RunsNeedingFlavour lists the runs with an unfinished job of a flavour, given in lower case.
func (tx *Tx) RunsNeedingFlavour(flavour string) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE id IN (SELECT run_id FROM jobs WHERE ended_at = 0 AND LOWER(flavour) = $1)
		ORDER BY id`, flavour)
}
