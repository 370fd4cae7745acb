package queue

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Lower priorities go first.
const (
	priorityUrgent     = 10
	priorityOrdinary   = 20
	priorityBackground = 30
)

var never time.Time

func priorityOf(urgent bool) int {
	if urgent {
		return priorityUrgent
	}
	return priorityOrdinary
}

// job is a stored job that is being changed.
type job struct {
	store.Job
	spec   jobSpec
	stored store.Job
}

func (j *job) is(state ci.State) bool          { return j.State == string(state) }
func (j *job) endedAs(outcome ci.Outcome) bool { return j.Outcome == string(outcome) }
func (j *job) endedWithoutPass() bool          { return j.is(ci.StateEnded) && !j.endedAs(ci.OutcomePassed) }

// joinRound puts the job in the run's current round. It has the run's position in the queue, whenever
// its needs are met, so that a run under way goes before a newer one.
func (j *job) joinRound(run store.Run) {
	j.Job = store.Job{
		ID: j.ID, RunID: j.RunID, JobKey: j.JobKey, Class: j.Class, Spec: j.Spec, Epoch: j.Epoch,
		State: string(ci.StateWaiting), Round: run.Round, Priority: priorityOf(run.Urgent), Position: run.Position,
	}
	if ownerOf(run).Origin.Rules().Background {
		j.Priority = priorityBackground
	}
}

func (j *job) enqueue(now time.Time) {
	j.State, j.QueuedAt, j.DeadlineAt, j.StartedAt = string(ci.StateQueued), now, now.Add(j.spec.QueueDeadline), never
}

func (j *job) end(outcome ci.Outcome, detail string, now time.Time) {
	j.State, j.Outcome, j.Detail, j.EndedAt, j.AvoidRunnerID = string(ci.StateEnded), string(outcome), detail, now, 0
}

// lockedRun is a run and its jobs, locked for a change. Change it, then save it.
type lockedRun struct {
	queue  *Queue
	tx     *store.Tx
	run    store.Run
	stored store.Run
	jobs   []*job
}

func (q *Queue) lockOwned(tx *store.Tx, owner ci.Owner) (*lockedRun, error) {
	id, err := tx.RunIDOf(storedOwner(owner))
	if err != nil {
		return nil, err
	}
	return q.lock(tx, id)
}

func (q *Queue) lock(tx *store.Tx, runID int64) (*lockedRun, error) {
	run, rows, err := tx.LockRun(runID)
	jobs, err := store.Convert(rows, err, decodeJob)
	return &lockedRun{queue: q, tx: tx, run: run, stored: run, jobs: jobs}, err
}

func decodeJob(row store.Job) (*job, error) {
	spec, err := decode[jobSpec](row.Spec)
	return &job{Job: row, spec: spec, stored: row}, err
}

// blocker returns a needed job that rules j out. An optional job cannot rule out
// a required one: that would either fail the run or pass it with a test left out.
func (p *lockedRun) blocker(j *job) *job {
	for _, position := range j.spec.Needs {
		if need := p.jobs[position]; need.is(ci.StateEnded) && !need.meetsNeeds() && (j.spec.Optional || !need.spec.Optional) {
			return need
		}
	}
	return nil
}

// advance queues or skips the jobs whose needs have ended, and ends a run whose jobs all have.
// One loop is enough, as each job comes after those that it needs.
func (p *lockedRun) advance() error {
	unfinished := func(position int) bool { return !p.jobs[position].is(ci.StateEnded) }
	ended := true
	for _, j := range p.jobs {
		if j.is(ci.StateWaiting) {
			if need := p.blocker(j); need != nil {
				j.end(ci.OutcomeSkipped, "needs "+need.Name()+", which did not pass", p.tx.Now())
			} else if !slices.ContainsFunc(j.spec.Needs, unfinished) {
				j.enqueue(p.tx.Now())
			}
		}
		ended = ended && j.is(ci.StateEnded)
	}
	if ended && p.run.Outcome == "" {
		return p.conclude()
	}
	return nil
}

// conclude ends a run whose jobs all have.
func (p *lockedRun) conclude() error {
	run, err := runWithoutJobs(p.run)
	for _, j := range p.jobs {
		run.Jobs = append(run.Jobs, ci.Job{JobKey: j.JobKey, Optional: j.spec.Optional, Outcome: ci.Outcome(j.Outcome)})
	}
	outcome, detail := run.Conclude()
	p.run.Outcome, p.run.Detail, p.run.EndedAt = string(outcome), detail, p.tx.Now()
	return err
}

// save advances the run, stores what changed, and tells its owner.
func (p *lockedRun) save() error {
	if err := p.advance(); err != nil {
		return err
	}
	tellOwner := false
	for _, j := range p.jobs {
		if j.Job == j.stored {
			continue
		}
		if j.is(ci.StateQueued) {
			p.tx.Notify(topicQueue)
		}
		tellOwner = tellOwner || j.is(ci.StateEnded) || j.stored.State == string(ci.StateRunning)
	}
	if err := p.storeChanges(); err != nil || !tellOwner {
		return err
	}
	return p.queue.changed(p.tx, p.run, p.run.Outcome != "")
}

// storeChanges neither advances the run nor tells its owner.
func (p *lockedRun) storeChanges() error {
	for _, j := range p.jobs {
		if j.Job != j.stored {
			if err := p.tx.SaveJob(j.Job); err != nil {
				return err
			}
		}
	}
	if p.run == p.stored {
		return nil
	}
	return p.tx.SaveRun(p.run)
}
