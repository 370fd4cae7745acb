package baseline

import (
	"cmp"
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// NoteFixes brings FixedLater up to date, after a build, in the stored triage of open pull requests.
// Nothing else in it changes. Their threads are woken, to say so.
func (s *Baselines) NoteFixes(ctx context.Context, build ib.Build) error {
	runs, err := store.Get(ctx, s.Store, func(tx *store.Tx) ([]ci.Run, error) { return currentRuns(tx, s.Queue) })
	runs = slices.DeleteFunc(runs, func(run ci.Run) bool {
		commit, takes := build.Commit(run.Checkouts[0].Repository.ID)
		return !takes || commit.Branch != run.Checkouts[0].BaseBranch || run.Target != build.Target || run.Outcome != ci.OutcomeFailed
	})
	// The runs share most of their builds.
	h := newHistory(s.Queue)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = s.noteFixesOf(ctx, h, runs[i])
	}
	return err
}

func (s *Baselines) noteFixesOf(ctx context.Context, h *history, run ci.Run) error {
	r, err := store.Get(ctx, s.Store, func(tx *store.Tx) (*triage.Report, error) { return s.withFixes(tx, h, run) })
	if err != nil || r == nil {
		return err
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		// The thread is locked before the run, in the order of a retest.
		if err := inbox.Wake(tx, store.ThreadID{RepositoryID: run.Owner.RepositoryID, Number: run.Owner.Number}); err != nil {
			return err
		}
		if now, _, err := tx.LockRun(run.ID); err != nil || now.Round != run.Round {
			return err
		}
		return SaveTriage(tx, run.ID, run.Round, *r)
	})
}

// withFixes returns nil unless a run's stored triage is out of date.
func (s *Baselines) withFixes(tx *store.Tx, h *history, run ci.Run) (*triage.Report, error) {
	r, err := storedTriage(tx, run.ID)
	if err != nil || !r.Compared {
		return nil, err
	}
	l, err := lineageOf(tx, s.Config(), run.ID, run.RunSpec)
	if err != nil || len(l.later) == 0 {
		return nil, err
	}
	changed := false
	for _, job := range r.Jobs {
		i := slices.IndexFunc(run.Jobs, func(j ci.Job) bool { return j.ID == job.ID })
		if i < 0 || len(job.Failures) == 0 {
			continue
		}
		result, err := s.Queue.Result(tx, run.Jobs[i])
		if err != nil {
			return nil, err
		}
		past, pastErr := h.past(tx, l, []triage.Result{result}, false)
		later, laterErr := h.later(tx, l, []triage.Result{result})
		if err := cmp.Or(pastErr, laterErr); err != nil {
			return nil, err
		}
		changed = job.NoteFixes(result, later, past) || changed
	}
	if !changed {
		return nil, nil
	}
	return &r, nil
}

// currentRuns returns the runs of open pull requests that no push or later request has replaced, without pre-checks.
func currentRuns(tx *store.Tx, q *queue.Queue) (runs []ci.Run, err error) {
	open, err := tx.RunsOfOpenPulls()
	if err != nil {
		return nil, err
	}
	type request struct {
		repositoryID int64
		number       int
		kind         ci.Kind
		target       config.Target
	}
	replaced := map[request]bool{}
	for _, o := range open {
		run, err := q.RunByID(tx, o.ID)
		if err != nil {
			return nil, err
		}
		key := request{run.Owner.RepositoryID, run.Owner.Number, run.Kind, run.Target}
		if !replaced[key] && run.Kind != ci.KindPrecheck && isAt(run, o.Head) {
			runs = append(runs, run)
		}
		replaced[key] = true
	}
	return runs, nil
}

func isAt(run ci.Run, head string) bool {
	return len(run.Checkouts) > 0 && len(run.Checkouts[0].Heads) > 0 && run.Checkouts[0].Heads[0].SHA == head
}
