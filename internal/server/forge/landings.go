package forge

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Landing is one move of a branch: the merge of a pull request, or a commit that was pushed directly.
type Landing struct {
	// Commit is the one that the branch moved to.
	Commit
	// At is the time of the merge, or else the commit's own date. It is never before that of the landing before.
	At time.Time
	// PullRequest is nil for a direct push.
	PullRequest *MergedPullRequest
}

// Landings returns the moves that took a branch from one commit to a later one, oldest first. It follows first parents, so
// a commit inside a pull request is none. If the branch was rewritten, its first parents pass by a commit that it was at,
// or the range is too long to list, complete is false and there are no landings.
func (r *Repo) Landings(ctx context.Context, branch, older, newer string) (landings []Landing, complete bool, err error) {
	h, err := r.OnBranch(branch).CommitsBetween(ctx, older, newer)
	if errors.Is(err, ErrNotFound) {
		// The commits share no history, or one is gone.
		return nil, false, nil
	}
	chain, reached := h.firstParents(older, newer)
	if err != nil || h.Partial || !reached {
		return nil, false, err
	}
	if len(chain) == 0 {
		return nil, true, nil
	}
	merged, err := r.mergesIn(ctx, branch, &h)
	if err != nil || h.Partial || passesByMerge(chain, merged) {
		return nil, false, err
	}
	inner, err := r.innerCommits(ctx, chain, merged)
	if err != nil {
		return nil, false, err
	}
	for _, c := range slices.Backward(chain) {
		if p, found := merged[c.SHA]; found {
			landings = append(landings, Landing{Commit: c.commit(), At: p.MergedAt, PullRequest: new(p.merged())})
		} else if !inner[c.SHA] {
			landings = append(landings, Landing{Commit: c.commit(), At: c.Commit.Committer.Date})
		}
	}
	orderTimes(landings)
	return landings, true, nil
}

// firstParents returns the commits from newer back to older, without the latter, and whether they lead there.
func (h History) firstParents(older, newer string) (chain []wireListedCommit, reached bool) {
	for sha := newer; sha != older; {
		c := h.bySHA[sha]
		if len(c.Parents) == 0 || len(chain) == len(h.bySHA) {
			return nil, false
		}
		chain, sha = append(chain, c), c.Parents[0].SHA
	}
	return chain, true
}

// passesByMerge tells whether a merge into the branch is off the chain, as after `git pull` and a push.
// A pull request whose own head came in with another never moved the branch.
func passesByMerge(chain []wireListedCommit, merged map[string]wireMergedPull) bool {
	for sha, p := range merged {
		if sha != p.Head.SHA && !slices.ContainsFunc(chain, func(c wireListedCommit) bool { return c.SHA == sha }) {
			return true
		}
	}
	return false
}

const associatedQuery = `query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on Commit { oid associatedPullRequests(first: 20) { nodes { mergeCommit { oid } } } } }
}`

type wireAssociated struct {
	OID                    string
	AssociatedPullRequests struct {
		Nodes []struct{ MergeCommit wireOID }
	}
}

// innerCommits returns those of a chain that a rebase put on the branch together with a later one. They look like direct
// pushes before a squash, so GitHub is asked which pull request brought them. Other histories need no request.
func (r *Repo) innerCommits(ctx context.Context, chain []wireListedCommit, merged map[string]wireMergedPull) (map[string]bool, error) {
	var ids []string
	nextMerge, next := map[string]string{}, ""
	for _, c := range chain {
		switch p, isMerge := merged[c.SHA]; {
		case isMerge && len(c.Parents) > 1 && p.Head.SHA != c.SHA:
			next = ""
		case isMerge:
			next = c.SHA
		case next != "":
			ids, nextMerge[c.SHA] = append(ids, c.NodeID), next
		}
	}
	const operation = "list the pull requests of commits"
	inner := map[string]bool{}
	for batch := range slices.Chunk(ids, pageSize) {
		var data struct{ Nodes []wireAssociated }
		if err := r.graphQL(ctx, operation, associatedQuery, map[string]any{"ids": batch}, &data); err != nil {
			return nil, err
		}
		for _, c := range data.Nodes {
			for _, p := range c.AssociatedPullRequests.Nodes {
				inner[c.OID] = inner[c.OID] || p.MergeCommit.OID == nextMerge[c.OID]
			}
		}
	}
	return inner, nil
}

// orderTimes fits the dates of direct pushes, which come from their writers' clocks, between GitHub's times of the merges.
func orderTimes(landings []Landing) {
	var nextMerge time.Time
	for i, l := range slices.Backward(landings) {
		if l.PullRequest != nil {
			nextMerge = l.At
		} else if !nextMerge.IsZero() && l.At.After(nextMerge) {
			landings[i].At = nextMerge
		}
	}
	for i := 1; i < len(landings); i++ {
		if before := landings[i-1].At; landings[i].At.Before(before) {
			landings[i].At = before
		}
	}
}
