package runner

import (
	"sync"
	"time"
)

// timedClaimWait keeps a held claim from overstating the time left by much.
const timedClaimWait = 2 * time.Second

// lifetime decides for how long a runner goes on taking jobs.
type lifetime struct {
	oneShot     bool
	idleTimeout time.Duration
	// end is zero for a runner with no time limit.
	end time.Time

	mu             sync.Mutex
	taken, running int
	idleSince      time.Time
}

func newLifetime(options Options) *lifetime {
	s := &lifetime{oneShot: options.OneShot, idleTimeout: options.IdleTimeout, idleSince: time.Now()}
	if options.TimeLeft > 0 {
		s.end = time.Now().Add(options.TimeLeft)
	}
	return s
}

// count notes a job that starts (1) or ends (-1). With 0 it only restarts the idle time.
func (s *lifetime) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken += max(change, 0)
	s.running += change
	s.idleSince = time.Now()
}

// endReason says why the runner takes no more jobs, or is empty.
func (s *lifetime) endReason() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.oneShot && s.taken > 0:
		return "it has had its one job"
	case !s.end.IsZero() && time.Now().After(s.end):
		return "its time is up"
	case s.idleTimeout > 0 && s.running == 0 && time.Since(s.idleSince) >= s.idleTimeout:
		return "no job came for " + s.idleTimeout.String()
	}
	return ""
}

// bound shortens a claim's wait so that the runner stops on time. timeLeft is what remains after that wait, or zero for no limit.
func (s *lifetime) bound(longest time.Duration) (wait, timeLeft time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait = longest
	if s.idleTimeout > 0 && s.running == 0 {
		wait = min(wait, max(s.idleTimeout-time.Since(s.idleSince), time.Millisecond))
	}
	if !s.end.IsZero() {
		wait = min(wait, timedClaimWait)
		timeLeft = max(time.Until(s.end)-wait, time.Millisecond)
	}
	return wait, timeLeft
}
