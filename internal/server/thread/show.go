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
	// It grows up to progressWhenBusy while GitHub's hourly requests go faster than busyPercent of them would last.
	progressWhenBusy = 10 * time.Minute
	busyPercent      = 85
	// queueEvery is how often a place in the queue is looked at, as nothing announces its change.
	queueEvery = 5 * time.Minute
)

// show puts in the outbox whatever of the desired state has changed.
func (c *Commit) show() error {
	if c.ReadOnly() {
		c.showNothing()
		return nil
	}
	v := c.Wording.View
	shows := v.Active || v.State == labels.Open && (v.Standing == labels.Oversized || v.Standing == labels.Misdirected)
	if !shows && c.notes.Status == "" {
		return nil
	}
	if err := c.LoadRuns(v.Runs...); err != nil {
		return err
	}
	for _, step := range []func() error{c.raiseBulkWrites, c.showLabels, c.showCheck, c.finishChecks, c.enqueueMerge, c.explainDiscarded, c.showStatus} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// planLabels sets Labels and SendLabels, so that the Hook sees them before they are enqueued.
func (c *Commit) planLabels() {
	v := c.Wording.View
	if !v.Active || c.ReadOnly() {
		return
	}
	want := make([]string, len(v.Labels))
	for i, label := range v.Labels {
		want[i] = label.Name
	}
	// A full read shows labels that were changed without a webhook.
	fullRead := c.readLabels != nil && !c.ListedAt.IsZero()
	if fullRead && c.notes.Labels == labelDigest(want, c.notes.LabelRereads) && outbox.LabelsDiffer(c.readLabels, want, c.Policy) {
		c.notes.LabelRereads++
	}
	c.Labels, c.SendLabels = want, digest.Update(&c.notes.Labels, labelDigest(want, c.notes.LabelRereads))
}

func (c *Commit) showLabels() error {
	if !c.SendLabels {
		return nil
	}
	return outbox.LabelsKind.Enqueue(c.Tx, c.ID, c.priority(store.Essential), outbox.Labels{Want: c.Labels, Rereads: c.notes.LabelRereads, Thread: c.notes.NodeID})
}

func labelDigest(want []string, rereads int) string {
	return digest.Of(strings.Join(want, "\n"), fmt.Sprint(rereads))
}

func (c *Commit) showCheck() error {
	v := c.Wording.View
	// A merged pull request keeps the conclusion that it was merged with.
	if v.State == labels.Merged && c.Stored.Open {
		return c.Tx.DropWrites(c.ID, store.WriteCheck, store.WriteVeto)
	}
	if !v.PullRequest || v.State == labels.Merged {
		return nil
	}
	if v.State == labels.Closed {
		// The commit's check belongs to whichever pull request is still open on it.
		open, err := c.Tx.OpenWithHead(c.ID.RepositoryID, v.Head)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(open, func(number int) bool { return number != c.ID.Number }) {
			c.notes.Check = ""
			return c.Tx.DropWrites(c.ID, store.WriteCheck, store.WriteVeto)
		}
	}
	verdict, title := c.Wording.Verdict()
	check := outbox.Check{Head: v.Head, Verdict: string(verdict), Title: title, Summary: c.Wording.CheckSummary(), Shared: len(c.Wording.SameHeadPRs) > 0}
	if verdict == wording.Green && c.need != nil {
		// What could not be read may be a veto. A read that fails only once changes nothing.
		if c.claim.Failures == 0 || !digest.Update(&c.notes.Check, digest.Of(v.Head)) {
			return nil
		}
		return outbox.EnqueueCheck(c.Tx, c.ID, outbox.UnreadCheck(v.Head), store.Essential, store.Ordinary)
	}
	// A round's triage changes only as its investigation ends, so it is read only when the check is to be written.
	failing, rounds := c.runsWithFailures()
	if !digest.Update(&c.notes.Check, digest.Of(check.Head, check.Verdict, check.Title, check.Summary, rounds)) {
		return nil
	}
	if err := c.loadTriage(failing...); err != nil {
		return err
	}
	check.Text = c.Wording.CheckText(failing)
	return outbox.EnqueueCheck(c.Tx, c.ID, check, c.priority(store.Essential), c.vetoPriority())
}

// vetoPriority is lower for the vetoes that come by the hundred, after a reload or a restore, or again
// and again, from a merge that keeps failing. They must leave budget for a person's.
func (c *Commit) vetoPriority() store.Priority {
	has := func(prefix string) bool {
		return slices.ContainsFunc(c.Messages, func(m store.Message) bool { return strings.HasPrefix(m.Kind, prefix) })
	}
	rerendered := has(inbox.KindRestored) || has(inbox.KindReloaded) && !has(inbox.KindRefresh)
	if c.Wording.View.MergeDue || rerendered && !has(inbox.WebhookPrefix) {
		return store.Ordinary
	}
	return store.Essential
}

func (c *Commit) showStatus() error {
	if c.hasQueuedJobs() {
		if err := c.WakeAt(c.Tx.Now().Add(queueEvery)); err != nil {
			return err
		}
	}
	body := wording.WithKey(c.Wording.Status(true), wording.KindStatus, fmt.Sprint(c.ID.Number))
	substance := digest.Of(c.Wording.Status(false), fmt.Sprint(c.notes.StatusRewrites))
	if substance == c.notes.Substance {
		if digest.Of(body) == c.notes.Status {
			return nil
		}
		if due := c.progressDue(); due.After(c.Tx.Now()) {
			// A write that has not left yet takes the progress along for nothing.
			if waiting, err := c.Tx.Desired(c.ID, outbox.StatusKind.Name); err != nil || waiting.Tried {
				return errors.Join(store.IgnoreNotFound(err), c.WakeAt(due))
			}
		}
	}
	c.notes.Status, c.notes.Substance, c.notes.StatusAt = digest.Of(body), substance, c.Tx.Now()
	return outbox.StatusKind.Enqueue(c.Tx, c.ID, c.priority(store.Cosmetic), outbox.Status{Body: body, Rewrites: c.notes.StatusRewrites})
}

// progressDue is when progress may next be shown. In an outage each try of a job would otherwise cost two edits.
func (c *Commit) progressDue() time.Time {
	due := c.notes.StatusAt.Add(c.progressPause())
	for _, run := range c.Wording.View.Runs {
		for _, job := range c.Wording.Runs[run.Number].Jobs {
			// A try that has lasted so long has probably got its files.
			switch fetched := job.StartedAt.Add(progressEvery); {
			case !job.FetchesFail:
			case job.State == ci.StateQueued:
				return c.notes.StatusAt.Add(queueEvery)
			case job.State == ci.StateRunning && fetched.After(due):
				due = fetched
			}
		}
	}
	return due
}

// progressPause spares requests where that costs least: each edit also has the sweep read the thread again.
func (c *Commit) progressPause() time.Duration {
	ahead := c.Client().Budget().Ahead(busyPercent, c.deps.Now())
	if ahead == 0 {
		return progressEvery
	}
	return min(max(c.Tx.Now().Sub(c.notes.StatusAt)+ahead, progressEvery), progressWhenBusy)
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
	return slices.ContainsFunc(c.Wording.View.Runs, func(run labels.Run) bool {
		return slices.ContainsFunc(c.Wording.Runs[run.Number].Jobs, func(job ci.Job) bool { return job.State == ci.StateQueued })
	})
}
