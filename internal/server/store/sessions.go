package store

import (
	"encoding/json"
	"time"
)

// maxSessions is how many browsers one person can be signed in on.
const maxSessions = 20

// Session is a person's sign-in on one browser.
type Session struct {
	UserID int64
	Login  string
	// Repositories are those in which they had a role at CreatedAt.
	Repositories []int64
	CreatedAt    time.Time
}

// AddSession starts a session now. It drops those that have expired, and the person's oldest beyond a limit.
func (tx *Tx) AddSession(hash string, s Session, life time.Duration) error {
	repositories, err := json.Marshal(s.Repositories)
	if err != nil {
		return err
	}
	tx.step(`DELETE FROM sessions WHERE expires_at <= $1`, millis(tx.Now()))
	tx.step(`DELETE FROM sessions WHERE user_id = $1 AND hash NOT IN
		(SELECT hash FROM sessions WHERE user_id = $1 ORDER BY created_at DESC LIMIT $2)`, s.UserID, maxSessions-1)
	return tx.do(`INSERT INTO sessions (hash, user_id, login, repositories, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		hash, s.UserID, s.Login, string(repositories), millis(tx.Now()), millis(tx.Now().Add(life)))
}

// Session returns one that has not expired, or ErrNotFound.
func (tx *Tx) Session(hash string) (s Session, err error) {
	var repositories string
	err = tx.queryRow(`SELECT user_id, login, repositories, created_at FROM sessions WHERE hash = $1 AND expires_at > $2`,
		hash, millis(tx.Now())).Scan(&s.UserID, &s.Login, &repositories, instant{&s.CreatedAt})
	if err == nil {
		err = json.Unmarshal([]byte(repositories), &s.Repositories)
	}
	return s, err
}

// DeleteSession ends a session, if there is one.
func (tx *Tx) DeleteSession(hash string) error {
	return tx.do(`DELETE FROM sessions WHERE hash = $1`, hash)
}
