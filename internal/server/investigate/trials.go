package investigate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// trial is a run that repeats one job.
type trial struct {
	store.Trial
	run ci.Run
}

// job is the one that the trial is about. The others build for it.
func (t trial) job() ci.Job { return t.run.Jobs[len(t.run.Jobs)-1] }

func (t trial) withPR() bool { return len(t.run.Checkouts[0].Heads) > 0 }

func (v *Investigator) loadTrials(tx *store.Tx) func([]store.Trial, error) ([]trial, error) {
	return func(rows []store.Trial, err error) ([]trial, error) {
		return store.Convert(rows, err, func(row store.Trial) (trial, error) {
			run, err := v.Queue.RunByID(tx, row.RunID)
			return trial{row, run}, err
		})
	}
}

// trialsOf lists those of a run's investigation, oldest first.
func (v *Investigator) trialsOf(tx *store.Tx, run ci.Run) ([]trial, error) {
	return v.loadTrials(tx)(tx.TrialsOf(run.Repository.ID, run.ID))
}

// cancelTrials frees the cards of an investigation that has ended.
func (v *Investigator) cancelTrials(tx *store.Tx, run ci.Run, why string) error {
	trials, err := v.trialsOf(tx, run)
	for _, t := range trials {
		err = errors.Join(err, v.Queue.Cancel(tx, t.run.Owner, why))
	}
	return err
}

// cancelIfStranded ends a trial that waits for a machine that is gone, or for another than the only one left.
func (v *Investigator) cancelIfStranded(tx *store.Tx, t trial) (cancelled bool, _ error) {
	job := t.job()
	if job.State != ci.StateQueued && job.State != ci.StateWaiting {
		return false, nil
	}
	machines, err := v.Queue.Machines(tx, job.Flavour)
	if err != nil {
		return false, err
	}
	if stranded, err := machines.Strand(tx, job.ID); !stranded || err != nil {
		return false, err
	}
	return true, v.Queue.Cancel(tx, t.run.Owner, "the machine that it was meant for is out of service")
}

// fleetOf says where a failed job can run again.
func (v *Investigator) fleetOf(tx *store.Tx, job ci.Job) (f fault.Fleet, err error) {
	machines, err := v.Queue.Machines(tx, job.Flavour)
	if err != nil {
		return f, err
	}
	var onErr, offErr, drainErr error
	f.SuspectServes, onErr = machines.Serve(tx, job.ID, queue.Placement{On: job.Machine()})
	f.OthersServe, offErr = machines.Serve(tx, job.ID, queue.Placement{NotOn: job.Machine()})
	f.SuspectDrained, drainErr = v.foundBad(tx, job.Machine())
	return f, errors.Join(onErr, offErr, drainErr)
}

// expectedTime is the card time of the last trial that ran as much of a job, or else that of the job.
func expectedTime(first ci.Job, earlier []trial, scope fault.Scope) time.Duration {
	took := first.CardTime()
	if scope > fault.SameShard {
		took *= time.Duration(max(first.Shards, 1))
	}
	for _, t := range earlier {
		if job := t.job(); job.Outcome.Conclusive() && fault.ScopeOf(job.Shards, t.run.Tests) == scope {
			took = job.CardTime()
		}
	}
	return took
}

// scoped returns the trial for some failures of its job.
func scoped(t queue.Trial, failures []triage.Failure, scope fault.Scope) queue.Trial {
	if t.Unsharded = scope > fault.SameShard; scope < fault.Whole {
		t.Tests = fault.TestNames(failures)
	}
	return t
}

// refusal is why trials cannot start. The zero value is none.
type refusal struct {
	limit          triage.Limit
	stage, flavour string
}

// overBudget names a flavour whose budget has no room for all of some trials of a run's job, with the jobs that they need, or is empty.
func (v *Investigator) overBudget(tx *store.Tx, run ci.Run, flavour string, trials ...queue.Trial) (string, error) {
	cost := map[string]time.Duration{}
	for _, t := range trials {
		needs, err := v.Queue.TrialNeeds(tx, t)
		if err != nil {
			return "", err
		}
		cost[flavour] += t.ExpectedTime
		for _, key := range needs {
			need, _ := run.Job(key)
			cost[key.Flavour] += need.CardTime()
		}
	}
	// Jobs without a card have no budget.
	if delete(cost, ""); len(cost) == 0 {
		return "", nil
	}
	budgets, err := v.Queue.TrialBudgets(tx)
	spent, _ := lists.Find(slices.Sorted(maps.Keys(cost)), func(name string) bool { return !budgets.Of(name).Allows(cost[name]) })
	return spent, err
}

// refusalOf tells apart the errors of a trial that will never start.
func refusalOf(err error) (refusal, error) {
	if stage, ok := errors.AsType[*queue.NotRepeatableError](err); ok {
		return refusal{limit: triage.LimitStage, stage: stage.Stage}, nil
	}
	if _, readOnly := errors.AsType[*gate.Error](err); readOnly {
		return refusal{limit: triage.LimitNoResult}, nil
	}
	if errors.Is(err, queue.ErrNoSuchJob) {
		return refusal{limit: triage.LimitBaseBuild}, nil
	}
	return refusal{}, err
}

// withOwnPipeline gives a trial the stages that the pipeline file of its first checkout makes of the server's.
// It returns queue.ErrNoSuchJob if that file is broken.
func (v *Investigator) withOwnPipeline(ctx context.Context, t queue.Trial, server func(*config.Repository) *config.Pipeline) (queue.Trial, error) {
	own := t.Checkouts[0]
	repo, err := store.Get(ctx, v.Store, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(own.Repository.ID) })
	if err != nil {
		return t, err
	}
	policy := repo.ServedPolicy(v.Config())
	if policy == nil || !policy.PipelineFile.MayReplace(server(policy)) {
		return t, queue.ErrNoSuchJob
	}
	version, err := repos.ReadPipelineFile(ctx, v.Repos.Client(repo), policy.PipelineFile.Path, own.BaseSHA, nil)
	if err != nil {
		return t, err
	}
	if t.Pipeline, t.File = plan.FromFile(policy.PipelineFile, version, server(policy)); t.File.Broken() {
		return t, queue.ErrNoSuchJob
	}
	return t, nil
}
