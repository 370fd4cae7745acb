package fakegithub

import (
	"cmp"
	"fmt"
	"unicode/utf8"
)

const maxTitle = 256

// revertPull opens a pull request that reverts the merged one with the node id $id, in one commit on the tip of its base.
func (c *call) revertPull(request graphQLRequest) (any, error) {
	merged := c.server.threadByNode(request.text("id"))
	if merged == nil || merged.pull == nil || merged.repo.private && !c.token.covers(merged.repo) {
		return object{"data": nil, "errors": []object{unresolved(request.text("id"))}}, nil
	}
	r, old, may := merged.repo, merged.pull, c.token.permissions.allow
	tip := r.branches[old.baseBranch]
	switch {
	case !c.token.covers(r) || !may("contents", "write") || !may("pull_requests", "write"):
		return graphQLRefusal("FORBIDDEN", errNotAccessible.Message), nil
	case !old.merged() || tip == "":
		return graphQLRefusal("UNPROCESSABLE", "This pull request cannot be reverted"), nil
	case utf8.RuneCountInString(request.text("title")) > maxTitle:
		return graphQLRefusal("UNPROCESSABLE", "Title is too long (maximum is 256 characters)"), nil
	}
	tree, err := r.git.Merge(r.treeOf(old.mergeCommit), r.treeOf(tip), r.treeOf(old.mergedOnto))
	if err != nil {
		return graphQLRefusal("UNPROCESSABLE", "This pull request couldn't be reverted automatically: "+err.Error()), nil //nolint:nilerr // GraphQL refuses in the answer
	}
	bot, subject := c.server.bot, `Revert "`+merged.title+`"`
	head := r.putCommit(bot, c.server.now(), subject, tree, tip)
	if err := c.checkWorkflows(r.compare(tip, head)); err != nil {
		return graphQLRefusal("FORBIDDEN", err.Error()), nil
	}
	if !c.spendContent(true) {
		c.server.limited++
		return graphQLRefusal("UNPROCESSABLE", "was submitted too quickly"), nil
	}
	body := cmp.Or(request.text("body"), fmt.Sprintf("Reverts %s#%d", r.fullName(), merged.number))
	t, err := r.newThread(NewIssue{Title: cmp.Or(request.text("title"), subject), Body: body})
	if err != nil {
		return nil, err
	}
	branch := fmt.Sprintf("revert-%d-%s", merged.number, old.headBranch)
	if r.branches[branch] != "" {
		branch = fmt.Sprint(branch, "-", t.number)
	}
	t.author, t.pull = bot, &pull{id: c.server.nextID(), headRepo: r, headBranch: branch, baseBranch: old.baseBranch}
	t.propose(head)
	return object{"data": object{"revertPullRequest": object{"revertPullRequest": object{"number": t.number}}}}, nil
}
