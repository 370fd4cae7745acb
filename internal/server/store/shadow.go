package store

import "time"

// ShadowedPull is how a pull request of a read-only repository compares.
type ShadowedPull struct {
	Number int
	// MergedAt is zero while it is open.
	MergedAt time.Time
	// Body is empty until it has been read.
	Body string
}

const selectShadowed = `SELECT number, merged_at, body FROM shadowed_pulls WHERE repository_id = $1`

func shadowedFields(p *ShadowedPull) []any {
	return []any{&p.Number, instant{&p.MergedAt}, &p.Body}
}

// ShadowedPull returns one, or ErrNotFound.
func (tx *Tx) ShadowedPull(id ThreadID) (ShadowedPull, error) {
	return first(tx, shadowedFields, selectShadowed+` AND number = $2`, id.RepositoryID, id.Number)
}

// ShadowedPulls returns a repository's, newest first.
func (tx *Tx) ShadowedPulls(repositoryID int64) ([]ShadowedPull, error) {
	return collect(tx, shadowedFields, selectShadowed+` ORDER BY number DESC`, repositoryID)
}

// SaveShadowedPull stores one. One that has not been read replaces none.
func (tx *Tx) SaveShadowedPull(repositoryID int64, p ShadowedPull) error {
	return tx.do(`INSERT INTO shadowed_pulls (repository_id, number, merged_at, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repository_id, number) DO UPDATE SET merged_at = excluded.merged_at, body = excluded.body WHERE excluded.body <> ''`,
		repositoryID, p.Number, millis(p.MergedAt), p.Body)
}

// DropShadowedPull removes one, if it is there.
func (tx *Tx) DropShadowedPull(id ThreadID) error {
	return tx.do(`DELETE FROM shadowed_pulls WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

// DropShadowedPulls removes all of a repository's.
func (tx *Tx) DropShadowedPulls(repositoryID int64) error {
	return tx.do(`DELETE FROM shadowed_pulls WHERE repository_id = $1`, repositoryID)
}

// BeginAdoption records that a repository is taken over from cms-bot at a time on GitHub's
// clock, and returns it as it then is. If it has been adopted already, nothing changes.
func (tx *Tx) BeginAdoption(repositoryID int64, at time.Time) (Repository, error) {
	tx.step(`UPDATE repositories SET adoption = adoption + 1, adopted_at = $2, shadowed = FALSE
		WHERE id = $1 AND adopted_at = 0`, repositoryID, millis(at))
	return tx.Repository(repositoryID)
}

// Shadow marks a repository as shadowed, which voids its adoption.
func (tx *Tx) Shadow(repositoryID int64) error {
	return tx.do(`UPDATE repositories SET shadowed = TRUE, adopted_at = 0 WHERE id = $1`, repositoryID)
}

// DropAllWrites drops every write that is pending for a repository. Label definitions may be among
// them, and so count as not sent. So may the tags of its builds, which keep the reason.
func (tx *Tx) DropAllWrites(repositoryID int64, reason string) error {
	if _, err := tx.SetLabelDigest(repositoryID, ""); err != nil {
		return err
	}
	dropped, err := tx.exec(`DELETE FROM outbox WHERE repository_id = $1`, repositoryID)
	if err != nil || dropped == 0 {
		return err
	}
	return tx.do(`UPDATE ib_commits SET tag = 'refused', tag_problem = $2
		WHERE tag = 'owed' AND ib_id IN (SELECT ib_id FROM ib_commits WHERE repository_id = $1 AND position = 0)`, repositoryID, reason)
}
