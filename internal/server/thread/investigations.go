package thread

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// investigation is a round that the bot is looking into. It is stored data.
type investigation struct {
	Run   int `json:"run"`
	Round int `json:"round"`
	// Key is that of the result which says so, once that has been enqueued.
	Key   string    `json:"key,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

func (i investigation) isOf(run labels.Run) bool { return i.Run == run.Number && i.Round == run.Round }

// investigated returns the fact that follows from an investigation's findings.
func (r *Reconciliation) investigated(ctx context.Context, ended inbox.Investigated) (labels.Fact, error) {
	return store.Get(ctx, r.deps.Store, func(tx *store.Tx) (labels.Fact, error) {
		id, err := r.deps.Queue.RunID(tx, r.Owner(ended.Run))
		if err != nil {
			return labels.Tick{}, store.IgnoreNotFound(err)
		}
		report, err := baseline.TriageOf(tx, id)
		return labels.Investigated{
			Run: ended.Run, Round: ended.Round, AlsoInIB: report.Concern() == triage.NoConcern, Redo: len(report.ToRedo()) > 0,
		}, err
	})
}

// beginInvestigation stores the one that came with a round's triage.
func (c *Commit) beginInvestigation(t triaged) error {
	if !t.report.Investigated {
		return nil
	}
	if t.report.Investigation.Open {
		c.notes.Investigations = append(slices.Clip(c.notes.Investigations), investigation{Run: t.run.Owner.Sequence, Round: t.run.Round})
	}
	return c.deps.Investigator.Begin(c.Tx, t.run, t.report.Investigation)
}

// noteResult remembers the comment that says that a run is being looked into.
func (c *Commit) noteResult(run labels.Run, comment outbox.Comment) {
	c.notes.Investigations = lists.Map(c.notes.Investigations, func(i investigation) investigation {
		if i.isOf(run) {
			i.Key, i.Since = wording.KeyOf(comment.Body), c.Tx.Now()
		}
		return i
	})
}

// revise edits the result of an investigation that has ended, and forgets it.
func (c *Commit) revise(ended investigation, revision outbox.Revision) error {
	c.notes.Investigations = lists.Filter(c.notes.Investigations, func(i investigation) bool { return i.Run != ended.Run || i.Round != ended.Round })
	if revision.Key, revision.Since = ended.Key, ended.Since; ended.Key == "" || c.ReadOnly() {
		return nil
	}
	return outbox.RevisionKind.Enqueue(c.Tx, c.ID, store.Essential, revision)
}

func (c *Commit) reviseResult(e labels.ReviseResult) error {
	if err := c.loadTriage(e.Run); err != nil {
		return err
	}
	c.history = append(c.history, history.OfFindings(e.Run, c.Wording.Triage[e.Run.Number])...)
	ended, _ := lists.Find(c.notes.Investigations, func(i investigation) bool { return i.isOf(e.Run) })
	return c.revise(ended, outbox.Revision{New: c.Wording.Announcement(labels.Announce{Topic: labels.RunResult, Run: e.Run})})
}

// stopInvestigations ends those that the state machine no longer waits for.
func (c *Commit) stopInvestigations() error {
	view := c.Wording.View
	for _, i := range c.notes.Investigations {
		if slices.ContainsFunc(view.Runs, func(run labels.Run) bool { return i.isOf(run) && run.Investigating }) {
			continue
		}
		run, err := c.deps.Queue.Run(c.Tx, c.Owner(i.Run))
		by := wording.WhatEndedInvestigation(view, run, i.Round)
		if err == nil {
			err = c.deps.Investigator.Stop(c.Tx, run, i.Round, wording.WithoutMarkup(by))
		}
		c.history = append(c.history, history.OfStop(i.Run, by))
		stopped := outbox.Revision{Old: wording.LookingIntoIt, New: wording.InvestigationEnded(by)}
		if err := errors.Join(store.IgnoreNotFound(err), c.revise(i, stopped)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Commit) redo(e labels.RedoRun) error {
	if err := c.loadTriage(labels.Run{Number: e.Run}); err != nil {
		return err
	}
	report := c.Wording.Triage[e.Run]
	c.history = append(c.history, history.OfRedo(e.Run))
	return c.startRound(e.Run, e.Round, func(owner ci.Owner) error { return c.deps.Queue.Redo(c.Tx, owner, report.ToRedo()) })
}

// startRound has the queue follow the state machine, which has begun a round.
func (c *Commit) startRound(run, round int, start func(ci.Owner) error) error {
	if !c.ReadOnly() {
		if err := start(c.Owner(run)); !errors.Is(err, queue.ErrNothingToRetest) {
			return err
		}
	}
	// The run failed without a job, or none may start. The round ends as the last one did.
	return inbox.Enqueue(c.Tx, c.ID, inbox.KindRunEnded, inbox.RunEnded{Run: run, Round: round})
}
