package forge

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

const revertMutation = `mutation($id: ID!, $title: String!, $body: String!) {
  revertPullRequest(input: {pullRequestId: $id, title: $title, body: $body}) { revertPullRequest { number } }
}`

// OpenRevert opens a pull request that reverts a merged one, and returns its number. A conflict is a *RefusedError.
func (r *Repo) OpenRevert(ctx context.Context, merged Thread, title, body string) (int, error) {
	var data struct {
		RevertPullRequest struct{ RevertPullRequest wireNumber }
	}
	err := r.graphQL(ctx, "open a revert", revertMutation, map[string]any{"id": merged.NodeID, "title": title, "body": body}, &data)
	number := data.RevertPullRequest.RevertPullRequest.Number
	switch {
	case err == nil && number == 0:
		return 0, invalid("No pull request was opened.")
	case err != nil && !IsRefusal(err) && mentions(err.Error(), "conflict", "be reverted"):
		// The type of this error is not documented, and one of an unknown type would be tried again.
		return 0, invalid("%s", err)
	}
	return number, err
}

// PullRequestsAfter lists the pull requests to a merged one's base that were opened since its merge, newest first.
func (r *Repo) PullRequestsAfter(ctx context.Context, merged Thread) ([]Thread, error) {
	var later []Thread
	c := get("list later pull requests", "pulls?state=all&sort=created&direction=desc&base=%s", url.QueryEscape(merged.BaseRef))
	_, err := eachPage(ctx, r, c, func(page []wirePullRequest) (int, bool) {
		for _, p := range page {
			if p.CreatedAt.Before(merged.MergedAt) {
				return len(page), true
			}
			later = append(later, p.thread())
		}
		return len(page), false
	})
	return later, err
}

// IsOnRevertBranch tells whether a pull request's branch is one that GitHub made to revert another. Only
// those who may push can imitate it, since a fork's does not count.
func (t Thread) IsOnRevertBranch(repositoryID int64, reverted int) bool {
	return t.HeadRepoID == repositoryID && strings.HasPrefix(t.HeadRef, fmt.Sprintf("revert-%d-", reverted))
}
