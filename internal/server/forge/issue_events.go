package forge

import (
	"context"
	"time"
)

// The kinds of IssueEvent that matter here. GitHub has many more.
const (
	EventLabeled     = "labeled"
	EventUnlabeled   = "unlabeled"
	EventForcePushed = "head_ref_force_pushed"
	EventBaseChanged = "base_ref_changed"
)

// IssueEvent is one entry of a thread's record of events. An ordinary push leaves none.
type IssueEvent struct {
	Kind  string
	Actor User
	// Label is the one that was put on or taken off.
	Label string
	At    time.Time
}

// IssueEvents lists a thread's events, oldest first.
func (r *Repo) IssueEvents(ctx context.Context, number int) ([]IssueEvent, error) {
	type event struct {
		Event     string    `json:"event"`
		Actor     wireUser  `json:"actor"`
		Label     wireName  `json:"label"`
		CreatedAt time.Time `json:"created_at"`
	}
	all, _, err := listAll[event](ctx, r, get("list a thread's events", "issues/%d/events", number))
	return convert(all, func(e event) IssueEvent {
		return IssueEvent{Kind: e.Event, Actor: e.Actor.user(), Label: e.Label.Name, At: e.CreatedAt}
	}), err
}
