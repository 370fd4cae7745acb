package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// QueuedFlavours lists those with a queued job, hopping through the index from one to the next.
func (tx *Tx) QueuedFlavours() ([]string, error) {
	return collect(tx, scanValue[string], `WITH RECURSIVE found (name) AS (
			SELECT (SELECT flavour FROM jobs WHERE state = 'queued' ORDER BY flavour LIMIT 1)
			UNION ALL
			SELECT (SELECT flavour FROM jobs WHERE state = 'queued' AND flavour > found.name ORDER BY flavour LIMIT 1)
			FROM found WHERE found.name IS NOT NULL
		)
		SELECT name FROM found WHERE name IS NOT NULL`)
}

// CountQueuedOfFlavour counts up to limit.
func (tx *Tx) CountQueuedOfFlavour(flavour string, limit int) (int, error) {
	return scanValue[int](tx.queryRow(`SELECT COUNT(*) FROM (SELECT 1 FROM jobs WHERE state = 'queued' AND flavour = $1
		ORDER BY priority, turn, id LIMIT $2) AS queued`, flavour, limit))
}

// QueuedJobs lists a flavour's in the queue's order, without the first skip.
func (tx *Tx) QueuedJobs(flavour string, skip, limit int) ([]Job, error) {
	return collect(tx, scanJob, selectJobs+`WHERE state = 'queued' AND flavour = $1 ORDER BY priority, turn, id LIMIT $2 OFFSET $3`,
		flavour, limit, skip)
}

// HeldJob is an attempt that has not ended, with its job.
type HeldJob struct {
	RunID, JobID, AttemptID int64
	ci.JobKey
	Cards     string
	StartedAt time.Time
}

// HeldJobs lists what a runner is working on, oldest first. The "+ 0" keeps the planner from walking every attempt by its start.
func (tx *Tx) HeldJobs(runnerID int64) ([]HeldJob, error) {
	return collect(tx, func(row scanner) (h HeldJob, err error) {
		err = row.Scan(&h.RunID, &h.JobID, &h.AttemptID, &h.Stage, &h.Flavour, &h.Cards, instant{&h.StartedAt})
		return h, err
	}, `SELECT j.run_id, j.id, a.id, j.stage, j.flavour, a.cards, a.started_at
		FROM attempts a JOIN jobs j ON j.id = a.job_id WHERE a.runner_id = $1 AND a.ended_at = 0 ORDER BY a.started_at + 0, j.id`, runnerID)
}

// RunningJobs counts the jobs of a flavour that are running on a runner.
func (tx *Tx) RunningJobs(flavour string) (int, error) {
	return scanValue[int](tx.queryRow(`SELECT COUNT(*) FROM jobs WHERE flavour = $1 AND state = 'running' AND class <> ''`, flavour))
}

// LatestRunsOf lists an owner's runs, whatever their sequence, newest first.
func (tx *Tx) LatestRunsOf(o RunOwner, limit int) ([]Run, error) {
	return collect(tx, scanRun, selectRuns+`WHERE owner_kind = $1 AND repository_id = $2 AND owner_number = $3
		ORDER BY owner_sequence DESC LIMIT $4`, o.Kind, o.RepositoryID, o.Number, limit)
}
