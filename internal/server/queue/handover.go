package queue

import (
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// EnqueueAbort has the external executor told to stop a run, if it is one that the executor has not finished.
func EnqueueAbort(tx *store.Tx, run ci.Run) error {
	if run.External == nil || run.Ended() {
		return nil
	}
	return tx.EnqueueAbort(executorLane(run.Owner), run.ID)
}

// executorLane is the pull request's own, and the repository's for any other owner.
func executorLane(o ci.Owner) store.ThreadID {
	return store.ThreadID{RepositoryID: o.RepositoryID, Number: o.Thread()}
}

// AddToEnd adds a sentence to the Detail of a run that has ended.
func AddToEnd(tx *store.Tx, runID int64, sentence string) error {
	run, _, err := tx.LockRun(runID)
	if err != nil {
		return err
	}
	sentence = ". " + safetext.OneLine(sentence, protocol.MaxDetailBytes/2)
	run.Detail = strings.TrimSuffix(safetext.OneLine(run.Detail, protocol.MaxDetailBytes-len(sentence)), ".") + sentence
	return tx.SaveRun(run)
}

// Remark sets the Detail of an unfinished external run: what it waits for, or nothing.
func (q *Queue) Remark(tx *store.Tx, runID int64, remark string) error {
	p, err := q.lockExternal(tx, runID)
	if remark = safetext.OneLine(remark, protocol.MaxDetailBytes); err != nil || p.run.Detail == remark {
		return err
	}
	p.run.Detail = remark
	if err := tx.SaveRun(p.run); err != nil {
		return err
	}
	return q.changed(tx, p.run, false)
}
