package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Attempt is one try at a job, and the lease of the runner that makes it.
type Attempt struct {
	ID       int64
	JobID    int64
	RunID    int64
	Epoch    int64
	TokenID  int64
	RunnerID int64
	Runner   string
	Session  string
	ClaimKey string
	Cards    string

	Environment string
	Inputs      string

	ArtifactBytes   int64
	ArtifactSHA256  string
	ArtifactsPruned bool

	QueuedAt  time.Time
	StartedAt time.Time
	ExpiresAt time.Time
	LimitAt   time.Time

	CancelReason string
	// Reported says that the runner ended the attempt itself.
	Reported bool
	Outcome  string
	Detail   string
	EndedAt  time.Time
}

const selectAttempts = `SELECT id, job_id, run_id, epoch, token_id, runner_id, runner, session, claim_key, cards,
	started_at, expires_at, limit_at, cancel_reason, reported, outcome, detail, ended_at,
	queued_at, environment, inputs, artifact_bytes, artifact_sha256, artifacts_pruned FROM attempts `

func attemptFields(a *Attempt) []any {
	return []any{&a.ID, &a.JobID, &a.RunID, &a.Epoch, &a.TokenID, &a.RunnerID, &a.Runner, &a.Session, &a.ClaimKey, &a.Cards,
		instant{&a.StartedAt}, instant{&a.ExpiresAt}, instant{&a.LimitAt}, &a.CancelReason, &a.Reported, &a.Outcome, &a.Detail,
		instant{&a.EndedAt}, instant{&a.QueuedAt}, &a.Environment, &a.Inputs, &a.ArtifactBytes, &a.ArtifactSHA256, &a.ArtifactsPruned}
}

// AddAttempt returns the new attempt's id.
func (tx *Tx) AddAttempt(a Attempt) (int64, error) {
	return value[int64](tx, `INSERT INTO attempts
		(job_id, run_id, epoch, token_id, runner_id, runner, session, claim_key, cards, started_at, expires_at, limit_at,
		queued_at, environment, inputs)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) RETURNING id`,
		a.JobID, a.RunID, a.Epoch, a.TokenID, a.RunnerID, a.Runner, a.Session, a.ClaimKey, a.Cards,
		millis(a.StartedAt), millis(a.ExpiresAt), millis(a.LimitAt), millis(a.QueuedAt), a.Environment, a.Inputs)
}

// SaveAttempt stores the progress of a locked attempt.
func (tx *Tx) SaveAttempt(a Attempt) error {
	return tx.do(`UPDATE attempts SET expires_at = $1, cancel_reason = $2, reported = $3, outcome = $4, detail = $5, ended_at = $6,
		artifact_bytes = $7, artifact_sha256 = $8 WHERE id = $9`,
		millis(a.ExpiresAt), a.CancelReason, a.Reported, a.Outcome, a.Detail, millis(a.EndedAt), a.ArtifactBytes, a.ArtifactSHA256, a.ID)
}

// AttemptByID reads an attempt.
func (tx *Tx) AttemptByID(id int64) (Attempt, error) {
	return first(tx, attemptFields, selectAttempts+`WHERE id = $1`, id)
}

// LockAttempt reads and locks an attempt.
func (tx *Tx) LockAttempt(id int64) (Attempt, error) {
	return first(tx, attemptFields, selectAttempts+`WHERE id = $1`+tx.forUpdate(), id)
}

// LiveAttemptsOf lists the attempts that a runner holds, in any of its sessions.
func (tx *Tx) LiveAttemptsOf(runnerID int64) ([]Attempt, error) {
	return collect(tx, attemptFields, selectAttempts+`WHERE ended_at = 0 AND runner_id = $1`, runnerID)
}

// ExpiredAttempts lists up to limit live attempts whose lease has run out.
func (tx *Tx) ExpiredAttempts(limit int) ([]Attempt, error) {
	return collect(tx, attemptFields, selectAttempts+`WHERE ended_at = 0 AND expires_at <= $1 ORDER BY expires_at LIMIT $2`,
		millis(tx.Now()), limit)
}

// PostponeAttemptExpiry makes every live attempt's lease last at least until then.
func (tx *Tx) PostponeAttemptExpiry(until time.Time) error {
	return tx.do(`UPDATE attempts SET expires_at = $1 WHERE ended_at = 0 AND expires_at < $1`, millis(until))
}

// PostponeAttemptLimits lets every live attempt be renewed at least until then.
func (tx *Tx) PostponeAttemptLimits(until time.Time) error {
	return tx.do(`UPDATE attempts SET limit_at = $1 WHERE ended_at = 0 AND limit_at < $1`, millis(until))
}

const attemptsOfRun = `job_id IN (SELECT id FROM jobs WHERE run_id = $1)`

// AttemptsOfRun lists the attempts of every round of a run.
func (tx *Tx) AttemptsOfRun(runID int64) ([]Attempt, error) {
	return collect(tx, attemptFields, selectAttempts+`WHERE `+attemptsOfRun, runID)
}

// Wait is the time that a job spent in the queue before one attempt.
type Wait struct {
	Flavour   string
	QueuedAt  time.Time
	StartedAt time.Time
}

// WaitsSince lists up to limit waits that ended at or after since, of the jobs ahead of a priority, latest first.
func (tx *Tx) WaitsSince(since time.Time, aheadOf, limit int) ([]Wait, error) {
	fields := func(w *Wait) []any { return []any{&w.Flavour, instant{&w.QueuedAt}, instant{&w.StartedAt}} }
	return collect(tx, fields, `SELECT (SELECT flavour FROM jobs WHERE id = job_id), queued_at, started_at FROM attempts
		WHERE started_at >= $1 AND (SELECT priority FROM jobs WHERE id = job_id) < $3 ORDER BY started_at DESC, id DESC LIMIT $2`, millis(since), limit, aheadOf)
}

// SetAttemptInputs replaces the list of what a locked attempt may download.
func (tx *Tx) SetAttemptInputs(id int64, inputs string) error {
	return tx.do(`UPDATE attempts SET inputs = $1 WHERE id = $2`, inputs, id)
}

// AttemptsOfJob lists a job's attempts of all rounds, oldest first.
func (tx *Tx) AttemptsOfJob(jobID int64) ([]Attempt, error) {
	return collect(tx, attemptFields, selectAttempts+`WHERE job_id = $1 ORDER BY epoch`, jobID)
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
	fields := func(h *HeldJob) []any {
		return []any{&h.RunID, &h.JobID, &h.AttemptID, &h.Stage, &h.Flavour, &h.Cell, &h.Shard, &h.Shards, &h.Cards, instant{&h.StartedAt}}
	}
	return collect(tx, fields, `SELECT j.run_id, j.id, a.id, j.stage, j.flavour, j.cell, j.shard, j.shards, a.cards, a.started_at
		FROM attempts a JOIN jobs j ON j.id = a.job_id WHERE a.runner_id = $1 AND a.ended_at = 0 ORDER BY a.started_at + 0, j.id`, runnerID)
}
