// Package ib keeps integration builds: when they are due, what they pin, whether
// they run, and what they find newly failing. It uses no network: package series
// reads GitHub for it.
package ib

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Cause is why a build was asked for. It is stored data.
type Cause string

// The causes.
const (
	Scheduled Cause = "schedule"
	Merged    Cause = "merge"
	Triggered Cause = "trigger"
)

// State is one of the values below or, once a build's run has ended, its ci.Outcome.
type State string

// The states of a build that has no outcome.
const (
	// Waiting is a build whose commits are not pinned yet.
	Waiting State = "waiting"
	Running State = "running"
	Skipped State = "skipped"
)

// The states of a commit's tag. They are stored data. Without tagging it is empty.
const (
	TagPending = "owed"
	TagMade    = "made"
	TagRefused = "refused"
)

// Build is one integration build for one target.
type Build struct {
	ID int64
	// Series has the configured name that starts Name, which is unique only within the repository.
	Series    store.Series
	Name      string
	Target    config.Target
	Cause     Cause
	Requester string
	// Slot is zero unless the build was scheduled.
	Slot, CreatedAt, EndedAt time.Time
	// Commits start with that of the repository in which jobs start.
	Commits []Commit
	// RunID is 0 for a build that waits or was skipped.
	RunID int64
	State State
	// Detail says why it waits or was skipped, or is that of its run.
	Detail string

	policyName, recipe string
}

// Commit is what a build pinned in one repository.
type Commit = store.IBCommit

// Commit returns what the build pinned in a repository.
func (b Build) Commit(repositoryID int64) (Commit, bool) {
	return lists.Find(b.Commits, func(c Commit) bool { return c.RepositoryID == repositoryID })
}

// SeriesOf returns the series of a definition's builds.
func SeriesOf(d *config.IntegrationBuild) store.Series {
	return store.Series{Repository: d.Repository(), Name: d.Name}
}

// HasNamesake tells whether another repository defines a build of the same name and architecture.
func HasNamesake(d *config.IntegrationBuild, among []*config.IntegrationBuild) bool {
	return slices.ContainsFunc(among, func(other *config.IntegrationBuild) bool {
		return other.Name == d.Name && other.Target.Arch == d.Target.Arch && other.Repository() != d.Repository()
	})
}

// Definition returns what the configuration says of the build now, or nil.
// An old build whose repository was never recorded has one only if no other could be meant.
func (b Build) Definition(cfg *config.Config) (found *config.IntegrationBuild) {
	policy := store.Repository{Name: b.Series.Repository, PolicyName: b.policyName}.PolicyIn(cfg)
	for _, d := range cfg.IntegrationBuilds {
		inRepository := b.Series.Repository == "" || policy != nil && policy.Name == d.Repository()
		if !inRepository || d.Name != b.Series.Name || d.Target.Arch != b.Target.Arch {
			continue
		}
		if found != nil {
			return nil
		}
		found = d
	}
	return found
}

// Inputs is equal for builds that ran the same pipeline on the same commits.
func (b Build) Inputs() string {
	inputs := b.recipe
	for _, c := range b.Commits {
		inputs += " " + c.SHA
	}
	return inputs
}

// SameRecipe tells whether another build had the same pipeline, optional tests and flavours.
func (b Build) SameRecipe(other Build) bool { return b.recipe == other.recipe }

// Filter selects the builds of b's series and target that took in the branch of one of its commits.
func (b Build) Filter(c Commit) store.IBFilter {
	return store.IBFilter{Series: b.Series, Release: b.Target.Release, Arch: b.Target.Arch, RepositoryID: c.RepositoryID, Branch: c.Branch}
}

// List returns the builds with an id below before, or from the newest on if that
// is 0. An empty field of the series stands for all.
func List(tx *store.Tx, series store.Series, before int64, limit int) ([]Build, error) {
	return load(tx)(tx.IBsBefore(series, cmp.Or(before, math.MaxInt64), limit))
}

// Named returns the builds of a name, one for each repository and architecture. An empty repository stands for all.
func Named(tx *store.Tx, repository, name string) ([]Build, error) {
	return load(tx)(tx.IBsNamed(repository, name))
}

// ByID returns a build, or store.ErrNotFound.
func ByID(tx *store.Tx, id int64) (Build, error) { return loadOne(tx)(tx.IB(id)) }

// LastStarted returns the zero Build if none of a series and an architecture has run.
func LastStarted(tx *store.Tx, series store.Series, arch string) (Build, error) {
	b, err := loadOne(tx)(tx.LastStartedIB(series, arch))
	return b, store.IgnoreNotFound(err)
}

func loadOne(tx *store.Tx) func(store.IB, error) (Build, error) {
	return func(row store.IB, err error) (Build, error) {
		if err != nil {
			return Build{}, err
		}
		return buildOf(tx, row)
	}
}

// load returns the function that completes the answer of a query.
func load(tx *store.Tx) func([]store.IB, error) ([]Build, error) {
	return func(rows []store.IB, err error) ([]Build, error) {
		return store.Convert(rows, err, func(row store.IB) (Build, error) { return buildOf(tx, row) })
	}
}

func buildOf(tx *store.Tx, row store.IB) (b Build, err error) {
	b = Build{
		ID: row.ID, Series: row.Series, policyName: row.PolicyName, Name: row.Name, Target: config.Target{Release: row.Release, Arch: row.Arch},
		Cause: Cause(row.Cause), Requester: row.Requester, Slot: row.Slot, CreatedAt: row.CreatedAt, EndedAt: row.EndedAt,
		RunID: row.RunID, State: Waiting, Detail: cmp.Or(row.RunDetail, row.Detail), recipe: row.Recipe,
	}
	switch {
	case row.RunID != 0:
		b.State = cmp.Or(State(row.Outcome), Running)
	case !row.SkippedAt.IsZero():
		b.State, b.EndedAt = Skipped, row.SkippedAt
	}
	b.Commits, err = tx.IBCommits(row.ID)
	return b, err
}
