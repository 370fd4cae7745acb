package replay

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	// idleWait is more than the bot waits for a webhook that it expects.
	idleWait = 10 * time.Second
	// maxRounds is how often the bot may find more work before the step fails.
	maxRounds = 200
	// maxBatches is how often it may start more real jobs, as each trial of an investigation does.
	maxBatches = 2000
)

var errNeverIdle = fmt.Errorf("the step never settles: the bot still had work after %d rounds, or %d batches of jobs", maxRounds, maxBatches)

// clock stands still until it is set.
type clock struct{ unix atomic.Int64 }

func (c *clock) Now() time.Time   { return time.Unix(c.unix.Load(), 0).UTC() }
func (c *clock) set(to time.Time) { c.unix.Store(to.Unix()) }

// webhookQueue is the webhooks on their way to the bot.
type webhookQueue struct {
	// mode is the step's way to deliver.
	mode string
	// due go out in the next round whatever the mode, and late after the next step.
	due, late []fakegithub.Delivery
}

// take adds new webhooks, and returns those to deliver now.
func (m *webhookQueue) take(fresh []fakegithub.Delivery) []fakegithub.Delivery {
	now := m.due
	m.due = nil
	switch m.mode {
	case deliverNever:
		return now
	case deliverLate:
		m.late = append(m.late, fresh...)
		return now
	case deliverTwice:
		m.due = fresh
	}
	return append(now, fresh...)
}

// deliverStep delivers a step's webhooks as it asks, and then those that the step before held back.
func (p *player) deliverStep(mode string) error {
	overdue := p.webhooks.late
	p.webhooks = webhookQueue{mode: mode}
	if err := p.runUntilIdle(); err != nil {
		return err
	}
	if mode == deliverNever {
		if err := p.sweep(); err != nil {
			return err
		}
	}
	if len(overdue) == 0 {
		return nil
	}
	p.webhooks.due = overdue
	return p.runUntilIdle()
}

// runUntilIdle lets the bot work until it has nothing left to do, even after a pause.
// The clock never passes the time of the next step.
func (p *player) runUntilIdle() error {
	paused := false
	for rounds, batches := 0, 0; rounds < maxRounds && batches < maxBatches; rounds++ {
		busy := p.round()
		switch {
		case p.ctx.Err() != nil:
			return p.ctx.Err()
		case busy:
			paused = false
		case paused:
			if worked, err := p.settleRuns(); err != nil || !worked {
				return err
			}
			paused, rounds, batches = false, 0, batches+1
		default:
			now := p.clock.Now()
			p.clock.set(now.Add(min(idleWait, p.nextStepAt.Sub(now))))
			paused = true
		}
	}
	return errNeverIdle
}

// settleRuns ends the runs that no step will, and tells whether there were any.
func (p *player) settleRuns() (bool, error) {
	if cancelled, err := p.cancelLandedRuns(); err != nil || cancelled {
		return cancelled, err
	}
	return p.runJobs()
}

// round tells whether anything happened.
func (p *player) round() bool {
	deliveries := p.webhooks.take(p.world.github.TakeDeliveries())
	for _, delivery := range deliveries {
		p.faults.add(p.server.deliver(p.ctx, delivery))
	}
	worked, err := p.server.bot.Step(p.ctx)
	if err != nil {
		p.faults.add(fmt.Errorf("the bot failed: %w", err))
	}
	return worked || len(deliveries) > 0
}

// sweep leaves its own requests out of the step's count, but not those of the work that it finds.
func (p *player) sweep() error {
	p.countRequests(true)
	if err := p.server.bot.Sweep(p.ctx); err != nil {
		p.faults.add(fmt.Errorf("the sweep failed: %w", err))
	}
	p.countRequests(false)
	return p.runUntilIdle()
}
