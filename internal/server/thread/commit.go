package thread

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// minimumSleep keeps a thread whose wait is already over from spinning.
const minimumSleep = 2 * time.Second

// Commit is the transaction that ends a reconciliation. It works on its own copy of the notes, because it may be run twice.
type Commit struct {
	*Reconciliation
	Tx      *store.Tx
	Wording wording.Thread
	// Labels are those that the thread should have, or nil if it shows none.
	// SendLabels is set if they are about to be enqueued. The Hook may clear it.
	Labels     []string
	SendLabels bool

	notes      notes
	savedNotes []string
	// history follows the entries of the facts. It has what only the store knows.
	history []history.Entry
	// gateClosed is set if the repository has turned read-only since the start,
	// and beforeAdoption while one of the readOnlyEffects is carried out.
	gateClosed, beforeAdoption bool
}

// commit stores the facts, the new state, the new jobs and the writes, all or nothing.
func (r *Reconciliation) commit(tx *store.Tx, view labels.View, failure error) error {
	if err := r.claim.Renew(tx); err != nil {
		return err
	}
	c := &Commit{Reconciliation: r, Tx: tx, notes: r.notes, Wording: wording.Thread{
		Repo: r.Repo.Name, Number: r.ID.Number, View: view, Policy: r.Policy, Links: r.deps.Links,
		Runs: map[int]ci.Run{}, Triage: map[int]triage.Report{},
	}}
	steps := []func() error{
		c.unarchive, c.checkGate, c.findSameHeadPRs, c.setUrgent, c.saveTriage, c.runGroup, c.carryOut, c.stopInvestigations, c.callHooks,
		c.show, c.showGroup, c.queueToMerge, c.watch, c.list, c.save,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	if r.deps.Config().Fingerprint != r.cfg.Fingerprint {
		// The reload may have looked for threads to render again before this one was stored.
		if err := inbox.Wake(tx, r.ID); err != nil {
			return err
		}
	}
	return r.release(tx, failure)
}

func (c *Commit) unarchive() error {
	if !c.Stored.Archived {
		return nil
	}
	return c.Tx.UnarchiveThread(c.ID)
}

func (c *Commit) callHooks() error {
	if err := c.executor.Commit(c); err != nil {
		return err
	}
	c.planLabels()
	return c.Hook.Commit(c)
}

// commitUnserved drops the messages of a repository that the configuration does not name,
// or that the App has left. It defers those that a later read of GitHub could not make up for.
func (r *Reconciliation) commitUnserved(tx *store.Tx) error {
	for _, message := range r.Messages {
		var err error
		switch message.Kind {
		case inbox.KindWriteDropped:
			err = tx.DeferMessage(r.ID, message.Kind, nil)
		case inbox.KindRunEnded, inbox.KindInvestigated:
			err = errors.Join(tx.DeferMessage(r.ID, inbox.KindWriteDropped, nil), tx.DeferMessage(r.ID, message.Kind, message.Body))
		}
		if err != nil {
			return err
		}
	}
	if r.seenState != "" {
		if err := r.tellWatchers(tx, r.seenState); err != nil {
			return err
		}
	}
	return r.release(tx, nil)
}

func (r *Reconciliation) release(tx *store.Tx, failure error) error {
	if err := tx.AckMessages(r.Messages); err != nil {
		return err
	}
	next, err := tx.NextMessageDue(r.ID)
	if err != nil {
		return err
	}
	end := store.Ending{DueAt: next}
	switch {
	case failure != nil:
		end = r.claim.Failed(failure, tx.Now())
		if !end.Parked && !next.IsZero() && next.Before(end.DueAt) {
			end.DueAt = next
		}
	case r.need != nil:
		end.DueAt = tx.Now()
	}
	return r.claim.Release(tx, end)
}

func (r *Reconciliation) tellWatchers(tx *store.Tx, state labels.ThreadState) error {
	for _, name := range slices.Compact([]string{strings.ToLower(r.Repo.Name), strings.ToLower(r.Repo.PolicyName)}) {
		if err := inbox.TellWatchers(tx, commands.Ref{Repo: name, Number: r.ID.Number}, state); err != nil {
			return err
		}
	}
	return nil
}

// findSameHeadPRs finds the open pull requests with this one's head, and wakes those
// that begin or cease to share a head with it, so that they render their check again.
func (c *Commit) findSameHeadPRs() error {
	view := c.Wording.View
	was, now := "", ""
	if c.Stored.Open {
		was = c.Stored.Head
	}
	if view.State == labels.Open {
		now = view.Head
	}
	for _, head := range slices.Compact([]string{was, now}) {
		if head == "" {
			continue
		}
		others, err := c.Tx.OpenWithHead(c.ID.RepositoryID, head)
		if err != nil {
			return err
		}
		others = slices.DeleteFunc(others, func(number int) bool { return number == c.ID.Number })
		if head == now {
			c.Wording.SameHeadPRs = others
		}
		if was == now {
			break
		}
		for _, number := range others {
			if err := inbox.Wake(c.Tx, store.ThreadID{RepositoryID: c.ID.RepositoryID, Number: number}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Commit) setUrgent() error {
	urgent := c.Wording.View.Urgent
	if urgent == c.notes.Urgent {
		return nil
	}
	c.notes.Urgent = urgent
	return c.deps.Queue.SetUrgent(c.Tx, c.ID.RepositoryID, c.ID.Number, urgent)
}

// watch stores which pull requests the thread waits for, notifies those that wait for it, and sets its timer.
func (c *Commit) watch() error {
	view := c.Wording.View
	watching := c.withPullsAhead(lists.Map(view.Watching, commands.Ref.String))
	if !slices.Equal(watching, c.notes.Watching) {
		c.notes.Watching = watching
		if err := c.Tx.SetWatches(c.ID, watching); err != nil {
			return err
		}
	}
	changed := c.Stored.State == "" || c.Stored.Open != (view.State == labels.Open) || c.seenState != ""
	if view.PullRequest && changed {
		if err := c.tellWatchers(c.Tx, view.State); err != nil {
			return err
		}
	}
	return c.WakeAt(view.WakeAt)
}

// WakeAt makes sure of a tick no later than at, unless that is zero.
func (c *Commit) WakeAt(at time.Time) error {
	now := c.Tx.Now()
	if !c.notes.WakeAt.After(now) {
		// It must not seem to be pending after the clock has been set back.
		c.notes.WakeAt = time.Time{}
	}
	if at.IsZero() {
		return nil
	}
	if !at.After(now) {
		at = now.Add(minimumSleep)
	}
	if pending := c.notes.WakeAt; !pending.IsZero() && !pending.After(at) {
		return nil
	}
	c.notes.WakeAt = at
	return c.Tx.EnqueueMessage(c.ID, inbox.KindTick, nil, at)
}

// list keeps the lists of open pull requests current, and writes nothing while they are.
func (c *Commit) list() error {
	entry, listed := listing.Of(c.Wording)
	switch {
	case listed && digest.Update(&c.notes.Listed, digest.Of(entry.Summary, entry.Author, strings.Join(entry.Lists, "\n"))):
		return c.Tx.ListPull(c.ID, entry)
	case !listed && digest.Update(&c.notes.Listed, ""):
		return c.Tx.UnlistPull(c.ID)
	}
	return nil
}

func (c *Commit) save() error {
	for _, entry := range slices.Concat(c.audit, lists.Map(c.history, history.Entry.Stored)) {
		if err := c.Tx.AddFact(c.ID, entry.Kind, entry.Body); err != nil {
			return err
		}
	}
	c.notes.Unanswered = c.need != nil
	state, stateErr := c.state.MarshalJSON()
	if err := errors.Join(stateErr, c.SaveNotes(c.notes)); err != nil {
		return err
	}
	thread, view := c.Stored, c.Wording.View
	thread.ID, thread.PullRequest, thread.Open, thread.Head = c.ID, view.PullRequest, view.State == labels.Open, view.Head
	thread.State, thread.Notes = string(state), "{"+strings.Join(c.savedNotes, ",")+"}"
	thread.RenderedUnder = c.cfg.Fingerprint
	if !c.ListedAt.IsZero() && !c.ReadAt.IsZero() {
		// What happened between the two reads may be in neither.
		thread.ListedAt = slices.MinFunc([]time.Time{c.ListedAt, c.ReadAt}, time.Time.Compare)
	}
	if thread == c.Stored {
		return nil
	}
	return c.Tx.SaveThread(thread)
}
