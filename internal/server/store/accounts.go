package store

import "time"

// Pins returns the id of the account that each configured login first named.
func (tx *Tx) Pins() (map[string]int64, error) {
	return collectMap[string, int64](tx, `SELECT login, id FROM accounts`)
}

// Pin ties a lower-case login to an account, unless it is tied already.
func (tx *Tx) Pin(login string, id int64) error {
	tx.Notify(RecordTopic)
	return tx.do(`INSERT INTO accounts (login, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, login, id)
}

// Unpin frees a login.
func (tx *Tx) Unpin(login string) error {
	tx.Notify(RecordTopic)
	return tx.do(`DELETE FROM accounts WHERE login = $1`, login)
}

// TeamMember returns what GitHub said of a membership within maxAge, or ErrNotFound.
func (tx *Tx) TeamMember(team string, accountID int64, maxAge time.Duration) (member bool, err error) {
	return value[bool](tx, `SELECT member FROM team_members WHERE account_id = $1 AND team = $2 AND checked_at > $3`,
		accountID, team, millis(tx.Now().Add(-maxAge)))
}

// SaveTeamMember keeps what GitHub said of a membership.
func (tx *Tx) SaveTeamMember(team string, accountID int64, login string, member bool) error {
	return tx.do(`INSERT INTO team_members (account_id, team, member, checked_at, login) VALUES ($1, $2, $3, $4, LOWER($5))
		ON CONFLICT (account_id, team) DO UPDATE SET member = excluded.member, checked_at = excluded.checked_at, login = excluded.login`,
		accountID, team, member, millis(tx.Now()), login)
}

// KnownTeams returns the teams that GitHub last said a lower-case login is in, however long ago.
func (tx *Tx) KnownTeams(login string) ([]string, error) {
	return column[string](tx, `SELECT team FROM team_members WHERE login = $1 AND member`, login)
}

// ForgetTeams drops all that is kept of memberships. One change can reach many
// teams through their parents, and a deleted team's event does not name it.
func (tx *Tx) ForgetTeams() error {
	return tx.do(`DELETE FROM team_members`)
}
