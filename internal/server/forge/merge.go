package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-github/v60/github"
)

// PermissionWorkflows lets an App change the files in WorkflowsDirectory.
const (
	PermissionWorkflows = "workflows"
	WorkflowsDirectory  = ".github/workflows"
)

// mergeRequest is the body of both kinds of merge.
type mergeRequest struct {
	SHA    string `json:"sha"`
	Method string `json:"merge_method,omitempty"`
	Action string `json:"merge_action,omitempty"`
}

// Merge merges a pull request only if its head is sha, and returns the new
// commit. The method is "merge", "squash" or "rebase". It fails with
// ErrHeadMoved, ErrBaseModified, or a *RefusedError that holds GitHub's reason.
// GitHub refuses it under a merge queue and in a stack.
func (r *Repo) Merge(ctx context.Context, number int, sha, method string) (string, error) {
	var result github.PullRequestMergeResult
	if err := r.requestMerge(ctx, "merge", number, mergeRequest{SHA: sha, Method: method}, &result); err != nil {
		return "", err
	}
	if !result.GetMerged() {
		return "", notMerged(result.GetMessage())
	}
	return result.GetSHA(), nil
}

func (r *Repo) requestMerge(ctx context.Context, route string, number int, request mergeRequest, result any) error {
	if request.SHA == "" {
		return invalid("a merge must name the head's sha")
	}
	c := write("merge", http.MethodPut, request, "pulls/%d/%s", number, route)
	c.queued = request.Action != ""
	_, err := r.do(ctx, c, result)
	switch refused, _ := errors.AsType[*RefusedError](err); {
	case refusedWith(err, baseModified):
		return ErrBaseModified
	case refused != nil && refused.Status == http.StatusConflict:
		return fmt.Errorf("%w: %w", ErrHeadMoved, err)
	}
	return err
}

const baseModified = "base branch was modified"

func notMerged(message string) error {
	return &RefusedError{Status: http.StatusMethodNotAllowed, Message: cmp.Or(message, "no reason was given")}
}

// MergeProgress is how far a merge in the background has come. With no field set, the pull request is in a merge queue.
type MergeProgress struct {
	Merged bool
	// Request names it for PollMerge while it is pending.
	Request string
}

type wireAsyncMerge struct {
	Status  string `json:"status"`
	Details struct {
		Message string `json:"message"`
		UUID    string `json:"uuid"`
	} `json:"details"`
}

func (w wireAsyncMerge) progress() (MergeProgress, error) {
	switch {
	case w.Status == "merged", w.Status == "enqueued":
		return MergeProgress{Merged: w.Status == "merged"}, nil
	case w.Status == "pending" && w.Details.UUID != "":
		return MergeProgress{Request: w.Details.UUID}, nil
	case w.Status == "failed":
		return MergeProgress{}, notMerged(w.Details.Message)
	}
	return MergeProgress{}, fmt.Errorf("merge: the answer has the status %.40q, and nothing to poll", w.Status)
}

// asyncMergeMessage finds the reason in the refusal of a merge in the background, which has a shape of its own.
func asyncMergeMessage(refusal *http.Response) string {
	var result wireAsyncMerge
	_ = json.NewDecoder(io.LimitReader(refusal.Body, maxAnswerBytes)).Decode(&result) // any other body has no such reason
	return result.Details.Message
}

// MergeAsync begins a Merge in the background. In a stack it merges every open pull request
// below too, at whatever heads those have. While an earlier request is pending, the error is ErrHeadMoved.
func (r *Repo) MergeAsync(ctx context.Context, number int, sha, method string) (MergeProgress, error) {
	return r.beginMerge(ctx, number, mergeRequest{SHA: sha, Method: method, Action: "direct_merge"})
}

// Enqueue is MergeAsync into the base branch's merge queue, which has a method of its own.
func (r *Repo) Enqueue(ctx context.Context, number int, sha string) (MergeProgress, error) {
	return r.beginMerge(ctx, number, mergeRequest{SHA: sha, Action: "merge_queue"})
}

func (r *Repo) beginMerge(ctx context.Context, number int, request mergeRequest) (MergeProgress, error) {
	var result wireAsyncMerge
	if err := r.requestMerge(ctx, "merge-async", number, request, &result); err != nil {
		return MergeProgress{}, err
	}
	return result.progress()
}

// PollMerge asks what has become of a request. One that has failed, or that GitHub has forgotten, is a *RefusedError.
func (r *Repo) PollMerge(ctx context.Context, number int, request string) (MergeProgress, error) {
	var result wireAsyncMerge
	if _, err := r.do(ctx, get("poll a merge", "pulls/%d/merge-async/%s", number, segment(request)), &result); err != nil {
		return MergeProgress{}, err
	}
	return result.progress()
}

// OpenBelow returns the open pull requests that lie below one in its stack, from the bottom up.
func (r *Repo) OpenBelow(ctx context.Context, number int) (below []int, _ error) {
	var stacks []struct {
		PullRequests []struct {
			Number int   `json:"number"`
			State  State `json:"state"`
		} `json:"pull_requests"`
	}
	if _, err := r.do(ctx, get("read a stack", "stacks?pull_request=%d", number), &stacks); err != nil || len(stacks) == 0 {
		return nil, err
	}
	for _, pull := range stacks[0].PullRequests {
		if pull.Number == number {
			return below, nil
		}
		if pull.State != StateClosed {
			below = append(below, pull.Number)
		}
	}
	return nil, errors.New("read a stack: it lacks the pull request")
}

// IsAboutStack tells whether Merge was refused because the pull request is in a stack.
func (e *RefusedError) IsAboutStack() bool {
	return e.Status == http.StatusForbidden && mentions(e.Message, "stacked", "asynchronous")
}

// IsAboutQueue tells whether the refusal of a Merge says that the branch has a merge queue.
func (e *RefusedError) IsAboutQueue() bool {
	return e.Status == http.StatusMethodNotAllowed && mentions(e.Message, "merge queue")
}

// IsAboutWorkflows tells whether the refusal says that the App lacks PermissionWorkflows.
func (e *RefusedError) IsAboutWorkflows() bool {
	return mentions(e.Message, "refusing to allow") && mentions(e.Message, "workflow")
}

// MayBeTooSoon tells whether a merge may have been refused only because GitHub has not seen a green check
// or a push yet. That refusal has no words of its own, so it is any that names nothing which a person must do.
func (e *RefusedError) MayBeTooSoon() bool {
	return e.Status == http.StatusMethodNotAllowed && !e.IsAboutWorkflows() &&
		(mentions(e.Message, baseModified) || !mentions(e.Message, "review", "draft", "conflict", "not allowed", "rebased", "signature"))
}

// MayLackWorkflows tells whether a refused write to the repository's contents is explained by a missing PermissionWorkflows.
// For a tag, GitHub names only the permission for contents, which the App has.
func (r *Repo) MayLackWorkflows(ctx context.Context, refused *RefusedError) bool {
	if refused.IsAboutWorkflows() {
		return true
	}
	if refused.Status != http.StatusForbidden || !mentions(refused.Message, "not accessible") {
		return false
	}
	granted := r.granted(ctx)
	return granted["contents"] == "write" && granted[PermissionWorkflows] != "write"
}

// granted returns the permissions of the installation's token, or none if there is no token to be had.
func (r *Repo) granted(ctx context.Context) map[string]string {
	t, _ := r.session.currentToken(ctx, "") // the next request meets the error
	return t.permissions
}
