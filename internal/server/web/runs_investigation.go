package web

import (
	"errors"
	"maps"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// testsPerFinding bounds the names that a finding lists. The failures have them all.
const testsPerFinding = 20

func unquoted(name string) string { return name }

// investigationOf returns nil for a run that has had none. That of an earlier round stays, since it has cost cards.
func (c Call) investigationOf(run ci.Run) (*api.Investigation, error) {
	row, err := c.tx.Investigation(run.ID)
	if err != nil {
		return nil, store.IgnoreNotFound(err)
	}
	i, err := c.readInvestigation(run, row)
	if err != nil {
		return nil, err
	}
	described := &api.Investigation{InvestigationSummary: i.InvestigationSummary, Jobs: []api.InvestigatedJob{}}
	for _, found := range i.jobs {
		described.Jobs = append(described.Jobs, describeInvestigatedJob(run, found))
	}
	described.Trials, err = c.trialsOf(run, i)
	return described, err
}

func describeInvestigatedJob(run ci.Run, found triage.JobInvestigation) api.InvestigatedJob {
	job, _ := run.Job(found.JobKey)
	described := api.InvestigatedJob{
		ID: found.ID, JobKey: found.JobKey, Attempt: found.Number, Machine: found.Machine, Done: found.Done, Findings: []api.FaultFinding{},
		Limit: wording.Limit(found, unquoted), Drain: string(found.Drain), Redone: found.Redo && job.AttemptID != found.Attempt,
	}
	if !found.Done {
		return described
	}
	groups, tests := wording.GroupProofs(found.Proofs)
	for _, proof := range groups {
		named := lists.Filter(tests[proof], func(test string) bool { return test != "" })
		described.Findings = append(described.Findings, api.FaultFinding{
			Class: findingOf(proof), Tests: listOf(named[:min(len(named), testsPerFinding)]), MoreTests: max(len(named)-testsPerFinding, 0),
			Evidence: wording.Evidence(proof, found, wording.Change(len(run.With)), unquoted), Consequence: wording.Consequence(proof, found, unquoted),
		})
	}
	return described
}

func (c Call) trialsOf(run ci.Run, i investigation) ([]api.Trial, error) {
	own, err := c.tx.TrialsOf(run.Repository.ID, run.ID)
	if err != nil {
		return nil, err
	}
	trials := map[int64]api.Trial{}
	for _, found := range i.jobs {
		for _, reused := range lists.Filter(found.Trials, func(t triage.Trial) bool { return t.Reused }) {
			if job, err := c.tx.JobByID(reused.Job); err == nil {
				trials[job.RunID] = api.Trial{Repeats: found.ID, Reused: true}
			} else if !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
	}
	for _, t := range own {
		trials[t.RunID] = api.Trial{Repeats: t.RepeatsJob, CardSeconds: seconds(i.costs[t.RunID])}
	}
	return describeVisible(slices.Sorted(maps.Keys(trials)), func(id int64) (api.Trial, error) { return c.describeTrial(id, trials[id]) })
}

// describeTrial adds what the trial's own run says, if the viewer may see that.
func (c Call) describeTrial(runID int64, t api.Trial) (api.Trial, error) {
	run, err := c.run(runID)
	if t.Private = errors.Is(err, ErrNotFound); t.Private {
		return t, nil
	} else if err != nil {
		return t, err
	}
	job := run.Jobs[len(run.Jobs)-1]
	t.Run, t.Job, t.Name, t.State, t.Detail = run.ID, job.ID, job.Name(), jobState(job), job.Detail
	t.Bases = lists.Map(run.Checkouts, func(c ci.Checkout) string { return c.BaseSHA })
	_, t.WithPullRequest = commitOf(run.RunSpec)
	if job.State != ci.StateWaiting && job.State != ci.StateQueued {
		t.Machine = job.Machine()
		return t, nil
	}
	row, err := c.tx.JobByID(job.ID)
	if err == nil {
		t.Placement, err = placementOf(row)
	}
	return t, err
}

func placementOf(job store.Job) (api.Placement, error) {
	placement, err := queue.PlacementOf(job)
	return api.Placement{OnlyOn: placement.On, NotOn: placement.NotOn}, err
}

// trialOf returns nil for a run that is no trial.
func (c Call) trialOf(run ci.Run) (*api.TrialOf, error) {
	if run.Owner.Investigated() == 0 {
		return nil, nil
	}
	of := &api.TrialOf{Run: run.Owner.Investigated(), Tests: listOf(run.Tests)}
	_, of.WithPullRequest = commitOf(run.RunSpec)
	investigated, err := c.queue.RunWithoutJobs(c.tx, of.Run)
	of.PullRequest, of.IB = investigated.Owner.Thread(), investigated.Variables[ci.VariableIB]
	return of, store.IgnoreNotFound(err)
}
