package thread

import (
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// queueToMerge keeps the thread's place among those that merge into a branch one at a time,
// and wakes the one that is first.
func (c *Commit) queueToMerge() error {
	view, was, branch := c.Words.View, c.notes.MergeQueue, ""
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
