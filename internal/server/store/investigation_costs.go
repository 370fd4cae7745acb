package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// InvestigationsBefore lists those of the runs with a lower id, newest first. Repository 0 is any.
func (tx *Tx) InvestigationsBefore(repositoryID, runID int64, limit int) ([]Investigation, error) {
	where, args := `WHERE run_id < $1`, []any{runID, limit}
	if repositoryID != 0 {
		where, args = where+` AND repository_id = $3`, append(args, repositoryID)
	}
	return collect(tx, investigationFields, selectInvestigations+where+` ORDER BY run_id DESC LIMIT $2`, args...)
}

// OpenInvestigations counts them by the origin of their runs.
func (tx *Tx) OpenInvestigations() (map[ci.Origin]int, error) {
	origins, err := column[string](tx, `SELECT (SELECT owner_kind FROM runs WHERE id = run_id) FROM investigations WHERE due_at > 0`)
	counts := map[ci.Origin]int{}
	for _, origin := range origins {
		counts[ci.Origin(origin)]++
	}
	return counts, err
}

// AttemptsOfTrials lists those of a run's investigation, without their Flavour and what is the trial's.
func (tx *Tx) AttemptsOfTrials(repositoryID, runID int64) ([]TrialAttempt, error) {
	fields := func(a *TrialAttempt) []any {
		return []any{&a.RunID, &a.Cards, instant{&a.StartedAt}, instant{&a.EndedAt}}
	}
	return collect(tx, fields, `SELECT r.id, COALESCE(a.cards, ''), a.started_at, a.ended_at
		FROM runs r JOIN jobs j ON j.run_id = r.id LEFT JOIN attempts a ON a.job_id = j.id
		WHERE r.owner_kind = $1 AND r.repository_id = $2 AND r.owner_number = $3`, string(ci.OriginInvestigation), repositoryID, runID)
}

// AddTrialTime adds to a flavour's total, which outlasts the trials.
func (tx *Tx) AddTrialTime(flavour string, spent time.Duration) error {
	return tx.do(`INSERT INTO trial_time (flavour, spent) VALUES ($1, $2)
		ON CONFLICT (flavour) DO UPDATE SET spent = trial_time.spent + excluded.spent`, flavour, spent.Milliseconds())
}

// TrialTime returns the totals by flavour.
func (tx *Tx) TrialTime() (map[string]time.Duration, error) {
	rows, err := collect(tx, func(t *CardTime) []any { return []any{&t.Flavour, &t.Busy} }, `SELECT flavour, spent FROM trial_time`)
	totals := map[string]time.Duration{}
	for _, row := range rows {
		totals[row.Flavour] = time.Duration(row.Busy) * time.Millisecond
	}
	return totals, err
}
