package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// StatusState is what a commit status says.
type StatusState string

// The states of a commit status.
const (
	StatusPending StatusState = "pending"
	StatusSuccess StatusState = "success"
	StatusError   StatusState = "error"
	StatusFailure StatusState = "failure"
)

// Status is one commit status. It never changes: a newer one of the same context has a higher ID.
type Status struct {
	ID          int64
	Creator     User
	Context     string
	State       StatusState
	Description string
	URL         string
	CreatedAt   time.Time
}

type wireStatus struct {
	ID          int64       `json:"id"`
	Creator     wireUser    `json:"creator"`
	Context     string      `json:"context"`
	State       StatusState `json:"state"`
	Description string      `json:"description"`
	TargetURL   string      `json:"target_url"`
	CreatedAt   time.Time   `json:"created_at"`
}

func (w wireStatus) status() Status {
	return Status{
		ID: w.ID, Creator: w.Creator.user(), Context: w.Context, State: w.State,
		Description: w.Description, URL: w.TargetURL, CreatedAt: w.CreatedAt,
	}
}

// Statuses lists every status that a commit was ever given, oldest first, with
// GitHub's clock at the first page. It costs no quota while there is no new one.
func (r *Repo) Statuses(ctx context.Context, sha string) ([]Status, time.Time, error) {
	// The combined status is shorter, but names no creator and has no history.
	all, date, err := listAll[wireStatus](ctx, r, polled("list commit statuses", "commits/"+segment(sha)+"/statuses"))
	statuses := convert(all, wireStatus.status)
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Compare(a.ID, b.ID) })
	// One that arrives between two pages pushes another onto both.
	return slices.CompactFunc(statuses, func(a, b Status) bool { return a.ID == b.ID }), date, err
}

// StatusEvent tells that the header's Sender gave a commit a status.
type StatusEvent struct {
	EventHeader
	SHA string
}

type wireStatusEvent struct {
	wireHeader
	SHA string `json:"sha"`
}

func (w wireStatusEvent) event() (Event, error) {
	return StatusEvent{EventHeader: w.header(), SHA: w.SHA}, errors.Join(w.requireRepository(), require(w.SHA != "", "sha"))
}
