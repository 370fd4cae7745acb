package outbox

import (
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// EnqueueCheck sets the desired check. One that takes green away is a veto, of the priority given last.
func EnqueueCheck(tx *store.Tx, id store.ThreadID, check Check, unlessVeto, priority store.Priority) error {
	if check.Queued == nil {
		check.Queued = waitingCheck(tx, id).Queued
	}
	// This locks the outbox's lane, so no green write can begin after MayBeGreen is read below.
	if err := CheckKind.Enqueue(tx, id, unlessVeto, check); err != nil {
		return err
	}
	if replaced, err := tx.Desired(id, store.WriteVeto); err == nil {
		priority = min(priority, replaced.Priority)
		if err := tx.AckWrite(replaced); err != nil {
			return err
		}
	}
	if stops, err := check.Queued.stopsMerge(tx, id); stops || err != nil {
		return errors.Join(err, tx.MakeVeto(id, priority))
	} else if check.Head == "" {
		return nil
	}
	if presumed, err := presumeGreen(tx, id, check.Head); err != nil {
		return err
	} else if presumed {
		priority = store.Ordinary
	}
	green, err := tx.MayBeGreen(id.RepositoryID, check.Head)
	if err != nil || !green || check.isGreen() {
		return err
	}
	return tx.MakeVeto(id, priority)
}

// presumeGreen takes a commit that is first seen soon after a restore as green, which it may have become since the backup.
func presumeGreen(tx *store.Tx, id store.ThreadID, head string) (presumed bool, err error) {
	if _, err := tx.Check(id.RepositoryID, head); !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	restoredAt, err := tx.RestoredAt()
	if err != nil || tx.Now().Sub(restoredAt) > upkeep.LostWithin {
		return false, err
	}
	_, err = tx.ChangeCheck(id.RepositoryID, head, func(c *store.Check) { c.Green = true })
	return true, err
}

// UnreadCheck takes the place of green while the bot cannot know that green is still right.
func UnreadCheck(head string) Check {
	title, summary := wording.UnreadCheck()
	return Check{Head: head, Verdict: string(wording.Waiting), Title: title, Summary: summary}
}

// VetoUnread takes green away from a thread whose inbox fails before it can commit. It does
// not use the thread's state, which may be what fails. The first good reconciliation renders the check again.
func (o *Outbox) VetoUnread(tx *store.Tx, id store.ThreadID) error {
	thread, threadErr := tx.Thread(id)
	repo, repoErr := tx.Repository(id.RepositoryID)
	if err := errors.Join(threadErr, repoErr); err != nil {
		return store.IgnoreNotFound(err)
	}
	if !thread.Open || thread.Head == "" || o.Gate.Thread(repo.PolicyIn(o.Config()), repo, thread).ReadOnly() {
		return nil
	}
	if vetoed, err := tx.HasWrite(id, store.WriteVeto); vetoed || err != nil {
		return err
	}
	green, err := tx.MayBeGreen(id.RepositoryID, thread.Head)
	if waiting, waitingErr := tx.Desired(id, store.WriteCheck); waitingErr == nil {
		check, _ := bodyOf[Check](waiting)
		green = green || check.isGreen()
	}
	if err != nil || !green {
		return err
	}
	return errors.Join(EnqueueCheck(tx, id, UnreadCheck(thread.Head), store.Essential, store.Ordinary), rerenderCheck(tx, id))
}

func rerenderCheck(tx *store.Tx, id store.ThreadID) error {
	return tx.EnqueueMessage(id, inbox.KindCheckOverwritten, nil, time.Time{})
}
