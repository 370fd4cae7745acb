package thread

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// finishChecks has the unfinished check runs of a merged or closed pull request ended, once.
func (c *Commit) finishChecks() error {
	v, finished := c.Wording.View, c.notes.ChecksFinished
	if c.notes.ChecksFinished = v.PullRequest && v.State != labels.Open; finished || !c.notes.ChecksFinished {
		return nil
	}
	// A push may have been heard of only with the merge.
	finish := outbox.Finish{Heads: slices.DeleteFunc(slices.Compact([]string{v.Head, c.Stored.Head}), func(head string) bool { return head == "" })}
	finish.Title, finish.Summary = c.Wording.UnfinishedCheck()
	return outbox.FinishKind.Enqueue(c.Tx, c.ID, store.Cosmetic, finish)
}
