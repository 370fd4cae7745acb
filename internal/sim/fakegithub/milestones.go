package fakegithub

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

type milestone struct {
	repo    *Repo
	id      int64
	number  int
	title   string
	created time.Time
}

// AddMilestone makes sure that an open milestone exists, and returns its number.
func (r *Repo) AddMilestone(title string) int {
	defer r.server.lock()()
	m := r.milestone(title)
	if m == nil {
		m = &milestone{r, r.server.nextID(), len(r.milestones) + 1, title, r.server.now()}
		r.milestones = append(r.milestones, m)
	}
	return m.number
}

func (r *Repo) milestone(title string) *milestone {
	return first(r.milestones, func(m *milestone) bool { return m.title == title })
}

// SetMilestone puts the thread in a milestone; the empty title takes it out.
func (t *Thread) SetMilestone(by, title string) error {
	defer t.server.lock()()
	m := t.repo.milestone(title)
	if m == nil && title != "" {
		return fmt.Errorf("%s has no milestone %q", t.repo.fullName(), title)
	}
	t.setMilestone(t.server.account(by), m)
	return nil
}

func (t *Thread) setMilestone(by *account, m *milestone) {
	if m == t.milestone {
		return
	}
	former, title := t.milestone, ""
	if m != nil {
		title = m.title
	}
	t.touch(by, Milestoned, title)
	if t.milestone = nil; former != nil {
		t.emitMilestone(by, "demilestoned", former)
	}
	if t.milestone = m; m != nil {
		t.emitMilestone(by, "milestoned", m)
	}
}

// emitMilestone sends an issues event for a pull request too, before its own.
func (t *Thread) emitMilestone(by *account, action string, m *milestone) {
	e := threadEvent{envelope: envelope{Action: action}, Milestone: m.json()}
	if t.pull != nil {
		t.emitAsIssue(by, e)
	}
	t.emit(by, e)
}

// parseMilestone reads a milestone's number, which may be quoted, or null.
func (r *Repo) parseMilestone(value json.RawMessage) (*milestone, error) {
	text := strings.Trim(string(value), `"`)
	m := first(r.milestones, func(m *milestone) bool { return strconv.Itoa(m.number) == text })
	if m == nil && string(value) != "null" {
		return nil, invalid("Issue", "milestone", "invalid", "")
	}
	return m, nil
}

func (c *call) listMilestones() (any, error) {
	state, err := c.choice("state", "open", "closed", "all")
	if err != nil {
		return nil, err
	}
	if state == "closed" { // nothing closes a milestone here
		return []milestoneJSON{}, nil
	}
	return page(c, c.repo.milestones, (*milestone).json), nil
}
