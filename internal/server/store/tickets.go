package store

import "time"

// AddTicket returns the new ticket's id.
func (tx *Tx) AddTicket(t Token, hash string) (int64, error) {
	return scanValue[int64](tx.queryRow(`INSERT INTO tokens (name, role, hash, scope, created_at, launcher_id, shape)
		VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id`, t.Name, t.Role, hash, t.Scope, millis(tx.Now()), t.LauncherID, t.Shape))
}

// LockToken reads and locks a token that has not been revoked. A launcher is
// locked before its tickets, and a ticket before its runner.
func (tx *Tx) LockToken(id int64) (Token, error) {
	return scanToken(tx.queryRow(selectTokens+`WHERE id = $1 AND revoked_at = 0`+tx.forUpdate(), id))
}

// SaveTokenUse stores what a locked ticket or launcher has been used for.
func (tx *Tx) SaveTokenUse(t Token) error {
	return tx.do(`UPDATE tokens SET session = $1, attempt_id = $2, launched = $3 WHERE id = $4`, t.Session, t.AttemptID, t.Launched, t.ID)
}

// TicketsOf lists those that a launcher has not withdrawn, oldest first.
func (tx *Tx) TicketsOf(launcherID int64) ([]Token, error) {
	return collect(tx, scanToken, selectTokens+`WHERE launcher_id = $1 AND revoked_at = 0 ORDER BY id`, launcherID)
}

// SeeLauncher records a sign of life.
func (tx *Tx) SeeLauncher(id int64) error {
	return tx.do(`UPDATE tokens SET polled_at = $1 WHERE id = $2`, millis(tx.Now()), id)
}

// LaunchersSeenSince lists the launchers that have shown a sign of life.
func (tx *Tx) LaunchersSeenSince(since time.Time) ([]Token, error) {
	return collect(tx, scanToken, selectTokens+`WHERE launcher_id = 0 AND revoked_at = 0 AND polled_at >= $1`, millis(since))
}
