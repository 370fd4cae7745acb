package baseline

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// baselineDepth is how many builds back from a run its baselines are looked for.
const baselineDepth = 30

// seriesFor chooses the one series that gives a branch its baselines, so that no history
// mixes two: the branch's own, or else the first configured that takes it in through `with`.
// One that has no results yet does not count. Without any, the filter has no Series.
func seriesFor(tx *store.Tx, cfg *config.Config, own ci.Checkout, target config.Target) (chosen store.IBFilter, err error) {
	for _, d := range cfg.IntegrationBuilds {
		if d.Target != target || !slices.ContainsFunc(d.Branches, func(b config.RepositoryBranch) bool { return b.Branch == own.BaseBranch }) {
			continue
		}
		// Its last build has the repositories' ids, which outlast a rename.
		last, err := ib.LastStarted(tx, ib.SeriesOf(d), target.Arch)
		if err != nil {
			return chosen, err
		}
		commit, takes := last.Commit(own.Repository.ID)
		standsBeside := slices.Index(last.Commits, commit) >= len(d.Branches)
		if !takes || standsBeside || commit.Branch != own.BaseBranch || last.Target != target {
			continue
		}
		finished, err := tx.FinishedIBs(last.Filter(commit), 1)
		switch {
		case err != nil:
			return chosen, err
		case len(finished) > 0 && commit == last.Commits[0]:
			return last.Filter(commit), nil
		case len(finished) > 0 && chosen.Series.Name == "":
			chosen = last.Filter(commit)
		}
	}
	return chosen, nil
}

// lineageOf lists the builds around a run's base, from the database alone.
func lineageOf(tx *store.Tx, cfg *config.Config, runID int64, run ci.RunSpec) (*lineage, error) {
	l := &lineage{}
	if len(run.Checkouts) == 0 {
		return l, nil
	}
	l.own = run.Checkouts[0]
	series, err := seriesFor(tx, cfg, l.own, run.Target)
	if err != nil || series.Series.Name == "" {
		return l, err
	}
	l.contained, l.comparisons = map[string]bool{l.own.BaseSHA: true}, map[string]forge.History{}
	ofBase, before, after := series, series, series
	ofBase.SHA, before.BeforeRun, after.AfterRun = l.own.BaseSHA, runID, runID
	same, sameErr := tx.FinishedIBs(ofBase, baselineDepth)
	earlier, earlierErr := tx.FinishedIBs(before, baselineDepth)
	later, laterErr := tx.FinishedIBs(after, baselineDepth)
	if err := cmp.Or(sameErr, earlierErr, laterErr); err != nil {
		return l, err
	}
	isOfBase := func(b store.FinishedIB) bool { return b.SHA == l.own.BaseSHA }
	l.later = slices.DeleteFunc(later, isOfBase)
	for _, b := range same {
		moved, err := companionMoved(tx, b, runID, run)
		switch {
		case err != nil:
			return l, err
		case moved:
			l.later = append(l.later, b)
		case b.SHA == l.own.BaseSHA && b.RunID != runID:
			l.candidates = append(l.candidates, b)
		}
	}
	l.sortLater()
	l.candidates = append(l.candidates, slices.DeleteFunc(earlier, isOfBase)...)
	if len(l.candidates) == 0 && len(l.later) > 0 && !isOfBase(l.later[0]) {
		// The branch may have been reset since. With earlier builds, comparing one of those shows it.
		l.candidates = []store.FinishedIB{l.later[0]}
	}
	return l, nil
}

// companionMoved tells whether a build that started after a run has another commit than it in a companion's repository.
func companionMoved(tx *store.Tx, b store.FinishedIB, runID int64, run ci.RunSpec) (bool, error) {
	if b.RunID <= runID || len(run.Checkouts) < 2 {
		return false, nil
	}
	build, err := ib.ByID(tx, b.ID)
	return slices.ContainsFunc(run.Checkouts[1:], func(companion ci.Checkout) bool {
		c, takes := build.Commit(companion.Repository.ID)
		return takes && c.Branch == companion.BaseBranch && c.SHA != companion.BaseSHA
	}), err
}

// newest lists the finished builds that a run which started now could be compared with.
func newest(tx *store.Tx, d *config.IntegrationBuild) ([]store.FinishedIB, error) {
	last, err := ib.LastStarted(tx, ib.SeriesOf(d), d.Target.Arch)
	if err != nil || len(last.Commits) == 0 {
		return nil, err
	}
	return tx.FinishedIBs(last.Filter(last.Commits[0]), baselineDepth)
}
