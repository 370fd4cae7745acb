package thread

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// A merge waits this often, and this long each time, for the thread's other worker.
	threadTries = 100
	threadPause = 20 * time.Millisecond
	// maxCatchUps is how often a merge reconciles for messages that keep arriving.
	maxCatchUps = 10
)

var errThreadBusy = errors.New("the thread is too busy to merge now")

const errInboxParked = lane.ExcusedError("the merge waits, as the thread's inbox is parked")

var mergeKind = outbox.Kind[mergeWrite]{Rules: outbox.Rules{Name: store.WriteMerge, Latest: true, AfterRestore: outbox.Drop}}

type mergeWrite struct {
	Base      string `json:"base"`
	MergeBase string `json:"merge_base"`
	Head      string `json:"head,omitempty"`
}

// MergeKind is the kind of write that merges a pull request.
func (t *Reconciler) MergeKind() outbox.AnyKind {
	return mergeKind.SentBy(func(ctx context.Context, s *outbox.Sender, w mergeWrite) error { return merger{s, t}.merge(ctx, w) })
}

// merger holds a thread's outbox, and claims its inbox for each decision.
type merger struct {
	*outbox.Sender
	deps *Reconciler
}

// merge does not trust the decision that enqueued it. It catches up on the thread, decides again,
// turns the check green and merges at once, naming the commit. Every retry starts over.
func (m merger) merge(ctx context.Context, w mergeWrite) error {
	if err := m.unlessInboxParked(ctx); err != nil {
		return err
	}
	// The budget comes first: no wait may separate the decision from the call.
	if err := m.ReserveMerge(ctx); err != nil {
		return err
	}
	deciding, stop := m.Claim.KeepAlive(ctx)
	defer stop()
	decided, err := m.catchUp(deciding, w)
	if err != nil || !decided.MergeDue {
		return withoutRefusal(err)
	}
	var via route
	if decided.Stack.In {
		if via, err = m.routeInStack(deciding); err != nil {
			return m.finish(ctx, decided, forge.MergeProgress{}, err)
		}
	}
	// After a refusal the check has stayed green. To write it again would make this try too soon as well.
	if !decided.Merging && (decided.MergeRefusal == "" || len(decided.Blockers) > 0) {
		// Whatever happens from here on, the check is rendered again from the state.
		if err := m.TurnGreen(deciding, decided); err != nil {
			// Left to the inbox, that would enqueue the merge anew, and so end its back-off.
			_, renderErr := m.decide(deciding)
			return errors.Join(err, withoutRefusal(renderErr))
		}
	}
	last, err := m.decide(deciding)
	if err != nil || !last.MergeDue {
		return withoutRefusal(err)
	}
	if last.Head != decided.Head || last.Base != decided.Base || last.MergeBase != decided.MergeBase {
		return errThreadBusy
	}
	// The minute counts from the call, however long deciding took.
	if err := m.RestartMergeSlot(ctx); err != nil {
		return err
	}
	progress, err := m.callMerge(ctx, decided.Head, via)
	return m.finish(ctx, decided, progress, err)
}

// unlessInboxParked keeps a merge that cannot happen from taking the budget, and the merge slot.
func (m merger) unlessInboxParked(ctx context.Context) error {
	return m.deps.Store.Read(ctx, func(tx *store.Tx) error {
		since, err := tx.ParkedSince(m.Thread.Lane(store.InboxLane))
		if err == nil && !since.IsZero() {
			return errInboxParked
		}
		return err
	})
}

// catchUp reads the base branch, the comments and the pull request, and decides.
// It does so again if the base that it checked is no longer the one to merge into.
func (m merger) catchUp(ctx context.Context, checked mergeWrite) (labels.View, error) {
	for range maxCatchUps {
		facts, err := m.checkBase(ctx, checked)
		if err != nil {
			return labels.View{}, err
		}
		view, err := m.decide(ctx, append(facts, labels.Refresh{})...)
		current := mergeWrite{Base: view.Base, MergeBase: view.MergeBase, Head: view.Head}
		if err != nil || !view.MergeDue || current == checked {
			return view, err
		}
		checked = current
	}
	return labels.View{}, errThreadBusy
}

// withoutRefusal keeps a refused read from passing for a refused write, which would be given up.
func withoutRefusal(err error) error {
	if forge.IsRefusal(err) || errors.Is(err, store.ErrClaimLost) {
		return errors.New(err.Error())
	}
	return err
}

// decide applies some facts and every message that has arrived, and returns the view.
func (m merger) decide(ctx context.Context, facts ...labels.Fact) (labels.View, error) {
	for range maxCatchUps {
		claim, err := m.claimThread(ctx)
		if err != nil {
			return labels.View{}, err
		}
		var view labels.View
		if err := claim.Do(ctx, func(ctx context.Context, claim *lane.Claim) (err error) {
			view, err = m.deps.reconcile(ctx, claim, &beforeMerge{facts: facts})
			return err
		}); err != nil {
			return labels.View{}, err
		}
		facts = nil
		caughtUp, closing := false, false
		err = m.deps.Store.Read(ctx, func(tx *store.Tx) error {
			next, err := tx.NextMessageDue(m.Thread)
			if err != nil {
				return err
			}
			caughtUp = next.IsZero() || next.After(tx.Now())
			closing, err = tx.HasWrite(m.Thread, store.WriteOpen)
			return err
		})
		// A `close` that waits behind the merge goes first. The read that follows it asks again.
		view.MergeDue = view.MergeDue && !closing
		if err != nil || caughtUp {
			return view, err
		}
	}
	return labels.View{}, errThreadBusy
}

func (m merger) claimThread(ctx context.Context) (claim *lane.Claim, err error) {
	for range threadTries {
		err = m.deps.Store.Write(ctx, func(tx *store.Tx) (err error) {
			if claim, err = m.deps.Lanes.Claim(tx, store.InboxLane, m.Thread); err == nil && claim.Parked {
				return errInboxParked // which undoes the claim
			}
			return err
		})
		if !errors.Is(err, store.ErrNotFound) {
			return claim, err
		}
		select {
		case <-ctx.Done():
			return claim, ctx.Err()
		case <-time.After(threadPause):
		}
	}
	return claim, errThreadBusy
}
