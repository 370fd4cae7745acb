package jenkins

import (
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// Commit stores what has been read, and wakes the thread again while a run is unfinished.
func (f *follower) Commit(c *thread.Commit) error {
	if err := c.SaveNotes(threadNotes{f.notes}); err != nil || !f.follows() {
		return err
	}
	sleep := followEvery
	for _, run := range f.externals {
		if err := f.recordRun(c, run); err != nil && !errors.Is(err, queue.ErrRunEnded) {
			return err
		}
		if run.settlesIn > 0 {
			sleep = min(sleep, run.settlesIn)
		}
	}
	waiting := f.notes.Stale
	for _, run := range c.Wording.View.Runs {
		if run.Phase != labels.RunStarted {
			continue
		}
		if err := c.LoadRuns(run); err != nil {
			return err
		}
		queued := c.Wording.Runs[run.Number]
		if queued.External == nil || queued.Ended() {
			continue
		}
		waiting = true
		// One that has just been added may be over already.
		isNew := !slices.ContainsFunc(f.externals, func(known *externalRun) bool { return known.Number == run.Number })
		if isNew && f.externalsLoaded && !queued.External.HandedOver {
			if err := inbox.Wake(c.Tx, c.ID); err != nil {
				return err
			}
		}
	}
	if !waiting {
		return nil
	}
	return c.WakeAt(c.Tx.Now().Add(sleep))
}

// reopenInQueue returns the run's id, which an adopted pass gets only now.
func (f *follower) reopenInQueue(c *thread.Commit, run *externalRun) (id int64, err error) {
	if id = run.queued.ID; id == 0 {
		spec := c.RunSpec(labels.StartRun{Run: run.Run})
		spec.External = run.queued.External
		if id, err = f.Queue.Start(c.Tx, spec); err == nil {
			err = f.Queue.EndExternal(c.Tx, id, queue.ExternalEnd{Outcome: run.queued.Outcome})
		}
	}
	if err != nil {
		return 0, err
	}
	return id, f.Queue.Reopen(c.Tx, id)
}

func (f *follower) recordRun(c *thread.Commit, run *externalRun) (err error) {
	id := run.queued.ID
	if run.reopened {
		if id, err = f.reopenInQueue(c, run); err != nil {
			return err
		}
	}
	if len(run.stages) > 0 {
		if err := f.Queue.ReportStages(c.Tx, id, run.stages); err != nil {
			return err
		}
	}
	if run.end.Outcome == "" {
		return nil
	}
	if err := f.Queue.EndExternal(c.Tx, id, run.end); err != nil || run.end.Outcome != ci.OutcomeCancelled || c.ReadOnly() {
		return err
	}
	c.Wording.Runs[run.Number] = run.queued
	return outbox.CommentKind.Enqueue(c.Tx, c.ID, store.Essential, outbox.NewComment(wording.KindNoResult, c.Wording.NoResult(run.Run, run.end.Detail)))
}
