package store

import "time"

// Quarantine is the last word on whether a test is in quarantine.
type Quarantine struct {
	TestID
	// Number and CommentID say where it was asked for, and AskedAt is GitHub's time of that.
	Number        int
	CommentID     int64
	AskedAt       time.Time
	Login, Reason string
	EndsAt        time.Time
	// ReleasedAt is set once it is over, and its thread needs to hear no more.
	ReleasedAt time.Time
	// Passes counts the integration builds that the test has passed since CleanSince. LastRunID is the newest that was looked at.
	Passes     int
	CleanSince time.Time
	LastRunID  int64
}

// InForce tells whether it holds at a time.
func (q Quarantine) InForce(at time.Time) bool { return q.ReleasedAt.IsZero() && at.Before(q.EndsAt) }

const selectQuarantines = `SELECT repository_id, test, number, comment_id, asked_at, login, reason, ends_at, released_at, passes, clean_since, last_run_id FROM quarantines `

func quarantineFields(q *Quarantine) []any {
	return []any{&q.RepositoryID, &q.Test, &q.Number, &q.CommentID, instant{&q.AskedAt}, &q.Login, &q.Reason,
		instant{&q.EndsAt}, instant{&q.ReleasedAt}, &q.Passes, instant{&q.CleanSince}, &q.LastRunID}
}

// Quarantine returns that of a test, or ErrNotFound.
func (tx *Tx) Quarantine(id TestID) (Quarantine, error) {
	return first(tx, quarantineFields, selectQuarantines+`WHERE repository_id = $1 AND test = $2`, id.RepositoryID, id.Test)
}

// Quarantines lists those of a repository that have not been released.
func (tx *Tx) Quarantines(repositoryID int64) ([]Quarantine, error) {
	return collect(tx, quarantineFields, selectQuarantines+`WHERE repository_id = $1 AND released_at = 0 ORDER BY test`, repositoryID)
}

// LockQuarantines is Quarantines for a change.
func (tx *Tx) LockQuarantines(repositoryID int64) ([]Quarantine, error) {
	return collect(tx, quarantineFields, selectQuarantines+`WHERE repository_id = $1 AND released_at = 0 ORDER BY test`+tx.forUpdate(), repositoryID)
}

// ExpiredQuarantines locks those that are past their end and have not been released. It passes over any that another has locked.
func (tx *Tx) ExpiredQuarantines() ([]Quarantine, error) {
	return collect(tx, quarantineFields, selectQuarantines+`WHERE released_at = 0 AND ends_at <= $1`+tx.skipLocked(), millis(tx.Now()))
}

// SaveQuarantine stores one, unless a later comment has spoken of its test.
func (tx *Tx) SaveQuarantine(q Quarantine) error {
	return tx.do(`INSERT INTO quarantines (repository_id, test, number, comment_id, asked_at, login, reason, ends_at, released_at, passes, clean_since, last_run_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (repository_id, test) DO UPDATE SET
			number = excluded.number, comment_id = excluded.comment_id, asked_at = excluded.asked_at, login = excluded.login, reason = excluded.reason,
			ends_at = excluded.ends_at, released_at = excluded.released_at, passes = excluded.passes, clean_since = excluded.clean_since, last_run_id = excluded.last_run_id
		WHERE (quarantines.asked_at, quarantines.comment_id) <= (excluded.asked_at, excluded.comment_id)`,
		q.RepositoryID, q.Test, q.Number, q.CommentID, millis(q.AskedAt), q.Login, q.Reason,
		millis(q.EndsAt), millis(q.ReleasedAt), q.Passes, millis(q.CleanSince), q.LastRunID)
}

// ForgetQuarantinePasses starts the count of a test's passes again, unless that began after it failed.
func (tx *Tx) ForgetQuarantinePasses(id TestID, failedAt time.Time) error {
	return tx.do(`UPDATE quarantines SET passes = 0, clean_since = $3 WHERE repository_id = $1 AND test = $2 AND clean_since < $3`,
		id.RepositoryID, id.Test, millis(failedAt))
}
