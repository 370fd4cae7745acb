package triage

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ib"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
)

// searchDepth is how many builds are searched for a job's baseline.
const searchDepth = 30

// Load gathers the evidence on a pull request's run that has ended.
func Load(tx *store.Tx, q *queue.Queue, cfg *config.Config, policy *config.Repository, run queue.Run) (Evidence, error) {
	e := Evidence{At: tx.Now(), Policy: policy}
	for _, job := range run.Jobs {
		result, err := loadResult(tx, q, job)
		if err != nil {
			return e, err
		}
		e.Jobs = append(e.Jobs, result)
	}
	// No build runs the pre-check's pipeline.
	e.Compared = run.Kind != queue.KindPrecheck && len(run.Checkouts) > 0 && cfg.HasBaseline(policy.Name, run.Checkouts[0].BaseBranch)
	if !e.Compared {
		return e, nil
	}
	own := run.Checkouts[0]
	builds, err := ib.Finished(tx, own.Repository.ID, own.BaseBranch, run.Target, searchDepth)
	if err != nil {
		return e, err
	}
	wanted := slices.Clone(e.Jobs)
	for age, b := range builds {
		// A job that has its baseline needs older results only to tell flaky tests.
		wanted = slices.DeleteFunc(wanted, func(job Result) bool {
			needsPast := len(job.Results.Failures) > 0 && age < flakyWindow
			return !needsPast && slices.ContainsFunc(e.Builds, func(newer Build) bool { return slices.ContainsFunc(newer.Jobs, job.isLike) })
		})
		if len(wanted) == 0 {
			break
		}
		build, err := loadBuild(tx, q, b, own.Repository.ID, wanted)
		if err != nil {
			return e, fmt.Errorf("integration build %s: %w", b.Name, err)
		}
		e.Builds = append(e.Builds, build)
	}
	return e, nil
}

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

// loadBuild reads only the jobs that are like some of those wanted, and have a result.
func loadBuild(tx *store.Tx, q *queue.Queue, b ib.Build, repositoryID int64, wanted []Result) (Build, error) {
	build := Build{Baseline: Baseline{Name: b.Name, RunID: b.RunID, CreatedAt: b.CreatedAt}}
	for _, commit := range b.Commits {
		build.Sources += commit.SHA + " "
		if commit.RepositoryID == repositoryID {
			build.Commit = commit.SHA
		} else if commit.Private {
			build.Confidential = true
		}
	}
	run, err := q.RunByID(tx, b.RunID)
	if err != nil {
		return build, err
	}
	for _, job := range run.Jobs {
		if !slices.ContainsFunc(wanted, Result{Job: job}.isLike) {
			continue
		}
		result, err := loadResult(tx, q, job)
		if err != nil {
			return build, err
		}
		if result.hasResult() {
			build.Jobs = append(build.Jobs, result)
		}
	}
	return build, nil
}
