package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"
)

// PullRequest reads a pull request.
func (r *Repo) PullRequest(ctx context.Context, number int) (Thread, error) {
	thread, _, err := readPullRequest(ctx, r, "", number)
	return thread, err
}

func readPullRequest(ctx context.Context, from caller, prefix string, number int) (Thread, Repository, error) {
	var pull wirePullRequest
	got, err := from.do(ctx, get("read a pull request", "%spulls/%d", prefix, number), &pull)
	if err != nil {
		return Thread{}, Repository{}, err
	}
	if pull.Head.SHA == "" {
		return Thread{}, Repository{}, errors.New("read a pull request: the answer has no head")
	}
	thread := pull.thread()
	thread.ReadAt = got.date
	return thread, pull.Base.Repo.repository(), nil
}

// Issue reads an issue, or what a pull request has in common with one.
func (r *Repo) Issue(ctx context.Context, number int) (Thread, error) {
	var issue wireIssue
	got, err := r.do(ctx, get("read an issue", "issues/%d", number), &issue)
	if err != nil {
		return Thread{}, err
	}
	thread := issue.thread()
	thread.ReadAt = got.date
	return thread, nil
}

// Reviews lists a pull request's reviews, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) ([]Review, error) {
	// The sweep asks after each change of the thread, and few of those are reviews.
	all, _, err := listAll[wireReview](ctx, r, polled("list reviews", fmt.Sprintf("pulls/%d/reviews", number)))
	return convert(all, wireReview.review), err
}

// ThreadSummary is a thread as the list of recent updates shows it.
type ThreadSummary struct {
	Number        int
	Author        User
	IsPullRequest bool
	Open          bool
	Comments      int
	CreatedAt     time.Time
	UpdatedAt     time.Time
}

// UpdatedThreads lists the threads updated at or after since, newest first, with
// GitHub's clock at the first page. The URL leaves since out, so that its ETag
// stays good from one sweep to the next.
func (r *Repo) UpdatedThreads(ctx context.Context, since time.Time) ([]ThreadSummary, time.Time, error) {
	type item struct {
		Number      int       `json:"number"`
		User        wireUser  `json:"user"`
		State       State     `json:"state"`
		Comments    int       `json:"comments"`
		PullRequest *struct{} `json:"pull_request"`
		CreatedAt   time.Time `json:"created_at"`
		UpdatedAt   time.Time `json:"updated_at"`
	}
	since = since.Truncate(time.Second)
	var threads []ThreadSummary
	seen := make(map[int]bool) // an update during the walk pushes threads onto the next page
	c := polled("list updated threads", "issues?state=all&sort=updated&direction=desc")
	date, err := eachPage(ctx, r, c, func(page []item) (int, bool) {
		for _, t := range page {
			if t.UpdatedAt.Before(since) {
				return len(page), true
			}
			if !seen[t.Number] {
				seen[t.Number] = true
				threads = append(threads, ThreadSummary{
					Number: t.Number, Author: t.User.user(), IsPullRequest: t.PullRequest != nil, Open: t.State == StateOpen,
					Comments: t.Comments, CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt,
				})
			}
		}
		return len(page), false
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return threads, date, nil
}

// SetState closes or reopens a thread.
func (r *Repo) SetState(ctx context.Context, number int, isPullRequest, open bool) error {
	kind, state := "issues", StateClosed
	if isPullRequest {
		kind = "pulls"
	}
	if open {
		state = StateOpen
	}
	body := github.IssueRequest{State: new(string(state))}
	_, err := r.do(ctx, write("set a thread's state", http.MethodPatch, body, "%s/%d", kind, number), nil)
	return err
}

// SetBase retargets a pull request.
func (r *Repo) SetBase(ctx context.Context, number int, branch string) error {
	body := map[string]string{"base": branch}
	_, err := r.do(ctx, write("set the base branch", http.MethodPatch, body, "pulls/%d", number), nil)
	return err
}

// Milestones are listed again after milestonesKeptFor, or after
// milestoneMissKeptFor when the one asked for is not among them.
const (
	milestonesKeptFor    = time.Hour
	milestoneMissKeptFor = time.Minute
)

type milestoneList struct {
	all    []wireMilestone
	readAt time.Time
}

// find prefers a title, since "2026" can be one.
func (l milestoneList) find(titleOrNumber string) (number int) {
	for _, m := range l.all {
		if m.Title == titleOrNumber {
			return m.Number
		}
		if strings.EqualFold(m.Title, titleOrNumber) || (number == 0 && strconv.Itoa(m.Number) == titleOrNumber) {
			number = m.Number
		}
	}
	return number
}

// SetMilestone puts a thread in the milestone with the given title or, failing
// that, number. An unknown one is ErrNotFound.
func (r *Repo) SetMilestone(ctx context.Context, number int, titleOrNumber string) error {
	milestone, err := r.milestoneNumber(ctx, titleOrNumber)
	if err != nil {
		return err
	}
	body := github.IssueRequest{Milestone: &milestone}
	_, err = r.do(ctx, write("set the milestone", http.MethodPatch, body, "issues/%d", number), nil)
	if IsRefusal(err) {
		// The milestone may have been deleted, and made again under a new number.
		r.session.app.milestones.put(r.pathByID(), milestoneList{}, 0)
	}
	return err
}

func (r *Repo) milestoneNumber(ctx context.Context, titleOrNumber string) (int, error) {
	app := r.session.app
	known, _ := app.milestones.get(r.pathByID())
	age := app.now().Sub(known.readAt)
	if age >= milestonesKeptFor || (age >= milestoneMissKeptFor && known.find(titleOrNumber) == 0) {
		all, _, err := listAll[wireMilestone](ctx, r, get("list milestones", "milestones?state=all"))
		if err != nil {
			return 0, err
		}
		known = milestoneList{all: all, readAt: app.now()}
		size := 0
		for _, m := range all {
			size += len(m.Title) + 24
		}
		app.milestones.put(r.pathByID(), known, size)
	}
	if number := known.find(titleOrNumber); number != 0 {
		return number, nil
	}
	return 0, &RefusedError{Status: http.StatusNotFound, Message: fmt.Sprintf("there is no milestone %q", titleOrNumber)}
}

// OpenPullRequests lists the numbers of the open pull requests, newest first. A page that
// has not changed costs no quota.
func (r *Repo) OpenPullRequests(ctx context.Context) ([]int, error) {
	all, _, err := listAll[wireNumber](ctx, r, polled("list open pull requests", "pulls?state=open&sort=created&direction=desc"))
	return convert(all, func(pull wireNumber) int { return pull.Number }), err
}
