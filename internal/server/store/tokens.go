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

func tokenFields(t *Token) []any {
	return []any{&t.ID, &t.Name, &t.Role, &t.Scope, instant{&t.CreatedAt}, instant{&t.RevokedAt}, &t.Unconfirmed,
		&t.LauncherID, &t.Shape, &t.Session, &t.AttemptID, &t.Launched}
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
	return first(tx, tokenFields, selectTokens+`WHERE hash = $1 AND revoked_at = 0`, hash)
}

// Tokens lists every token but the tickets, oldest first.
func (tx *Tx) Tokens() ([]Token, error) {
	return collect(tx, tokenFields, selectTokens+`WHERE launcher_id = 0 ORDER BY id`)
}

// RevokeToken revokes the token in use under that name, and its tickets. Their runners stop counting as live.
func (tx *Tx) RevokeToken(name string) error { return tx.revoke(`name`, name) }

func (tx *Tx) revoke(keyColumn, key string) error {
	var id, launcherID int64
	err := tx.queryRow(`UPDATE tokens SET revoked_at = $1 WHERE `+keyColumn+` = $2 AND revoked_at = 0 RETURNING id, launcher_id`,
		millis(tx.Now()), key).Scan(&id, &launcherID)
	if err != nil {
		return err
	}
	if launcherID == 0 {
		tx.Notify(RecordTopic)
	}
	tickets, _ := column[int64](tx, `UPDATE tokens SET revoked_at = $1 WHERE launcher_id = $2 AND revoked_at = 0 RETURNING id`,
		millis(tx.Now()), id)
	for _, id := range append(tickets, id) {
		tx.step(`UPDATE runners SET seen_at = 0 WHERE token_id = $1`, id)
	}
	return tx.failed
}

// UnconfirmedTokens names those that wait for ConfirmToken.
func (tx *Tx) UnconfirmedTokens() ([]string, error) {
	return column[string](tx, `SELECT name FROM tokens WHERE unconfirmed AND revoked_at = 0 ORDER BY name`)
}

// ConfirmToken lets the token in use under that name work again after a restore, or returns ErrNotFound.
func (tx *Tx) ConfirmToken(name string) error {
	tx.Notify(RecordTopic)
	return tx.queryRow(`UPDATE tokens SET unconfirmed = FALSE WHERE name = $1 AND revoked_at = 0 RETURNING id`, name).Scan(new(int64))
}

// TokensRevokedSince returns their ids.
func (tx *Tx) TokensRevokedSince(since time.Time) ([]int64, error) {
	return column[int64](tx, `SELECT id FROM tokens WHERE revoked_at > 0 AND revoked_at >= $1`, millis(since))
}

// AddTicket returns the new ticket's id.
func (tx *Tx) AddTicket(t Token, hash string) (int64, error) {
	return value[int64](tx, `INSERT INTO tokens (name, role, hash, scope, created_at, launcher_id, shape)
		VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id`, t.Name, t.Role, hash, t.Scope, millis(tx.Now()), t.LauncherID, t.Shape)
}

// LockToken reads and locks a token that has not been revoked. A launcher is
// locked before its tickets, and a ticket before its runner.
func (tx *Tx) LockToken(id int64) (Token, error) {
	return first(tx, tokenFields, selectTokens+`WHERE id = $1 AND revoked_at = 0`+tx.forUpdate(), id)
}

// SaveTokenUse stores what a locked ticket or launcher has been used for.
func (tx *Tx) SaveTokenUse(t Token) error {
	return tx.do(`UPDATE tokens SET session = $1, attempt_id = $2, launched = $3 WHERE id = $4`, t.Session, t.AttemptID, t.Launched, t.ID)
}

// TicketsOf lists those that a launcher has not withdrawn, oldest first.
func (tx *Tx) TicketsOf(launcherID int64) ([]Token, error) {
	return collect(tx, tokenFields, selectTokens+`WHERE launcher_id = $1 AND revoked_at = 0 ORDER BY id`, launcherID)
}

// SeeLauncher records a sign of life.
func (tx *Tx) SeeLauncher(id int64) error {
	return tx.do(`UPDATE tokens SET polled_at = $1 WHERE id = $2`, millis(tx.Now()), id)
}

// LaunchersSeenSince lists the launchers that have shown a sign of life.
func (tx *Tx) LaunchersSeenSince(since time.Time) ([]Token, error) {
	return collect(tx, tokenFields, selectTokens+`WHERE launcher_id = 0 AND revoked_at = 0 AND polled_at >= $1`, millis(since))
}
