package forge

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	defaultLimitWait = time.Minute
	// GitHub's windows last an hour, so a longer wait is a garbled header.
	longestLimitWait = time.Hour + time.Minute
)

// Budget is an installation's primary rate limit as last reported.
type Budget struct {
	Limit     int
	Remaining int
	Reset     time.Time
}

// IsLow tells whether so little is left that it should go to answers and vetoes.
func (b Budget) IsLow() bool { return b.Remaining*100 < b.Limit*15 }

// headStart lets a burst through at the start of the hour.
const headStart = 4 * time.Minute

// Ahead returns by how much the spending is ahead of using some percentage of the limit evenly over the hour, or 0.
func (b Budget) Ahead(percent int, now time.Time) time.Duration {
	usable := b.Limit * percent / 100
	if usable <= 0 {
		return 0
	}
	untilReset, unspent := min(b.Reset.Sub(now), time.Hour), max(usable-(b.Limit-b.Remaining), 0)
	return max(untilReset-time.Hour/time.Duration(usable)*time.Duration(unspent)-headStart, 0)
}

// Budgets returns the last budget seen for each installation. A server without
// rate limits reports none.
func (a *App) Budgets() map[int64]Budget {
	a.mu.Lock()
	defer a.mu.Unlock()
	budgets := make(map[int64]Budget)
	for id, s := range a.sessions {
		if budget := s.limits.lastBudget(); id != asApp && budget.Limit > 0 {
			budgets[id] = budget
		}
	}
	return budgets
}

// SharedLimits is where servers tell each other of a rate limit. The App's own
// calls count under installation 0.
type SharedLimits interface {
	// Wait returns how long a limit still lasts, if there is one.
	Wait(ctx context.Context, installationID int64) time.Duration
	Impose(ctx context.Context, installationID int64, wait time.Duration)
}

// Budget returns the primary limit of the repository's installation, or the zero value if none is known.
func (r *Repo) Budget() Budget { return r.session.limits.lastBudget() }

// checkLimits fails while a limit lasts that this or another server has met.
func (s *session) checkLimits(ctx context.Context) error {
	if err := s.limits.check(s.app.now()); err != nil || s.app.shared == nil {
		return err
	}
	if wait := s.app.shared.Wait(ctx, max(s.id, 0)); wait > 0 {
		return &RateLimitError{Until: s.app.now().Add(wait), Unsent: true}
	}
	return nil
}

func (s *session) observeLimits(ctx context.Context, c call, a *answer) {
	if !c.graphQL {
		s.limits.noteBudget(a)
	}
	switch wait, limited := a.rateLimitWait(); {
	case !limited:
	case c.graphQL && a.isPrimaryLimit():
		// GraphQL has a budget of its own, and shares only the secondary limits.
		s.graphQLLimits.impose(a.received.Add(wait))
	default:
		if s.limits.impose(a.received.Add(wait)); s.app.shared != nil {
			s.app.shared.Impose(ctx, max(s.id, 0), wait)
		}
	}
}

// limits remembers what GitHub said about one installation's allowance.
type limits struct {
	mu     sync.Mutex
	budget Budget
	until  time.Time
}

func (l *limits) lastBudget() Budget {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.budget
}

// check fails while a limit lasts: pressing on can get the App banned.
func (l *limits) check(now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Before(l.until) {
		return &RateLimitError{Until: l.until, Unsent: true}
	}
	return nil
}

func (l *limits) noteBudget(a *answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.budget.Limit > 0 {
		l.budget = a.budget
	}
}

func (l *limits) impose(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.until) {
		l.until = until
	}
}

// isPrimaryLimit tells, of an answer that is a limit, whether it is the hourly one on requests.
func (a *answer) isPrimaryLimit() bool {
	spent := a.header.Get("X-RateLimit-Remaining") == "0" || mentions(a.message, "API rate limit") || slices.Contains(a.codes, graphQLRateLimited)
	return spent && !mentions(a.message, "secondary")
}

// rateLimitWait measures waits against the answer's own date, so that a skewed
// local clock neither shortens nor stretches them.
func (a *answer) rateLimitWait() (wait time.Duration, limited bool) {
	retryAfter := a.header.Get("Retry-After")
	exhausted := a.header.Get("X-RateLimit-Remaining") == "0"
	switch a.status {
	case http.StatusTooManyRequests:
		limited = true
	case http.StatusForbidden:
		limited = retryAfter != "" || exhausted || mentions(a.message, "rate limit", "abuse detection")
	case http.StatusUnprocessableEntity:
		limited = mentions(a.message, "submitted too quickly") || slices.Contains(a.codes, "abuse")
	}
	if !limited {
		return 0, false
	}
	wait = defaultLimitWait
	if seconds, err := strconv.ParseInt(retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(retryAfter); err == nil {
		wait = at.Sub(a.date)
	} else if exhausted && !a.budget.Reset.IsZero() {
		wait = a.budget.Reset.Sub(a.date)
	}
	return min(max(wait, time.Second), longestLimitWait), true
}
