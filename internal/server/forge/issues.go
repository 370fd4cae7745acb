package forge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/go-github/v60/github"
)

// CreateIssue opens an issue and returns its number.
func (r *Repo) CreateIssue(ctx context.Context, title, body string) (int, error) {
	var issue wireIssue
	_, err := r.do(ctx, write("create an issue", http.MethodPost, github.IssueRequest{Title: &title, Body: &body}, "issues"), &issue)
	if err == nil && issue.Number == 0 {
		err = errors.New("create an issue: the answer has no number")
	}
	return issue.Number, err
}

// EditIssue replaces an issue's description and sets its state.
func (r *Repo) EditIssue(ctx context.Context, number int, body string, state State) error {
	request := github.IssueRequest{Body: &body, State: new(string(state))}
	_, err := r.do(ctx, write("edit an issue", http.MethodPatch, request, "issues/%d", number), nil)
	return err
}

// IssuesOpenedSince lists the issues and pull requests created at or after a time, newest first.
func (r *Repo) IssuesOpenedSince(ctx context.Context, since time.Time) ([]Thread, error) {
	var threads []Thread
	_, err := eachPage(ctx, r, get("list new issues", "issues?state=all&sort=created&direction=desc"), func(page []wireIssue) (int, bool) {
		for _, issue := range page {
			if issue.CreatedAt.Before(since) {
				return len(page), true
			}
			threads = append(threads, issue.thread())
		}
		return len(page), false
	})
	return threads, err
}

// OpenThreads lists the open pull requests, with their heads, and then the open issues.
// The time is GitHub's at the first page, so no head was read before it.
func (r *Repo) OpenThreads(ctx context.Context) ([]Thread, time.Time, error) {
	pulls, date, err := listAll[wirePullRequest](ctx, r, get("list open pull requests", "pulls?state=open&sort=created&direction=asc"))
	if err != nil {
		return nil, date, err
	}
	issues, _, err := listAll[wireIssue](ctx, r, get("list open issues", "issues?state=open&sort=created&direction=asc"))
	// A thread that opens or closes during the walk shifts the pages, so one may come twice.
	seen := map[int]bool{}
	var threads []Thread
	for _, thread := range append(convert(pulls, wirePullRequest.thread), convert(issues, wireIssue.thread)...) {
		if !seen[thread.Number] {
			seen[thread.Number], threads = true, append(threads, thread)
		}
	}
	return threads, date, err
}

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
