package store

import "time"

// ShadowedPull is how a pull request of a silent repository compares.
type ShadowedPull struct {
	Number int
	// MergedAt is zero while it is open.
	MergedAt time.Time
	// Body is empty until it has been read.
	Body string
}

const selectShadowed = `SELECT number, merged_at, body FROM shadowed_pulls WHERE repository_id = $1`

func scanShadowed(row scanner) (p ShadowedPull, err error) {
	err = row.Scan(&p.Number, instant{&p.MergedAt}, &p.Body)
	return p, err
}

// ShadowedPull returns one, or ErrNotFound.
func (tx *Tx) ShadowedPull(id ThreadID) (ShadowedPull, error) {
	return scanShadowed(tx.queryRow(selectShadowed+` AND number = $2`, id.RepositoryID, id.Number))
}

// ShadowedPulls returns a repository's, newest first.
func (tx *Tx) ShadowedPulls(repositoryID int64) ([]ShadowedPull, error) {
	return collect(tx, scanShadowed, selectShadowed+` ORDER BY number DESC`, repositoryID)
}

// SaveShadowedPull stores one. One that has not been read replaces none.
func (tx *Tx) SaveShadowedPull(repositoryID int64, p ShadowedPull) error {
	_, err := tx.exec(`INSERT INTO shadowed_pulls (repository_id, number, merged_at, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repository_id, number) DO UPDATE SET merged_at = excluded.merged_at, body = excluded.body WHERE excluded.body <> ''`,
		repositoryID, p.Number, millis(p.MergedAt), p.Body)
	return err
}

// DropShadowedPull removes one, if it is there.
func (tx *Tx) DropShadowedPull(id ThreadID) error {
	_, err := tx.exec(`DELETE FROM shadowed_pulls WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	return err
}

// DropShadowedPulls removes all of a repository's.
func (tx *Tx) DropShadowedPulls(repositoryID int64) error {
	_, err := tx.exec(`DELETE FROM shadowed_pulls WHERE repository_id = $1`, repositoryID)
	return err
}
