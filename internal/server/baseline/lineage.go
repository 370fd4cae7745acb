package baseline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// maxComparisons bounds the requests for one lineage. Only a rewritten branch takes many.
	maxComparisons = 12
	// ancestryTimeout is the longest that a result or a job waits for GitHub. A thread's commands wait as long.
	ancestryTimeout = 5 * time.Second
)

// errTooManyComparisons means that a base is too far from the branch's builds for a search.
var errTooManyComparisons = errors.New("the base contains none of the nearest integration builds")

// Compare reads from GitHub, in one request, the commits that a run's base has and a build's commit lacks.
type Compare func(ctx context.Context, own ci.Checkout, commit string) (forge.History, error)

// OnGitHub returns the Compare that a server uses.
func OnGitHub(github *forge.App, log *zap.Logger) Compare {
	return func(ctx context.Context, own ci.Checkout, commit string) (forge.History, error) {
		repo := github.Repo(own.Repository.InstallationID, forge.Repository{ID: own.Repository.ID, FullName: own.Repository.Name})
		compared, err := repo.OnBranch(own.BaseBranch).FirstCommitsBetween(ctx, commit, own.BaseSHA)
		if errors.Is(err, forge.ErrNotFound) {
			// After a rewrite the commit may be gone, or share no history with the base.
			return forge.History{}, nil
		} else if err != nil {
			log.Warn("cannot tell whether a run's base contains the commit of an integration build",
				zap.String("repository", own.Repository.Name), zap.String("base", own.BaseSHA), zap.String("commit", commit), zap.Error(err))
		}
		return compared, err
	}
}

// withinTimeout shares ancestryTimeout among its requests.
func (compare Compare) withinTimeout() Compare {
	left := ancestryTimeout
	return func(ctx context.Context, own ci.Checkout, commit string) (forge.History, error) {
		ctx, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		defer func(start time.Time) { left -= time.Since(start) }(time.Now())
		return compare(ctx, own, commit)
	}
}

// lineage sorts a branch's builds by how they stand to one run's base. The order in which
// they started is only a first guess, since a branch can be reset or rewritten: whoever
// relies on a candidate must confirm it.
type lineage struct {
	// candidates may be baselines. The nearest to the base comes first.
	candidates []store.FinishedIB
	// later are of what the branch has gained since the base, newest first.
	later []store.FinishedIB
	// askedAt is when the base was read, which is before the run started if it waited for a pre-check.
	askedAt time.Time

	own         ci.Checkout
	contained   map[string]bool
	comparisons map[string]forge.History
	requests    int
}

// confirmed tells whether the base is known to contain a commit.
func (l *lineage) confirmed(commit string) bool { return l.contained[commit] }

// confirm finds out whether the base contains a commit, and corrects candidates and later by the answer.
// After an error, only confirmed candidates are left.
func (l *lineage) confirm(ctx context.Context, compare Compare, commit string) error {
	compared, err := l.since(ctx, compare, commit)
	switch {
	case err != nil:
		l.candidates = slices.DeleteFunc(l.candidates, func(b store.FinishedIB) bool { return !l.contained[b.SHA] })
	case compared.MergeBase == commit:
		l.include(commit, compared.Commits)
	default:
		l.exclude(commit, compared.MergeBase == l.own.BaseSHA)
		if l.requests > 1 && compared.MergeBase != "" {
			l.excludeAncestors(ctx, compare, commit)
		}
	}
	return err
}

// excludeAncestors lists what a commit has and the base lacks, which saves a request for each of those builds.
func (l *lineage) excludeAncestors(ctx context.Context, compare Compare, commit string) {
	reversed := l.own
	reversed.BaseSHA = commit
	l.requests++
	if compared, err := compare(ctx, reversed, l.own.BaseSHA); err == nil {
		for _, c := range compared.Commits {
			l.exclude(c.SHA, false)
		}
	}
}

// since compares the base with a commit, once.
func (l *lineage) since(ctx context.Context, compare Compare, commit string) (forge.History, error) {
	if compared, known := l.comparisons[commit]; known {
		return compared, nil
	}
	if l.requests++; l.requests > maxComparisons {
		return forge.History{}, errTooManyComparisons
	}
	compared, err := compare(ctx, l.own, commit)
	if err == nil {
		l.comparisons[commit] = compared
	}
	return compared, err
}

// include confirms a commit and those between it and the base, and puts their builds in the order of the commits.
func (l *lineage) include(commit string, between []forge.Commit) {
	place := map[string]int{commit: 1}
	for i, c := range between {
		place[c.SHA] = i + 2
	}
	// The builds of the base itself are sorted already.
	delete(place, l.own.BaseSHA)
	for sha := range place {
		l.contained[sha] = true
	}
	var nearer, listed, older []store.FinishedIB
	for _, b := range l.candidates {
		switch {
		case place[b.SHA] > 0:
			listed = append(listed, b)
		case slices.ContainsFunc(listed, func(other store.FinishedIB) bool { return other.SHA == commit }):
			older = append(older, b)
		default:
			nearer = append(nearer, b)
		}
	}
	l.later = slices.DeleteFunc(l.later, func(b store.FinishedIB) bool {
		if place[b.SHA] > 0 {
			listed = append(listed, b)
		}
		return place[b.SHA] > 0
	})
	slices.SortFunc(listed, func(a, b store.FinishedIB) int {
		return cmp.Or(place[b.SHA]-place[a.SHA], cmp.Compare(b.RunID, a.RunID))
	})
	l.candidates = slices.Concat(nearer, slices.Compact(listed), older)
}

// exclude drops the builds of a commit. One that descends from the base but is older than
// the request is not later: a reset has taken it off the branch.
func (l *lineage) exclude(commit string, descends bool) {
	l.candidates = slices.DeleteFunc(l.candidates, func(b store.FinishedIB) bool {
		if b.SHA == commit && descends && !b.CreatedAt.Before(l.askedAt) && !slices.Contains(l.later, b) {
			l.later = append(l.later, b)
		}
		return b.SHA == commit
	})
	l.sortLater()
}

func (l *lineage) sortLater() {
	slices.SortFunc(l.later, func(a, b store.FinishedIB) int { return cmp.Compare(b.RunID, a.RunID) })
}
