package store

import "time"

// BeginAdoption records that a repository is taken over from cms-bot at a time on GitHub's
// clock, and returns it as it then is. If it has been adopted already, nothing changes.
func (tx *Tx) BeginAdoption(repositoryID int64, at time.Time) (Repository, error) {
	_, err := tx.exec(`UPDATE repositories SET adoption = adoption + 1, adopted_at = $2, shadowed = FALSE
		WHERE id = $1 AND adopted_at = 0`, repositoryID, millis(at))
	if err != nil {
		return Repository{}, err
	}
	return tx.Repository(repositoryID)
}

// Shadow marks a repository as shadowed, which voids its adoption.
func (tx *Tx) Shadow(repositoryID int64) error {
	_, err := tx.exec(`UPDATE repositories SET shadowed = TRUE, adopted_at = 0 WHERE id = $1`, repositoryID)
	return err
}

// DropAllWrites drops every write that a repository owes. Label definitions may be among
// them, and so count as not sent. So may the tags of its builds, which keep the reason.
func (tx *Tx) DropAllWrites(repositoryID int64, reason string) error {
	if _, err := tx.SetLabelDigest(repositoryID, ""); err != nil {
		return err
	}
	dropped, err := tx.exec(`DELETE FROM outbox WHERE repository_id = $1`, repositoryID)
	if err != nil || dropped == 0 {
		return err
	}
	_, err = tx.exec(`UPDATE ib_commits SET tag = 'refused', tag_problem = $2
		WHERE tag = 'owed' AND ib_id IN (SELECT ib_id FROM ib_commits WHERE repository_id = $1 AND position = 0)`, repositoryID, reason)
	return err
}
