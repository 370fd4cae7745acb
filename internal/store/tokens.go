package store

import (
	"errors"
	"time"
)

// ErrExists means that a row with the same unique name is there already.
// It does not fail the transaction.
var ErrExists = errors.New("already exists")

// Token is a runner's or an admin's credential, without its secret.
type Token struct {
	ID        int64
	Name      string
	Role      string
	Scope     string
	CreatedAt time.Time
	RevokedAt time.Time
}

const selectTokens = `SELECT id, name, role, scope, created_at, revoked_at FROM tokens `

func scanToken(row scanner) (t Token, err error) {
	err = row.Scan(&t.ID, &t.Name, &t.Role, &t.Scope, instant{&t.CreatedAt}, instant{&t.RevokedAt})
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
	_, err := tx.insertUnique(`INSERT INTO tokens (name, role, hash, scope, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING RETURNING id`, t.Name, t.Role, hash, t.Scope, millis(tx.Now()))
	return err
}

// TokenByHash finds a token that has not been revoked.
func (tx *Tx) TokenByHash(hash string) (Token, error) {
	return scanToken(tx.queryRow(selectTokens+`WHERE hash = $1 AND revoked_at = 0`, hash))
}

// Tokens lists every token, oldest first.
func (tx *Tx) Tokens() ([]Token, error) {
	return collect(tx, scanToken, selectTokens+`ORDER BY id`)
}

// RevokeToken revokes the token in use under that name. Its runners stop counting as live.
func (tx *Tx) RevokeToken(name string) error {
	var id int64
	err := tx.queryRow(`UPDATE tokens SET revoked_at = $1 WHERE name = $2 AND revoked_at = 0 RETURNING id`,
		millis(tx.Now()), name).Scan(&id)
	if err != nil {
		return err
	}
	_, err = tx.exec(`UPDATE runners SET seen_at = 0 WHERE token_id = $1`, id)
	return err
}

// TokensRevokedSince returns their ids.
func (tx *Tx) TokensRevokedSince(since time.Time) ([]int64, error) {
	return collect(tx, scanValue[int64], `SELECT id FROM tokens WHERE revoked_at > 0 AND revoked_at >= $1`, millis(since))
}
