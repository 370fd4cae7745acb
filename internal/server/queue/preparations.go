package queue

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// describeLimit bounds the requests to GitHub for a job to prepare, during which its runner is offered no job.
const describeLimit = 5 * time.Second

// preparations is a change in the jobs that a runner prepares.
type preparations struct {
	runnerID int64
	keep     []int64
	// job is the one to add, if its ID is not zero.
	job    store.Job
	run    store.Run
	inputs attemptInputs
}

// newPreparer returns nil for a runner that prepares nothing. One that is drained or has a ticket can serve no further job.
func (c *claimant) newPreparer() *preparer {
	if c.claim.Prepares == 0 || c.claim.Leaving {
		return nil
	}
	p := &preparer{runnerID: c.runnerID, limit: c.claim.Prepares}
	p.listed = lists.Map(c.claim.Prepared, func(prepared protocol.Prepared) int64 { return prepared.Job })
	if !c.drained && c.ticket == nil {
		p.whenIdle = c.whenIdle
	}
	return p
}

func (c *claimant) changeInPreparations() (keep []int64, add int64, changed bool, err error) {
	classes, err := openClasses(c.tx)
	if err != nil {
		return nil, 0, false, err
	}
	queued, err := upcomingJobs(c.tx, classes, c.preparer.whenIdle.serves)
	keep, add, changed = c.preparer.change(queued)
	return keep, add, changed, err
}

// lockFailedJob returns a job whose files the runner could not make, or store.ErrNotFound.
func (c *claimant) lockFailedJob() (store.Job, error) {
	failed := lists.Filter(c.claim.Prepared, func(prepared protocol.Prepared) bool { return prepared.Failed })
	if c.preparer == nil || len(failed) == 0 {
		return store.Job{}, store.ErrNotFound
	}
	keep, _, _, err := c.changeInPreparations()
	if err != nil {
		return store.Job{}, err
	}
	for _, prepared := range failed {
		if slices.Contains(keep, prepared.Job) {
			return c.tx.LockQueuedJob(prepared.Job)
		}
	}
	return store.Job{}, store.ErrNotFound
}

// updatePreparations returns nil if the runner is preparing the right jobs.
func (c *claimant) updatePreparations() (*preparations, error) {
	if c.preparer == nil {
		return nil, nil
	}
	keep, add, changed, err := c.changeInPreparations()
	recorded, recordedErr := c.tx.JobsPreparedBy(c.runnerID)
	if err := errors.Join(err, recordedErr); err != nil {
		return nil, err
	}
	for _, id := range recorded {
		// The files of a job that the runner has just got may still be on their way.
		started := slices.ContainsFunc(c.held, func(a store.Attempt) bool { return a.JobID == id })
		if id != add && !started && !slices.Contains(keep, id) {
			if err := c.tx.DeletePreparation(c.runnerID, id); err != nil {
				return nil, err
			}
		}
	}
	if !changed {
		return nil, nil
	}
	p := &preparations{runnerID: c.runnerID, keep: keep}
	if add == 0 {
		return p, nil
	}
	if p.job, err = c.tx.JobByID(add); err != nil {
		return nil, err
	}
	spec, err := decode[jobSpec](p.job.Spec)
	if err != nil {
		return nil, err
	}
	if p.run, err = c.tx.RunByID(p.job.RunID); err != nil {
		return nil, err
	}
	if p.inputs.Needed, err = inputsOf(c.tx, p.job, spec); err != nil {
		return nil, err
	}
	return p, p.save(c.tx)
}

func (p *preparations) save(tx *store.Tx) error {
	return tx.SetPreparation(store.Preparation{RunnerID: p.runnerID, JobID: p.job.ID, Round: p.job.Round, Inputs: encode(p.inputs)})
}

// upcoming words a change for the runner. A job that cannot be described now is prepared when it starts, like any other.
func (q *Queue) upcoming(ctx context.Context, p *preparations) *protocol.Upcoming {
	upcoming := &protocol.Upcoming{Keep: p.keep, Add: p.job.ID}
	if upcoming.Add == 0 {
		return upcoming
	}
	bounded, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	var err error
	if upcoming.Files, err = q.describeFiles(bounded, p); err != nil && ctx.Err() == nil {
		q.log.Warn("a job cannot be prepared ahead", zap.Int64("run", p.job.RunID), zap.Int64("job", p.job.ID), zap.Error(err))
	}
	return upcoming
}

func (q *Queue) describeFiles(ctx context.Context, p *preparations) (*protocol.Assignment, error) {
	run, runErr := runWithoutJobs(p.run)
	spec, specErr := decode[jobSpec](p.job.Spec)
	if err := errors.Join(runErr, specErr); err != nil {
		return nil, err
	}
	if len(spec.Baseline) > 0 {
		var err error
		if p.inputs.Baseline, err = q.baselineOf(ctx, p.job, run.RunSpec, spec.Baseline); err != nil {
			return nil, err
		}
		if err := q.store.Write(ctx, p.save); err != nil {
			return nil, err
		}
	}
	assignment, err := q.describe(ctx, p.job, run, spec, p.inputs)
	if err == nil {
		err = q.addCloneTokens(ctx, run.RunSpec, assignment)
	}
	if err != nil {
		return nil, err
	}
	return new(assignment.Files()), nil
}

// readPreparedJob returns the job that a request names and the inputs granted for it, if the runner is to prepare it.
func (q *Queue) readPreparedJob(r *http.Request, from caller) (jobID int64, grants []attemptInputs, err error) {
	if jobID, err = protocol.ReadJob(r); err != nil {
		return 0, nil, err
	}
	rows, err := store.Get(r.Context(), q.store, func(tx *store.Tx) ([]string, error) { return tx.PreparedInputs(from.id, jobID) })
	if grants, err = store.Convert(rows, err, decode[attemptInputs]); err == nil && len(grants) == 0 {
		err = fmt.Errorf("%w: this runner is not to prepare that job", protocol.ErrLeaseLost)
	}
	return jobID, grants, err
}

func (q *Queue) serveUpcomingInput(w http.ResponseWriter, r *http.Request, from caller) error {
	jobID, grants, err := q.readPreparedJob(r, from)
	if err != nil {
		return err
	}
	return q.serveArchive(w, r, from, jobID, slices.Concat(lists.Map(grants, attemptInputs.all)...))
}
