package store

import (
	"errors"
	"time"
)

// ErrExists means that a row with the same unique name is there already.
// It does not fail the transaction.
var ErrExists = errors.New("already exists")

// Token is a credential, without its secret.
type Token struct {
	ID        int64
	Name      string
	Role      string
	Scope     string
	CreatedAt time.Time
	RevokedAt time.Time
	// Unconfirmed is set by a restore on a token that may have been revoked since the backup.
	Unconfirmed bool

	// LauncherID makes the token a ticket, for one session and one attempt.
	LauncherID int64
	Shape      string
	Session    string
	AttemptID  int64

	// Launched is a launcher's record of its flavours.
	Launched string
}

const selectTokens = `SELECT id, name, role, scope, created_at, revoked_at, unconfirmed AND revoked_at = 0,
	launcher_id, shape, session, attempt_id, launched FROM tokens `

func scanToken(row scanner) (t Token, err error) {
	err = row.Scan(&t.ID, &t.Name, &t.Role, &t.Scope, instant{&t.CreatedAt}, instant{&t.RevokedAt}, &t.Unconfirmed,
		&t.LauncherID, &t.Shape, &t.Session, &t.AttemptID, &t.Launched)
	return t, err
}

// insertUnique runs an INSERT ... ON CONFLICT DO NOTHING RETURNING id.
func (tx *Tx) insertUnique(query string, args ...any) (id int64, err error) {
	err = tx.queryRow(query, args...).Scan(&id)
	if errors.Is(err, ErrNotFound) {
		return 0, ErrExists
	}
	return id, err
}

// AddToken returns ErrExists if a token in use has the same name.
func (tx *Tx) AddToken(t Token, hash string) error {
	tx.Notify(RecordTopic)
	_, err := tx.insertUnique(`INSERT INTO tokens (name, role, hash, scope, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING RETURNING id`, t.Name, t.Role, hash, t.Scope, millis(tx.Now()))
	return err
}

// TokenByHash finds a token that has not been revoked.
func (tx *Tx) TokenByHash(hash string) (Token, error) {
	return scanToken(tx.queryRow(selectTokens+`WHERE hash = $1 AND revoked_at = 0`, hash))
}

// Tokens lists every token but the tickets, oldest first.
func (tx *Tx) Tokens() ([]Token, error) {
	return collect(tx, scanToken, selectTokens+`WHERE launcher_id = 0 ORDER BY id`)
}

// RevokeToken revokes the token in use under that name, and its tickets. Their runners stop counting as live.
func (tx *Tx) RevokeToken(name string) error { return tx.revoke(`name`, name) }

func (tx *Tx) revoke(column, value string) error {
	var id, launcherID int64
	err := tx.queryRow(`UPDATE tokens SET revoked_at = $1 WHERE `+column+` = $2 AND revoked_at = 0 RETURNING id, launcher_id`,
		millis(tx.Now()), value).Scan(&id, &launcherID)
	if err != nil {
		return err
	}
	if launcherID == 0 {
		tx.Notify(RecordTopic)
	}
	tickets, err := collect(tx, scanValue[int64], `UPDATE tokens SET revoked_at = $1 WHERE launcher_id = $2 AND revoked_at = 0 RETURNING id`,
		millis(tx.Now()), id)
	if err != nil {
		return err
	}
	for _, id := range append(tickets, id) {
		if err := tx.do(`UPDATE runners SET seen_at = 0 WHERE token_id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// UnconfirmedTokens names those that wait for ConfirmToken.
func (tx *Tx) UnconfirmedTokens() ([]string, error) {
	return collect(tx, scanValue[string], `SELECT name FROM tokens WHERE unconfirmed AND revoked_at = 0 ORDER BY name`)
}

// ConfirmToken lets the token in use under that name work again after a restore, or returns ErrNotFound.
func (tx *Tx) ConfirmToken(name string) error {
	tx.Notify(RecordTopic)
	return tx.queryRow(`UPDATE tokens SET unconfirmed = FALSE WHERE name = $1 AND revoked_at = 0 RETURNING id`, name).Scan(new(int64))
}

// TokensRevokedSince returns their ids.
func (tx *Tx) TokensRevokedSince(since time.Time) ([]int64, error) {
	return collect(tx, scanValue[int64], `SELECT id FROM tokens WHERE revoked_at > 0 AND revoked_at >= $1`, millis(since))
}
