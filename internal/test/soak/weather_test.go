package soak

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// limitEvery goes by the clock, since a limit stops all requests: dealt by count, it would cap their rate.
const limitEvery = 5 * time.Second

const (
	serverError      = "requests answered 5xx"
	unauthorized     = "requests answered 401"
	limit403         = "requests answered with a 403 limit"
	limit429         = "requests answered with a 429 limit"
	errorAfterEffect = "writes answered 502 after taking effect"
	stallAfterEffect = "writes left unanswered after taking effect"

	cutOff      = "cut off"
	fetchFaults = "fetches answered 503 or 429, or cut off"

	dropped = "webhooks dropped"
	doubled = "webhooks doubled"
	delayed = "webhooks delayed past later ones"
)

var (
	requestFaults = []string{serverError, unauthorized, limit403, limit429, errorAfterEffect, stallAfterEffect}
	webhookFaults = []string{dropped, doubled, delayed}

	commentsPath = regexp.MustCompile(`/issues/(\d+)/comments$`)
	mergePath    = regexp.MustCompile(`/pulls/(\d+)/merge$`)
)

// deck deals each fault a set number of times in every so many draws, so that a short soak misses none.
type deck struct {
	mu          sync.Mutex
	dice        *rand.Rand
	cards, left []string
}

func newDeck(stream uint64, size int, faults ...string) *deck {
	cards := make([]string, size)
	copy(cards, faults)
	return &deck{dice: newDice(stream), cards: cards}
}

// draw returns a fault, or "".
func (d *deck) draw() (fault string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.left) == 0 {
		d.dice.Shuffle(len(d.cards), func(i, j int) { d.cards[i], d.cards[j] = d.cards[j], d.cards[i] })
		d.left = d.cards
	}
	fault, d.left = d.left[0], d.left[1:]
	return fault
}

// weather is all that goes wrong between GitHub and the servers.
type weather struct {
	github *fakegithub.Server
	counts *tally
	calmed atomic.Bool
	// limits counts those imposed since the start.
	started time.Time
	limits  atomic.Int64
	// Comments and merges share a harsher deck, since a lost answer to them costs the most.
	requests, writes, comments *deck
	fetches                    *deck
	// refused are the webhooks that a server could not store.
	refused atomic.Int64
	// ambush is heard by whoever waits to kill something just after a write.
	ambush  chan struct{}
	stories sync.Map // by number, as in a path
}

func startWeather(t *testing.T, c *cluster, counts *tally) *weather {
	w := &weather{
		github: c.GitHub, counts: counts, started: time.Now(), ambush: make(chan struct{}),
		requests: newDeck(requestStream, 150, serverError, serverError, serverError, serverError, unauthorized),
		fetches:  newDeck(fetchStream, 30, serverError, limit429, cutOff),
		writes:   newDeck(requestStream, 40, errorAfterEffect, stallAfterEffect),
		comments: newDeck(requestStream, 12, errorAfterEffect, stallAfterEffect),
	}
	c.GitHub.Intercept(w.intercept)
	ctx, cancel := context.WithCancel(context.Background())
	var delivering sync.WaitGroup
	delivering.Go(func() { w.deliver(ctx, c.proxy.URL+"/webhook") })
	t.Cleanup(func() {
		cancel()
		delivering.Wait()
	})
	return w
}

func (w *weather) calm() { w.calmed.Store(true) }

func (w *weather) watch(s *story) { w.stories.Store(strconv.Itoa(s.pull.Number()), s) }

// awaitUnansweredWrite returns when a write has taken effect and its sender does not know, or else after a second.
func (w *weather) awaitUnansweredWrite() {
	select {
	case <-w.ambush:
	case <-time.After(time.Second):
	}
}

func (w *weather) intercept(out http.ResponseWriter, r *http.Request, next http.Handler) {
	if strings.Contains(r.URL.Path, ".git/") {
		w.interceptFetch(out, r, next)
		return
	}
	fault := w.faultFor(r)
	if fault != "" {
		w.counts.add(fault, 1)
	}
	switch fault {
	case serverError:
		refuse(out, http.StatusServiceUnavailable, "Service Unavailable")
	case unauthorized:
		refuse(out, http.StatusUnauthorized, "Bad credentials")
	case limit403:
		out.Header().Set("Retry-After", "1")
		refuse(out, http.StatusForbidden, "You have exceeded a secondary rate limit.")
	case limit429:
		out.Header().Set("Retry-After", "1")
		refuse(out, http.StatusTooManyRequests, "Too Many Requests")
	case errorAfterEffect:
		w.pass(httptest.NewRecorder(), r, next)
		refuse(out, http.StatusBadGateway, "Bad Gateway")
	case stallAfterEffect:
		w.pass(httptest.NewRecorder(), r, next)
		w.springAmbush()
		<-r.Context().Done()
	default:
		w.pass(out, r, next)
	}
}

func (w *weather) interceptFetch(out http.ResponseWriter, r *http.Request, next http.Handler) {
	fault := w.fetches.draw()
	if fault == "" || w.calmed.Load() {
		next.ServeHTTP(out, r)
		return
	}
	w.counts.add(fetchFaults, 1)
	switch fault {
	case serverError:
		out.WriteHeader(http.StatusServiceUnavailable)
	case limit429:
		out.WriteHeader(http.StatusTooManyRequests)
	default:
		panic(http.ErrAbortHandler)
	}
}

func (w *weather) springAmbush() {
	select {
	case w.ambush <- struct{}{}:
	default:
	}
}

func (w *weather) faultFor(r *http.Request) string {
	if w.calmed.Load() {
		return ""
	}
	if n := w.limits.Load(); time.Since(w.started) > time.Duration(n+1)*limitEvery && w.limits.CompareAndSwap(n, n+1) {
		return []string{limit403, limit429}[n%2]
	}
	switch fault := w.requests.draw(); {
	case fault != "" || !fakegithub.IsWrite(r):
		return fault
	case commentsPath.MatchString(r.URL.Path), mergePath.MatchString(r.URL.Path):
		return w.comments.draw()
	}
	return w.writes.draw()
}

// pass lets a request take effect, and tells its story what the bot could know when it merged.
func (w *weather) pass(out http.ResponseWriter, r *http.Request, next http.Handler) {
	if match := commentsPath.FindStringSubmatch(r.URL.Path); match != nil && r.Method == http.MethodGet {
		if s, ok := w.stories.Load(match[1]); ok {
			s.(*story).noteListing()
		}
	}
	next.ServeHTTP(out, r)
}

func refuse(out http.ResponseWriter, status int, message string) {
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(status)
	fmt.Fprintf(out, `{"message": %q}`, message)
}

// deliver sends webhooks side by side, and like GitHub never repeats one that failed.
func (w *weather) deliver(ctx context.Context, url string) {
	var sending sync.WaitGroup
	defer sending.Wait()
	send := func(delivery fakegithub.Delivery, after time.Duration) {
		sending.Go(func() {
			time.Sleep(after)
			if err := delivery.Send(ctx, url); err != nil {
				w.counts.add("webhooks that met a dead server or database", 1)
				if strings.Contains(err.Error(), "could not be stored") {
					w.refused.Add(1)
				}
			}
		})
	}
	faults, dice := newDeck(webhookStream, 10, dropped, doubled, delayed, delayed), newDice(webhookStream)
	for ctx.Err() == nil {
		changed := w.github.Changed()
		for _, delivery := range w.github.TakeDeliveries() {
			if delivery.Event == "issue_comment" && delivery.Action != "created" && !bytes.Contains(delivery.Body, []byte("pleasetest:status")) {
				continue // people's edits and deletions are never heard
			}
			fault := ""
			if !w.calmed.Load() {
				fault = faults.draw()
			}
			if fault != "" {
				w.counts.add(fault, 1)
			}
			if fault == "" || fault == doubled {
				send(delivery, 0)
			}
			if fault == delayed || fault == doubled {
				send(delivery, upTo(dice, 3*time.Second))
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
