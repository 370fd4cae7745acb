package store

import "fmt"

// QueueToMerge puts a pull request last among those that merge into a branch one at a time.
func (tx *Tx) QueueToMerge(id ThreadID, branch string) error {
	if err := tx.LeaveMergeQueue(id); err != nil {
		return err
	}
	return tx.do(`INSERT INTO merge_queue (repository_id, number, branch) VALUES ($1, $2, $3)`, id.RepositoryID, id.Number, branch)
}

// LeaveMergeQueue takes a pull request out of its queue, if it is in one.
func (tx *Tx) LeaveMergeQueue(id ThreadID) error {
	// The lock lasts to the commit, so that two that join at once cannot each find itself first.
	tx.lockName(fmt.Sprint("merge queue of ", id.RepositoryID))
	return tx.do(`DELETE FROM merge_queue WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

// FirstToMerge returns the number of the pull request at the front of a branch's queue, or 0.
func (tx *Tx) FirstToMerge(repositoryID int64, branch string) (int, error) {
	return value[int](tx, `SELECT COALESCE(
		(SELECT number FROM merge_queue WHERE repository_id = $1 AND branch = $2 ORDER BY id LIMIT 1), 0)`, repositoryID, branch)
}
