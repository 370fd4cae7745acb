package series

import (
	"cmp"
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// review looks at what a build that has ended means for its branch's issue.
func (b *Builder) review(ctx context.Context, claim *lane.Claim, build ib.Build) error {
	if d := build.Definition(b.Config()); d == nil || !d.OpenIssue {
		return claim.Commit(ctx, func(tx *store.Tx) error { return tx.MarkIBReviewed(build.ID) })
	}
	own := build.Commits[0]
	breakage, err := b.loadBreakage(ctx, own)
	if err != nil {
		return err
	}
	var builds map[int64]ib.Build
	err = b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if err = baseline.Review(tx, b.Queue, breakage, build); err == nil {
			builds, err = buildsOf(tx, breakage)
		}
		return err
	})
	for i, broken := range breakage.Breaks {
		if err == nil && broken.Changes == nil {
			breakage.Breaks[i].Changes, err = b.readChanges(ctx, builds[broken.Good], builds[broken.Bad])
		}
	}
	if err != nil {
		return err
	}
	err = claim.Commit(ctx, func(tx *store.Tx) error {
		if err := cmp.Or(breakage.Save(tx), tx.MarkIBReviewed(build.ID)); err != nil || breakage.Key == "" && len(breakage.Breaks) == 0 {
			return err
		}
		return b.enqueueIssue(tx, own, breakageWrite{Branch: own.Branch})
	})
	if errors.Is(err, ib.ErrBreakageChanged) {
		// The build stays due, so the next claim starts over.
		return nil
	}
	return err
}

// ShowFindings has the issue of a build's branch say what its searches have found.
func (b *Builder) ShowFindings(tx *store.Tx, build ib.Build) error {
	if d := build.Definition(b.Config()); d == nil || !d.OpenIssue {
		return nil
	}
	return b.enqueueIssue(tx, build.Commits[0], breakageWrite{Branch: build.Commits[0].Branch, OnlyIfOpen: true})
}

func (b *Builder) enqueueIssue(tx *store.Tx, own ib.Commit, w breakageWrite) error {
	if why, err := gate.WhyReadOnly(b.Gate, tx, b.Config(), own.RepositoryID, own.Repository); why != "" || err != nil {
		return err
	}
	return breakageKind.Enqueue(tx, store.ThreadID{RepositoryID: own.RepositoryID}, store.Ordinary, w)
}

// loadBreakage starts afresh if a person has closed the issue. That is the only
// end for a test which was removed, and so will never pass.
func (b *Builder) loadBreakage(ctx context.Context, own ib.Commit) (breakage *ib.Breakage, err error) {
	var repo store.Repository
	err = b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if repo, err = tx.Repository(own.RepositoryID); err == nil {
			breakage, err = ib.LoadBreakage(tx, own.RepositoryID, own.Branch)
		}
		return err
	})
	if err != nil || breakage.Issue == 0 || repo.ServedSince.IsZero() {
		return breakage, err
	}
	issue, err := b.Repos.Client(repo).Issue(ctx, breakage.Issue)
	if errors.Is(err, forge.ErrNotFound) || err == nil && issue.State != forge.StateOpen {
		breakage.Forget()
	}
	if forge.IsRefusal(err) {
		err = nil
	}
	return breakage, err
}

func buildsOf(tx *store.Tx, breakage *ib.Breakage) (builds map[int64]ib.Build, err error) {
	builds = map[int64]ib.Build{}
	for _, b := range breakage.Breaks {
		for _, id := range []int64{b.Good, b.Bad} {
			if builds[id], err = ib.ByID(tx, id); err != nil {
				return nil, err
			}
		}
	}
	return builds, nil
}

func (b *Builder) readChanges(ctx context.Context, good, bad ib.Build) (changes []ib.Change, err error) {
	for _, newer := range bad.Commits {
		change := ib.Change{RepositoryID: newer.RepositoryID, Incomplete: true}
		if older, had := good.Commit(newer.RepositoryID); had {
			history, err := clientOf(b.GitHub, newer).HistoryBetween(ctx, newer.Branch, older.SHA, newer.SHA)
			if err != nil && !forge.IsRefusal(err) && !errors.Is(err, forge.ErrSlowDiff) {
				return nil, err
			}
			rewound := history.Total == 0 && older.SHA != newer.SHA
			change.Commits, change.Incomplete = history.Total, history.Partial || rewound || err != nil
			for _, pull := range history.PullRequests {
				change.PullRequests = append(change.PullRequests, ib.PullRequest{Number: pull.Number, Title: pull.Title, Author: pull.Author})
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}
