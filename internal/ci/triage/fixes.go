package triage

import (
	"cmp"
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// NoteFixes brings FixedLater up to date, after a build, in the stored triage of open pull requests.
// Nothing else in it changes. changed is called for each such run, in the transaction that stores it.
func (s Baselines) NoteFixes(ctx context.Context, build ib.Build, changed func(*store.Tx, queue.Run) error) error {
	var runs []queue.Run
	err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
		runs, err = currentRuns(tx, s.Queue)
		return err
	})
	runs = slices.DeleteFunc(runs, func(run queue.Run) bool {
		commit, takes := build.Commit(run.Checkouts[0].Repository.ID)
		return !takes || commit.Branch != run.Checkouts[0].BaseBranch || run.Target != build.Target || run.Outcome != queue.OutcomeFailed
	})
	// The runs share most of their builds.
	results := map[int64]Result{}
	for i := 0; i < len(runs) && err == nil; i++ {
		run := runs[i]
		var r *Report
		err = s.Store.Read(ctx, func(tx *store.Tx) (err error) {
			r, err = s.withFixes(tx, run, results)
			return err
		})
		if err != nil || r == nil {
			continue
		}
		err = s.Store.Write(ctx, func(tx *store.Tx) error {
			// The thread is locked before the run, in the order of a retest.
			if err := changed(tx, run); err != nil {
				return err
			}
			if now, _, err := tx.LockRun(run.ID); err != nil || now.Round != run.Round {
				return err
			}
			return Save(tx, run.ID, run.Round, *r)
		})
	}
	return err
}

// withFixes returns nil unless a run's stored triage is out of date.
func (s Baselines) withFixes(tx *store.Tx, run queue.Run, results map[int64]Result) (*Report, error) {
	r, _, err := OfRun(tx, run.ID)
	if err != nil || !r.Compared {
		return nil, err
	}
	lineage, err := ib.LineageOf(tx, s.Config, run.ID, run.RunSpec)
	if err != nil || len(lineage.Later) == 0 {
		return nil, err
	}
	changed := false
	for _, job := range r.Jobs {
		i := slices.IndexFunc(run.Jobs, func(j queue.Job) bool { return j.ID == job.ID })
		if i < 0 || len(job.Failures) == 0 {
			continue
		}
		result, err := loadResult(tx, s.Queue, run.Jobs[i])
		if err != nil {
			return nil, err
		}
		l := &loader{queue: s.Queue, repositoryID: run.Checkouts[0].Repository.ID, jobs: []Result{result}, results: results}
		past, pastErr := l.past(tx, lineage.Builds)
		later, laterErr := l.later(tx, lineage.Later)
		if err := cmp.Or(pastErr, laterErr); err != nil {
			return nil, err
		}
		changed = job.noteFixes(precedentsOf(result, later), precedentsOf(result, past)) || changed
	}
	if !changed {
		return nil, nil
	}
	return &r, nil
}

// noteFixes sets FixedLater, and tells whether that changed anything.
func (j *Job) noteFixes(later, past precedents) (changed bool) {
	for i := range j.Failures {
		f := &j.Failures[i]
		fixed := later.fixes(*f, j.Gap, past)
		changed, f.FixedLater = changed || fixed != f.FixedLater, fixed
	}
	return changed
}

// fixes tells whether the branch had a failure too, and its newest build no longer has.
func (later precedents) fixes(f Failure, gap Gap, past precedents) bool {
	if len(later) == 0 || !later[0].passes(f.Test) || slices.Concat(later, past).flaky(f) {
		return false
	}
	for i := 1; i < len(later) && f.Class != AlsoInIB; i++ {
		later[i:].classify(&f, gap)
	}
	return f.Class == AlsoInIB
}

// passes takes "" for all that a job does outside its tests. A job that passed without a test has had it removed or skipped.
func (p precedent) passes(test string) bool {
	if test == "" {
		return p.gap() == ""
	}
	_, failed := p.failed[test]
	return !failed && (p.Results.Passed.Has(test) || p.Outcome == queue.OutcomePassed)
}
