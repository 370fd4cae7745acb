package bot

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// A merge waits this often, and this long each time, for the thread's other worker.
	threadTries = 100
	threadPause = 20 * time.Millisecond
	// maxCatchUps is how many passes a merge takes over letters that keep arriving.
	maxCatchUps = 10
)

var errThreadBusy = errors.New("the thread is too busy to merge now")

func isRefusal(err error) bool {
	_, refused := errors.AsType[*forge.RefusedError](err)
	return refused
}

// sendMerge is not a stored write. It catches up on the thread, decides again,
// turns the check green and merges at once, naming the commit. Every retry starts over.
func (s *sender) sendMerge(ctx context.Context, w mergeWrite) error {
	if err := s.unlessInboxParked(ctx); err != nil {
		return err
	}
	// The budget comes first: no wait may separate the decision from the call.
	if err := s.reserve(ctx, 2); err != nil {
		return err
	}
	deciding, stop := s.keepClaim(ctx, s.claim)
	defer stop()
	decided, err := s.catchUp(deciding, w)
	if err != nil || !decided.MergeDue {
		return withoutRefusal(err)
	}
	// Whatever happens from here on, the check is drawn again from the state.
	if err := s.turnGreen(deciding, decided); err != nil {
		return err
	}
	last, err := s.decide(deciding)
	if err != nil || !last.MergeDue {
		return withoutRefusal(err)
	}
	if last.Head != decided.Head || last.Base != decided.Base || last.MergeBase != decided.MergeBase {
		return errThreadBusy
	}
	// The minute counts from the call, however long deciding took.
	if err := s.holding(ctx, s.delayNextMerge); err != nil {
		return err
	}
	return s.callMerge(ctx, decided.Head)
}

// catchUp reads the base branch, the comments and the pull request, and decides.
// It does so again if the base that it checked is no longer the one at stake.
func (s *sender) catchUp(ctx context.Context, checked mergeWrite) (labels.View, error) {
	for range maxCatchUps {
		facts, err := s.checkBase(ctx, checked)
		if err != nil {
			return labels.View{}, err
		}
		view, err := s.decide(ctx, append(facts, labels.Refresh{})...)
		atStake := mergeWrite{Base: view.Base, MergeBase: view.MergeBase}
		if err != nil || !view.MergeDue || atStake == checked {
			return view, err
		}
		checked = atStake
	}
	return labels.View{}, errThreadBusy
}

// withoutRefusal keeps a refused read from passing for a refused write, which would be given up.
func withoutRefusal(err error) error {
	if isRefusal(err) || errors.Is(err, store.ErrClaimLost) {
		return errors.New(err.Error())
	}
	return err
}

// checkBase finds out whether the base branch was rewritten under the pull
// request, which would make the signed head bring unsigned commits with it.
func (s *sender) checkBase(ctx context.Context, w mergeWrite) ([]labels.Fact, error) {
	tip, err := s.client.BranchTip(ctx, w.Base)
	if err == nil && tip == w.MergeBase {
		return nil, nil
	}
	intact := false
	if err == nil {
		intact, err = s.client.IsAncestor(ctx, w.MergeBase, tip)
	}
	if intact || unlessNotFound(err) != nil {
		return nil, err
	}
	return []labels.Fact{labels.BaseRewritten{MergeBase: w.MergeBase}}, nil
}

// decide applies some facts and every letter that has arrived, and returns the view.
func (s *sender) decide(ctx context.Context, facts ...labels.Fact) (labels.View, error) {
	for range maxCatchUps {
		claim, err := s.claimThread(ctx)
		if err != nil {
			return labels.View{}, err
		}
		var view labels.View
		if err := s.guard(ctx, claim, func() (err error) {
			view, err = s.reconcile(ctx, claim, &mergeTurn{facts: facts})
			return err
		}); err != nil {
			return labels.View{}, err
		}
		facts = nil
		caughtUp, closing := false, false
		err = s.store.Read(ctx, func(tx *store.Tx) error {
			next, err := tx.NextMessageDue(s.id)
			if err != nil {
				return err
			}
			caughtUp = next.IsZero() || next.After(tx.Now())
			closing, err = tx.HasWrite(s.id, writeOpen)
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

func (s *sender) claimThread(ctx context.Context) (claim store.Claim, err error) {
	for range threadTries {
		err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
			if claim, err = tx.ClaimLane(store.InboxLane, s.id, s.lease()); err == nil && claim.Parked {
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

// turnGreen lets the merge past branch protection, unless another open pull
// request has the same head and would be let past with it.
func (s *sender) turnGreen(ctx context.Context, view labels.View) error {
	check := checkWrite{Head: view.Head, Verdict: string(wording.Green), Title: "Merging", Summary: "Nothing blocks the merge."}
	if len(view.Blockers) > 0 {
		check.Summary = "Merging at the word of someone who may."
	}
	var sharing []int
	var try checkTry
	err := s.holding(ctx, func(tx *store.Tx) (err error) {
		if sharing, err = tx.OpenWithHead(s.id.RepositoryID, view.Head); err != nil || len(sharing) > 1 {
			return err
		}
		if try, err = s.beginCheck(tx, check, tx.Now().Add(s.lease())); err != nil {
			return err
		}
		// Should the merge not happen, even through a crash, this puts the true verdict back.
		return redrawCheck(tx, s.id)
	})
	if err != nil || len(sharing) > 1 {
		return err
	}
	s.mergingHead = view.Head
	err = s.putCheck(ctx, try)
	if isRefusal(err) {
		// The merge itself tells whether the check was needed.
		return nil
	}
	return err
}

func (s *sender) callMerge(ctx context.Context, head string) error {
	err := s.withSendTimeout(ctx, func(ctx context.Context) error {
		_, err := s.client.Merge(ctx, s.id.Number, head, s.policy.Merge.Method)
		return err
	})
	if errors.Is(err, forge.ErrHeadMoved) {
		return s.followHead(ctx, head, err)
	}
	refused, isRefused := errors.AsType[*forge.RefusedError](err)
	if errors.Is(err, forge.ErrBaseModified) {
		return withoutRefusal(err)
	}
	if err != nil && !isRefused {
		// Only the answer may have been lost, and a merged pull request keeps its green check.
		_, readErr := s.decide(ctx, labels.Refresh{})
		return errors.Join(err, withoutRefusal(readErr))
	}
	if err == nil {
		s.mergingHead = ""
	}
	s.log.Info("merge", zap.String("repository", s.repo.Name), zap.Int("number", s.id.Number), zap.String("head", head), zap.Error(err))
	s.afterwards = func(tx *store.Tx) error {
		if err == nil {
			// The check that waits would only undo the green one.
			if err := tx.DropWrites(s.id, writeCheck, writeVeto); err != nil {
				return err
			}
			return inbox.Enqueue(tx, s.id, inbox.KindMerged, inbox.Merged{Head: head})
		}
		if err := inbox.Enqueue(tx, s.id, inbox.KindMergeRefused, inbox.MergeRefused{Head: head, Reason: refused.Message}); err != nil {
			return err
		}
		return inbox.Enqueue(tx, s.id, inbox.KindRefresh, inbox.Refresh{PullRequest: true})
	}
	return nil
}

// followHead reads the push that overtook a merge. While the merge is due all
// the same, as when GitHub does not show the push yet, the turn fails and so backs off.
func (s *sender) followHead(ctx context.Context, head string, refusal error) error {
	s.log.Info("a push overtook the merge", zap.String("repository", s.repo.Name), zap.Int("number", s.id.Number), zap.String("head", head))
	view, err := s.decide(ctx, labels.Refresh{})
	if err == nil && view.MergeDue {
		err = refusal
	}
	return withoutRefusal(err)
}
