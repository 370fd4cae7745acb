package lane

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Claim is a worker's right to a lane, until its lease ends.
type Claim struct {
	store.Claim
	pool    *Pool
	handler Handler
}

// Lease is how long the claim lasts after each renewal.
func (c *Claim) Lease() time.Duration { return c.pool.Lease }

// Stopping tells whether the server is shutting down, so that no further work should begin.
func (c *Claim) Stopping() bool { return c.pool.Stopping() }

// Renew extends the claim, or fails the transaction with store.ErrClaimLost. Each transaction that commits its work starts with it.
func (c *Claim) Renew(tx *store.Tx) error { return tx.Renew(c.Claim, c.Lease()) }

// Release gives the lane up.
func (c *Claim) Release(tx *store.Tx, end store.Ending) error { return tx.Release(c.Claim, end) }

// Commit runs work in a transaction that renews the claim.
func (c *Claim) Commit(ctx context.Context, work func(*store.Tx) error) error {
	return c.pool.Store.Write(ctx, func(tx *store.Tx) error {
		if err := c.Renew(tx); err != nil {
			return err
		}
		return work(tx)
	})
}

// KeepAlive renews the claim until the returned function is called. The context
// ends if the claim is lost.
func (c *Claim) KeepAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(c.Lease() / 3):
			}
			err := c.pool.Store.Write(ctx, c.Renew)
			if errors.Is(err, store.ErrClaimLost) {
				cancel(err)
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		renewing.Wait()
	}
}

type releasedError struct{ error }

func (e releasedError) Unwrap() error { return e.error }

// Released marks a failure after which the handler has released the lane itself.
func Released(err error) error { return releasedError{err} }

// Do runs work under the claim. If that fails or panics, the lane is released and
// put off for a while, so that one bad thread holds up no other.
func (c *Claim) Do(ctx context.Context, work func(context.Context, *Claim) error) (err error) {
	started := time.Now()
	defer func() { c.logParking(ctx, err) }()
	defer func() {
		if cause := recover(); cause != nil {
			c.pool.Log.Error("a worker panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
		c.pool.Metrics.CountWork(c.Kind, time.Since(started), err)
		if _, released := errors.AsType[releasedError](err); err != nil && !released && !errors.Is(err, store.ErrClaimLost) {
			c.releaseFailed(ctx, err)
		}
	}()
	if c.keepsCrashing() {
		return errAbandoned
	}
	return work(ctx, c)
}

func (c *Claim) releaseFailed(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// If this fails too, the claim expires.
	_ = c.Commit(ctx, func(tx *store.Tx) error {
		if notify := c.handler.OnRepeatedFailure; notify != nil && (c.Failures > 0 || c.keepsCrashing()) {
			if err := notify(tx, c.Thread); err != nil {
				return err
			}
		}
		return c.Release(tx, c.Failed(failure, tx.Now()))
	})
}
