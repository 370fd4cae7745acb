package bot

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

func (w checkWrite) isGreen() bool { return wording.Verdict(w.Verdict) == wording.Green }

// oweCheck sets the desired check. One that takes green away is a veto, of the priority given.
func oweCheck(tx *store.Tx, id store.ThreadID, check checkWrite, priority store.Priority) error {
	// This locks the outbox's lane, so no green write can begin after the look below.
	if err := desire(tx, id, writeCheck, store.Essential, check); err != nil {
		return err
	}
	if replaced, err := tx.Desired(id, writeVeto); err == nil {
		priority = min(priority, replaced.Priority)
		if err := tx.AckWrite(replaced); err != nil {
			return err
		}
	}
	if doubted, err := doubtLostCheck(tx, id, check.Head); err != nil {
		return err
	} else if doubted {
		priority = store.Ordinary
	}
	green, err := tx.MayBeGreen(id.RepositoryID, check.Head)
	if err != nil || !green || check.isGreen() {
		return err
	}
	return tx.MakeVeto(id, priority)
}

// doubtLostCheck takes a commit that is first seen soon after a restore as green, which it may have become since the backup.
func doubtLostCheck(tx *store.Tx, id store.ThreadID, head string) (doubted bool, err error) {
	if _, err := tx.Check(id.RepositoryID, head); !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	restoredAt, err := tx.RestoredAt()
	if err != nil || tx.Now().Sub(restoredAt) > catchUpWithin {
		return false, err
	}
	_, err = tx.ChangeCheck(id.RepositoryID, head, func(c *store.Check) { c.Green = true })
	return true, err
}

// vetoPriority is lower for the vetoes that come by the hundred, after a reload or a restore, or again
// and again, from a merge that keeps failing. They must leave budget for a person's.
func (c *commitment) vetoPriority() store.Priority {
	has := func(prefix string) bool {
		return slices.ContainsFunc(c.letters, func(l store.Message) bool { return strings.HasPrefix(l.Kind, prefix) })
	}
	redrawn := has(inbox.KindRestored) || has(inbox.KindReloaded) && !has(inbox.KindRefresh)
	if c.words.View.MergeDue || redrawn && !has(inbox.WebhookPrefix) {
		return store.Ordinary
	}
	return store.Essential
}

// unreadCheck takes the place of green while the bot cannot know that green is still right.
func unreadCheck(head string) checkWrite {
	title, summary := wording.UnreadCheck()
	return checkWrite{Head: head, Verdict: string(wording.Waiting), Title: title, Summary: summary}
}

// vetoUnread takes green away from a thread whose inbox fails before it can commit. It does
// not use the thread's state, which may be what fails. The first good pass draws the check again.
func (b *Bot) vetoUnread(tx *store.Tx, id store.ThreadID) error {
	thread, threadErr := tx.Thread(id)
	repo, repoErr := tx.Repository(id.RepositoryID)
	if err := errors.Join(threadErr, repoErr); err != nil {
		return unlessAbsent(err)
	}
	if !thread.Open || thread.Head == "" || b.gate.Thread(repo.PolicyIn(b.config.Load()), repo, thread).ReadOnly() {
		return nil
	}
	if vetoed, err := tx.HasWrite(id, writeVeto); vetoed || err != nil {
		return err
	}
	green, err := tx.MayBeGreen(id.RepositoryID, thread.Head)
	if waiting, waitingErr := tx.Desired(id, writeCheck); waitingErr == nil {
		check, _ := decode[checkWrite]([]byte(waiting.Body))
		green = green || check.isGreen()
	}
	if err != nil || !green {
		return err
	}
	return errors.Join(oweCheck(tx, id, unreadCheck(thread.Head), store.Ordinary), redrawCheck(tx, id))
}

func redrawCheck(tx *store.Tx, id store.ThreadID) error {
	return tx.EnqueueMessage(id, inbox.KindCheckOverwritten, nil, time.Time{})
}

// endMerging lets a veto go that waited for the merge of a head, if there was one.
func endMerging(tx *store.Tx, id store.ThreadID, head string) error {
	if head == "" {
		return nil
	}
	check, err := tx.Check(id.RepositoryID, head)
	if err != nil || check.MergingUntil.IsZero() {
		return unlessAbsent(err)
	}
	_, err = tx.ChangeCheck(id.RepositoryID, head, func(c *store.Check) { c.MergingUntil = time.Time{} })
	return errors.Join(err, tx.RenewVeto(id))
}

func unlessAbsent(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
