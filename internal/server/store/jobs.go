package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Job is one stage of a run, for one flavour, cell and shard. Queries about the queue spell out
// the state 'queued', so that they use its partial indexes.
type Job struct {
	ID    int64
	RunID int64
	ci.JobKey
	Class string
	Spec  string

	State    string
	Round    int
	Priority int
	Position int64

	Epoch         int64
	Tries         int
	HandedBack    int
	AttemptID     int64
	Runner        string
	Simulated     bool
	AvoidRunnerID int64

	Outcome string
	Detail  string
	Result  string

	QueuedAt   time.Time
	DeadlineAt time.Time
	StartedAt  time.Time
	EndedAt    time.Time
	// No runner gets the job before RetryAt, and none that has just tried it before RetrySameAt.
	RetryAt, RetrySameAt time.Time
}

const selectJobs = `SELECT id, run_id, stage, flavour, class, spec, state, round, priority, turn, epoch, tries, attempt_id,
	runner, simulated, avoid_runner_id, outcome, detail, result, queued_at, deadline_at, started_at, ended_at, handed_back,
	cell, shard, shards, retry_at, retry_same_at FROM jobs `

func jobFields(j *Job) []any {
	return []any{&j.ID, &j.RunID, &j.Stage, &j.Flavour, &j.Class, &j.Spec, &j.State, &j.Round, &j.Priority, &j.Position,
		&j.Epoch, &j.Tries, &j.AttemptID, &j.Runner, &j.Simulated, &j.AvoidRunnerID, &j.Outcome, &j.Detail, &j.Result,
		instant{&j.QueuedAt}, instant{&j.DeadlineAt}, instant{&j.StartedAt}, instant{&j.EndedAt}, &j.HandedBack, &j.Cell, &j.Shard, &j.Shards,
		instant{&j.RetryAt}, instant{&j.RetrySameAt}}
}

// AddJob stores a job that has not been tried.
func (tx *Tx) AddJob(j Job) error {
	return tx.do(`INSERT INTO jobs (run_id, stage, flavour, class, spec, state, round, priority, turn, queued_at, deadline_at, label, cell, shard, shards)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		j.RunID, j.Stage, j.Flavour, j.Class, j.Spec, j.State, j.Round, j.Priority, j.Position, millis(j.QueuedAt), millis(j.DeadlineAt),
		j.Label(), string(j.Cell), j.Shard, j.Shards)
}

// SaveJob stores the progress of a locked job.
func (tx *Tx) SaveJob(j Job) error {
	return tx.do(`UPDATE jobs SET state = $1, round = $2, priority = $3, turn = $4, epoch = $5, tries = $6, attempt_id = $7,
		runner = $8, simulated = $9, avoid_runner_id = $10, outcome = $11, detail = $12, result = $13,
		queued_at = $14, deadline_at = $15, started_at = $16, ended_at = $17, handed_back = $18, retry_at = $19, retry_same_at = $20,
		class = $21 WHERE id = $22`,
		j.State, j.Round, j.Priority, j.Position, j.Epoch, j.Tries, j.AttemptID,
		j.Runner, j.Simulated, j.AvoidRunnerID, j.Outcome, j.Detail, j.Result,
		millis(j.QueuedAt), millis(j.DeadlineAt), millis(j.StartedAt), millis(j.EndedAt), j.HandedBack,
		millis(j.RetryAt), millis(j.RetrySameAt), j.Class, j.ID)
}

// JobByID reads a job.
func (tx *Tx) JobByID(id int64) (Job, error) {
	return first(tx, jobFields, selectJobs+`WHERE id = $1`, id)
}

// JobIDOf finds a run's job or, if it has another number of shards, the first of those.
func (tx *Tx) JobIDOf(runID int64, key ci.JobKey) (int64, error) {
	return value[int64](tx, `SELECT id FROM jobs WHERE run_id = $1 AND stage = $2 AND flavour = $3 AND cell = $4
		ORDER BY label <> $5, id LIMIT 1`, runID, key.Stage, key.Flavour, string(key.Cell), key.Label())
}

// JobsOfRun lists a run's jobs in the order in which they were added.
func (tx *Tx) JobsOfRun(runID int64) ([]Job, error) {
	return collect(tx, jobFields, selectJobs+`WHERE run_id = $1 ORDER BY id`, runID)
}

const (
	// dueJob is a queued job that does not wait to be retried. $1 is the time.
	dueJob = `state = 'queued' AND retry_at <= $1`
	// jobForRunner is a dueJob of the class $2 that the runner $3 may take. "Just tried" is within ten minutes.
	jobForRunner = dueJob + ` AND class = $2 AND (avoid_runner_id = 0 OR avoid_runner_id <> $3) AND (retry_same_at <= $1 OR NOT EXISTS (
		SELECT 1 FROM attempts WHERE job_id = jobs.id AND runner_id = $3 AND attempts.ended_at + 600000 > $1))`
)

// QueuedClasses lists the classes that have a job that is due, ordered by their first
// job. It hops from class to class in the index, so the queue's length hardly matters.
func (tx *Tx) QueuedClasses() ([]string, error) {
	return column[string](tx, `WITH RECURSIVE heads (id) AS (
			SELECT (SELECT id FROM jobs WHERE `+dueJob+` ORDER BY class, priority, turn, id LIMIT 1)
			UNION ALL
			SELECT (SELECT id FROM jobs WHERE `+dueJob+` AND class > (SELECT class FROM jobs WHERE id = heads.id)
				ORDER BY class, priority, turn, id LIMIT 1)
			FROM heads WHERE heads.id IS NOT NULL
		)
		SELECT (SELECT class FROM jobs WHERE id = heads.id) FROM heads WHERE heads.id IS NOT NULL
		ORDER BY (SELECT priority FROM jobs WHERE id = heads.id), (SELECT turn FROM jobs WHERE id = heads.id), heads.id`, millis(tx.Now()))
}

// LockNextJob locks the first job of a class that the runner may take and
// that nobody else is taking.
func (tx *Tx) LockNextJob(class string, runnerID int64) (Job, error) {
	return first(tx, jobFields, selectJobs+`WHERE `+jobForRunner+`
		ORDER BY priority, turn, id LIMIT 1`+tx.skipLocked(), millis(tx.Now()), class, runnerID)
}

// CountQueued counts, up to limit, the jobs of a class that the runner may take. With 0 it is any runner.
func (tx *Tx) CountQueued(class string, runnerID int64, limit int) (int, error) {
	return value[int](tx, `SELECT COUNT(*) FROM (SELECT 1 FROM jobs WHERE `+jobForRunner+`
		ORDER BY priority, turn, id LIMIT $4) AS queued`, millis(tx.Now()), class, runnerID, limit)
}

// JobsAhead counts, up to limit, the queued jobs of j's flavour that come before it.
func (tx *Tx) JobsAhead(j Job, limit int) (int, error) {
	return value[int](tx, `SELECT COUNT(*) FROM (SELECT 1 FROM jobs
		WHERE state = 'queued' AND flavour = $1 AND (priority, turn, id) < ($2, $3, $4)
		ORDER BY priority, turn, id LIMIT $5) AS ahead`, j.Flavour, j.Priority, j.Position, j.ID, limit)
}

// RunsWithOverdueJobs returns the run of each of up to limit jobs past their queue deadline.
func (tx *Tx) RunsWithOverdueJobs(limit int) ([]int64, error) {
	return column[int64](tx, `SELECT run_id FROM jobs WHERE state = 'queued' AND deadline_at <= $1
		ORDER BY deadline_at LIMIT $2`, millis(tx.Now()), limit)
}

// PostponeQueueDeadlines keeps every queued job waiting at least until then.
func (tx *Tx) PostponeQueueDeadlines(until time.Time) error {
	return tx.do(`UPDATE jobs SET deadline_at = $1 WHERE state = 'queued' AND deadline_at < $1`, millis(until))
}

// JobsAvoidingARunner lists the jobs that wait for another runner than their last.
func (tx *Tx) JobsAvoidingARunner() ([]Job, error) {
	return collect(tx, jobFields, selectJobs+`WHERE avoid_runner_id > 0`)
}

// StopAvoidingRunner lets j go to any runner, unless it has been tried since it was read.
func (tx *Tx) StopAvoidingRunner(j Job) error {
	return tx.do(`UPDATE jobs SET avoid_runner_id = 0 WHERE id = $1 AND epoch = $2`, j.ID, j.Epoch)
}

// QueueDepth is what waits for one flavour.
type QueueDepth struct {
	Flavour string
	Jobs    int
	Oldest  time.Time
}

// QueueDepths lists the flavours that have queued jobs. Oldest is among those ahead of a priority, and zero without any.
func (tx *Tx) QueueDepths(aheadOf int) ([]QueueDepth, error) {
	fields := func(d *QueueDepth) []any { return []any{&d.Flavour, &d.Jobs, instant{&d.Oldest}} }
	return collect(tx, fields, `SELECT flavour, COUNT(*), MIN(CASE WHEN priority < $1 THEN queued_at END)
		FROM jobs WHERE state = 'queued' GROUP BY flavour`, aheadOf)
}

// QueuedFlavours lists those with a queued job, hopping through the index from one to the next.
func (tx *Tx) QueuedFlavours() ([]string, error) {
	return column[string](tx, `WITH RECURSIVE found (name) AS (
			SELECT (SELECT flavour FROM jobs WHERE state = 'queued' ORDER BY flavour LIMIT 1)
			UNION ALL
			SELECT (SELECT flavour FROM jobs WHERE state = 'queued' AND flavour > found.name ORDER BY flavour LIMIT 1)
			FROM found WHERE found.name IS NOT NULL
		)
		SELECT name FROM found WHERE name IS NOT NULL`)
}

// CountQueuedOfFlavour counts up to limit.
func (tx *Tx) CountQueuedOfFlavour(flavour string, limit int) (int, error) {
	return value[int](tx, `SELECT COUNT(*) FROM (SELECT 1 FROM jobs WHERE state = 'queued' AND flavour = $1
		ORDER BY priority, turn, id LIMIT $2) AS queued`, flavour, limit)
}

// QueuedJobs lists a flavour's in the queue's order, without the first skip.
func (tx *Tx) QueuedJobs(flavour string, skip, limit int) ([]Job, error) {
	return collect(tx, jobFields, selectJobs+`WHERE state = 'queued' AND flavour = $1 ORDER BY priority, turn, id LIMIT $2 OFFSET $3`,
		flavour, limit, skip)
}

// RunningJobs counts the jobs of a flavour that are running on a runner.
func (tx *Tx) RunningJobs(flavour string) (int, error) {
	return value[int](tx, `SELECT COUNT(*) FROM jobs WHERE flavour = $1 AND state = 'running' AND class <> ''`, flavour)
}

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
