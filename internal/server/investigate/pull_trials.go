package investigate

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// startTrials starts all that a job's plan asks for, or none, since half a comparison shows nothing.
// later says that another trial is doing some of the same work.
func (s step) startTrials(tx *store.Tx, run ci.Run, afterTrial int64, j pullJob) (refused refusal, later bool, err error) {
	if len(j.plan.Next) == 0 || j.awaitsShared(j.plan.Open) {
		return refusal{}, len(j.plan.Next) > 0, nil
	}
	// The run's other jobs may have started some in this very transaction.
	started, err := s.trialsOf(tx, run)
	if err != nil {
		return refusal{}, false, err
	}
	started = lists.Filter(started, func(t trial) bool { return t.RunID > afterTrial })
	trials := lists.Map(j.plan.Next, j.trialFor)
	for n, t := range trials {
		needs, err := s.Queue.TrialNeeds(tx, t)
		if err != nil {
			refused, err = refusalOf(err)
			return refused, false, err
		}
		withPR := j.plan.Next[n].WithPR
		for _, build := range buildsOf(started, withPR, needs) {
			if !withPR && build.Outcome == ci.OutcomeFailed {
				return refusal{limit: triage.LimitBaseBuild}, false, nil
			}
			later = later || build.State != ci.StateEnded
		}
	}
	if later {
		return refusal{}, true, nil
	}
	if spent, err := s.overBudget(tx, run, j.First.Flavour, trials...); spent != "" || err != nil {
		return refusal{limit: triage.LimitBudget, flavour: spent}, false, err
	}
	for _, t := range trials {
		if _, err := s.Queue.StartTrial(tx, t); err != nil {
			return refusal{}, false, err
		}
	}
	return refusal{}, false, nil
}

func (j pullJob) trialFor(request fault.Request) queue.Trial {
	t := j.base.Trial
	if request.WithPR {
		t = queue.Trial{Job: j.First.ID}
	}
	if t = scoped(t, j.plan.Open, request.Scope); request.AllTests {
		t.Tests = nil
	}
	scope := fault.SameShard
	if t.Unsharded || j.First.Shards <= 1 {
		scope = fault.ScopeOf(0, t.Tests)
	}
	alike := lists.Filter(j.trials, func(earlier trial) bool { return (len(earlier.run.Tests) == 0) == (len(t.Tests) == 0) })
	t.ExpectedTime = expectedTime(j.First.Job, alike, scope)
	switch request.Place {
	case fault.OnSuspect:
		t.On = j.First.Machine()
	case fault.Elsewhere:
		t.NotOn = j.First.Machine()
	case fault.Anywhere:
	}
	return t
}

// buildsOf returns the jobs that some trials, with the pull request or without, have of those that another needs.
func buildsOf(trials []trial, withPR bool, needs []ci.JobKey) (builds []ci.Job) {
	for _, t := range trials {
		if t.withPR() == withPR {
			builds = append(builds, lists.Filter(t.run.Jobs[:len(t.run.Jobs)-1], func(job ci.Job) bool { return slices.Contains(needs, job.JobKey) })...)
		}
	}
	return builds
}
