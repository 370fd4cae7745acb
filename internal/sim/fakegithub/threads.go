package fakegithub

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Thread is an issue or a pull request. Its methods are people's acts; by is a login.
type Thread struct {
	server      *Server
	repo        *Repo
	id          int64
	number      int
	author      *account
	title, body string
	created     time.Time
	updated     time.Time
	closed      time.Time
	closedBy    *account // nil while open
	labels      []*label
	milestone   *milestone
	comments    []*comment
	reactions   reactions
	events      []issueEvent
	pull        *pull // nil for an issue
}

// NewIssue describes an issue to open.
type NewIssue struct {
	Number              int // by default the next one
	Author, Title, Body string
}

// OpenIssue opens an issue.
func (r *Repo) OpenIssue(issue NewIssue) (*Thread, error) {
	defer r.server.lock()()
	t, err := r.newThread(issue)
	if err != nil {
		return nil, err
	}
	t.open()
	return t, nil
}

func (r *Repo) newThread(issue NewIssue) (*Thread, error) {
	s, number := r.server, cmp.Or(issue.Number, r.lastNumber+1)
	if number < 0 || r.threads[number] != nil {
		return nil, fmt.Errorf("the number %d is not available in %s", number, r.fullName())
	}
	return &Thread{
		server: s, repo: r, id: s.nextID(), number: number, author: s.account(issue.Author),
		title: issue.Title, body: issue.Body, created: s.now(),
	}, nil
}

func (t *Thread) open() {
	t.repo.threads[t.number] = t
	t.repo.lastNumber = max(t.repo.lastNumber, t.number)
	t.touch(t.author, Opened, t.title)
	t.emit(t.author, threadEvent{envelope: envelope{Action: "opened"}})
}

// Thread finds an issue or pull request by number. It returns nil if there is none.
func (r *Repo) Thread(number int) *Thread {
	defer r.server.lock()()
	return r.threads[number]
}

// Number is the thread's number in its repository.
func (t *Thread) Number() int { return t.number }

// Repo is the repository that the thread is in.
func (t *Thread) Repo() *Repo { return t.repo }

// Edit replaces the title and the body.
func (t *Thread) Edit(by, title, body string) {
	defer t.server.lock()()
	t.edit(t.server.account(by), title, body)
}

// Close presses the close button.
func (t *Thread) Close(by string) error {
	defer t.server.lock()()
	return t.setState(t.server.account(by), "closed")
}

// Reopen presses the reopen button.
func (t *Thread) Reopen(by string) error {
	defer t.server.lock()()
	return t.setState(t.server.account(by), "open")
}

func (t *Thread) isOpen() bool { return t.closedBy == nil }

func (t *Thread) state() string {
	if t.isOpen() {
		return "open"
	}
	return "closed"
}

// touch logs an activity that moves the thread's updated_at.
func (t *Thread) touch(by *account, kind ActivityKind, text string) { t.touchPart(by, kind, 0, text) }

// touchPart is touch for a comment or review.
func (t *Thread) touchPart(by *account, kind ActivityKind, id int64, text string) {
	t.updated = t.server.now()
	t.repo.record(by, Activity{Kind: kind, Number: t.number, ID: id, Text: text})
}

func (t *Thread) edit(by *account, title, body string) {
	var changes changesJSON
	if title != t.title {
		changes.Title = &fromJSON{t.title}
	}
	if body != t.body {
		changes.Body = &fromJSON{t.body}
	}
	if changes != (changesJSON{}) {
		t.title, t.body = title, body
		t.touch(by, Edited, title)
		t.emit(by, threadEvent{envelope: envelope{Action: "edited", Changes: &changes}})
	}
}

func (t *Thread) checkState(state string) error {
	if state != "open" && state != "closed" {
		return invalid("Issue", "state", "invalid", "must be open or closed")
	}
	if state == "open" && t.pull != nil && t.pull.merged() {
		return invalid("PullRequest", "state", "custom", "state cannot be changed. The pull request has been merged.")
	}
	return nil
}

func (t *Thread) setState(by *account, state string) error {
	if err := t.checkState(state); err != nil || state == t.state() {
		return err
	}
	if state == "closed" {
		t.close(by, Closed, "")
		return nil
	}
	t.closedBy, t.closed = nil, time.Time{}
	t.touch(by, Reopened, "")
	t.emit(by, threadEvent{envelope: envelope{Action: "reopened"}})
	if t.pull != nil {
		t.synchronize(by) // a closed pull request does not follow its branch
	}
	return nil
}

func (t *Thread) close(by *account, kind ActivityKind, text string) {
	t.dequeue(by, "MANUAL")
	t.closedBy, t.closed = by, t.server.now()
	t.touch(by, kind, text)
	t.emit(by, threadEvent{envelope: envelope{Action: "closed"}})
}

func (c *call) getIssue() (any, error) { return c.thread.issueJSON(), nil }

func (c *call) createIssue(request struct{ Title, Body string }) (any, error) {
	if request.Title == "" {
		return nil, invalid("Issue", "title", "missing_field", "")
	}
	t, err := c.repo.newThread(NewIssue{Title: request.Title, Body: request.Body})
	if err != nil {
		return nil, err
	}
	t.author, c.status = c.server.bot, http.StatusCreated
	t.open()
	return t.issueJSON(), nil
}

func (c *call) listIssues() (any, error) {
	threads, err := c.listedThreads()
	return page(c, threads, (*Thread).issueJSON), err
}

func (c *call) listPulls() (any, error) {
	threads, err := c.listedThreads()
	base := c.query.Get("base")
	pulls := lists.Filter(threads, func(t *Thread) bool { return t.pull != nil && (base == "" || base == t.pull.baseBranch) })
	return page(c, pulls, (*Thread).listedPullJSON), err
}

// listedThreads filters and sorts as the query asks.
func (c *call) listedThreads() ([]*Thread, error) {
	state, stateErr := c.choice("state", "open", "closed", "all")
	order, orderErr := c.choice("sort", "created", "updated", "comments")
	direction, directionErr := c.choice("direction", "desc", "asc")
	since, sinceErr := c.since()
	if err := errors.Join(stateErr, orderErr, directionErr, sinceErr); err != nil {
		return nil, err
	}
	threads := lists.Filter(c.repo.sortedThreads(), func(t *Thread) bool {
		return (state == "all" || state == t.state()) && !t.updated.Before(since)
	})
	slices.SortStableFunc(threads, func(a, b *Thread) int {
		switch order {
		case "updated":
			return a.updated.Compare(b.updated)
		case "comments":
			return len(a.comments) - len(b.comments)
		}
		return a.created.Compare(b.created)
	})
	if direction == "desc" {
		slices.Reverse(threads)
	}
	return threads, nil
}

// threadEdit is what issues and pull requests alike can be patched with.
type threadEdit struct {
	Title *string `json:"title"`
	Body  *string `json:"body"`
	State string  `json:"state"`
}

func (e threadEdit) check(t *Thread) error { return t.checkState(cmp.Or(e.State, t.state())) }

func (e threadEdit) apply(t *Thread) error {
	t.edit(t.server.bot, *cmp.Or(e.Title, &t.title), *cmp.Or(e.Body, &t.body))
	return t.setState(t.server.bot, cmp.Or(e.State, t.state()))
}

type issueEdit struct {
	threadEdit
	Milestone json.RawMessage `json:"milestone"` // null clears it, absence leaves it
}

func (c *call) editIssue(request issueEdit) (any, error) {
	if err := request.check(c.thread); err != nil {
		return nil, err
	}
	if request.Milestone != nil {
		m, err := c.repo.parseMilestone(request.Milestone)
		if err != nil {
			return nil, err
		}
		c.thread.setMilestone(c.server.bot, m)
	}
	if err := request.apply(c.thread); err != nil {
		return nil, err
	}
	return c.thread.issueJSON(), nil
}
