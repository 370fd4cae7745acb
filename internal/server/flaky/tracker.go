package flaky

import (
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Tracker takes evidence from integration builds, and releases quarantines.
type Tracker struct {
	Store  *store.Store
	Queue  *queue.Queue
	Gate   gate.Gate
	Config func() *config.Config
}

// Review takes in what a build that has ended shows, for each repository whose branch it builds. Doing so again changes nothing.
func (t *Tracker) Review(ctx context.Context, build ib.Build) error {
	d := build.Definition(t.Config())
	if d == nil || build.RunID == 0 {
		return nil
	}
	builds, err := store.Get(ctx, t.Store, func(tx *store.Tx) ([]triage.Build, error) { return baseline.Recent(tx, t.Queue, build) })
	if err != nil || len(builds) == 0 {
		return err
	}
	flakes := triage.Flakes(builds)
	return t.Store.Write(ctx, func(tx *store.Tx) error {
		// The other commits are of the standing `with`.
		for _, c := range build.Commits[:min(len(d.Branches), len(build.Commits))] {
			// Locked at once and in order, so that the reviews of two series cannot deadlock.
			if _, err := tx.LockQuarantines(c.RepositoryID); err != nil {
				return err
			}
			if err := recordBuilds(tx, c.RepositoryID, builds, flakes); err != nil {
				return err
			}
			if err := t.countPasses(tx, c.RepositoryID, build, builds[0].Jobs); err != nil {
				return err
			}
		}
		return nil
	})
}

// recordBuilds also counts the cost of the older builds, whose failures may only now be known to be flaky.
func recordBuilds(tx *store.Tx, repositoryID int64, builds []triage.Build, flakes []triage.Flake) error {
	for _, f := range flakes {
		source := SourceIB
		if f.Retried {
			source = SourceRetry
		}
		flake := Flake{RepositoryID: repositoryID, Source: source, Job: f.Job.Job, RunID: f.RunID, Test: f.Test, Finding: f.Finding}
		if err := record(tx, flake, f.Job); err != nil {
			return err
		}
	}
	for i, b := range builds {
		if i > 0 && !slices.ContainsFunc(flakes, func(f triage.Flake) bool { return f.RunID == b.RunID }) {
			continue
		}
		if err := addJobCosts(tx, repositoryID, b.RunID, 1, triage.Shards(b.Jobs)); err != nil {
			return err
		}
	}
	return nil
}

// countPasses releases the tests that have passed for long enough.
func (t *Tracker) countPasses(tx *store.Tx, repositoryID int64, build ib.Build, jobs []triage.Result) error {
	quarantines, err := tx.LockQuarantines(repositoryID)
	for i := 0; i < len(quarantines) && err == nil; i++ {
		q := quarantines[i]
		if !q.InForce(tx.Now()) || !build.EndedAt.After(q.CleanSince) {
			continue
		}
		switch passed, failed, err := testIn(tx, q.TestID, jobs); {
		case err != nil:
			return err
		case failed:
			q.Passes, q.CleanSince = 0, build.EndedAt
		case passed && build.RunID > q.LastRunID:
			q.Passes, q.LastRunID = q.Passes+1, build.RunID
		}
		if triage.HasRecovered(q.Passes, build.EndedAt.Sub(q.CleanSince)) {
			err = t.release(tx, q, wording.QuarantineRecovered(q.Test, q.Passes, q.CleanSince))
		} else {
			err = tx.SaveQuarantine(q)
		}
	}
	return err
}

// testIn counts a pass only in a job in which the test is known to be flaky, and a failure in any.
func testIn(tx *store.Tx, id store.TestID, jobs []triage.Result) (passed, failed bool, _ error) {
	for _, job := range jobs {
		known, err := knownFailures(tx, id, job.JobKey)
		if err != nil {
			return false, false, err
		}
		passes, fails := job.Tells(id.Test, lists.Map(known, func(k triage.FlakyFailure) string { return k.Within }))
		passed, failed = passed || passes && len(known) > 0, failed || fails
	}
	return passed, failed, nil
}

// Expire tells the threads whose quarantines have come to their end date. They have stopped counting by themselves.
func (t *Tracker) Expire(ctx context.Context) error {
	// It reads first, so that an idle server does not write.
	due, err := store.Get(ctx, t.Store, (*store.Tx).ExpiredQuarantines)
	if len(due) == 0 {
		return err
	}
	return t.Store.Write(ctx, func(tx *store.Tx) error {
		due, err := tx.ExpiredQuarantines()
		for i := 0; i < len(due) && err == nil; i++ {
			err = t.release(tx, due[i], wording.QuarantineExpired(due[i].Test, due[i].EndsAt))
		}
		return err
	})
}

// release ends a locked quarantine, and says so where it was asked for.
func (t *Tracker) release(tx *store.Tx, q store.Quarantine, text string) error {
	q.ReleasedAt = tx.Now()
	if err := tx.SaveQuarantine(q); err != nil {
		return err
	}
	if why, err := gate.WhyReadOnly(t.Gate, tx, t.Config(), q.RepositoryID, ""); why != "" || err != nil {
		return err
	}
	thread := store.ThreadID{RepositoryID: q.RepositoryID, Number: q.Number}
	return outbox.CommentKind.Enqueue(tx, thread, store.Ordinary, outbox.NewComment(wording.KindReleased, text))
}
