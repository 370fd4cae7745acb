package fakegithub

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// quota is an installation's use of the primary rate limit.
type quota struct {
	used  int
	reset time.Time
}

// quota returns the one that the call spends: GraphQL has its own.
func (c *call) quota() (q *quota, resource string) {
	if c.isGraphQL() {
		return &c.token.installation.graphQLQuota, "graphql"
	}
	return &c.token.installation.quota, "core"
}

// SpendGraphQLQuota leaves the installation nothing of GraphQL's primary limit for an hour.
func (i *Installation) SpendGraphQLQuota() {
	defer i.server.lock()()
	i.graphQLQuota = quota{i.server.options.RateLimit, i.server.now().Add(time.Hour)}
}

// LeaveQuota leaves the installation so many requests to the REST API for an hour.
func (i *Installation) LeaveQuota(requests int) {
	defer i.server.lock()()
	i.quota = quota{i.server.options.RateLimit - requests, i.server.now().Add(time.Hour)}
}

func (c *call) checkQuota() error {
	if c.token == nil {
		return nil
	}
	q, _ := c.quota()
	if now := c.server.now(); !now.Before(q.reset) {
		*q = quota{reset: now.Add(time.Hour)}
	}
	if q.used < c.server.options.RateLimit {
		return nil
	}
	c.server.limited++
	c.reportQuota()
	return refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", c.token.installation.id))
}

func (c *call) spendQuota() {
	if c.token == nil {
		return
	}
	if q, _ := c.quota(); c.status != http.StatusNotModified {
		q.used++
	}
	c.reportQuota()
}

func (c *call) reportQuota() {
	q, resource := c.quota()
	limit := c.server.options.RateLimit
	c.header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	c.header.Set("X-RateLimit-Remaining", strconv.Itoa(limit-q.used))
	c.header.Set("X-RateLimit-Used", strconv.Itoa(q.used))
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(q.reset.Unix(), 10))
	c.header.Set("X-RateLimit-Resource", resource)
}
