package thread

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// runGroup starts and cancels the runs of the thread's merge groups, and finds out whether the present one may merge.
func (c *Commit) runGroup() error {
	q, view := &c.notes.Queue, c.Wording.View
	if !view.Queue.In || c.ReadOnly() {
		q.Group, q.PullRequestID = group{}, ""
	}
	if err := c.endStoredGroup(); err != nil {
		return err
	}
	g := &q.Group
	c.Wording.Group = wording.Group{
		Commit: g.Commit, Ahead: lists.Map(g.Ahead, func(m member) int { return m.Number }),
		Apart: g.Apart, Passed: g.Passed, Failed: g.Failure != "", Problem: q.Problem,
	}
	if g.Commit == "" {
		return nil
	}
	if c.groupRun != nil && view.Queue.Cleared {
		q.Runs++
		g.Run = q.Runs
		spec := c.RunSpec(*c.groupRun)
		spec.Owner, spec.Ahead = c.groupOwner(g.Run), c.Wording.Group.Ahead
		if _, err := c.deps.Queue.Start(c.Tx, spec); err != nil {
			return err
		}
	}
	return errors.Join(c.loadGroupRun(), c.clearGroup())
}

// endStoredGroup frees the cards of a group that is gone, or that must not merge.
func (c *Commit) endStoredGroup() error {
	old, queue := c.storedGroup, c.Wording.View.Queue
	gone := old.Commit != c.notes.Queue.Group.Commit
	if old.Run != 0 && (gone || queue.Leaving) {
		if err := c.cancelGroupRun(old); err != nil {
			return err
		}
	}
	if gone && old.Verdict == wording.Waiting && !c.ReadOnly() {
		return outbox.GroupEndedKind.Enqueue(c.Tx, c.ID, store.Ordinary, old.Commit)
	}
	return nil
}

func (c *Commit) cancelGroupRun(g group) error {
	return store.IgnoreNotFound(c.deps.Queue.Cancel(c.Tx, c.groupOwner(g.Run), "a pull request of its group has left the merge queue"))
}

func (c *Commit) loadGroupRun() (err error) {
	shown, run := &c.Wording.Group, c.notes.Queue.Group.Run
	if run == 0 {
		return nil
	}
	if shown.Run, err = c.deps.Queue.Run(c.Tx, c.groupOwner(run)); err == nil {
		shown.Triage, err = baseline.TriageOf(c.Tx, shown.Run.ID)
	}
	return store.IgnoreNotFound(err)
}

// clearGroup lets the group turn green if its run has passed and every pull request in it may merge. It has those
// ahead read whatever that takes, and they wake this thread when they have.
func (c *Commit) clearGroup() error {
	g, shown := c.notes.Queue.Group, &c.Wording.Group
	ahead, err := c.pullsAhead(c.Tx, g)
	if err != nil || c.Wording.View.Queue.Leaving {
		return err
	}
	turning := !g.ReadAt.IsZero() && g.Verdict != wording.Green
	for _, p := range slices.Backward(ahead) {
		next, err := c.Tx.NextMessageDue(p.id)
		behind := !next.IsZero() && !next.After(c.Tx.Now())
		switch {
		case err != nil:
		case p.view.Queue.Leaving:
			err = c.cancelGroupRun(g)
		case !p.view.Queue.In && !behind:
			err = inbox.Enqueue(c.Tx, p.id, inbox.KindMergeGroup, inbox.MergeGroup{})
		case !p.isCleared(), g.Passed && p.unproven:
		case turning && behind:
			// What it has yet to read may be a veto.
			err = c.WakeAt(c.Tx.Now())
		case turning && p.listedAt.Before(g.ReadAt):
			err = inbox.Enqueue(c.Tx, p.id, inbox.KindRefresh, inbox.Refresh{PullRequest: true})
		default:
			continue
		}
		if shown.Awaited = p.Number; err != nil {
			return err
		}
	}
	shown.Green = g.Passed && !g.ReadAt.IsZero() && shown.Awaited == 0 && c.Wording.View.Queue.Cleared && c.need == nil
	return nil
}

// showGroup puts the group's check in the outbox, with the word to leave the queue, and sets the time of the next read.
func (c *Commit) showGroup() error {
	q, view := &c.notes.Queue, c.Wording.View
	if c.ReadOnly() {
		return nil
	}
	var queued outbox.Queued
	if g := &q.Group; g.Commit != "" {
		verdict, title, summary := c.Wording.GroupCheck()
		g.Verdict, queued.Group = verdict, outbox.Check{Head: g.Commit, Verdict: string(verdict), Title: title, Summary: summary}
	}
	if view.Queue.Leaving {
		queued.Dequeue = q.PullRequestID
	}
	shown := ""
	if queued != (outbox.Queued{}) {
		shown = digest.Of(fmt.Sprint(queued))
	}
	hidden := c.Wording.Group.Green && slices.ContainsFunc(c.Messages, func(m store.Message) bool { return m.Kind == inbox.KindCheckOverwritten })
	if digest.Update(&q.Shown, shown) || hidden {
		if err := outbox.EnqueueQueued(c.Tx, c.ID, queued); err != nil {
			return err
		}
	}
	if err := c.wakePullsBehind(); err != nil {
		return err
	}
	if !view.Queue.In && view.MergeRequest == "" && !q.Stale {
		*q = queueNotes{Runs: q.Runs, Swept: q.Swept}
	}
	return c.WakeAt(q.DueAt)
}

func (c *Commit) refTo(number int) string {
	return commands.Ref{Repo: strings.ToLower(c.Repo.Name), Number: number}.String()
}

// withPullsAhead adds to the pull requests that the thread watches.
func (c *Commit) withPullsAhead(watching []string) []string {
	return union(watching, lists.Map(c.notes.Queue.Group.Ahead, func(m member) string { return c.refTo(m.Number) }))
}

// wakePullsBehind has their groups judged again when this one may or may no longer merge, or has been read in full.
func (c *Commit) wakePullsBehind() error {
	q, cleared := &c.notes.Queue, c.Wording.View.Queue.Cleared
	if cleared == q.Cleared && (!cleared || c.ListedAt.IsZero()) {
		return nil
	}
	q.Cleared = cleared
	behind, err := c.Tx.Watchers(c.refTo(c.ID.Number))
	for _, id := range behind {
		err = errors.Join(err, inbox.Wake(c.Tx, id))
	}
	return err
}

// dequeueUnread takes a pull request out of the merge queue whose inbox keeps failing, and may hold a veto.
// Before its group's last look there is no need, as no group that holds it can turn green.
func dequeueUnread(tx *store.Tx, id store.ThreadID) error {
	thread, err := tx.Thread(id)
	q := queueNotesOf(thread)
	if err != nil || !thread.Open || q.PullRequestID == "" || q.Group.Commit != "" && q.Group.ReadAt.IsZero() {
		return store.IgnoreNotFound(err)
	}
	check := outbox.Check{Head: q.Group.Commit, Verdict: string(wording.Red), Title: "Not known to be free to merge", Summary: wording.GroupUnread}
	return outbox.EnqueueQueued(tx, id, outbox.Queued{Group: check, Dequeue: q.PullRequestID})
}
