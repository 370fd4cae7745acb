package triage

import (
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// currentRuns returns the runs of open pull requests that no push or later request has replaced, without pre-checks.
func currentRuns(tx *store.Tx, q *queue.Queue) (runs []queue.Run, err error) {
	open, err := tx.RunsOfOpenPulls()
	if err != nil {
		return nil, err
	}
	type request struct {
		repositoryID int64
		number       int
		kind         queue.Kind
		target       config.Target
	}
	replaced := map[request]bool{}
	for _, o := range open {
		run, err := q.RunByID(tx, o.ID)
		if err != nil {
			return nil, err
		}
		key := request{run.Owner.RepositoryID, run.Owner.Number, run.Kind, run.Target}
		if !replaced[key] && run.Kind != queue.KindPrecheck && isAt(run, o.Head) {
			runs = append(runs, run)
		}
		replaced[key] = true
	}
	return runs, nil
}

func isAt(run queue.Run, head string) bool {
	return len(run.Checkouts) > 0 && len(run.Checkouts[0].Heads) > 0 && run.Checkouts[0].Heads[0].SHA == head
}
