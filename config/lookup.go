package config

import (
	"slices"
	"strings"
)

// Repository returns the policy of "owner/name", in any case, or nil.
func (c *Config) Repository(name string) *Repository {
	for _, r := range c.Repositories {
		if strings.EqualFold(r.Name, name) {
			return r
		}
	}
	return nil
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
	for _, branch := range r.Branches {
		if branch.pattern.match(name) {
			return branch
		}
	}
	return nil
}

// TakesPullRequests is false for a branch that is closed or retargeted.
func (b *Branch) TakesPullRequests() bool { return !b.Closed && b.RetargetTo == "" }

// Category returns the category of that name, in any case, or nil.
func (r *Repository) Category(name string) *Category {
	for _, category := range r.Categories {
		if strings.EqualFold(category.Name, name) {
			return category
		}
	}
	return nil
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
	for _, stage := range p.Stages {
		if stage.Name == name {
			return stage
		}
	}
	return nil
}
