package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	tickInterval = time.Second
	// tickBatch bounds each kind of work in one Tick.
	tickBatch = 500
)

// Serve runs housekeeping until ctx ends, and then releases the waiting polls so that
// the HTTP server can shut down. It logs failures and carries on.
func (q *Queue) Serve(ctx context.Context) {
	defer q.stop()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for wasDown, last := true, time.Now(); ; last = time.Now() {
		var err error
		if wasDown {
			err = q.extendAfterDowntime(ctx)
		}
		if wasDown = err != nil; !wasDown {
			err = q.Tick(ctx)
			wasDown = err != nil && q.store.Ping(ctx) != nil
		}
		if err != nil && ctx.Err() == nil {
			q.log.Error("queue housekeeping failed", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A process that was stopped, or a machine that stood still, took no renewals either.
		wasDown = wasDown || time.Since(last) > tickInterval+q.options.Lease/2
	}
}

// extendAfterDowntime gives runners one lease's time to come back after the server or
// its database was down, when they could neither renew nor claim. Nor could they
// report, so a limit that passed meanwhile says nothing about their jobs.
func (q *Queue) extendAfterDowntime(ctx context.Context) error {
	return q.store.Write(ctx, func(tx *store.Tx) error {
		until := tx.Now().Add(q.options.Lease)
		return errors.Join(tx.PostponeQueueDeadlines(until), tx.PostponeAttemptExpiry(until), tx.PostponeAttemptLimits(until.Add(overrun)),
			tx.PostponeExternalDeadlines(tx.Now().Add(externalGrace)))
	})
}

// Tick is one step of housekeeping: it retries the jobs of lost runners, ends
// those that waited past their deadline, and prunes files. One failing run holds up no other.
func (q *Queue) Tick(ctx context.Context) error {
	// Another process on the same SQLite file, such as `token revoke`, notifies nobody.
	defer q.dispatcher.announce()
	var expired []store.Attempt
	var overdue, unanswered []int64
	var stranded []store.Job
	err := q.store.Read(ctx, func(tx *store.Tx) (err error) {
		if expired, err = tx.ExpiredAttempts(tickBatch); err != nil {
			return err
		}
		if overdue, err = tx.RunsWithOverdueJobs(tickBatch); err != nil {
			return err
		}
		if unanswered, err = tx.OverdueExternalRuns(tickBatch); err != nil {
			return err
		}
		stranded, err = strandedJobs(tx)
		return err
	})
	if err != nil {
		return err
	}
	var problems []error
	write := func(work func(*store.Tx) error) { problems = append(problems, q.store.Write(ctx, work)) }
	for _, attempt := range expired {
		write(func(tx *store.Tx) error { return q.expire(tx, attempt) })
	}
	slices.Sort(overdue)
	for _, runID := range slices.Compact(overdue) {
		write(func(tx *store.Tx) error { return q.endOverdueJobs(tx, runID) })
	}
	for _, runID := range unanswered {
		write(func(tx *store.Tx) error { return q.endOverdueExternal(tx, runID) })
	}
	for _, j := range stranded {
		write(func(tx *store.Tx) error {
			tx.Notify(topicQueue)
			return tx.StopAvoidingRunner(j)
		})
	}
	return errors.Join(append(problems, q.prune(ctx))...)
}

func (q *Queue) expire(tx *store.Tx, attempt store.Attempt) error {
	p, attempt, err := q.lockWithRun(tx, attempt)
	if err != nil || !attempt.EndedAt.IsZero() || attempt.ExpiresAt.After(tx.Now()) {
		return err
	}
	q.log.Warn("a lease ran out", zap.String("runner", attempt.Runner), zap.Int64("run", attempt.RunID), zap.Int64("attempt", attempt.ID))
	if attempt.ExpiresAt.After(attempt.LimitAt) {
		return p.endAttempt(attempt, ci.OutcomeTimedOut, "runner "+attempt.Runner+" did not stop the job at its time limit", jobResult{})
	}
	return p.endLost(attempt, "runner "+attempt.Runner+" stopped answering")
}

func (q *Queue) endOverdueJobs(tx *store.Tx, runID int64) error {
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	paused, err := tx.PauseReasons()
	if err != nil {
		return err
	}
	for _, j := range p.jobs {
		if !j.is(ci.StateQueued) || j.DeadlineAt.After(tx.Now()) {
			continue
		}
		c, err := decode[class](j.Class)
		if err != nil {
			return err
		}
		detail := "no runner took the job within " + shortDuration(j.spec.QueueDeadline)
		if reason := paused[flavourKey(j.Flavour)]; reason != "" {
			detail += ", as " + j.Flavour + " is paused: " + reason
		} else if j.Detail != "" {
			detail += ", after: " + j.Detail
		} else if demands := c.demands(); len(demands) > 0 {
			detail += "; it needs " + strings.Join(demands, ", ")
		}
		j.end(ci.OutcomeNoRunner, detail, tx.Now())
	}
	return p.save()
}

// strandedJobs wait for another runner than their last, though none is left.
func strandedJobs(tx *store.Tx) ([]store.Job, error) {
	avoiding, err := tx.JobsAvoidingARunner()
	if err != nil || len(avoiding) == 0 {
		return nil, err
	}
	live, err := loadFleet(tx)
	if err != nil {
		return nil, err
	}
	var stranded []store.Job
	for _, j := range avoiding {
		c, err := decode[class](j.Class)
		if err != nil {
			return nil, err
		}
		if !live.hasOtherThan(j.AvoidRunnerID, c) {
			stranded = append(stranded, j)
		}
	}
	return stranded, nil
}

// EndUnserved ends a run's queued jobs that no live runner could take, without
// waiting for their deadline. It is for a fleet that will not grow, once its
// first runner has connected; until then it does nothing.
func (q *Queue) EndUnserved(tx *store.Tx, runID int64) error {
	live, err := loadFleet(tx)
	if err != nil || len(live) == 0 {
		return err
	}
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	for _, j := range p.jobs {
		c, err := decode[class](j.Class)
		if err != nil {
			return err
		}
		if !j.is(ci.StateQueued) || live.serving(c) > 0 {
			continue
		}
		demands := c.demands()
		if j.UsesGPU() {
			demands = append([]string{"a healthy " + c.Flavour + " card"}, demands...)
		}
		j.end(ci.OutcomeNoRunner, "it needs "+strings.Join(demands, ", "), tx.Now())
	}
	return p.save()
}
