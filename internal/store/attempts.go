package store

import "time"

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
	started_at, expires_at, limit_at, cancel_reason, reported, outcome, detail, ended_at FROM attempts `

func scanAttempt(row scanner) (a Attempt, err error) {
	err = row.Scan(&a.ID, &a.JobID, &a.RunID, &a.Epoch, &a.TokenID, &a.RunnerID, &a.Runner, &a.Session, &a.ClaimKey, &a.Cards,
		instant{&a.StartedAt}, instant{&a.ExpiresAt}, instant{&a.LimitAt}, &a.CancelReason, &a.Reported, &a.Outcome, &a.Detail,
		instant{&a.EndedAt})
	return a, err
}

// AddAttempt returns the new attempt's id.
func (tx *Tx) AddAttempt(a Attempt) (int64, error) {
	return scanValue[int64](tx.queryRow(`INSERT INTO attempts
		(job_id, run_id, epoch, token_id, runner_id, runner, session, claim_key, cards, started_at, expires_at, limit_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING id`,
		a.JobID, a.RunID, a.Epoch, a.TokenID, a.RunnerID, a.Runner, a.Session, a.ClaimKey, a.Cards,
		millis(a.StartedAt), millis(a.ExpiresAt), millis(a.LimitAt)))
}

// SaveAttempt stores the progress of a locked attempt.
func (tx *Tx) SaveAttempt(a Attempt) error {
	_, err := tx.exec(`UPDATE attempts SET expires_at = $1, cancel_reason = $2, reported = $3, outcome = $4, detail = $5, ended_at = $6
		WHERE id = $7`, millis(a.ExpiresAt), a.CancelReason, a.Reported, a.Outcome, a.Detail, millis(a.EndedAt), a.ID)
	return err
}

// AttemptByID reads an attempt.
func (tx *Tx) AttemptByID(id int64) (Attempt, error) {
	return scanAttempt(tx.queryRow(selectAttempts+`WHERE id = $1`, id))
}

// LockAttempt reads and locks an attempt.
func (tx *Tx) LockAttempt(id int64) (Attempt, error) {
	return scanAttempt(tx.queryRow(selectAttempts+`WHERE id = $1`+tx.forUpdate(), id))
}

// LiveAttemptsOf lists the attempts that one process of a runner holds.
func (tx *Tx) LiveAttemptsOf(runnerID int64, session string) ([]Attempt, error) {
	return collect(tx, scanAttempt, selectAttempts+`WHERE ended_at = 0 AND runner_id = $1 AND session = $2`, runnerID, session)
}

// ExpiredAttempts lists up to limit live attempts whose lease has run out.
func (tx *Tx) ExpiredAttempts(limit int) ([]Attempt, error) {
	return collect(tx, scanAttempt, selectAttempts+`WHERE ended_at = 0 AND expires_at <= $1 ORDER BY expires_at LIMIT $2`,
		millis(tx.Now()), limit)
}

// PostponeAttemptExpiry makes every live attempt's lease last at least until then.
func (tx *Tx) PostponeAttemptExpiry(until time.Time) error {
	_, err := tx.exec(`UPDATE attempts SET expires_at = $1 WHERE ended_at = 0 AND expires_at < $1`, millis(until))
	return err
}

// LiveAttempts lists every attempt that has not ended, oldest first.
func (tx *Tx) LiveAttempts() ([]Attempt, error) {
	return collect(tx, scanAttempt, selectAttempts+`WHERE ended_at = 0 ORDER BY started_at, job_id`)
}
