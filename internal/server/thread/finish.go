package thread

import (
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// staleAfter is when GitHub itself ends an unfinished check run.
const staleAfter = 14 * 24 * time.Hour

// wakeLeftUnfinished has finishChecks see to the pull requests that were merged before an upgrade.
func wakeLeftUnfinished(tx *store.Tx) error {
	left, err := tx.LeftUnfinished(staleAfter)
	for _, id := range left {
		err = errors.Join(err, tx.EnqueueMessageBehind(id, inbox.KindTick, nil, store.Bulk))
	}
	return err
}

// finishChecks has the unfinished check runs of a merged or closed pull request ended, once for each head:
// the one that it ended with may be believed only later.
func (c *Commit) finishChecks() error {
	v := c.Wording.View
	finished := c.notes.ChecksFinished && v.Head == c.Stored.Head
	if c.notes.ChecksFinished = v.PullRequest && v.State != labels.Open; finished || !c.notes.ChecksFinished {
		return nil
	}
	// A push may have been heard of only with the merge.
	finish := outbox.Finish{Heads: slices.DeleteFunc(slices.Compact([]string{v.Head, c.Stored.Head}), func(head string) bool { return head == "" })}
	finish.Title, finish.Summary = c.Wording.UnfinishedCheck()
	priority := store.Cosmetic
	if c.endedLongAgo() {
		priority = store.Bulk
	}
	return outbox.FinishKind.Enqueue(c.Tx, c.ID, priority, finish)
}

// endedLongAgo tells whether the pull request was stored as ended by a release that did not finish its checks.
func (r *Reconciliation) endedLongAgo() bool {
	return r.Stored.State != "" && r.Stored.PullRequest && !r.Stored.Open && !r.notes.ChecksFinished
}
