package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// TestID names a test of a repository.
type TestID struct {
	RepositoryID int64
	Test         string
}

// Flake is a failure of merged code that shows a test to be flaky.
type Flake struct {
	TestID
	RunID, JobID, AttemptID int64
	// JobKey has no shard.
	ci.JobKey
	Source, Headline string
	FailedAt         time.Time
}

// AddFlake stores one with the JSON of its failure, and tells whether it is new.
func (tx *Tx) AddFlake(f Flake, failure string) (bool, error) {
	return tx.changes(`INSERT INTO flakes (repository_id, test, attempt_id, run_id, job_id, stage, flavour, cell, source, headline, failure, failed_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING`,
		f.RepositoryID, f.Test, f.AttemptID, f.RunID, f.JobID, f.Stage, f.Flavour, string(f.Cell), f.Source, f.Headline, failure, millis(f.FailedAt))
}

// Flakes lists those of a repository since a time, newest first.
func (tx *Tx) Flakes(repositoryID int64, since time.Time) ([]Flake, error) {
	fields := func(f *Flake) []any {
		return []any{&f.RepositoryID, &f.Test, &f.AttemptID, &f.RunID, &f.JobID, &f.Stage, &f.Flavour, &f.Cell, &f.Source, &f.Headline, instant{&f.FailedAt}}
	}
	return collect(tx, fields, `SELECT repository_id, test, attempt_id, run_id, job_id, stage, flavour, cell, source, headline, failed_at
		FROM flakes WHERE repository_id = $1 AND failed_at >= $2 ORDER BY failed_at DESC, attempt_id DESC`, repositoryID, millis(since))
}

// FlakyFailures returns the JSON of a test's newest failures in a job.
func (tx *Tx) FlakyFailures(id TestID, key ci.JobKey, since time.Time, limit int) ([]string, error) {
	return column[string](tx, `SELECT failure FROM flakes WHERE repository_id = $1 AND test = $2 AND stage = $3 AND flavour = $4 AND cell = $5
		AND failed_at >= $6 ORDER BY failed_at DESC, attempt_id DESC LIMIT $7`, id.RepositoryID, id.Test, key.Stage, key.Flavour, string(key.Cell), millis(since), limit)
}

// RepositoriesWithFlakes lists their ids.
func (tx *Tx) RepositoriesWithFlakes() ([]int64, error) {
	return column[int64](tx, `SELECT repository_id FROM flakes UNION SELECT repository_id FROM quarantines ORDER BY 1`)
}

// FlakeCost is what a test has cost in one run, or in the Part of it.
type FlakeCost struct {
	TestID
	RunID    int64
	Part     string
	Runs     int
	CardTime time.Duration
	SpentAt  time.Time
}

// AddFlakeCost does nothing for a part that has been counted.
func (tx *Tx) AddFlakeCost(c FlakeCost) error {
	return tx.do(`INSERT INTO flake_costs (repository_id, test, run_id, part, runs, card_time, spent_at) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		c.RepositoryID, c.Test, c.RunID, c.Part, c.Runs, c.CardTime.Milliseconds(), millis(c.SpentAt))
}

// FlakeCosts adds up a repository's since a time, for each test and run.
func (tx *Tx) FlakeCosts(repositoryID int64, since time.Time) ([]FlakeCost, error) {
	fields := func(c *FlakeCost) []any { return []any{&c.RepositoryID, &c.Test, &c.RunID, &c.Runs, &c.CardTime} }
	return collect(tx, fields, `SELECT repository_id, test, run_id, CAST(SUM(runs) AS BIGINT), CAST(SUM(card_time) AS BIGINT) * 1000000
		FROM flake_costs WHERE repository_id = $1 AND spent_at >= $2 GROUP BY repository_id, test, run_id`, repositoryID, millis(since))
}
