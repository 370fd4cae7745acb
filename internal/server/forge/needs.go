package forge

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

// Need is a permission or an event that the bot uses.
type Need struct {
	Name string
	// Level is "read" or "write", and empty for an event.
	Level string
	For   string
}

// What the bot uses only where a branch has a merge queue, which no configuration shows.
var (
	MergeQueuePermission = Need{"merge_queues", "read", "hearing of the groups in a merge queue"}
	MergeQueueEvent      = Need{Name: "merge_group", For: "testing the groups in a merge queue at once"}
)

// MetBy tells whether some permissions include this one.
func (n Need) MetBy(permissions map[string]string) bool {
	level := permissions[n.Name]
	return level == n.Level || level == "write" || level == "admin"
}

// OwnPermissions are the least with which the bot can serve these repositories, without an external executor.
func OwnPermissions(c *config.Config, repositories []*config.Repository) []Need {
	contents := Need{"contents", "read", "reading what a pull request changes, and checking it out"}
	switch {
	case slices.ContainsFunc(repositories, merges):
		contents = Need{"contents", "write", "checking out and merging"}
	case slices.ContainsFunc(repositories, func(r *config.Repository) bool { return isTagged(c, r) }):
		contents = Need{"contents", "write", "checking out, and tagging integration builds"}
	case slices.ContainsFunc(repositories, func(r *config.Repository) bool { return revertsCulprits(c, r) }):
		contents = Need{"contents", "write", "checking out, and reverting what broke an integration build"}
	}
	needs := []Need{
		{"metadata", "read", "repositories, and who has access to them"},
		{"pull_requests", "write", "comments, labels and reactions on pull requests"},
		{"issues", "write", "the same on issues"},
		{"checks", "write", "the check that tells what blocks a merge"},
		contents,
	}
	if slices.ContainsFunc(repositories, namesTeams) {
		needs = append(needs, Need{"members", "read", "the teams that the configuration names"})
	}
	return needs
}

// OwnEvents are those to subscribe to. Those of checks and installations come unasked.
func OwnEvents(c *config.Config) []Need {
	needs := []Need{
		{Name: "issue_comment", For: "commands"},
		{Name: "pull_request", For: "new pull requests and pushes to them"},
		{Name: "issues", For: "new issues"},
		{Name: "repository", For: "renames, and a repository turning private"},
	}
	if slices.ContainsFunc(c.Repositories, func(r *config.Repository) bool { return r.Rules.ReviewsSign }) {
		needs = append(needs, Need{Name: "pull_request_review", For: "reviews that sign"})
	}
	if slices.ContainsFunc(c.Repositories, namesTeams) {
		needs = append(needs, Need{Name: "membership", For: "changes to teams"})
	}
	if slices.ContainsFunc(c.IntegrationBuilds, func(b *config.IntegrationBuild) bool { return b.AfterMerge }) {
		needs = append(needs, Need{Name: "push", For: "integration builds after a merge"})
	}
	return needs
}

// MovesRefs tells whether the bot merges, tags or reverts in a repository, which can take PermissionWorkflows.
func MovesRefs(c *config.Config, r *config.Repository) bool {
	return merges(r) || isTagged(c, r) || revertsCulprits(c, r)
}

// merges tells whether the bot merges by itself, or someone may tell it to.
func merges(r *config.Repository) bool {
	return r.Merge.Automatic || !r.Signers().Empty() ||
		slices.ContainsFunc(r.Branches, func(b *config.Branch) bool { return !b.ReleaseManagers.Empty() })
}

func isTagged(c *config.Config, r *config.Repository) bool {
	return slices.ContainsFunc(c.IntegrationBuilds, func(b *config.IntegrationBuild) bool { return b.Tag && isBuiltBy(c, r, b) })
}

func revertsCulprits(c *config.Config, r *config.Repository) bool {
	return slices.ContainsFunc(c.IntegrationBuilds, func(b *config.IntegrationBuild) bool { return b.RevertCulprits && isBuiltBy(c, r, b) })
}

func isBuiltBy(c *config.Config, r *config.Repository, b *config.IntegrationBuild) bool {
	return slices.ContainsFunc(b.Branches, func(own config.RepositoryBranch) bool { return c.Repository(own.Repository) == r })
}

func namesTeams(r *config.Repository) bool {
	all := []config.People{r.HoldManagers, r.IssueTrackers, r.Signers()}
	for _, category := range r.Categories {
		all = append(all, category.Watchers)
	}
	for _, watcher := range r.Watchers {
		all = append(all, watcher.People)
	}
	for _, branch := range r.Branches {
		all = append(all, branch.ReleaseManagers)
	}
	for _, comparison := range r.Comparisons {
		all = append(all, comparison.Mention)
	}
	return len(r.Testers.Union(all...).Teams) > 0
}
