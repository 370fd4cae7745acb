package thread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// triaged is the triage of a round that ended in this reconciliation.
type triaged struct {
	run ci.Run
	// first is as the integration builds have it, and report has what an investigation knows already.
	first, report triage.Report
}

// runEnded triages a round that still counts, and returns the fact that follows.
func (r *Reconciliation) runEnded(ctx context.Context, ended inbox.RunEnded) (labels.Fact, error) {
	fact := labels.RunEnded{Run: ended.Run, Round: ended.Round, Passed: ended.Passed(), Cancelled: ended.Cancelled(), FailedFlavours: ended.FailedFlavours}
	view := r.View()
	i := slices.IndexFunc(view.Runs, func(run labels.Run) bool {
		return run.Number == ended.Run && run.Round == ended.Round && run.Phase == labels.RunStarted && !run.Outdated
	})
	if ended.Cancelled() || i < 0 {
		return fact, nil
	}
	run, err := r.queuedRun(ctx, ended.Run)
	if err != nil {
		return nil, err
	}
	fact.External, fact.Optional = run.External != nil, r.executor.IsOptional(ended.Run)
	first, err := r.deps.Baselines.Triage(ctx, r.Policy, run, cmp.Or(view.Runs[i].AskedAt, run.CreatedAt))
	if err != nil {
		return nil, err
	}
	report, err := store.Get(ctx, r.deps.Store, func(tx *store.Tx) (triage.Report, error) { return r.deps.Investigator.Plan(tx, run, first) })
	if err != nil {
		return nil, err
	}
	first.Investigated, fact.Investigating = report.Investigated, report.Investigation.Open
	r.triaged = append(r.triaged, triaged{run, first, report})
	verdict := report.Apply(ended.Verdict)
	fact.Passed, fact.FailedFlavours = verdict.Passed(), verdict.FailedFlavours
	for _, job := range run.Jobs {
		excused := verdict.Quarantined && run.Decides(job)
		if job.WentWrong() && !excused || slices.Contains(verdict.Rejected, job.ID) {
			fact.FailedJobs = append(fact.FailedJobs, job.JobKey)
		} else if job.Outcome == ci.OutcomePassed || excused {
			fact.PassedJobs = append(fact.PassedJobs, job.JobKey)
		}
	}
	fact.AlsoInIB = report.Concern() == triage.NoConcern
	return fact, nil
}

// saveTriage stores the new reports. It then reads those of the failed runs, which decide what the status and the check advise.
func (c *Commit) saveTriage() error {
	for _, t := range c.triaged {
		if err := errors.Join(baseline.SaveTriage(c.Tx, t.run.ID, t.run.Round, t.first), c.beginInvestigation(t)); err != nil {
			return err
		}
		if err := flaky.AddRunCost(c.Tx, t.run); err != nil {
			return err
		}
	}
	return c.loadTriage(slices.DeleteFunc(slices.Clone(c.Wording.View.Runs), func(run labels.Run) bool { return run.Phase != labels.RunFailed })...)
}

// loadTriage is LoadRuns, and also reads the triage that was stored when each ended.
func (c *Commit) loadTriage(runs ...labels.Run) (err error) {
	if err := c.LoadRuns(runs...); err != nil {
		return err
	}
	for _, run := range runs {
		if c.Wording.Triage[run.Number], err = baseline.TriageOf(c.Tx, c.Wording.Runs[run.Number].ID); err != nil {
			return err
		}
	}
	return nil
}

// runsWithFailures returns the ended runs in which some job did not pass, and a text that tells their rounds apart.
func (c *Commit) runsWithFailures() (runs []labels.Run, rounds string) {
	for _, run := range c.Wording.View.Runs {
		ended := run.Phase == labels.RunPassed || run.Phase == labels.RunFailed
		if ended && slices.ContainsFunc(c.Wording.Runs[run.Number].Jobs, func(job ci.Job) bool { return job.Outcome != ci.OutcomePassed || job.PassedOnRetry() }) {
			runs, rounds = append(runs, run), rounds+fmt.Sprintf("%d.%d ", run.Number, run.Round)
			if run.Investigating {
				rounds += "open "
			}
		}
	}
	return runs, rounds
}
