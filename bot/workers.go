package bot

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

const (
	// sendTimeout is the longest that a write may take. A short lease shortens it.
	sendTimeout = 20 * time.Second
	// idleLook bounds the wait for work that nothing announces, such as an expired claim.
	idleLook = time.Second
	// stopGrace is how long work in hand may go on after Run's context ends.
	stopGrace = 10 * time.Second

	inboxWorkers  = 16
	outboxWorkers = 8
	vetoWorkers   = 8
	buildWorkers  = 4
)

// Run reconciles, sends, sweeps, and keeps the job queue and the schedules until ctx ends.
// It then finishes the work in hand and returns. What is left is safe in the database.
func (b *Bot) Run(ctx context.Context) error {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var loops sync.WaitGroup
	loops.Go(func() { b.dispatch(ctx, work, store.InboxLane, inboxWorkers) })
	loops.Go(func() { b.dispatch(ctx, work, store.VetoLane, vetoWorkers) })
	loops.Go(func() { b.dispatch(ctx, work, store.OutboxLane, outboxWorkers) })
	loops.Go(func() { b.dispatch(ctx, work, store.BuildLane, buildWorkers) })
	loops.Go(func() { b.dispatch(ctx, work, store.JenkinsLane, jenkinsWorkers) })
	loops.Go(func() { b.keepSchedules(ctx) })
	loops.Go(func() { b.queue.Serve(ctx) })
	loops.Go(func() { b.keepSweeping(ctx) })
	loops.Go(func() { b.keepUp(ctx) })
	<-ctx.Done()
	b.stopping.Store(true)
	defer time.AfterFunc(stopGrace, abandon).Stop()
	loops.Wait()
	return nil
}

// Step does the reconciling and sending that is due, one thread after another,
// and tells whether there was any. It lets a simulation do without Run.
// It starts the integration builds that were asked for, but no scheduled one.
func (b *Bot) Step(ctx context.Context) (worked bool, err error) {
	for _, kind := range []store.LaneKind{store.InboxLane, store.VetoLane, store.BuildLane, store.OutboxLane, store.JenkinsLane} {
		for {
			claim, _, claimErr := b.claimDue(ctx, kind)
			if claimErr != nil {
				return worked, claimErr
			}
			if claim == nil {
				break
			}
			worked = true
			if workErr := b.work(ctx, *claim); err == nil {
				err = workErr
			}
		}
	}
	return worked, err
}

// dispatch hands due lanes of one kind to a bounded number of workers.
func (b *Bot) dispatch(ctx, work context.Context, kind store.LaneKind, workers int) {
	woken, unsubscribe := b.store.Subscribe(string(kind))
	defer unsubscribe()
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, workers)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		claim, wait, err := b.claimDue(work, kind)
		if claim != nil {
			running.Go(func() {
				defer func() { <-slots }()
				if err := b.work(work, *claim); err != nil {
					b.log.Warn("work failed and will be tried again",
						zap.String("lane", string(kind)), zap.Stringer("thread", claim.Thread), zap.Error(err))
				}
			})
			continue
		}
		<-slots
		if err != nil {
			b.log.Error("cannot look for work", zap.String("lane", string(kind)), zap.Error(err))
		}
		select {
		case <-woken:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// claimDue claims a lane, or says how long to wait for one. It reads first, so
// that an idle server does not write.
func (b *Bot) claimDue(ctx context.Context, kind store.LaneKind) (*store.Claim, time.Duration, error) {
	wait := idleLook
	err := b.store.Read(ctx, func(tx *store.Tx) error {
		next, err := tx.NextDue(kind)
		if !next.IsZero() {
			wait = min(wait, next.Sub(tx.Now()))
		}
		return err
	})
	if err != nil || wait > 0 {
		return nil, max(wait, time.Millisecond), err
	}
	var claim store.Claim
	err = b.store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
		claim, err = tx.ClaimDue(kind, b.lease())
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		// Another replica was quicker.
		return nil, 10 * time.Millisecond, nil
	case err != nil:
		return nil, idleLook, err
	}
	return &claim, 0, nil
}

// errReleased marks a failure after which the lane has already been released.
type errReleased struct{ error }

func (e errReleased) Unwrap() error { return e.error }

// work takes one turn on a claimed lane, and leaves it released.
func (b *Bot) work(ctx context.Context, claim store.Claim) error {
	return b.guard(ctx, claim, func() error {
		switch {
		case claim.Kind == store.OutboxLane || claim.Kind == store.VetoLane:
			return b.send(ctx, claim)
		case claim.Kind == store.BuildLane:
			return b.serveSeries(ctx, claim)
		case claim.Kind == store.JenkinsLane:
			return b.serveJenkins(ctx, claim)
		case claim.Thread.Number == 0:
			return b.readAppLetters(ctx, claim)
		}
		_, err := b.reconcile(ctx, claim, nil)
		return err
	})
}

// guard runs a turn. If that fails or panics, the lane is put off for a while,
// so that one bad thread holds up no other.
func (b *Bot) guard(ctx context.Context, claim store.Claim, turn func() error) (err error) {
	started := time.Now()
	defer func() { b.logParking(ctx, claim, err) }()
	defer func() {
		if cause := recover(); cause != nil {
			b.log.Error("a worker panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
		b.metrics.countTurn(claim.Kind, time.Since(started), err)
		if _, released := errors.AsType[errReleased](err); err == nil || released || errors.Is(err, store.ErrClaimLost) {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// If this fails too, the claim expires.
		_ = b.store.Write(ctx, func(tx *store.Tx) error {
			if err := tx.Renew(claim, b.lease()); err != nil {
				return err
			}
			if claim.Kind == store.InboxLane && (claim.Failures > 0 || isSuspect(claim)) {
				if err := b.vetoUnread(tx, claim.Thread); err != nil {
					return err
				}
			}
			return tx.Release(claim, b.failedEnding(claim, err, tx.Now()))
		})
	}()
	if isSuspect(claim) {
		return errAbandoned
	}
	return turn()
}

// keepClaim renews a claim until the returned function is called. The context
// ends if the claim is lost.
func (b *Bot) keepClaim(ctx context.Context, claim store.Claim) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(b.lease() / 3):
			}
			err := b.store.Write(ctx, func(tx *store.Tx) error { return tx.Renew(claim, b.lease()) })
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
