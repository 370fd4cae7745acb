package config

import (
	"slices"
	"strings"
	"time"
)

// IntegrationBuild is a recurring run of some branches for one target. Its results
// are the baseline for the pull requests on those branches.
type IntegrationBuild struct {
	// Name starts the name of each build. With Target.Arch it is unique in its repository.
	Name   string
	Target Target
	// Branches start with the one that jobs start in. The others are checked out beside it.
	Branches []RepositoryBranch
	// With are those of the first branch's Branch.With that Branches lack. They are checked out too,
	// but are not tagged, and the build is no baseline for their pull requests.
	With []RepositoryBranch

	// Schedule holds five-field cron expressions, read in Zone.
	Schedule []string
	Zone     *time.Location
	// AfterMerge starts a build whenever one of Branches moves.
	AfterMerge bool

	Pipeline *Pipeline
	// Enabled are the optional tests that it runs, and Flavours those of its GPU stages. Both are sorted.
	Enabled  []string
	Flavours []string
	// Parameters go to Jenkins, if Pipeline is handed to it, and take precedence over the pipeline's.
	Parameters map[string]string

	// Tag gives the build's name to its commits.
	Tag bool
	// OpenIssue keeps an issue, in the first repository, while tests are newly failing.
	OpenIssue bool
	// RevertCulprits opens a pull request that reverts one which was found to have broken it.
	RevertCulprits bool
}

// RepositoryBranch is one branch of the repository "owner/name".
type RepositoryBranch struct {
	Repository, Branch string
}

// Repository is the one that the build belongs to: that of its first branch.
func (b *IntegrationBuild) Repository() string { return b.Branches[0].Repository }

// Builds tells whether the build takes in a branch.
func (b *IntegrationBuild) Builds(repository, branch string) bool {
	return slices.ContainsFunc(b.Branches, func(own RepositoryBranch) bool {
		return strings.EqualFold(own.Repository, repository) && own.Branch == branch
	})
}

// HasBaseline tells whether some integration build takes in a branch.
func (c *Config) HasBaseline(repository, branch string) bool {
	return slices.ContainsFunc(c.IntegrationBuilds, func(b *IntegrationBuild) bool { return b.Builds(repository, branch) })
}
