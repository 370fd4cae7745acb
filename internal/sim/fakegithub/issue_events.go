package fakegithub

import (
	"fmt"
	"time"
)

// issueEvent is an entry of a thread's record. Only those about labels, force-pushes and the base are kept.
type issueEvent struct {
	thread *Thread
	id     int64
	kind   string
	by     *account
	label  *label
	at     time.Time
}

type eventLabelJSON struct {
	Name  string `json:"name"`
	Color string `json:"color"`
}

type issueEventJSON struct {
	nodeJSON
	URL       string          `json:"url"`
	Actor     userJSON        `json:"actor"`
	Event     string          `json:"event"`
	CommitID  *string         `json:"commit_id"`
	CommitURL *string         `json:"commit_url"`
	CreatedAt time.Time       `json:"created_at"`
	App       *struct{}       `json:"performed_via_github_app"`
	Label     *eventLabelJSON `json:"label,omitempty"`
}

func (t *Thread) noteEvent(by *account, kind string, l *label) {
	t.events = append(t.events, issueEvent{t, t.server.nextID(), kind, by, l, t.server.now()})
}

func (e issueEvent) json() issueEventJSON {
	event := issueEventJSON{
		nodeJSON: node("IE", e.id), URL: fmt.Sprintf("%s/issues/events/%d", e.thread.repo.apiURL(), e.id),
		Actor: e.by.json, Event: e.kind, CreatedAt: e.at,
	}
	if e.label != nil {
		event.Label = &eventLabelJSON{e.label.Name, e.label.Color}
	}
	return event
}

func (c *call) listIssueEvents() (any, error) { return page(c, c.thread.events, issueEvent.json), nil }
