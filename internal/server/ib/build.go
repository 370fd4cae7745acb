// Package ib keeps integration builds: when they are due, what they pin, whether
// they run, and what they find newly failing. It uses no network; the bot reads
// GitHub for it.
package ib

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Cause is why a build was asked for. It is stored data.
type Cause string

// The causes.
const (
	Scheduled Cause = "schedule"
	Merged    Cause = "merge"
	Triggered Cause = "trigger"
)

// State is one of the values below or, once a build's run has ended, its queue.Outcome.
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
	TagOwed    = "owed"
	TagMade    = "made"
	TagRefused = "refused"
)

// Build is one integration build for one target.
type Build struct {
	ID int64
	// Series is the configured name that starts Name.
	Series, Name string
	Target       config.Target
	Cause        Cause
	Requester    string
	// Slot is zero unless the build was scheduled.
	Slot, CreatedAt, EndedAt time.Time
	// Commits start with that of the repository in which jobs start.
	Commits []Commit
	// RunID is 0 for a build that waits or was skipped.
	RunID int64
	State State
	// Detail says why it waits or was skipped, or is that of its run.
	Detail string

	recipe string
}

// Commit is what a build pinned in one repository.
type Commit = store.IBCommit

// Commit returns what the build pinned in a repository.
func (b Build) Commit(repositoryID int64) (Commit, bool) {
	if i := slices.IndexFunc(b.Commits, func(c Commit) bool { return c.RepositoryID == repositoryID }); i >= 0 {
		return b.Commits[i], true
	}
	return Commit{}, false
}

// Definition returns what the configuration says of the build now, or nil.
func (b Build) Definition(cfg *config.Config) *config.IntegrationBuild {
	for _, d := range cfg.IntegrationBuilds {
		if d.Name == b.Series && d.Target.Arch == b.Target.Arch {
			return d
		}
	}
	return nil
}

// Inputs is equal for builds that ran the same pipeline on the same commits.
func (b Build) Inputs() string {
	inputs := b.recipe
	for _, c := range b.Commits {
		inputs += " " + c.SHA
	}
	return inputs
}

// filter selects the builds of b's series and target that took in the branch of one of its commits.
func (b Build) filter(c Commit) store.IBFilter {
	return store.IBFilter{Series: b.Series, Release: b.Target.Release, Arch: b.Target.Arch, RepositoryID: c.RepositoryID, Branch: c.Branch}
}

// List returns the builds with an id below before, or from the newest on if that
// is 0. An empty series stands for all.
func List(tx *store.Tx, series string, before int64, limit int) ([]Build, error) {
	return load(tx)(tx.IBsBefore(series, cmp.Or(before, math.MaxInt64), limit))
}

// Named returns the builds of a name, one for each architecture.
func Named(tx *store.Tx, name string) ([]Build, error) { return load(tx)(tx.IBsNamed(name)) }

// ByID returns a build, or store.ErrNotFound.
func ByID(tx *store.Tx, id int64) (Build, error) {
	row, err := tx.IB(id)
	if err != nil {
		return Build{}, err
	}
	return buildOf(tx, row)
}

// lastStarted returns the zero Build if none of a series and an architecture has run.
func lastStarted(tx *store.Tx, series, arch string) (Build, error) {
	builds, err := load(tx)(tx.StartedIBs(series, arch, 1))
	if err != nil || len(builds) == 0 {
		return Build{}, err
	}
	return builds[0], nil
}

// load returns the function that completes the answer of a query.
func load(tx *store.Tx) func([]store.IB, error) ([]Build, error) {
	return func(rows []store.IB, err error) ([]Build, error) {
		builds := make([]Build, len(rows))
		for i := 0; i < len(rows) && err == nil; i++ {
			builds[i], err = buildOf(tx, rows[i])
		}
		return builds, err
	}
}

func buildOf(tx *store.Tx, row store.IB) (b Build, err error) {
	b = Build{
		ID: row.ID, Series: row.Series, Name: row.Name, Target: config.Target{Release: row.Release, Arch: row.Arch},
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
