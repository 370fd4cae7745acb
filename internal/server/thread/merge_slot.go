package thread

import (
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// queueToMerge keeps the thread's place among those that merge into a branch one at a time,
// and wakes the one that is first.
func (c *Commit) queueToMerge() error {
	view, was, branch := c.Wording.View, c.notes.MergeQueue, ""
	if view.MergeQueued && !c.ReadOnly() && !c.notes.Returned && !c.unreadable {
		branch = view.Base
	}
	c.notes.MergeQueue = branch
	if was != branch && was != "" {
		if err := c.Tx.LeaveMergeQueue(c.ID); err != nil {
			return err
		}
		next, err := c.Tx.FirstToMerge(c.ID.RepositoryID, was)
		if err == nil && next != 0 {
			err = inbox.Wake(c.Tx, store.ThreadID{RepositoryID: c.ID.RepositoryID, Number: next})
		}
		if err != nil {
			return err
		}
	}
	if branch == "" || branch == was && view.HasMergeSlot {
		return nil
	}
	if was != branch {
		if err := c.Tx.QueueToMerge(c.ID, branch); err != nil {
			return err
		}
	}
	first, err := c.Tx.FirstToMerge(c.ID.RepositoryID, branch)
	if err != nil || first != c.ID.Number {
		return err
	}
	return inbox.Wake(c.Tx, c.ID)
}

// enqueueMerge enqueues a write that holds no decision: that is taken when it is sent.
func (c *Commit) enqueueMerge() error {
	v := c.Wording.View
	// The block ends with a command that is carried out, or once no merge is in sight.
	mayMerge := v.MergeDue || c.need != nil || isOnItsWayToMerge(v)
	c.notes.Returned = c.notes.Returned && mayMerge && !slices.ContainsFunc(c.Effects, isAcceptance)
	v.MergeDue = v.MergeDue && !c.notes.Returned
	enqueued := c.notes.MergeEnqueued
	c.notes.MergeEnqueued = v.MergeDue
	switch {
	case v.MergeDue && !c.Merging:
		return mergeKind.Enqueue(c.Tx, c.ID, store.Essential, mergeWrite{Base: v.Base, MergeBase: v.MergeBase, Head: v.Head})
	case enqueued && !v.MergeDue:
		return errors.Join(c.Tx.DropWrites(c.ID, store.WriteMerge), outbox.EndMerging(c.Tx, c.ID, c.Stored.Head))
	}
	return nil
}

// isOnItsWayToMerge tells whether the bot has a step of its own to finish, after which a merge may be due.
func isOnItsWayToMerge(v labels.View) bool {
	return v.MergeQueued || len(v.Blockers) == 1 && v.Blockers[0].Kind == labels.BlockedByRecheck ||
		slices.ContainsFunc(v.Runs, func(run labels.Run) bool { return run.Repeat && run.Phase == labels.RunStarted })
}

func isAcceptance(effect labels.Effect) bool {
	answer, ok := effect.(labels.Answer)
	return ok && answer.Verdict == labels.Done
}
