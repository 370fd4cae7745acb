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

func (c *call) checkQuota() error {
	if c.token == nil {
		return nil
	}
	installation := c.token.installation
	if now := c.server.now(); !now.Before(installation.quota.reset) {
		installation.quota = quota{reset: now.Add(time.Hour)}
	}
	if installation.quota.used < c.server.options.RateLimit {
		return nil
	}
	c.reportQuota()
	return refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", installation.id))
}

func (c *call) spendQuota() {
	if c.token == nil {
		return
	}
	if c.status != http.StatusNotModified {
		c.token.installation.quota.used++
	}
	c.reportQuota()
}

func (c *call) reportQuota() {
	q, limit := c.token.installation.quota, c.server.options.RateLimit
	c.header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	c.header.Set("X-RateLimit-Remaining", strconv.Itoa(limit-q.used))
	c.header.Set("X-RateLimit-Used", strconv.Itoa(q.used))
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(q.reset.Unix(), 10))
	c.header.Set("X-RateLimit-Resource", "core")
}
