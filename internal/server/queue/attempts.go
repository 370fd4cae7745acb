package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const maxPathBytes = 500

var (
	errNotHeld      = fmt.Errorf("%w: this runner does not hold that attempt", protocol.ErrLeaseLost)
	errAttemptEnded = fmt.Errorf("%w: the attempt has ended", protocol.ErrLeaseLost)
)

func attemptTopic(id int64) string { return "attempt/" + strconv.FormatInt(id, 10) }

// ownAttempt loads an attempt that was given to the caller under that lease.
func ownAttempt(load func(int64) (store.Attempt, error), from caller, lease protocol.Lease) (store.Attempt, error) {
	attempt, err := load(lease.Attempt)
	if errors.Is(err, store.ErrNotFound) || err == nil && (attempt.TokenID != from.id || attempt.Epoch != lease.Epoch) {
		return store.Attempt{}, errNotHeld
	}
	return attempt, err
}

// heldAttempt also requires it to be live. A lease past its expiry still holds
// until housekeeping ends it, as the job cannot have gone to anyone else.
func heldAttempt(load func(int64) (store.Attempt, error), from caller, lease protocol.Lease) (store.Attempt, error) {
	attempt, err := ownAttempt(load, from, lease)
	if err == nil && !attempt.EndedAt.IsZero() {
		return store.Attempt{}, errAttemptEnded
	}
	return attempt, err
}

func (q *Queue) readHeldAttempt(ctx context.Context, from caller, lease protocol.Lease) (store.Attempt, error) {
	return store.Get(ctx, q.store, func(tx *store.Tx) (store.Attempt, error) { return heldAttempt(tx.AttemptByID, from, lease) })
}

func (q *Queue) extendLease(ctx context.Context, from caller, lease protocol.Lease) (attempt store.Attempt, err error) {
	err = q.store.Write(ctx, func(tx *store.Tx) error {
		if attempt, err = heldAttempt(tx.LockAttempt, from, lease); err != nil {
			return err
		}
		if tx.Now().Before(attempt.LimitAt) {
			attempt.ExpiresAt = tx.Now().Add(q.options.Lease)
		}
		return tx.SaveAttempt(attempt)
	})
	return attempt, err
}

// renew extends a lease, then waits for a request to cancel the attempt.
func (q *Queue) renew(ctx context.Context, from caller, lease protocol.Lease, wait time.Duration) (protocol.Renewal, error) {
	cancelled, unsubscribe := q.store.Subscribe(attemptTopic(lease.Attempt))
	defer unsubscribe()
	timeout := time.NewTimer(min(wait, protocol.MaxWait, q.options.Lease/2))
	defer timeout.Stop()
	attempt, err := q.extendLease(ctx, from, lease)
	for err == nil && attempt.CancelReason == "" {
		select {
		case <-cancelled:
			// The request may not be on the disk yet. A write puts it there before the runner is told.
			attempt, err = q.extendLease(ctx, from, lease)
		case <-timeout.C:
			return protocol.Renewal{Action: protocol.ActionContinue}, nil
		case <-q.stopped:
			return protocol.Renewal{Action: protocol.ActionContinue}, nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return protocol.Renewal{Action: protocol.ActionCancel, Reason: attempt.CancelReason}, err
}

// requestCancel tells an attempt's runner to stop.
func requestCancel(tx *store.Tx, attemptID int64, reason string) error {
	attempt, err := tx.LockAttempt(attemptID)
	if err != nil {
		return err
	}
	attempt.CancelReason = reason
	tx.Notify(attemptTopic(attemptID))
	return tx.SaveAttempt(attempt)
}

// noteStopping marks an attempt for endLost.
func (q *Queue) noteStopping(ctx context.Context, attemptID int64) error {
	return q.store.Write(ctx, func(tx *store.Tx) error {
		attempt, err := tx.LockAttempt(attemptID)
		if err != nil || !attempt.EndedAt.IsZero() {
			return err
		}
		attempt.Detail = detailStopping
		return tx.SaveAttempt(attempt)
	})
}

// finish takes a runner's result. The first one stands.
func (q *Queue) finish(ctx context.Context, from caller, lease protocol.Lease, result protocol.Result) error {
	log, err := q.readUncheckedLog(ctx, from, lease, result)
	if err != nil {
		return err
	}
	var isBaseline bool
	err = q.store.Write(ctx, func(tx *store.Tx) error {
		attempt, err := ownAttempt(tx.AttemptByID, from, lease)
		if err != nil {
			return err
		}
		p, attempt, err := q.lockWithRun(tx, attempt)
		switch {
		case err != nil || attempt.Reported:
			return err
		case !attempt.EndedAt.IsZero():
			return errAttemptEnded
		}
		attempt.Reported = true
		outcome, detail := ci.Outcome(result.Outcome), safetext.OneLine(result.Detail, protocol.MaxDetailBytes)
		if outcome == ci.OutcomeCancelled && attempt.CancelReason == "" {
			// Nobody asked for that: the runner is shutting down.
			outcome, detail = ci.OutcomeInfraError, cmp.Or(detail, "runner "+attempt.Runner+" stopped the job")
		}
		j := p.jobOf(attempt)
		if ended, err := p.endForLackOfRoom(j, attempt, outcome, resultOf(result)); ended || err != nil {
			return err
		}
		if j != nil && outcome == ci.OutcomePassed {
			if fault, err := p.faultOf(j, log); err != nil {
				return err
			} else if fault != "" {
				outcome, detail = ci.OutcomeFailed, fault
			}
		}
		if j != nil && result.Outcome == protocol.OutcomeInfraError {
			return p.handBack(j, attempt, reasonOf(result), detail, resultOf(result))
		}
		isBaseline = outcome == ci.OutcomePassed && ownerOf(p.run).IB() != 0
		return p.endAttempt(attempt, outcome, detail, resultOf(result))
	})
	if err == nil && isBaseline {
		q.KeepBaselineLines(lease.Attempt)
	}
	return err
}

func resultOf(reported protocol.Result) jobResult {
	result := jobResult{ExitCode: reported.ExitCode, Omissions: omissionsOf(reported)}
	if c := reported.Conflict; c != nil && reported.Outcome == protocol.OutcomeConflict {
		result.Conflict = &ci.Conflict{Repository: safetext.OneLine(c.Repository, maxNameBytes), PullRequest: c.PullRequest}
		for _, file := range c.Files[:min(len(c.Files), protocol.MaxConflictFiles)] {
			result.Conflict.Files = append(result.Conflict.Files, safetext.OneLine(file, maxPathBytes))
		}
	}
	return result
}

// lockWithRun locks an attempt's run, then reads the attempt again under its own lock.
func (q *Queue) lockWithRun(tx *store.Tx, attempt store.Attempt) (*lockedRun, store.Attempt, error) {
	p, err := q.lock(tx, attempt.RunID)
	if err != nil {
		return nil, attempt, err
	}
	attempt, err = tx.LockAttempt(attempt.ID)
	return p, attempt, err
}

// jobOf returns nil if the attempt's job has moved on.
func (p *lockedRun) jobOf(attempt store.Attempt) *job {
	for _, j := range p.jobs {
		if j.ID == attempt.JobID && j.Epoch == attempt.Epoch && j.is(ci.StateRunning) {
			return j
		}
	}
	return nil
}

// endAttempt ends or retries the attempt's job too, unless that has moved on.
func (p *lockedRun) endAttempt(attempt store.Attempt, outcome ci.Outcome, detail string, result jobResult) error {
	j := p.jobOf(attempt)
	if j != nil && p.hasRetries(j) && outcome.Conclusive() {
		return p.endOrRetry(j, attempt, outcome, detail, result)
	}
	if err := p.closeAttempt(attempt, outcome, detail); err != nil || j == nil {
		return err
	}
	if outcome == ci.OutcomeInfraError && j.Tries < MaxTries {
		if err := p.retry(j, attempt.RunnerID, detail); err != nil {
			return err
		}
	} else if err := p.endJob(j, attempt, outcome, detail, result); err != nil {
		return err
	}
	return p.save()
}

// endJob ends a job with its last attempt.
func (p *lockedRun) endJob(j *job, attempt store.Attempt, outcome ci.Outcome, detail string, result jobResult) (err error) {
	if outcome == ci.OutcomeFailed {
		result.Excused, err = p.isExcused(j, attempt, result)
	}
	j.end(outcome, detail, p.tx.Now())
	j.Result = encode(result)
	return err
}

func (p *lockedRun) closeAttempt(attempt store.Attempt, outcome ci.Outcome, detail string) error {
	attempt.Outcome, attempt.Detail, attempt.EndedAt = string(outcome), detail, p.tx.Now()
	p.tx.Notify(attemptTopic(attempt.ID))
	p.tx.Notify(topicQueue)
	return errors.Join(p.tx.SaveAttempt(attempt), p.countTrialTime(attempt))
}

// retry queues a job again at its old position, for another runner than avoid if there is one.
func (p *lockedRun) retry(j *job, avoid int64, detail string) error {
	c, err := decode[class](j.Class)
	if err != nil {
		return err
	}
	live, err := loadFleet(p.tx)
	if err != nil {
		return err
	}
	j.enqueue(p.tx.Now())
	j.Detail = detail
	if live.hasOtherThan(avoid, c) {
		j.AvoidRunnerID = avoid
	}
	return nil
}
