package bot

import (
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// queueToMerge keeps the thread's place among those that merge into a branch one at a time,
// and wakes the one whose turn has come.
func (c *commitment) queueToMerge() error {
	view, was, branch := c.words.View, c.notes.MergeQueue, ""
	if view.MergeQueued && !c.silent() && !c.notes.Returned && !c.unreadable {
		branch = view.Base
	}
	c.notes.MergeQueue = branch
	if was != branch && was != "" {
		if err := c.tx.LeaveMergeQueue(c.id); err != nil {
			return err
		}
		next, err := c.tx.FirstToMerge(c.id.RepositoryID, was)
		if err == nil && next != 0 {
			err = inbox.Wake(c.tx, store.ThreadID{RepositoryID: c.id.RepositoryID, Number: next})
		}
		if err != nil {
			return err
		}
	}
	if branch == "" || branch == was && view.HasMergeSlot {
		return nil
	}
	if was != branch {
		if err := c.tx.QueueToMerge(c.id, branch); err != nil {
			return err
		}
	}
	first, err := c.tx.FirstToMerge(c.id.RepositoryID, branch)
	if err != nil || first != c.id.Number {
		return err
	}
	return inbox.Wake(c.tx, c.id)
}
