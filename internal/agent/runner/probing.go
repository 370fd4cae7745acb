package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
)

const (
	// maxProbeTimeout leaves a job that has waited for its probe within what the server allows past its time limit.
	maxProbeTimeout = 2 * time.Minute
	// slowFor is how long a machine counts as slow to probe. Its probes are quick while a job keeps the driver busy.
	slowFor = time.Hour
)

// CheckProbeTimeout refuses a value of Options.ProbeTimeout that is out of range.
func CheckProbeTimeout(limit time.Duration) error {
	if limit < 0 || limit > maxProbeTimeout {
		return fmt.Errorf("--probe-timeout must be above 0 and at most %s", maxProbeTimeout)
	}
	return nil
}

// ProbeCards probes the cards of one brand, or with "" the whole machine.
func (o Options) ProbeCards(ctx context.Context, brand string) gpu.Report {
	return o.Probe(ctx, gpu.Options{Brand: brand, Timeout: o.ProbeTimeout})
}

// probing keeps a slow probe from holding up more than it must.
type probing struct {
	// done closes after the first probe.
	done chan struct{}
	// drains counts the cards that jobs' probes have found unfit.
	drains atomic.Int64

	mu sync.Mutex
	// slowAt is when a probe was last slow and yet found a fit card, and advice what it said of that.
	slowAt time.Time
	advice string
}

// slowness is empty unless the machine is known to be slow to probe.
func (p *probing) slowness() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.slowAt) > slowFor {
		return ""
	}
	return p.advice
}

// probe takes the slowness out of the report, since it comes and goes on a machine that has not changed.
func (r *Runner) probe(ctx context.Context, brand string) gpu.Report {
	report := r.options.ProbeCards(ctx, brand)
	if report.Slow == "" {
		return report
	}
	p := &r.probing
	p.mu.Lock()
	defer p.mu.Unlock()
	// Only a whole probe reads the persistence mode.
	if report.Slow != p.advice && (brand == "" || p.advice == "") {
		p.advice = report.Slow
		r.log.Warn(p.advice)
	}
	if slices.ContainsFunc(report.GPUs, func(card gpu.Card) bool { return card.Problem == "" }) {
		p.slowAt = time.Now()
	}
	report.Slow = ""
	return report
}

// startsWithoutCards says that the slots need not wait for the first probe. They must if that decides whether the
// runner starts at all, or if the runner could leave before it has offered its cards.
func (r *Runner) startsWithoutCards() bool {
	o := r.options
	return r.probes() && o.Slots > 0 && o.Flavour == "" && !o.OneShot && o.IdleTimeout == 0 && !o.WaitForCards
}

// awaitFirstProbe lets a quick machine offer all that it has in its first claim.
func (r *Runner) awaitFirstProbe(ctx context.Context) {
	sleepUnless(ctx, r.timing.cards, r.probing.done)
}
