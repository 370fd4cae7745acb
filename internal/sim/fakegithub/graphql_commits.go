package fakegithub

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// listAssociatedPulls answers Commit.associatedPullRequests for the node ids $ids.
func (c *call) listAssociatedPulls(request graphQLRequest) (any, error) {
	ids, _ := request.Variables["ids"].([]any)
	if len(ids) > maxNodes {
		return graphQLRefusal("ARGUMENT_LIMIT", "You may not provide more than 100 node ids"), nil
	}
	nodes := []object{}
	for _, id := range ids {
		text, _ := id.(string)
		commit := gitmem.ID(strings.TrimPrefix(text, nodeID("C", "")))
		known, pulls := false, []object{}
		for _, r := range c.server.repos {
			if r.git.Commit(commit) != nil && (!r.private || c.token.covers(r)) {
				known, pulls = true, append(pulls, r.pullsWith(commit)...)
			}
		}
		if !known {
			return object{"data": nil, "errors": []object{unresolved(id)}}, nil
		}
		nodes = append(nodes, object{"oid": commit, "associatedPullRequests": object{"nodes": pulls}})
	}
	return object{"data": object{"nodes": nodes}}, nil
}

// pullsWith returns the merged pull requests that brought a commit, and the open ones that have it unless the default branch does.
func (r *Repo) pullsWith(commit gitmem.ID) (pulls []object) {
	brings := func(from, to gitmem.ID) bool {
		return slices.ContainsFunc(r.git.Between(from, to), func(c *gitmem.Commit) bool { return c.ID == commit })
	}
	for _, t := range r.sortedThreads() {
		switch p := t.pull; {
		case p == nil:
		case p.merged() && brings(p.mergedOnto, p.mergeCommit):
			pulls = append(pulls, object{"mergeCommit": object{"oid": p.mergeCommit}})
		case t.isOpen() && brings(r.branches[r.defaultBranch], p.head):
			pulls = append(pulls, object{"mergeCommit": nil})
		}
	}
	return pulls
}
