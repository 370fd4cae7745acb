package thread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// progressEvery is the least time between edits that only show the progress of jobs.
	progressEvery = time.Minute
	// queueEvery is how often a place in the queue is looked at, as nothing announces its change.
	queueEvery = 5 * time.Minute
)

// show puts in the outbox whatever of the desired state has changed.
func (c *Commit) show() error {
	if c.ReadOnly() {
		c.showNothing()
		return nil
	}
	v := c.Words.View
	shows := v.Active || v.State == labels.Open && (v.Standing == labels.Oversized || v.Standing == labels.Misdirected)
	if !shows && c.notes.Status == "" {
		return nil
	}
	if err := c.LoadRuns(v.Runs...); err != nil {
		return err
	}
	for _, step := range []func() error{c.showLabels, c.showCheck, c.enqueueMerge, c.explainDiscarded, c.showStatus} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// planLabels sets Labels and SendLabels.
func (c *Commit) planLabels() {
	v := c.Words.View
	if !v.Active || c.ReadOnly() {
		return
	}
	want := make([]string, len(v.Labels))
	for i, label := range v.Labels {
		want[i] = label.Name
	}
	// A full read shows labels that were changed without a webhook.
	if c.readLabels != nil && !c.ListedAt.IsZero() && c.notes.Labels == labelDigest(want, c.notes.LabelRereads) {
		if outbox.LabelsDiffer(c.readLabels, want, c.Policy) {
			c.notes.LabelRereads++
		}
	}
	c.Labels, c.SendLabels = want, digest.Update(&c.notes.Labels, labelDigest(want, c.notes.LabelRereads))
}

func (c *Commit) showLabels() error {
	if !c.SendLabels {
		return nil
	}
	return outbox.LabelsKind.Enqueue(c.Tx, c.ID, store.Essential, outbox.Labels{Want: c.Labels, Rereads: c.notes.LabelRereads})
}

func labelDigest(want []string, rereads int) string {
	return digest.Of(strings.Join(want, "\n"), fmt.Sprint(rereads))
}

func (c *Commit) showCheck() error {
	v := c.Words.View
	// A merged pull request keeps the check that it was merged with.
	if v.State == labels.Merged && c.Stored.Open {
		return c.Tx.DropWrites(c.ID, store.WriteCheck, store.WriteVeto)
	}
	if !v.PullRequest || v.State == labels.Merged {
		return nil
	}
	if v.State == labels.Closed {
		// The commit's check now shows for whichever pull request is still open on it.
		open, err := c.Tx.OpenWithHead(c.ID.RepositoryID, v.Head)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(open, func(number int) bool { return number != c.ID.Number }) {
			c.notes.Check = ""
			return c.Tx.DropWrites(c.ID, store.WriteCheck, store.WriteVeto)
		}
	}
	verdict, title := c.Words.Verdict()
	check := outbox.Check{Head: v.Head, Verdict: string(verdict), Title: title, Summary: c.Words.CheckSummary(), Shared: len(c.Words.SameHeadPRs) > 0}
	if verdict == wording.Green && c.need != nil {
		// What could not be read may be a veto. A read that fails only once changes nothing.
		if c.claim.Failures == 0 || !digest.Update(&c.notes.Check, digest.Of(v.Head)) {
			return nil
		}
		return outbox.EnqueueCheck(c.Tx, c.ID, outbox.UnreadCheck(v.Head), store.Ordinary)
	}
	// A round's triage never changes, so it is read only when the check is to be written.
	failing, rounds := c.runsWithFailures()
	if !digest.Update(&c.notes.Check, digest.Of(check.Head, check.Verdict, check.Title, check.Summary, rounds)) {
		return nil
	}
	if err := c.loadTriage(failing...); err != nil {
		return err
	}
	check.Text = c.Words.CheckText(failing)
	return outbox.EnqueueCheck(c.Tx, c.ID, check, c.vetoPriority())
}

// vetoPriority is lower for the vetoes that come by the hundred, after a reload or a restore, or again
// and again, from a merge that keeps failing. They must leave budget for a person's.
func (c *Commit) vetoPriority() store.Priority {
	has := func(prefix string) bool {
		return slices.ContainsFunc(c.Messages, func(l store.Message) bool { return strings.HasPrefix(l.Kind, prefix) })
	}
	rerendered := has(inbox.KindRestored) || has(inbox.KindReloaded) && !has(inbox.KindRefresh)
	if c.Words.View.MergeDue || rerendered && !has(inbox.WebhookPrefix) {
		return store.Ordinary
	}
	return store.Essential
}

// enqueueMerge enqueues a write that holds no decision: that is taken when it is sent.
func (c *Commit) enqueueMerge() error {
	v := c.Words.View
	if c.notes.Returned = c.notes.Returned && (v.MergeDue || c.need != nil || isOnItsWayToMerge(v)) && !slices.ContainsFunc(c.Effects, isAcceptance); c.notes.Returned {
		v.MergeDue = false
	}
	enqueued := c.notes.MergeEnqueued
	c.notes.MergeEnqueued = v.MergeDue
	switch {
	case v.MergeDue && !c.Merging:
		return mergeKind.Enqueue(c.Tx, c.ID, store.Essential, mergeWrite{Base: v.Base, MergeBase: v.MergeBase})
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

func (c *Commit) showStatus() error {
	if c.hasQueuedJobs() {
		if err := c.WakeAt(c.Tx.Now().Add(queueEvery)); err != nil {
			return err
		}
	}
	body := wording.WithKey(c.Words.Status(true), wording.KindStatus, fmt.Sprint(c.ID.Number))
	substance := digest.Of(c.Words.Status(false), fmt.Sprint(c.notes.StatusRewrites))
	if substance == c.notes.Substance {
		if digest.Of(body) == c.notes.Status {
			return nil
		}
		if due := c.notes.StatusAt.Add(progressEvery); due.After(c.Tx.Now()) {
			return c.WakeAt(due)
		}
	}
	c.notes.Status, c.notes.Substance, c.notes.StatusAt = digest.Of(body), substance, c.Tx.Now()
	return outbox.StatusKind.Enqueue(c.Tx, c.ID, store.Cosmetic, outbox.Status{Body: body})
}

// checkStatusComment has the status comment written again if a listing shows that it was
// edited without a webhook. It does so once for each text, in case GitHub itself alters ours.
func (r *Reconciliation) checkStatusComment(ctx context.Context, listed []forge.Comment) error {
	altered := ""
	for _, c := range listed {
		own, err := r.deps.GitHub.IsSelf(ctx, c.Author)
		if err != nil {
			return err
		}
		// An edit may have taken the key away.
		if kind := wording.KindOf(c.Body); own && (kind == wording.KindStatus || kind == "") && digest.Of(c.Body) != r.notes.Status {
			altered = digest.Of(altered, c.Body)
		}
	}
	if digest.Update(&r.notes.Altered, altered) && altered != "" {
		r.notes.StatusRewrites++
	}
	return nil
}

func (c *Commit) hasQueuedJobs() bool {
	return slices.ContainsFunc(c.Words.View.Runs, func(run labels.Run) bool {
		return slices.ContainsFunc(c.Words.Runs[run.Number].Jobs, func(job ci.Job) bool { return job.State == ci.StateQueued })
	})
}
