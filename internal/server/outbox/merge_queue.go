package outbox

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// Queued is the desired state of a pull request in GitHub's merge queue.
type Queued struct {
	// Group is the check on its group's commit, if it has a Head.
	Group Check `json:"group,omitzero"`
	// Dequeue is GraphQL's id of the pull request, if it must leave the queue.
	Dequeue string `json:"dequeue,omitempty"`
}

// EnqueueQueued sets that state, and keeps the check that waits for the pull request's own head. What stops a merge is a veto.
func EnqueueQueued(tx *store.Tx, id store.ThreadID, queued Queued) error {
	check := waitingCheck(tx, id)
	if queued == (Queued{}) && check.Queued == nil {
		return nil
	}
	check.Queued = &queued
	return EnqueueCheck(tx, id, check, store.Essential, store.Essential)
}

// waitingCheck is empty if there is none. A failed read also fails the transaction's next statement.
func waitingCheck(tx *store.Tx, id store.ThreadID) (check Check) {
	for _, kind := range []string{store.WriteCheck, store.WriteVeto} {
		if waiting, err := tx.Desired(id, kind); err == nil {
			check, _ = bodyOf[Check](waiting)
		}
	}
	return check
}

func (q *Queued) stopsMerge(tx *store.Tx, id store.ThreadID) (bool, error) {
	switch {
	case q == nil || q.Group.isGreen():
		return false, nil
	case q.Dequeue != "":
		return true, nil
	}
	return tx.MayBeGreen(id.RepositoryID, q.Group.Head)
}

// sendChecks tries every part of the write, whatever becomes of the others. Leaving the queue comes first, as it stops
// the groups behind too. In a veto, a green part is rendered again instead, since each green write has a veto repeated.
func sendChecks(ctx context.Context, s *Sender, w Check) (err error) {
	vetoing := s.write.Kind == store.WriteVeto
	if vetoing && (w.isGreen() || w.Queued != nil && w.Queued.Group.isGreen()) {
		s.OnAck = func(tx *store.Tx) error { return rerenderCheck(tx, s.Thread) }
	}
	if q := w.Queued; q != nil {
		if q.Dequeue != "" {
			err = s.unlessRefused("dequeue", s.Call(ctx, func(ctx context.Context) error { return s.Client.Dequeue(ctx, q.Dequeue) }))
		}
		if q.Group.Head != "" && (!vetoing || !q.Group.isGreen()) {
			err = errors.Join(err, s.unlessRefused("group check", sendCheck(ctx, s, q.Group)))
		}
	}
	if w.Head == "" || vetoing && w.isGreen() {
		return err
	}
	return errors.Join(err, sendCheck(ctx, s, w))
}

// unlessRefused lets a write go that GitHub refuses, as it does once the pull request has left the queue.
func (s *Sender) unlessRefused(what string, err error) error {
	if !forge.IsRefusal(err) || errors.Is(err, forge.ErrNoCommit) && s.write.Kind != store.WriteVeto {
		return err
	}
	s.outbox.Log.Info("GitHub refused a write to its merge queue", zap.String("repository", s.Repo.Name), zap.Int("number", s.Thread.Number),
		zap.String("write", what), zap.Error(err))
	return nil
}

// GroupEndedKind ends the unfinished check on the commit of a merge group that is gone.
var GroupEndedKind = Kind[string]{Rules: Rules{Name: "group-ended", WaitsFor: ChecksPermission, AfterRestore: Resend}, Send: sendGroupEnded}

func sendGroupEnded(ctx context.Context, s *Sender, commit string) error {
	check := Check{Head: commit, Verdict: string(wording.Void), Title: "No longer in the merge queue", Summary: wording.GroupGone}
	var try checkTry
	err := s.commit(ctx, func(tx *store.Tx) (err error) {
		if err := s.spend(tx, otherCost); err != nil {
			return err
		}
		try, err = s.beginCheck(tx, check, time.Time{})
		return err
	})
	if err != nil {
		return err
	}
	return s.putCheck(ctx, try)
}
