package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// topicQueue is notified when a waiting poll may have something to learn: a job
// was queued, a card came free, or a token was revoked.
const topicQueue = "queue"

// dispatcher decides which waiting polls go to the database. When notified, it reads the
// queued classes once and wakes one poll for each; when that poll has tried, it
// looks again. So a new job costs the same with a thousand idle runners as with one.
// Its goroutine lives for as long as some poll waits.
type dispatcher struct {
	store   *store.Store
	log     *zap.Logger
	recheck chan struct{}

	mu sync.Mutex
	// waiters are in order of arrival.
	waiters []*waiter
	// notifications counts those so far. A poll that found nothing is idle until the next.
	notifications uint64
	stop          context.CancelFunc
}

// pollID is the same for a claim and its repetitions.
type pollID struct {
	token                int64
	runner, session, key string
}

type waiter struct {
	id       pollID
	offer    ability
	wake     chan struct{}
	replaced chan struct{}

	trying bool
	// triedAt is the count of notifications when the latest try began.
	triedAt uint64
	// wokenFor is the class that the current try is for, if any.
	wokenFor string
	// preparer is set, after a try, for a runner that prepares jobs.
	preparer *preparer
}

// join adds a poll that is about to make its first try. It replaces an earlier
// request for the same claim, whose answer nobody would read.
func (d *dispatcher) join(id pollID, offer ability) *waiter {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.waiters, func(w *waiter) bool { return w.id == id }); i >= 0 {
		close(d.waiters[i].replaced)
		d.waiters = slices.Delete(d.waiters, i, i+1)
	}
	w := &waiter{id: id, offer: offer, wake: make(chan struct{}, 1), replaced: make(chan struct{}), trying: true, triedAt: d.notifications}
	d.waiters = append(d.waiters, w)
	if d.stop == nil {
		ctx, cancel := context.WithCancel(context.Background())
		notified, unsubscribe := d.store.Subscribe(topicQueue)
		drains, unsubscribeDrains := d.store.Subscribe(topicCardDrains)
		d.stop = cancel
		go func() {
			defer unsubscribe()
			defer unsubscribeDrains()
			d.run(ctx, notified, drains)
		}()
	}
	return w
}

// idle marks a poll whose try found nothing.
func (d *dispatcher) idle(w *waiter, p *preparer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.wokenFor != "" || w.triedAt != d.notifications {
		signal(d.recheck)
	}
	w.trying, w.wokenFor, w.preparer = false, "", p
}

func (d *dispatcher) leave(w *waiter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiters = slices.DeleteFunc(d.waiters, func(other *waiter) bool { return other == w })
	if len(d.waiters) == 0 && d.stop != nil {
		d.stop()
		d.stop = nil
	} else if w.wokenFor != "" {
		signal(d.recheck)
	}
}

// announce makes every idle poll eligible again.
func (d *dispatcher) announce() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notifications++
	signal(d.recheck)
}

// wakeAll has every poll try again, even one that is trying. It is for what is rare and changes what a runner can prepare.
func (d *dispatcher) wakeAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.waiters {
		signal(w.wake)
	}
}

func (d *dispatcher) run(ctx context.Context, notified, drains <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-notified:
			d.announce()
		case <-drains:
			d.wakeAll()
		case <-d.recheck:
			// Not cancelled with ctx: the look may be meant for this goroutine's successor.
			look, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			if err := d.dispatch(look); err != nil && ctx.Err() == nil {
				d.log.Warn("cannot read the queue for waiting runners", zap.Error(err))
			}
			cancel()
		}
	}
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	var classes []queuedClass
	var revoked []int64
	err := d.store.Read(ctx, func(tx *store.Tx) (err error) {
		if classes, err = openClasses(tx); err != nil {
			return err
		}
		revoked, err = tx.TokensRevokedSince(tx.Now().Add(-liveFor))
		return err
	})
	if err != nil {
		return err
	}
	if d.wakeForJobs(classes, revoked); !d.mayPrepare() {
		return nil
	}
	queued, err := store.Get(ctx, d.store, func(tx *store.Tx) ([]upcomingJob, error) {
		return upcomingJobs(tx, classes, func(class) bool { return true })
	})
	if err == nil {
		d.wakeToPrepare(queued)
	}
	return err
}

func (d *dispatcher) wakeForJobs(classes []queuedClass, revoked []int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.waiters {
		if !w.trying && slices.Contains(revoked, w.id.token) {
			d.wake(w, "")
		}
	}
	for _, c := range classes {
		if w := d.pick(c.key, c.class); w != nil {
			d.wake(w, c.key)
		}
	}
}

// forPreparing is no class's key.
const forPreparing = "prepare"

// mayPrepare is false while a woken poll is on its way, since the job that it takes needs no preparing.
func (d *dispatcher) mayPrepare() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !slices.ContainsFunc(d.waiters, func(w *waiter) bool { return w.wokenFor != "" }) &&
		slices.ContainsFunc(d.waiters, func(w *waiter) bool { return w.preparer != nil && d.eligible(w) })
}

// wakeToPrepare wakes one poll whose runner should prepare other jobs than it does.
func (d *dispatcher) wakeToPrepare(queued []upcomingJob) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.waiters {
		if w.preparer == nil || !d.eligible(w) {
			continue
		}
		if _, _, changed := w.preparer.change(queued); changed {
			d.wake(w, forPreparing)
			return
		}
	}
}

func (d *dispatcher) eligible(w *waiter) bool { return !w.trying && w.triedAt != d.notifications }

// pick returns the longest-waiting poll that serves a class, unless one is on its way already.
func (d *dispatcher) pick(key string, c class) (first *waiter) {
	for _, w := range d.waiters {
		if w.wokenFor == key {
			return nil
		}
		if first == nil && d.eligible(w) && w.offer.serves(c) {
			first = w
		}
	}
	return first
}

func (d *dispatcher) wake(w *waiter, key string) {
	w.trying, w.triedAt, w.wokenFor = true, d.notifications, key
	signal(w.wake)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
