package ib

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// baselineDepth is how many builds back from a run its baselines are looked for.
const baselineDepth = 30

// Finished is a build with results: its run ended uncancelled, and some job came to a verdict.
type Finished = store.FinishedIB

// seriesFor chooses the one series that gives a branch its baselines, so that no history
// mixes two: the branch's own, or else the first configured that takes it in through `with`.
// One that has no results yet does not count. Without any, the filter has no Series.
func seriesFor(tx *store.Tx, cfg *config.Config, own queue.Checkout, target config.Target) (chosen store.IBFilter, err error) {
	for _, d := range cfg.IntegrationBuilds {
		if d.Target != target || !slices.ContainsFunc(d.Branches, func(b config.RepositoryBranch) bool { return b.Branch == own.BaseBranch }) {
			continue
		}
		// Its last build has the repositories' ids, which outlast a rename.
		last, err := lastStarted(tx, SeriesOf(d), target.Arch)
		if err != nil {
			return chosen, err
		}
		commit, takes := last.Commit(own.Repository.ID)
		if !takes || commit.Branch != own.BaseBranch || last.Target != target {
			continue
		}
		finished, err := tx.FinishedIBs(last.filter(commit), 1)
		switch {
		case err != nil:
			return chosen, err
		case len(finished) > 0 && commit == last.Commits[0]:
			return last.filter(commit), nil
		case len(finished) > 0 && chosen.Series.Name == "":
			chosen = last.filter(commit)
		}
	}
	return chosen, nil
}

// LineageOf lists the builds around a run's base, from the database alone.
func LineageOf(tx *store.Tx, cfg *config.Config, runID int64, run queue.RunSpec) (*Lineage, error) {
	l := &Lineage{}
	if len(run.Checkouts) == 0 {
		return l, nil
	}
	l.own = run.Checkouts[0]
	series, err := seriesFor(tx, cfg, l.own, run.Target)
	if err != nil || series.Series.Name == "" {
		return l, err
	}
	l.contained, l.since = map[string]bool{l.own.BaseSHA: true}, map[string]Comparison{}
	ofBase, before, after := series, series, series
	ofBase.SHA, before.BeforeRun, after.AfterRun = l.own.BaseSHA, runID, runID
	same, sameErr := tx.FinishedIBs(ofBase, baselineDepth)
	earlier, earlierErr := tx.FinishedIBs(before, baselineDepth)
	later, laterErr := tx.FinishedIBs(after, baselineDepth)
	if err := cmp.Or(sameErr, earlierErr, laterErr); err != nil {
		return l, err
	}
	isOfBase := func(b Finished) bool { return b.SHA == l.own.BaseSHA }
	l.Later = slices.DeleteFunc(later, isOfBase)
	for _, b := range same {
		moved, err := companionMoved(tx, b, runID, run)
		switch {
		case err != nil:
			return l, err
		case moved:
			l.Later = append(l.Later, b)
		case b.SHA == l.own.BaseSHA && b.RunID != runID:
			l.Builds = append(l.Builds, b)
		}
	}
	l.sortLater()
	l.Builds = append(l.Builds, slices.DeleteFunc(earlier, isOfBase)...)
	if len(l.Builds) == 0 && len(l.Later) > 0 && !isOfBase(l.Later[0]) {
		// The branch may have been reset since. With earlier builds, comparing one of those shows it.
		l.Builds = []Finished{l.Later[0]}
	}
	return l, nil
}

// companionMoved tells whether a build that started after a run has another commit than it in a companion's repository.
func companionMoved(tx *store.Tx, b Finished, runID int64, run queue.RunSpec) (bool, error) {
	if b.RunID <= runID || len(run.Checkouts) < 2 {
		return false, nil
	}
	build, err := ByID(tx, b.ID)
	return slices.ContainsFunc(run.Checkouts[1:], func(companion queue.Checkout) bool {
		c, takes := build.Commit(companion.Repository.ID)
		return takes && c.Branch == companion.BaseBranch && c.SHA != companion.BaseSHA
	}), err
}

// Newest lists the finished builds that a run which started now could be compared with.
func Newest(tx *store.Tx, d *config.IntegrationBuild) ([]Finished, error) {
	last, err := lastStarted(tx, SeriesOf(d), d.Target.Arch)
	if err != nil || len(last.Commits) == 0 {
		return nil, err
	}
	return tx.FinishedIBs(last.filter(last.Commits[0]), baselineDepth)
}
