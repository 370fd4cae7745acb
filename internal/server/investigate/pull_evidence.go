package investigate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// reuseFor is how long the base's trials answer for other pull requests.
const reuseFor = 24 * time.Hour

// base is a pull request's run without any pull request, as a trial that lacks its job.
type base struct {
	queue.Trial
	refusal
}

func (s step) baseOf(ctx context.Context, run ci.Run) (b base, err error) {
	b.Checkouts = lists.Map(run.Checkouts, func(c ci.Checkout) ci.Checkout {
		c.Heads = nil
		return c
	})
	if file := run.PipelineFile; file.Changed || len(file.Companions) > 0 {
		// The run's stages are the pull request's own code.
		b.Trial, err = s.withOwnPipeline(ctx, b.Trial, func(policy *config.Repository) *config.Pipeline {
			if branch := policy.Branch(run.Checkouts[0].BaseBranch); branch != nil {
				return branch.Pipeline
			}
			return nil
		})
		b.refusal, err = refusalOf(err)
	}
	return b, err
}

// evidence is all that has been run of one failed job.
type evidence struct {
	fault.Job
	base base
	// trials are its own, and shared are the unfinished ones of its base that other pull requests have started.
	trials, shared []trial
}

func (e evidence) unfinished() []trial {
	return lists.Filter(e.trials, func(t trial) bool { return !t.run.Ended() })
}

// readEvidence stops short while one of the job's trials is unfinished.
func (s step) readEvidence(tx *store.Tx, job ci.Job, found triage.JobInvestigation, all []trial, afterTrial int64, b base) (e evidence, err error) {
	e.trials, e.base = lists.Filter(all, func(t trial) bool { return t.RepeatsJob == job.ID }), b
	if e.base.Job = job.ID; len(e.unfinished()) > 0 {
		return e, nil
	}
	if e.First, err = s.Queue.Result(tx, job); err != nil {
		return e, err
	}
	e.Failures = lists.Filter(e.First.Failures(), func(f triage.Failure) bool {
		return slices.ContainsFunc(found.Proofs, func(p triage.Proof) bool { return p.Test == f.Test })
	})
	if e.Fleet, err = s.fleetOf(tx, job); err != nil {
		return e, err
	}
	for _, t := range e.trials {
		// What was cut off in an earlier round does not count against this one.
		if t.RunID > afterTrial {
			e.Started++
		} else if !t.job().Outcome.Conclusive() {
			continue
		}
		err = errors.Join(err, s.addRun(tx, &e, t.job(), fault.Run{WithPR: t.withPR(), Tests: t.run.Tests}))
	}
	err = errors.Join(err, s.addEarlierAttempts(tx, &e), s.addOthersTrials(tx, &e))
	e.BaseLimit = e.base.limit
	return e, err
}

// addRun leaves out what ran on a card that has been found bad, unless the job's own runs on it are in question.
func (s step) addRun(tx *store.Tx, e *evidence, job ci.Job, run fault.Run) error {
	bad, err := s.foundBad(tx, job.Machine())
	if err != nil || bad && (run.Reused || !job.Machine().Overlaps(e.First.Machine())) {
		return err
	}
	run.Result, err = s.Queue.Result(tx, job)
	e.Runs = append(e.Runs, run)
	return err
}

// addEarlierAttempts counts retries and retests, which ran the same commits.
func (s step) addEarlierAttempts(tx *store.Tx, e *evidence) error {
	attempts, err := s.Queue.Attempts(tx, e.First.ID)
	for n, a := range attempts {
		if a.ID != e.First.AttemptID && a.Outcome.Complete() {
			job := ci.Job{ID: e.First.ID, JobKey: e.First.JobKey, AttemptID: a.ID, Attempt: n + 1, Outcome: a.Outcome, Runner: a.Runner, Cards: a.Cards}
			err = errors.Join(err, s.addRun(tx, e, job, fault.Run{WithPR: true, Earlier: true}))
		}
	}
	return err
}

// addOthersTrials finds what other pull requests have run of the same job on the same base.
func (s step) addOthersTrials(tx *store.Tx, e *evidence) error {
	if e.base.limit != "" {
		return nil
	}
	code, recipe, err := s.Queue.CheckTrial(tx, e.base.Trial)
	if e.base.refusal, err = refusalOf(err); err != nil || e.base.limit != "" {
		return err
	}
	rows, err := tx.TrialsOfCode(code, tx.Now().Add(-reuseFor))
	trials, err := s.loadTrials(tx)(lists.Filter(rows, func(t store.Trial) bool { return t.Recipe == recipe && t.RepeatsJob != e.First.ID }), err)
	for _, t := range trials {
		if !t.run.Ended() {
			e.shared = append(e.shared, t)
		} else {
			err = errors.Join(err, s.addRun(tx, e, t.job(), fault.Run{Tests: t.run.Tests, Reused: true}))
		}
	}
	return err
}

// awaitsShared tells whether another pull request is already running the base for all the open failures.
func (e evidence) awaitsShared(open []triage.Failure) bool {
	return slices.ContainsFunc(e.shared, func(t trial) bool {
		return len(t.run.Tests) == 0 || !slices.ContainsFunc(open, func(f triage.Failure) bool { return !slices.Contains(t.run.Tests, f.Test) })
	})
}
