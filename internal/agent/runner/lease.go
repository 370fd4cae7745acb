package runner

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// The bounds on the time between renewals, which is a third of the lease.
const (
	minRenewEvery = 10 * time.Millisecond
	maxRenewEvery = 10 * time.Second
	// minRenewTimeout keeps a very short lease from timing out every request.
	minRenewTimeout = 2 * time.Second
)

// keepLease renews the lease until ctx ends or the server refuses, and stops the work when the server says so. An
// unreachable server stops nothing: it may only be restarting, and it refuses a late result anyway.
func (a *attempt) keepLease(ctx context.Context, stopWork context.CancelCauseFunc) {
	every := min(max(time.Duration(a.LeaseDuration)/3, minRenewEvery), maxRenewEvery)
	retry := a.runner.timing.backoff()
	for ctx.Err() == nil {
		began := time.Now()
		renewal, err := a.renew(ctx, every)
		switch {
		case protocol.Permanent(err):
			stopWork(&stopError{protocol.OutcomeInfraError, fmt.Sprintf("the lease was not renewed: %v", err)})
			return
		case err != nil:
			if !retry.failing() && ctx.Err() == nil {
				a.log.Warn("renewing the lease failed; retrying", zap.Error(err))
			}
			sleep(ctx, min(retry.next(), every))
		case renewal.Action == protocol.ActionCancel:
			stopWork(&stopError{protocol.OutcomeCancelled, renewal.Reason})
			sleep(ctx, every)
		default:
			retry.reset()
			sleep(ctx, min(a.runner.timing.pace, every)-time.Since(began))
		}
	}
}

func (a *attempt) renew(ctx context.Context, wait time.Duration) (protocol.Renewal, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+max(wait/2, minRenewTimeout))
	defer cancel()
	return a.runner.client.Renew(ctx, a.Lease, protocol.Renew{Wait: protocol.Duration(wait)})
}
