package fakegithub

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// Lag is how a repository falls short of the moment. The zero value is none.
type Lag struct {
	// Head is for how long after a push every answer and webhook shows a pull request's old head. Its branch moves at once.
	Head time.Duration
	// Commit is for how long after a push to a fork the repository does not know the pull request's new head.
	Commit time.Duration
	// Diffs makes every answer that would hold patches take too long.
	Diffs bool
}

// SetLag applies to pushes that have been made, too.
func (r *Repo) SetLag(lag Lag) {
	defer r.server.lock()()
	r.lag = lag
}

// lastPush is when a pull request got its head, and which it had before.
type lastPush struct {
	at     time.Time
	before gitmem.ID
}

func (t *Thread) pushedWithin(d time.Duration) bool {
	return t.server.now().Sub(t.pull.lastPush.at) < d
}

func (t *Thread) shownHead() gitmem.ID {
	if before := t.pull.lastPush.before; before != "" && t.pushedWithin(t.repo.lag.Head) {
		return before
	}
	return t.pull.head
}

// checkLag refuses a request that names a commit too soon, or asks for a diff that takes too long.
func (c *call) checkLag(rt route) error {
	if c.repo == nil || c.repo.lag == (Lag{}) {
		return nil
	}
	compares := strings.Contains(rt.pattern, "/compare/")
	if number, _ := c.paging(); c.repo.lag.Diffs && (compares && number == 1 || rt.pattern == pullPath+"/files") {
		return refuse(http.StatusInternalServerError, "Server Error: Sorry, this diff is taking too long to generate.")
	}
	for _, t := range c.repo.threads {
		if t.pull == nil || t.pull.headRepo == c.repo || !t.pushedWithin(c.repo.lag.Commit) {
			continue
		}
		head := string(t.pull.head)
		inPath := strings.Contains(c.request.URL.Path, head)
		switch {
		case inPath && (compares || strings.Contains(rt.pattern, "/git/")):
			return errNotFound
		case inPath, bytes.Contains(c.body, []byte(`sha":"`+head)):
			return noCommit(head)
		}
	}
	return nil
}
