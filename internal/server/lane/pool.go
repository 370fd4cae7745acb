// Package lane runs work that is stored in the database. A lane is one stream of work, such as a
// thread's inbox. One worker at a time claims it; work that fails is retried, and parked if it always does.
package lane

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// pollEvery bounds the wait for work that nothing announces, such as an expired claim.
	pollEvery = time.Second
	// StopGrace is how long work may go on after Run's context ends.
	StopGrace = 10 * time.Second
)

// Handler does the work of one kind of lane.
type Handler struct {
	Kind store.LaneKind
	// Workers is how many lanes of the kind one server works on at a time.
	Workers int
	// Handle must release the claim, unless it fails.
	Handle func(context.Context, *Claim) error
	// OnRepeatedFailure, if set, commits with the release of a lane that has failed again.
	OnRepeatedFailure func(*store.Tx, store.ThreadID) error
	// MaxDelay, if set, bounds the wait after a failure, even for a parked lane.
	MaxDelay time.Duration
}

// Pool claims the lanes that are due, and gives each to its handler.
type Pool struct {
	Store *store.Store
	// Lease is how long an unresponsive worker keeps a lane from the others.
	Lease   time.Duration
	Metrics *metrics.Set
	Log     *zap.Logger

	handlers []Handler
	stopping atomic.Bool
}

// Register adds handlers before Run. Step takes them in this order.
func (p *Pool) Register(handlers ...Handler) { p.handlers = append(p.handlers, handlers...) }

// Stopping tells whether Run's context has ended.
func (p *Pool) Stopping() bool { return p.stopping.Load() }

// Run works until ctx ends, and then finishes the work that has begun.
func (p *Pool) Run(ctx context.Context) {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var dispatchers sync.WaitGroup
	for _, handler := range p.handlers {
		dispatchers.Go(func() { p.dispatch(ctx, work, handler) })
	}
	<-ctx.Done()
	p.stopping.Store(true)
	defer time.AfterFunc(StopGrace, abandon).Stop()
	dispatchers.Wait()
}

// Step does the work that is due, one lane after another, and tells whether there was any.
func (p *Pool) Step(ctx context.Context) (worked bool, err error) {
	for _, handler := range p.handlers {
		for {
			claim, _, claimErr := p.claimDue(ctx, handler.Kind)
			if claimErr != nil {
				return worked, claimErr
			}
			if claim == nil {
				break
			}
			worked, err = true, cmp.Or(err, p.Work(ctx, *claim))
		}
	}
	return worked, err
}

// dispatch hands due lanes of one kind to a bounded number of workers.
func (p *Pool) dispatch(ctx, work context.Context, handler Handler) {
	kind := handler.Kind
	woken, unsubscribe := p.Store.Subscribe(string(kind))
	defer unsubscribe()
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, handler.Workers)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		claim, wait, err := p.claimDue(work, kind)
		if claim != nil {
			running.Go(func() {
				defer func() { <-slots }()
				if err := p.Work(work, *claim); err != nil {
					p.Log.Warn("work failed and will be tried again",
						zap.String("lane", string(kind)), zap.String("thread", claim.Owner()), zap.Error(err))
				}
			})
			continue
		}
		<-slots
		if err != nil {
			p.Log.Error("cannot look for work", zap.String("lane", string(kind)), zap.Error(err))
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
func (p *Pool) claimDue(ctx context.Context, kind store.LaneKind) (*store.Claim, time.Duration, error) {
	wait := pollEvery
	err := p.Store.Read(ctx, func(tx *store.Tx) error {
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
	err = p.Store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
		claim, err = tx.ClaimDue(kind, p.Lease)
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		// Another replica was quicker.
		return nil, 10 * time.Millisecond, nil
	case err != nil:
		return nil, pollEvery, err
	}
	return &claim, 0, nil
}

// Work gives a claimed lane to its handler, and leaves it released.
func (p *Pool) Work(ctx context.Context, claimed store.Claim) error {
	claim := p.wrap(claimed)
	return claim.Do(ctx, claim.handler.Handle)
}

// Claim claims one lane, due or not. It returns store.ErrNotFound while another worker holds it.
func (p *Pool) Claim(tx *store.Tx, kind store.LaneKind, id store.ThreadID) (*Claim, error) {
	claim, err := tx.ClaimLane(id.Lane(kind), p.Lease)
	return p.wrap(claim), err
}

func (p *Pool) wrap(claim store.Claim) *Claim {
	i := slices.IndexFunc(p.handlers, func(h Handler) bool { return h.Kind == claim.Kind })
	return &Claim{Claim: claim, pool: p, handler: p.handlers[i]}
}

// ClaimPeriod tells whether a task that one replica does in each period falls to this one.
func ClaimPeriod(ctx context.Context, s *store.Store, task string, period time.Duration) (ours bool) {
	err := s.Write(ctx, func(tx *store.Tx) (err error) {
		ours, err = tx.ClaimPeriod(task, period*9/10)
		return err
	})
	return ours && err == nil
}
