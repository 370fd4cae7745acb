package investigate

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// sharedEvery is how often one looks whether another's trial or build of the base has ended.
const sharedEvery = time.Minute

// pullJob is one job of a pull request's investigation, with what follows from its evidence.
type pullJob struct {
	// place is among the investigation's Jobs.
	place int
	evidence
	plan fault.Plan
}

func (s step) advancePull(ctx context.Context, run ci.Run) error {
	i, err := stateOf[triage.Investigation](s.row)
	if err != nil {
		return err
	}
	if !s.enabled() {
		_, err := s.commit(ctx, func(tx *store.Tx) error {
			return errors.Join(s.Stop(tx, run, i.Round, "a change of the configuration"), tellThread(tx, run, i))
		})
		return err
	}
	jobs, err := s.readPull(ctx, run, i)
	if err != nil {
		return err
	}
	var after triage.Investigation
	done, err := s.commit(ctx, func(tx *store.Tx) (err error) {
		after, err = s.commitPull(tx, run, i, jobs)
		return err
	})
	if done && !after.Open {
		s.countPull(run, after)
	}
	return err
}

func (s step) readPull(ctx context.Context, run ci.Run, i triage.Investigation) (jobs []pullJob, _ error) {
	b, err := s.baseOf(ctx, run)
	if err != nil {
		return nil, err
	}
	err = s.Store.Read(ctx, func(tx *store.Tx) error {
		trials, err := s.trialsOf(tx, run)
		for place, found := range i.Jobs {
			if job, _ := run.Job(found.JobKey); !found.Done && err == nil {
				jobs = append(jobs, pullJob{place: place})
				jobs[len(jobs)-1].evidence, err = s.readEvidence(tx, job, found, trials, i.AfterTrial, b)
			}
		}
		return err
	})
	for n, j := range jobs {
		if len(j.unfinished()) == 0 && err == nil {
			jobs[n].plan = j.Plan()
		}
	}
	return jobs, err
}

func (s step) commitPull(tx *store.Tx, run ci.Run, i triage.Investigation, jobs []pullJob) (triage.Investigation, error) {
	i.Jobs = slices.Clone(i.Jobs)
	wait, drained := recheckEvery, false
	for _, j := range jobs {
		found := &i.Jobs[j.place]
		unfinished := j.unfinished()
		for _, t := range unfinished {
			if cancelled, err := s.cancelIfStranded(tx, t); err != nil {
				return i, err
			} else if cancelled {
				wait = 0
			}
		}
		if len(unfinished) > 0 || j.awaitsCard(i.Jobs[:j.place], drained) {
			continue
		}
		refused, later, err := s.startTrials(tx, run, i.AfterTrial, j)
		if err != nil {
			return i, err
		}
		if later {
			wait = min(wait, sharedEvery)
			continue
		}
		if j.record(found); len(j.plan.Next) > 0 && refused.limit == "" {
			continue
		}
		if err := s.conclude(tx, run, &i, j, refused); err != nil {
			return i, err
		}
		if found.Drain == triage.Drained {
			wait, drained = 0, true // the other jobs' trials may be waiting for that card
		}
	}
	if i.Open = slices.ContainsFunc(i.Jobs, func(j triage.JobInvestigation) bool { return !j.Done }); i.Open {
		return i, save(tx, s.row, i, tx.Now().Add(wait))
	}
	return i, errors.Join(save(tx, s.row, i, time.Time{}), tellThread(tx, run, i))
}

// awaitsCard lets the first of the jobs that point to one card try it, since the others need few trials once it is drained.
func (j pullJob) awaitsCard(before []triage.JobInvestigation, justDrained bool) bool {
	pointsToCard := func(proofs []triage.Proof) bool {
		return slices.ContainsFunc(proofs, func(p triage.Proof) bool { return p.Class == "" && p.With.Passed > 0 && p.Without.Failed > 0 })
	}
	return j.First.UsesGPU() && len(j.plan.Next) > 0 && pointsToCard(j.plan.Proofs) &&
		(justDrained || slices.ContainsFunc(before, func(other triage.JobInvestigation) bool {
			return !other.Done && other.Machine.Overlaps(j.First.Machine()) && pointsToCard(other.Proofs)
		}))
}

// record keeps the evidence so far.
func (j pullJob) record(found *triage.JobInvestigation) {
	found.Proofs = j.plan.Proofs
	found.Trials = lists.Map(j.plan.Used, func(r fault.Run) triage.Trial {
		return triage.Trial{Job: r.ID, Attempt: r.Attempt, WithPR: r.WithPR, Machine: r.Machine(), Outcome: r.Outcome, Reused: r.Reused}
	})
}

// conclude ends the investigation of one job, and acts on a bad machine.
func (s step) conclude(tx *store.Tx, run ci.Run, i *triage.Investigation, j pullJob, refused refusal) (err error) {
	found := &i.Jobs[j.place]
	if refused.limit == "" {
		refused = refusal{limit: j.plan.Limit, stage: j.base.stage}
	}
	found.Done, found.Limit, found.LimitStage, found.Against = true, refused.limit, refused.stage, j.Against(j.plan)
	found.LimitFlavour = refused.flavour
	if len(found.Tests(triage.Machine)) > 0 {
		// Once is enough: a job that keeps finding bad machines takes a person.
		found.Redo = !slices.ContainsFunc(i.Jobs, func(other triage.JobInvestigation) bool { return other.ID == found.ID && other.Redo })
		found.Drain, err = s.drain(tx, run, *found)
	}
	return errors.Join(err, j.recordFlakes(tx, run))
}

func tellThread(tx *store.Tx, run ci.Run, i triage.Investigation) error {
	thread := store.ThreadID{RepositoryID: run.Repository.ID, Number: run.Owner.Thread()}
	return inbox.Enqueue(tx, thread, inbox.KindInvestigated, inbox.Investigated{Run: run.Owner.Sequence, Round: i.Round})
}

// countPull logs and counts the findings on the attempts of a run's present round.
func (s step) countPull(run ci.Run, i triage.Investigation) {
	for _, found := range i.Jobs {
		if job, _ := run.Job(found.JobKey); job.AttemptID != found.Attempt || job.Round != i.Round {
			continue
		}
		s.countJob(run, found.JobKey, found.Findings(), zap.String("limit", string(found.Limit)), zap.String("machine", string(found.Drain)))
	}
}
