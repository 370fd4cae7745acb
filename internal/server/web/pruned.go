package web

import (
	"errors"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// explainMissing tells a run or a job that retention has deleted from one that never was. Err is that of reading its row.
func (c Call) explainMissing(err error, what string, id int64, lastPruned func(store.Storage) int64) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	stored, err := c.tx.Storage()
	switch {
	case err != nil:
		return err
	case id <= 0 || id > lastPruned(stored):
		return ErrNotFound
	}
	return api.Errorf(http.StatusGone, "%s %d has been pruned, as it was older than this server keeps history", what, id)
}

// checkRunExists is for the run that a link names.
func (c Call) checkRunExists(id int64) error {
	_, err := c.tx.RunByID(id)
	return c.explainMissing(err, "run", id, func(s store.Storage) int64 { return s.LastPrunedRun })
}

func (c Call) jobRow(id int64) (store.Job, error) {
	row, err := c.tx.JobByID(id)
	return row, c.explainMissing(err, "job", id, func(s store.Storage) int64 { return s.LastPrunedJob })
}
