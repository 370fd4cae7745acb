package fakegithub

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const maxAttemptsKept = 1000

// hookLog is what DeliverTo has sent, oldest first, and where.
type hookLog struct {
	url      string
	attempts []*hookAttempt
}

type hookAttempt struct {
	ID             int64     `json:"id"`
	GUID           string    `json:"guid"`
	DeliveredAt    time.Time `json:"delivered_at"`
	Redelivery     bool      `json:"redelivery"`
	Duration       float64   `json:"duration"`
	Status         string    `json:"status"`
	StatusCode     int       `json:"status_code"`
	Event          string    `json:"event"`
	Action         *string   `json:"action"`
	InstallationID *int64    `json:"installation_id"`
	RepositoryID   *int64    `json:"repository_id"`

	delivery Delivery
}

// rejection is a receiver's answer other than 2xx.
type rejection struct {
	status int
	text   string
}

func (r *rejection) Error() string { return r.text }

func (s *Server) logAttempt(url string, d Delivery, failure error) {
	defer s.lock()()
	attempt := &hookAttempt{
		// Not nextID: other objects' ids must not depend on when a webhook happens to be answered.
		ID: 1, GUID: d.GUID, DeliveredAt: s.now(), Status: "OK", StatusCode: http.StatusOK, Event: d.Event, Action: nullable(d.Action), delivery: d,
		Redelivery: slices.ContainsFunc(s.hook.attempts, func(a *hookAttempt) bool { return a.GUID == d.GUID }),
	}
	var about struct {
		Repository struct{ ID *int64 }
	}
	if json.Unmarshal(d.Body, &about) == nil {
		attempt.RepositoryID = about.Repository.ID
	}
	if count := len(s.hook.attempts); count > 0 {
		attempt.ID = s.hook.attempts[count-1].ID + 1
	}
	if rejected, ok := errors.AsType[*rejection](failure); ok {
		attempt.Status, attempt.StatusCode = fmt.Sprint("Invalid HTTP Response: ", rejected.status), rejected.status
	} else if failure != nil {
		attempt.Status, attempt.StatusCode = "failed to connect to host", 0
	}
	s.hook = hookLog{url, append(s.hook.attempts[max(0, len(s.hook.attempts)-maxAttemptsKept+1):], attempt)}
}

func (c *call) getHookConfig() (any, error) {
	url := c.server.hook.url
	if m := c.server.registration.manifest; m != nil {
		url = cmp.Or(m.Hook, &Hook{}).URL
	}
	if url == "" {
		return nil, errNotFound
	}
	return struct {
		URL         string `json:"url"`
		ContentType string `json:"content_type"`
		Secret      string `json:"secret"`
		InsecureSSL string `json:"insecure_ssl"`
	}{url, "json", "********", "0"}, nil
}

// listHookAttempts pages by cursor, newest first.
func (c *call) listHookAttempts() (any, error) {
	attempts := slices.Clone(c.server.hook.attempts)
	slices.Reverse(attempts)
	if cursor := c.query.Get("cursor"); cursor != "" {
		var before int64
		if _, err := fmt.Sscanf(cursor, "v1_%d", &before); err != nil {
			return nil, refuse(http.StatusBadRequest, "The cursor is not valid")
		}
		attempts = lists.Filter(attempts, func(a *hookAttempt) bool { return a.ID < before })
	}
	if _, size := c.paging(); len(attempts) > size {
		attempts = attempts[:size]
		c.query.Set("cursor", "v1_"+strconv.FormatInt(attempts[size-1].ID, 10))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.server.url, c.request.URL.EscapedPath(), c.query.Encode()))
	}
	return append([]*hookAttempt{}, attempts...), nil
}

func (c *call) redeliver() (any, error) {
	attempt := first(c.server.hook.attempts, func(a *hookAttempt) bool { return a.ID == c.id("delivery_id") })
	if attempt == nil {
		return nil, errNotFound
	}
	c.server.deliveries = append(c.server.deliveries, attempt.delivery)
	c.server.notify()
	c.status = http.StatusAccepted
	return struct{}{}, nil
}
