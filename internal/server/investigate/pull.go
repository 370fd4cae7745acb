package investigate

import (
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Plan returns a round's report with its investigation, which Begin then stores. That keeps what was found of the
// attempts that the round did not repeat, and takes up each other job with a failure that may be the pull request's.
func (v *Investigator) Plan(tx *store.Tx, run ci.Run, report triage.Report) (triage.Report, error) {
	if run.Unasked() || run.External != nil {
		return report, nil
	}
	var earlier triage.Investigation
	row, err := tx.Investigation(run.ID)
	if err == nil {
		earlier, err = stateOf[triage.Investigation](row)
	}
	trials, trialsErr := tx.TrialsOf(run.Repository.ID, run.ID)
	if err := errors.Join(store.IgnoreNotFound(err), trialsErr); err != nil {
		return report, err
	}
	i := triage.Investigation{Round: run.Round}
	i.Jobs = lists.Filter(earlier.Jobs, func(j triage.JobInvestigation) bool {
		return j.Done && (j.Redo || slices.ContainsFunc(run.Jobs, func(job ci.Job) bool { return job.AttemptID == j.Attempt }))
	})
	if dropRedos(i, run); len(trials) > 0 {
		i.AfterTrial = trials[len(trials)-1].RunID
	}
	for _, triaged := range report.With(i).Jobs {
		job, _ := run.Job(triaged.JobKey)
		open := lists.Filter(triaged.Failures, func(f triage.Failure) bool { return !f.Known() })
		if !v.enabled() || len(open) == 0 || !triaged.Decides || triaged.Investigated != nil {
			continue
		}
		results, err := v.Queue.Results(tx, job.AttemptID)
		if err != nil {
			return report, err
		}
		// No run shows that a test has passed which only the log names.
		reported := triage.Result{Job: job, Results: results}.Failures()
		if open = lists.Filter(open, func(f triage.Failure) bool {
			return slices.ContainsFunc(reported, func(r triage.Failure) bool { return r.Test == f.Test })
		}); len(open) == 0 {
			continue
		}
		j := triage.JobInvestigation{ID: job.ID, Attempt: job.AttemptID, Number: job.Attempt, JobKey: job.JobKey, Machine: job.Machine()}
		if job.Repeatable {
			i.Open, j.Proofs = true, lists.Map(open, func(f triage.Failure) triage.Proof { return triage.Proof{Test: f.Test} })
		} else {
			j.Done, j.Limit, j.LimitStage = true, triage.LimitStage, job.Stage
		}
		i.Jobs = append(i.Jobs, j)
	}
	report.Investigated = len(i.Jobs) > 0
	return report.With(i), nil
}

// Begin stores an investigation that Plan made. Its trials start by themselves.
func (v *Investigator) Begin(tx *store.Tx, run ci.Run, i triage.Investigation) error {
	var dueAt time.Time
	if i.Open {
		dueAt = tx.Now()
	}
	return save(tx, store.Investigation{RunID: run.ID, RepositoryID: run.Repository.ID}, i, dueAt)
}

// Stop ends that of a round, unless it has ended. by completes "ended by".
func (v *Investigator) Stop(tx *store.Tx, run ci.Run, round int, by string) error {
	row, err := tx.LockInvestigation(run.ID)
	if err != nil || row.DueAt.IsZero() {
		return store.IgnoreNotFound(err)
	}
	i, err := stateOf[triage.Investigation](row)
	if err != nil || i.Round != round {
		return err
	}
	i.Open, i.StoppedBy = false, by
	dropRedos(i, run)
	return errors.Join(save(tx, row, i, time.Time{}), v.cancelTrials(tx, run, "the investigation was ended by "+by))
}

// dropRedos takes back the word that a job is done again, where that has not happened and no longer will.
func dropRedos(i triage.Investigation, run ci.Run) {
	for n, found := range i.Jobs {
		if job, _ := run.Job(found.JobKey); job.AttemptID == found.Attempt {
			i.Jobs[n].Redo = false
		}
	}
}
