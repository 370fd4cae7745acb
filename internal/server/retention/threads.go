package retention

import (
	"context"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/labels"
)

// archiveThreads keeps a thread's state, so that it runs no command twice and can be reopened, and deletes the rest.
func (r *round) archiveThreads(ctx context.Context) (err error) {
	list := func(tx *store.Tx, after store.ClosedThread) ([]store.ClosedThread, error) {
		return tx.ClosedThreads(r.cutoff, after, batch)
	}
	r.threads, err = inBatches(ctx, r.Store, list, r.archive)
	return err
}

func (r *round) archive(tx *store.Tx, closed store.ClosedThread) (bool, error) {
	if atRest, err := tx.LockIfAtRest(closed.ID, r.cutoff); !atRest {
		return false, err
	}
	thread, err := tx.Thread(closed.ID)
	if err != nil || thread.Archived || !thread.ChangedAt.Equal(closed.ChangedAt) {
		return false, err
	}
	state, readable := r.stateOf(thread)
	if !readable {
		return false, nil
	}
	text, err := state.Archived().MarshalJSON()
	if err != nil {
		return false, err
	}
	thread.State = string(text)
	kept, err := history.KeptForEver(tx, closed.ID)
	if err != nil {
		return false, err
	}
	return true, tx.ArchiveThread(thread, kept)
}

// stateOf is false for a thread that cannot be read, which keeps all that it has and holds up no other.
func (r *round) stateOf(thread store.Thread) (state labels.State, readable bool) {
	err := state.UnmarshalJSON([]byte(thread.State))
	if err != nil {
		r.Log.Warn("a thread cannot be read, and is not pruned", zap.Stringer("thread", thread.ID), zap.Error(err))
	}
	return state, err == nil
}

// isHeld tells whether a run's thread still goes by it.
func (r *round) isHeld(tx *store.Tx, run store.Run) (bool, error) {
	listener := ci.Origin(run.Owner.Kind).Rules().Listener
	if listener != ci.ThreadListener && listener != ci.MergeGroupListener {
		return false, nil
	}
	thread, err := tx.Thread(store.ThreadID{RepositoryID: run.Owner.RepositoryID, Number: run.Owner.Number})
	if err != nil || thread.Archived || listener == ci.MergeGroupListener {
		return thread.Open, store.IgnoreNotFound(err)
	}
	state, readable := r.stateOf(thread)
	return !readable || state.HoldsRun(run.Owner.Sequence), nil
}
