package investigate

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// BeginBuild stores the searches for what a build that has ended newly fails, unless it has some. They start by themselves.
// The claim is on the build's series.
func (v *Investigator) BeginBuild(ctx context.Context, claim *lane.Claim, build ib.Build) error {
	if !v.enabled() {
		return nil
	}
	i, err := store.Get(ctx, v.Store, func(tx *store.Tx) (culprit.Investigation, error) { return v.planBuild(tx, build) })
	if err != nil || len(i.Groups) == 0 {
		return err
	}
	return claim.Commit(ctx, func(tx *store.Tx) error {
		if _, err := tx.Investigation(build.RunID); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return save(tx, store.Investigation{RunID: build.RunID, RepositoryID: build.Commits[0].RepositoryID}, i, tx.Now())
	})
}

func (v *Investigator) planBuild(tx *store.Tx, build ib.Build) (i culprit.Investigation, _ error) {
	run, err := v.Queue.RunByID(tx, build.RunID)
	if err != nil || run.External != nil {
		return i, err
	}
	failures, err := baseline.NewFailures(tx, v.Queue, build)
	if err == nil && len(failures) > 0 {
		failures, err = v.withoutQuarantined(tx, run, failures)
	}
	for _, f := range failures {
		r := slices.IndexFunc(i.Ranges, func(r culprit.Range) bool { return r.Good == f.Good.ID })
		if r < 0 {
			r, i.Ranges = len(i.Ranges), append(i.Ranges, culprit.Range{Good: f.Good.ID, GoodRun: f.Good.RunID})
		}
		g := slices.IndexFunc(i.Groups, func(g culprit.Group) bool { return g.JobKey == f.JobKey && g.Range == r })
		if g < 0 {
			g, i.Groups = len(i.Groups), append(i.Groups, culprit.Group{JobKey: f.JobKey, Range: r})
		}
		i.Groups[g].Failures = append(i.Groups[g].Failures, culprit.Failure{Test: f.Test, Job: f.Job, Added: f.Added, Old: f.Old, History: f.History})
	}
	return i, err
}

func (v *Investigator) withoutQuarantined(tx *store.Tx, run ci.Run, failures []baseline.NewFailure) (left []baseline.NewFailure, _ error) {
	findings := map[int64]map[string]report.Finding{}
	for _, job := range run.Jobs {
		if !slices.ContainsFunc(failures, func(f baseline.NewFailure) bool { return f.Job == job.ID }) {
			continue
		}
		result, err := v.Queue.Result(tx, job)
		if err != nil {
			return nil, err
		}
		findings[job.ID] = map[string]report.Finding{}
		for _, f := range result.Failures() {
			findings[job.ID][f.Test] = f.Finding
		}
	}
	for _, f := range failures {
		if quarantined, err := flaky.IsQuarantined(tx, run.Repository.ID, f.JobKey, f.Test, findings[f.Job][f.Test]); err != nil {
			return nil, err
		} else if !quarantined {
			left = append(left, f)
		}
	}
	return left, nil
}
