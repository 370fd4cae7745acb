package config

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Repository returns the policy of "owner/name", in any case, or nil.
func (c *Config) Repository(name string) *Repository {
	repository, _ := lists.Find(c.Repositories, func(r *Repository) bool { return strings.EqualFold(r.Name, name) })
	return repository
}

// Logins returns every login that a repository's policy names, sorted.
func (c *Config) Logins() []string {
	var all []People
	for _, r := range c.Repositories {
		all = append(all, r.Testers, r.HoldManagers, r.IssueTrackers, r.Reporters())
		for _, category := range r.Categories {
			all = append(all, category.Signers, category.Watchers)
		}
		for _, watcher := range r.Watchers {
			all = append(all, watcher.People)
		}
		for _, branch := range r.Branches {
			all = append(all, branch.ReleaseManagers)
		}
	}
	return People{}.Union(all...).Logins
}

// Pipelines returns each pipeline that a branch or an integration build names, once.
func (c *Config) Pipelines() (pipelines []*Pipeline) {
	add := func(p *Pipeline) {
		if p != nil && !slices.Contains(pipelines, p) {
			pipelines = append(pipelines, p)
		}
	}
	for _, r := range c.Repositories {
		for _, branch := range r.Branches {
			add(branch.Pipeline)
			add(branch.Precheck)
		}
	}
	for _, build := range c.IntegrationBuilds {
		add(build.Pipeline)
	}
	return pipelines
}

// Branch returns the policy for a base branch, or nil if it is unmanaged.
func (r *Repository) Branch(name string) *Branch {
	branch, _ := lists.Find(r.Branches, func(b *Branch) bool { return b.pattern.match(name) })
	return branch
}

// With returns the standing `with` of a base branch. An unmanaged one has none.
func (r *Repository) With(base string) []RepositoryBranch {
	if branch := r.Branch(base); branch != nil {
		return branch.With
	}
	return nil
}

// TakesPullRequests is false for a branch that is closed or retargeted.
func (b *Branch) TakesPullRequests() bool { return !b.Closed && b.RetargetTo == "" }

// Category returns the category of that name, in any case, or nil.
func (r *Repository) Category(name string) *Category {
	category, _ := lists.Find(r.Categories, func(c *Category) bool { return strings.EqualFold(c.Name, name) })
	return category
}

// CategoryNames returns the names of the categories, sorted.
func (r *Repository) CategoryNames() []string {
	return lists.Map(r.Categories, func(c *Category) string { return c.Name })
}

// TestNames returns the names of the optional tests. GPUTest is one wherever there is a flavour.
func (r *Repository) TestNames() []string {
	return lists.Map(r.OptionalTests, func(t OptionalTest) string { return t.Name })
}

// LabelNames returns the type labels and the path labels, sorted.
func (r *Repository) LabelNames() []string {
	types := lists.Map(r.Types, func(t TypeLabel) string { return t.Label })
	byPath := lists.Map(r.PathLabels, func(p PathLabel) string { return p.Label })
	return sortedSet(append(types, byPath...))
}

// Signers returns everyone who signs some category.
func (r *Repository) Signers() People { return r.ownership.signers }

// Coordinators returns the signers of the release category.
func (r *Repository) Coordinators() People {
	if category := r.Category(r.ReleaseCategory); category != nil {
		return category.Signers
	}
	return People{}
}

// Empty tells whether the set names nobody.
func (p People) Empty() bool { return len(p.Logins) == 0 && len(p.Teams) == 0 }

// HasLogin tells whether the set names login, in any case. It does not look into teams.
func (p People) HasLogin(login string) bool {
	_, found := slices.BinarySearch(p.Logins, strings.ToLower(strings.TrimPrefix(login, "@")))
	return found
}

// Union returns a new set of everyone in p or in others.
func (p People) Union(others ...People) People {
	logins, teams := slices.Clone(p.Logins), slices.Clone(p.Teams)
	for _, other := range others {
		logins = append(logins, other.Logins...)
		teams = append(teams, other.Teams...)
	}
	return People{Logins: sortedSet(logins), Teams: sortedSet(teams)}
}

// String returns "release/arch", or whichever of the two is set.
func (t Target) String() string {
	if t.Release == "" || t.Arch == "" {
		return t.Release + t.Arch
	}
	return t.Release + "/" + t.Arch
}

// Stage returns the stage of that name, or nil. A nil pipeline has no stages.
func (p *Pipeline) Stage(name string) *Stage {
	if p == nil {
		return nil
	}
	stage, _ := lists.Find(p.Stages, func(s *Stage) bool { return s.Name == name })
	return stage
}

// Allows tells whether a run with these optional tests and this target meets the
// condition, its Paths aside.
func (c Condition) Allows(enabled []string, target Target) bool {
	allows := func(list []string, values ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(list, func(name string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(name, value) })
		})
	}
	return allows(c.Enabled, enabled...) && allows(c.Releases, target.Release) && allows(c.Archs, target.Arch)
}
