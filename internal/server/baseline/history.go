package baseline

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// history reads the results of finished builds as they are needed, each once.
type history struct {
	queue   *queue.Queue
	runs    map[int64]ci.Run
	results map[int64]triage.Result
}

func newHistory(q *queue.Queue) *history {
	return &history{queue: q, runs: map[int64]ci.Run{}, results: map[int64]triage.Result{}}
}

// usableJobs returns the jobs of a build that have a usable result. Nothing here looks at any other.
// Shards have one only together.
func (h *history) usableJobs(tx *store.Tx, b store.FinishedIB) ([]ci.Job, error) {
	run, known := h.runs[b.RunID]
	if !known {
		var err error
		if run, err = h.queue.RunByID(tx, b.RunID); err != nil {
			return nil, err
		}
		unusable := map[ci.JobKey]bool{}
		for _, j := range run.Jobs {
			unusable[j.Unsharded()] = unusable[j.Unsharded()] || !j.Outcome.Conclusive()
		}
		run.Jobs = slices.DeleteFunc(run.Jobs, func(j ci.Job) bool { return unusable[j.Unsharded()] })
		h.runs[b.RunID] = run
	}
	return run.Jobs, nil
}

// result returns a build's usable result for a job, with all its shards, or the zero value.
func (h *history) result(tx *store.Tx, b store.FinishedIB, key ci.JobKey) (triage.Result, error) {
	jobs, err := h.usableJobs(tx, b)
	jobs = lists.Filter(jobs, func(j ci.Job) bool { return j.Unsharded() == key.Unsharded() })
	if len(jobs) == 0 {
		return triage.Result{}, err
	}
	if _, known := h.results[jobs[0].ID]; !known {
		shards, err := store.Convert(jobs, nil, func(job ci.Job) (triage.Result, error) { return h.queue.Result(tx, job) })
		if err != nil {
			return triage.Result{}, err
		}
		h.results[jobs[0].ID] = triage.Merge(shards)
	}
	return h.results[jobs[0].ID], nil
}

// past reads as many of a lineage's candidates as some jobs need.
// numbersRequired says that a job can fail the run by leaving a number out.
func (h *history) past(tx *store.Tx, l *lineage, jobs []triage.Result, numbersRequired bool) (builds []triage.Build, _ error) {
	wanted := triage.Merged(jobs)
	for _, b := range l.candidates {
		wanted = slices.DeleteFunc(wanted, func(job triage.Result) bool { return !job.NeedsOlder(builds, numbersRequired) })
		if len(wanted) == 0 {
			break
		}
		build, err := h.build(tx, b, l.own, wanted)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

// later reads the newest of a lineage's later builds for the jobs that failed.
func (h *history) later(tx *store.Tx, l *lineage, jobs []triage.Result) (builds []triage.Build, _ error) {
	failed := triage.Merged(lists.Filter(jobs, triage.Result.HasFailures))
	for i := 0; i < min(len(l.later), triage.FlakyWindow) && len(failed) > 0; i++ {
		build, err := h.build(tx, l.later[i], l.own, failed)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

// build reads only the results for the wanted jobs.
func (h *history) build(tx *store.Tx, finished store.FinishedIB, own ci.Checkout, wanted []triage.Result) (triage.Build, error) {
	b, err := ib.ByID(tx, finished.ID)
	if err != nil {
		return triage.Build{}, err
	}
	build := triage.Build{Baseline: triage.Baseline{Name: b.Name, RunID: b.RunID, Commit: finished.SHA, CreatedAt: b.CreatedAt}, Sources: b.Inputs()}
	build.Confidential = slices.ContainsFunc(b.Commits, func(c ib.Commit) bool { return c.Private && c.RepositoryID != own.Repository.ID })
	for _, job := range wanted {
		result, err := h.result(tx, finished, job.JobKey)
		if err != nil {
			return build, fmt.Errorf("integration build %s: %w", b.Name, err)
		}
		if result.ID != 0 {
			build.Jobs = append(build.Jobs, result)
		}
	}
	if run := h.runs[finished.RunID]; len(run.PrivateSubmodules) > 0 && run.Repository.ID != own.Repository.ID {
		build.Confidential = true
	}
	return build, nil
}

// TestIn returns how a test went in the jobs of a build's run: all of them, or those of one stage.
// A job that skipped the test, or did not come to it, is left out.
func TestIn(tx *store.Tx, q *queue.Queue, runID int64, stage, test string) ([]api.TestResult, error) {
	run, err := q.RunByID(tx, runID)
	if err != nil {
		return nil, err
	}
	found := []api.TestResult{}
	for _, job := range run.Jobs {
		if stage != "" && job.Stage != stage || job.AttemptID == 0 || job.State != ci.StateEnded {
			continue
		}
		if result, err := testInJob(tx, q, job, test); err != nil {
			return nil, err
		} else if result.State != "" {
			found = append(found, result)
		}
	}
	return found, nil
}

// testInJob decodes the job's results only if the test did not pass.
func testInJob(tx *store.Tx, q *queue.Queue, job ci.Job, test string) (api.TestResult, error) {
	result := api.TestResult{Job: job.ID, JobKey: job.JobKey}
	passed, err := q.Passed(tx, job.AttemptID)
	if err != nil || passed.Has(test) {
		result.State = string(report.Passed)
		return result, err
	}
	results, err := q.Results(tx, job.AttemptID)
	if i := slices.IndexFunc(results.Failures, func(failed report.Case) bool { return failed.Test == test }); i >= 0 {
		failed := results.Failures[i]
		result.State, result.Headline = string(failed.Status), failed.Headline
		if results.FromLog {
			result.Line = failed.Line
		}
	}
	return result, err
}
