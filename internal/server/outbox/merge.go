package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// githubWritesPerMinute is github.com's limit. Pacing above it says that the server has other rules.
	githubWritesPerMinute = 80
	// mergeEvery is what GitHub advises for one repository.
	mergeEvery = time.Minute
)

// ReserveMerge takes the budget for a green check and a merge, and the repository's merge slot.
func (s *Sender) ReserveMerge(ctx context.Context) error { return s.reserve(ctx, mergeCost) }

// RestartMergeSlot makes the wait for the repository's next merge count from now.
func (s *Sender) RestartMergeSlot(ctx context.Context) error { return s.commit(ctx, s.delayNextMerge) }

// Merged says that the merge for which the check was turned green has happened.
func (s *Sender) Merged() { s.mergingHead = "" }

// TurnedGreen tells whether TurnGreen has written the check for this try at a merge.
func (s *Sender) TurnedGreen() bool { return s.mergingHead != "" }

func (s *Sender) spacesMerges() bool {
	return !s.outbox.Unpaced && s.outbox.Config().Pacing.PerMinute <= githubWritesPerMinute
}

func (s *Sender) mergeSlotName() string { return fmt.Sprint("merges in ", s.Repo.ID) }

// takeMergeSlot keeps a repository's merges apart. Spending from the budget
// in the same transaction has already made replicas come one at a time.
func (s *Sender) takeMergeSlot(tx *store.Tx) error {
	if s.write.Kind != store.WriteMerge || !s.spacesMerges() {
		return nil
	}
	until, err := tx.WaitEnds(s.mergeSlotName())
	if err != nil {
		return err
	}
	if !until.IsZero() {
		return pacedError{until}
	}
	return s.delayNextMerge(tx)
}

func (s *Sender) delayNextMerge(tx *store.Tx) error {
	if !s.spacesMerges() {
		return nil
	}
	return tx.WaitUntil(s.mergeSlotName(), tx.Now().Add(mergeEvery))
}

// TurnGreen lets the merge past branch protection, unless another open pull
// request has the same head and would be let past with it.
func (s *Sender) TurnGreen(ctx context.Context, view labels.View) error {
	check := Check{Head: view.Head, Verdict: string(wording.Green), Title: "Merging", Summary: "Nothing blocks the merge."}
	if len(view.Blockers) > 0 {
		check.Summary = "Merging at the word of someone who may."
	}
	var sharing []int
	var try checkTry
	err := s.commit(ctx, func(tx *store.Tx) (err error) {
		if sharing, err = tx.OpenWithHead(s.Thread.RepositoryID, view.Head); err != nil || len(sharing) > 1 {
			return err
		}
		if try, err = s.beginCheck(tx, check, tx.Now().Add(s.Claim.Lease())); err != nil {
			return err
		}
		// Should the merge not happen, even through a crash, this puts the true verdict back.
		return rerenderCheck(tx, s.Thread)
	})
	if err != nil || len(sharing) > 1 {
		return err
	}
	s.mergingHead = view.Head
	err = s.putCheck(ctx, try)
	if forge.IsRefusal(err) {
		// The merge itself tells whether the check was needed.
		return nil
	}
	return err
}

// EndMerging lets a veto go that waited for the merge of a head, if there was one.
func EndMerging(tx *store.Tx, id store.ThreadID, head string) error {
	if head == "" {
		return nil
	}
	check, err := tx.Check(id.RepositoryID, head)
	if err != nil || check.MergingUntil.IsZero() {
		return store.IgnoreNotFound(err)
	}
	_, err = tx.ChangeCheck(id.RepositoryID, head, func(c *store.Check) { c.MergingUntil = time.Time{} })
	return errors.Join(err, tx.RenewVeto(id))
}
