package ib

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// maxComparisons bounds the requests for one Lineage. Only a rewritten branch takes many.
const maxComparisons = 12

// ErrTooManyComparisons means that a base is too far from the branch's builds for a search.
var ErrTooManyComparisons = errors.New("the base contains none of the nearest integration builds")

// Comparison is how a run's base stands to a build's commit.
type Comparison struct {
	// MergeBase is empty if they share no history.
	MergeBase string
	// Count is the number of commits that only the base has. Listed are the first of them, oldest first.
	Count  int
	Listed []ListedCommit
}

// ListedCommit is a commit with the first line of its message.
type ListedCommit struct{ SHA, Title string }

// Compare reads a Comparison from GitHub, in one request.
type Compare func(ctx context.Context, own queue.Checkout, commit string) (Comparison, error)

// Lineage sorts a branch's builds by how they stand to one run's base. The order in which
// they started is only a first guess, since a branch can be reset or rewritten: whoever
// relies on one of Builds must Confirm it.
type Lineage struct {
	// Builds may be baselines. The nearest to the base comes first.
	Builds []Finished
	// Later are of what the branch has gained since the base, newest first.
	Later []Finished
	// AskedAt is when the base was read, which is before the run started if it waited for a pre-check.
	AskedAt time.Time

	own       queue.Checkout
	contained map[string]bool
	since     map[string]Comparison
	requests  int
}

// Confirmed tells whether the base is known to contain a commit.
func (l *Lineage) Confirmed(commit string) bool { return l.contained[commit] }

// Confirm finds out whether the base contains a commit, and corrects Builds and Later by the answer.
// After an error, only confirmed Builds are left.
func (l *Lineage) Confirm(ctx context.Context, compare Compare, commit string) error {
	compared, err := l.Since(ctx, compare, commit)
	switch {
	case err != nil:
		l.Builds = slices.DeleteFunc(l.Builds, func(b Finished) bool { return !l.contained[b.SHA] })
	case compared.MergeBase == commit:
		l.include(commit, compared.Listed)
	default:
		l.exclude(commit, compared.MergeBase == l.own.BaseSHA)
		if l.requests > 1 && compared.MergeBase != "" {
			l.excludeAncestors(ctx, compare, commit)
		}
	}
	return err
}

// excludeAncestors lists what a commit has and the base lacks, which saves a request for each of those builds.
func (l *Lineage) excludeAncestors(ctx context.Context, compare Compare, commit string) {
	reversed := l.own
	reversed.BaseSHA = commit
	l.requests++
	if compared, err := compare(ctx, reversed, l.own.BaseSHA); err == nil {
		for _, c := range compared.Listed {
			l.exclude(c.SHA, false)
		}
	}
}

// Since compares the base with a commit, once.
func (l *Lineage) Since(ctx context.Context, compare Compare, commit string) (Comparison, error) {
	if compared, known := l.since[commit]; known {
		return compared, nil
	}
	if l.requests++; l.requests > maxComparisons {
		return Comparison{}, ErrTooManyComparisons
	}
	compared, err := compare(ctx, l.own, commit)
	if err == nil {
		l.since[commit] = compared
	}
	return compared, err
}

// include confirms a commit and those between it and the base, and puts their builds in the order of the commits.
func (l *Lineage) include(commit string, between []ListedCommit) {
	place := map[string]int{commit: 1}
	for i, c := range between {
		place[c.SHA] = i + 2
	}
	// The builds of the base itself are sorted already.
	delete(place, l.own.BaseSHA)
	for sha := range place {
		l.contained[sha] = true
	}
	var nearer, listed, older []Finished
	for _, b := range l.Builds {
		switch {
		case place[b.SHA] > 0:
			listed = append(listed, b)
		case slices.ContainsFunc(listed, func(other Finished) bool { return other.SHA == commit }):
			older = append(older, b)
		default:
			nearer = append(nearer, b)
		}
	}
	l.Later = slices.DeleteFunc(l.Later, func(b Finished) bool {
		if place[b.SHA] > 0 {
			listed = append(listed, b)
		}
		return place[b.SHA] > 0
	})
	slices.SortFunc(listed, func(a, b Finished) int { return cmp.Or(place[b.SHA]-place[a.SHA], cmp.Compare(b.RunID, a.RunID)) })
	l.Builds = slices.Concat(nearer, slices.Compact(listed), older)
}

// exclude drops the builds of a commit. One that descends from the base but is older than
// the request is not later: a reset has taken it off the branch.
func (l *Lineage) exclude(commit string, descends bool) {
	l.Builds = slices.DeleteFunc(l.Builds, func(b Finished) bool {
		if b.SHA == commit && descends && !b.CreatedAt.Before(l.AskedAt) && !slices.Contains(l.Later, b) {
			l.Later = append(l.Later, b)
		}
		return b.SHA == commit
	})
	l.sortLater()
}

func (l *Lineage) sortLater() {
	slices.SortFunc(l.Later, func(a, b Finished) int { return cmp.Compare(b.RunID, a.RunID) })
}
