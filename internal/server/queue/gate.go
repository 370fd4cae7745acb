package queue

import (
	"math"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// mayStart returns a *gate.Error for work in a read-only repository.
func (q *Queue) mayStart(tx *store.Tx, spec ci.RunSpec) error {
	if spec.OnlyFollowed() {
		return nil
	}
	return gate.Check(q.options.Gate, tx, q.config(), spec.Repository.ID, spec.Repository.Name)
}

// CancelOwn cancels a repository's unfinished runs, but for those that are only followed.
func (q *Queue) CancelOwn(tx *store.Tx, repositoryID int64, reason string) error {
	runs, err := tx.RunsBefore(store.RunFilter{RepositoryID: repositoryID, Unfinished: true}, math.MaxInt64, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, run := range runs {
		spec, err := specOf(run)
		if err == nil && !spec.OnlyFollowed() {
			err = q.Cancel(tx, spec.Owner, reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
