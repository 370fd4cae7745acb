package runner

import (
	"context"
	"slices"
	"sync"
	"time"
)

// cacheWait bounds the time for which a card waits for an upload, to spare its job a cold build.
const cacheWait = time.Minute

// cacheUsers are a runner's attempts whose stage has a cache. The zero value is ready.
type cacheUsers struct {
	mu   sync.Mutex
	gone map[*attempt]chan struct{}
}

// sharesCacheWith says whether one of the two finds its cache warm only once the other has gone.
// Without a sandbox that holds across pull requests, as a cache suits one path.
func (a *attempt) sharesCacheWith(other *attempt) bool {
	return a.Cache != nil && other.Cache != nil && (a.Cache.Name == other.Cache.Name || a.bare() && a.Cache.Key == other.Cache.Key)
}

func (u *cacheUsers) enter(a *attempt) (leave func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.gone == nil {
		u.gone = map[*attempt]chan struct{}{}
	}
	gone := make(chan struct{})
	u.gone[a] = gone
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.gone, a)
		close(gone)
	}
}

// rivalsOf has a channel for each attempt that shares a's cache, which closes when that has gone.
func (u *cacheUsers) rivalsOf(a *attempt) map[int64]chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	rivals := map[int64]chan struct{}{}
	for other, gone := range u.gone {
		if other != a && a.sharesCacheWith(other) {
			rivals[other.Attempt] = gone
		}
	}
	return rivals
}

// awaitCache waits for the jobs that have left their cards, and still have this job's cache.
func (a *attempt) awaitCache(ctx context.Context) {
	if len(a.cards) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	released := a.runner.capacity.released()
	for attempt, gone := range a.runner.cacheUsers.rivalsOf(a) {
		if slices.Contains(released, attempt) {
			sleepUnless(ctx, cacheWait, gone)
		}
	}
}
