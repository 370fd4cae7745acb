package bot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// progressEvery is the least time between edits that only show the progress of jobs.
	progressEvery = time.Minute
	// queueEvery is how often a place in the queue is looked at, as nothing announces its change.
	queueEvery = 5 * time.Minute
)

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// show puts in the outbox whatever of the desired state has changed.
func (c *commitment) show() error {
	if c.silent() {
		return c.keepQuiet()
	}
	v := c.words.View
	speaks := v.Active || v.State == labels.Open && (v.Standing == labels.Oversized || v.Standing == labels.Misdirected)
	if !speaks && c.notes.Status == "" {
		return nil
	}
	if err := c.loadRuns(v.Runs...); err != nil {
		return err
	}
	for _, step := range []func() error{c.showLabels, c.showCheck, c.oweMerge, c.explainDiscarded, c.showStatus} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *commitment) showLabels() error {
	v := c.words.View
	if !v.Active {
		return nil
	}
	want := make([]string, len(v.Labels))
	for i, label := range v.Labels {
		want[i] = label.Name
	}
	c.vouch(want)
	// A full read shows labels that were changed without a webhook.
	if c.readLabels != nil && !c.listedAt.IsZero() && c.notes.Labels == labelDigest(want, c.notes.LabelDoubts) {
		if add, remove := labelChanges(c.readLabels, want, nil, ownLabels(c.policy)); len(add)+len(remove) > 0 {
			c.notes.LabelDoubts++
		}
	}
	if !changeDigest(&c.notes.Labels, labelDigest(want, c.notes.LabelDoubts)) || c.yieldsLabels(want) {
		return nil
	}
	return desire(c.tx, c.id, writeLabels, store.Essential, labelsWrite{Want: want, Doubts: c.notes.LabelDoubts})
}

func labelDigest(want []string, doubts int) string {
	return digest(strings.Join(want, "\n"), fmt.Sprint(doubts))
}

// changeDigest sets a noted digest, and tells whether it was another before.
func changeDigest(noted *string, now string) bool {
	changed := *noted != now
	*noted = now
	return changed
}

func (c *commitment) showCheck() error {
	v := c.words.View
	// A merged pull request keeps the check that it was merged with.
	if v.State == labels.Merged && c.stored.Open {
		return c.tx.DropWrites(c.id, writeCheck, writeVeto)
	}
	if !v.PullRequest || v.State == labels.Merged {
		return nil
	}
	if v.State == labels.Closed {
		// The commit's check now speaks for whichever pull request is still open on it.
		open, err := c.tx.OpenWithHead(c.id.RepositoryID, v.Head)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(open, func(number int) bool { return number != c.id.Number }) {
			c.notes.Check = ""
			return c.tx.DropWrites(c.id, writeCheck, writeVeto)
		}
	}
	verdict, title := c.words.Verdict()
	check := checkWrite{Head: v.Head, Verdict: string(verdict), Title: title, Summary: c.words.CheckSummary(), Shared: len(c.words.Twins) > 0}
	if verdict == wording.Green && c.need != nil {
		// What could not be read may be a veto. A read that fails only once changes nothing.
		if c.claim.Failures == 0 || !changeDigest(&c.notes.Check, digest(v.Head)) {
			return nil
		}
		return oweCheck(c.tx, c.id, unreadCheck(v.Head), store.Ordinary)
	}
	// A round's triage never changes, so it is read only when the check is to be written.
	failing, rounds := c.runsWithFailures()
	if !changeDigest(&c.notes.Check, digest(check.Head, check.Verdict, check.Title, check.Summary, rounds)) {
		return nil
	}
	if err := c.loadTriage(failing...); err != nil {
		return err
	}
	check.Text = c.words.CheckText(failing)
	return oweCheck(c.tx, c.id, check, c.vetoPriority())
}

// oweMerge asks for a turn to merge. The write holds no decision: that is taken when its turn comes.
func (c *commitment) oweMerge() error {
	v := c.words.View
	if c.notes.Returned = c.notes.Returned && (v.MergeDue || c.need != nil || isOnItsWayToMerge(v)) && !slices.ContainsFunc(c.effects, isAcceptance); c.notes.Returned {
		v.MergeDue = false
	}
	owed := c.notes.MergeOwed
	c.notes.MergeOwed = v.MergeDue
	switch {
	case v.MergeDue && !c.merging:
		return desire(c.tx, c.id, writeMerge, store.Essential, mergeWrite{Base: v.Base, MergeBase: v.MergeBase})
	case owed && !v.MergeDue:
		return errors.Join(c.tx.DropWrites(c.id, writeMerge), endMerging(c.tx, c.id, c.stored.Head))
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

func (c *commitment) showStatus() error {
	if c.hasQueuedJobs() {
		if err := c.wakeAt(c.tx.Now().Add(queueEvery)); err != nil {
			return err
		}
	}
	body := wording.WithKey(c.words.Status(true), wording.KindStatus, fmt.Sprint(c.id.Number))
	substance := digest(c.words.Status(false), fmt.Sprint(c.notes.StatusDoubts))
	if substance == c.notes.Substance {
		if digest(body) == c.notes.Status {
			return nil
		}
		if due := c.notes.StatusAt.Add(progressEvery); due.After(c.tx.Now()) {
			return c.wakeAt(due)
		}
	}
	c.notes.Status, c.notes.Substance, c.notes.StatusAt = digest(body), substance, c.tx.Now()
	return desire(c.tx, c.id, writeStatus, store.Cosmetic, statusWrite{Body: body})
}

// doubtStatus has the status comment written again if a listing shows that it was
// edited without a webhook. It does so once for each text, in case GitHub itself alters ours.
func (p *pass) doubtStatus(ctx context.Context, listed []forge.Comment) error {
	altered := ""
	for _, c := range listed {
		own, err := p.isSelf(ctx, c.Author)
		if err != nil {
			return err
		}
		// An edit may have taken the key away.
		if kind := wording.KindOf(c.Body); own && (kind == wording.KindStatus || kind == "") && digest(c.Body) != p.notes.Status {
			altered = digest(altered, c.Body)
		}
	}
	if changeDigest(&p.notes.Altered, altered) && altered != "" {
		p.notes.StatusDoubts++
	}
	return nil
}

func (c *commitment) hasQueuedJobs() bool {
	return slices.ContainsFunc(c.words.View.Runs, func(run labels.Run) bool {
		return slices.ContainsFunc(c.words.Runs[run.Number].Jobs, func(job queue.Job) bool { return job.State == queue.StateQueued })
	})
}
