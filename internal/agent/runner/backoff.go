package runner

import (
	"context"
	"math/rand/v2"
	"time"
)

// timing holds the runner's intervals, so that tests can shorten them.
type timing struct {
	// claimWait is how long the server may hold a claim.
	claimWait time.Duration
	// call bounds a request, beyond the time that the server may hold it.
	call time.Duration
	// firstRetry doubles up to lastRetry.
	firstRetry, lastRetry time.Duration
	// pace is the least time between idle polls, and between small log chunks.
	pace time.Duration
	// delivery is how long a finished job waits for the server to come back.
	delivery time.Duration
	// shutdown is how long jobs that are handed back have to end and report.
	shutdown time.Duration
	// lastUpload is how long before that is put off for a job whose script has ended.
	lastUpload time.Duration
	// leave bounds the claim that says that the runner is leaving.
	leave time.Duration
	// stall is how long a transfer may go without a byte, and transfer for how long it is retried.
	stall, transfer time.Duration
	// probe is the time between probes. After a problem it starts at firstProbe, and doubles.
	firstProbe, probe time.Duration
	// disk is the longest time between two readings of the free room.
	disk time.Duration
	// cards is how long a new runner's slots wait for its first probe.
	cards time.Duration
}

var defaultTiming = timing{
	claimWait:  20 * time.Second,
	call:       30 * time.Second,
	firstRetry: 250 * time.Millisecond,
	lastRetry:  10 * time.Second,
	pace:       500 * time.Millisecond,
	delivery:   time.Hour,
	shutdown:   10 * time.Second,
	lastUpload: 15 * time.Second,
	leave:      2 * time.Second,
	transfer:   10 * time.Minute,
	stall:      2 * time.Minute,
	firstProbe: 2 * time.Second,
	probe:      time.Minute,
	disk:       time.Second,
	cards:      2 * time.Second,
}

// backoff spaces out the retries of one loop.
type backoff struct {
	first, last, current time.Duration
}

func (t timing) backoff() *backoff { return &backoff{first: t.firstRetry, last: t.lastRetry} }

// next is jittered, so that a fleet does not return to a server all at once.
func (b *backoff) next() time.Duration {
	b.current = min(max(2*b.current, b.first), b.last)
	return b.current/2 + rand.N(b.current/2+1)
}

func (b *backoff) failing() bool { return b.current > 0 }

func (b *backoff) reset() { b.current = 0 }

func sleep(ctx context.Context, d time.Duration) { sleepUnless(ctx, d, nil) }

func sleepUnless(ctx context.Context, d time.Duration, woken <-chan struct{}) {
	select {
	case <-woken:
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// wake never waits: a signal that is pending already will do.
func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// withGrace returns a context that ends d after parent does.
func withGrace(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	detach := context.AfterFunc(parent, func() {
		sleep(ctx, d)
		cancel()
	})
	return ctx, func() {
		detach()
		cancel()
	}
}
