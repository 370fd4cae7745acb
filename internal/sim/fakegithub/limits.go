package fakegithub

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// Counting says which writes count against the limit on new content. GitHub does not publish that.
type Counting int

const (
	// NewContent counts what GitHub's description of its API marks so: new comments and issues, and merges.
	NewContent Counting = iota + 1
	// EveryWrite counts every request that is not a read, and each field of a mutation.
	EveryWrite
)

// GitHub's secondary limits. Its points are for each endpoint, and these are for all of an API's together.
const (
	contentPerMinute = 80
	contentPerHour   = 500
	restPoints       = 900
	graphQLPoints    = 2000
	pointsOfWrite    = 5
)

// EnforceLimits turns on the secondary rate limits.
func (s *Server) EnforceLimits(counting Counting) {
	defer s.lock()()
	s.counting = counting
}

// Limited counts the answers that were a rate limit, primary or secondary.
func (s *Server) Limited() int {
	defer s.lock()()
	return s.limited
}

// usage has the time of each unit that was spent in the last while, oldest first.
type usage []time.Time

func (u usage) since(from time.Time) usage {
	i, _ := slices.BinarySearchFunc(u, from, time.Time.Compare)
	return u[i:]
}

func (c *call) checkSecondaryLimits(rt route) error {
	if c.token == nil || c.server.counting == 0 {
		return nil
	}
	used, limit, cost := &c.token.installation.restPoints, restPoints, 1
	writes := c.request.Method != http.MethodGet
	if c.isGraphQL() {
		used, limit, writes = &c.token.installation.graphQLPoints, graphQLPoints, isMutation(c.body)
	}
	if writes {
		cost = pointsOfWrite
	}
	now := c.server.now()
	if *used = used.since(now.Add(-time.Minute)); len(*used)+cost > limit {
		return c.refuseAsLimited("You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
	}
	*used = append(*used, slices.Repeat([]time.Time{now}, cost)...)
	if writes && !c.isGraphQL() && !c.spendContent(rt.createsContent()) {
		return c.refuseAsLimited("You have exceeded a secondary rate limit and have been temporarily blocked from content creation.")
	}
	return nil
}

func (c *call) refuseAsLimited(message string) error {
	c.server.limited++
	c.header.Set("Retry-After", "60")
	return refuse(http.StatusForbidden, message)
}

func (r route) createsContent() bool {
	return strings.HasPrefix(r.pattern, mergePath) || r.method == http.MethodPost && (r.pattern == issuePath+"/comments" || r.pattern == repoPath+"/issues")
}

// spendContent tells whether a write may go ahead under the limit on content, which REST and GraphQL share.
func (c *call) spendContent(createsContent bool) bool {
	if counts := c.server.counting == EveryWrite || c.server.counting == NewContent && createsContent; !counts {
		return true
	}
	now, used := c.server.now(), &c.token.installation.content
	if *used = used.since(now.Add(-time.Hour)); len(*used) >= contentPerHour || len(used.since(now.Add(-time.Minute))) >= contentPerMinute {
		return false
	}
	*used = append(*used, now)
	return true
}
