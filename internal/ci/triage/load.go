package triage

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func loadResult(tx *store.Tx, q *queue.Queue, job queue.Job) (result Result, err error) {
	result.Job = job
	if job.AttemptID == 0 {
		return result, nil
	}
	if result.Results, err = q.Results(tx, job.AttemptID); err == nil {
		result.Results.Passed, err = q.Passed(tx, job.AttemptID)
	}
	return result, err
}

// loader reads the builds that one run is compared with.
type loader struct {
	queue        *queue.Queue
	repositoryID int64
	jobs         []Result
	// numbersRequired says that a job can fail the run by leaving a number out.
	numbersRequired bool
	// results are by job, and outlast a change in the choice of builds.
	results map[int64]Result
}

// past reads as many of some builds as the run's jobs need.
func (l *loader) past(tx *store.Tx, finished []ib.Finished) (builds []Build, err error) {
	wanted := slices.Clone(l.jobs)
	for age, b := range finished {
		wanted = slices.DeleteFunc(wanted, func(job Result) bool { return !l.needsOlder(job, builds, age) })
		if len(wanted) == 0 {
			break
		}
		build, err := l.build(tx, b, wanted)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

// needsOlder holds until a job has its baseline, a reference for its numbers, and the history that tells flaky tests.
func (l *loader) needsOlder(job Result, builds []Build, age int) bool {
	if len(job.Results.Failures) > 0 && age < flakyWindow {
		return true
	}
	past := precedentsOf(job, builds)
	return len(past) == 0 || past.lacksNumbers(job, l.numbersRequired)
}

// later reads the newest of some builds for the jobs that failed.
func (l *loader) later(tx *store.Tx, finished []ib.Finished) (builds []Build, err error) {
	failed := slices.DeleteFunc(slices.Clone(l.jobs), func(job Result) bool { return len(failuresOf(job)) == 0 })
	for i := 0; i < min(len(finished), flakyWindow) && len(failed) > 0; i++ {
		build, err := l.build(tx, finished[i], failed)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

// build reads only the jobs that are like some of those wanted.
func (l *loader) build(tx *store.Tx, finished ib.Finished, wanted []Result) (Build, error) {
	b, err := ib.ByID(tx, finished.ID)
	if err != nil {
		return Build{}, err
	}
	build := Build{Baseline: Baseline{Name: b.Name, RunID: b.RunID, Commit: finished.SHA, CreatedAt: b.CreatedAt}, Sources: b.Inputs()}
	build.Confidential = slices.ContainsFunc(b.Commits, func(c ib.Commit) bool { return c.Private && c.RepositoryID != l.repositoryID })
	run, err := l.queue.RunByID(tx, b.RunID)
	if err != nil {
		return build, fmt.Errorf("integration build %s: %w", b.Name, err)
	}
	for _, job := range run.Jobs {
		if !slices.ContainsFunc(wanted, Result{Job: job}.isLike) {
			continue
		}
		if _, read := l.results[job.ID]; !read {
			if l.results[job.ID], err = loadResult(tx, l.queue, job); err != nil {
				return build, fmt.Errorf("integration build %s: %w", b.Name, err)
			}
		}
		build.Jobs = append(build.Jobs, l.results[job.ID])
	}
	return build, nil
}
