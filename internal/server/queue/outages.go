package queue

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// githubError is the server's failure to get from GitHub what a job needs.
type githubError struct {
	// problem is for the job's readers, and cause only for the server's log.
	problem string
	cause   error
}

func (e *githubError) Error() string { return e.problem + ": " + e.cause.Error() }

// isOutage is false of a refusal.
func (e *githubError) isOutage() bool {
	return !forge.IsRefusal(e.cause) && !errors.Is(e.cause, forge.ErrSuspended) && !errors.Is(e.cause, forge.ErrOutOfReach)
}

// handBackUnsent treats a job that a githubError keeps from its runner as one whose fetch has failed,
// which frees the card at once. It returns any other error as it is.
func (q *Queue) handBackUnsent(ctx context.Context, from caller, attempt store.Attempt, err error) error {
	failure, ok := errors.AsType[*githubError](err)
	if !ok || ctx.Err() != nil {
		return err
	}
	q.log.Warn("a job cannot be handed out", zap.Int64("run", attempt.RunID), zap.Int64("job", attempt.JobID), zap.Error(err))
	reason, detail := protocol.ReasonOutage, "GitHub is unavailable: "+failure.problem
	if !failure.isOutage() {
		reason, detail = protocol.ReasonFetchFailed, "GitHub refused: "+failure.problem
	}
	return q.store.Write(ctx, func(tx *store.Tx) error {
		if err := returnTicket(tx, from, attempt.ID); err != nil {
			return err
		}
		p, attempt, err := q.lockWithRun(tx, attempt)
		if err != nil || !attempt.EndedAt.IsZero() {
			return err
		}
		if j := p.jobOf(attempt); j != nil {
			return p.handBack(j, attempt, reason, detail, jobResult{})
		}
		return p.endAttempt(attempt, ci.OutcomeInfraError, detail, jobResult{})
	})
}

// returnTicket lets a launcher's runner have another job for one that never reached it.
func returnTicket(tx *store.Tx, from caller, attemptID int64) error {
	if !from.ticket {
		return nil
	}
	ticket, err := lockCaller(tx, from)
	if err != nil || ticket.AttemptID != attemptID {
		return err
	}
	ticket.AttemptID = 0
	return tx.SaveTokenUse(ticket)
}

// accessAfter gives a final answer, so that the runner does not hold a card while it asks again.
func (q *Queue) accessAfter(failure *githubError) (protocol.Access, error) {
	q.log.Warn("a job cannot be given a repository", zap.Error(failure))
	if !failure.isOutage() {
		return protocol.Access{}, fmt.Errorf("%w: GitHub refused: %s", protocol.ErrBadRequest, failure.problem)
	}
	return protocol.Access{Outage: failure.problem}, nil
}
