package flaky

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
	"github.com/pleasetest/pleasetest/labels"
)

const nearNames = 3

// LookUp answers a command that names a test.
func LookUp(tx *store.Tx, repositoryID int64, need labels.NeedFlakyTest) (labels.FlakyTest, error) {
	answer := labels.FlakyTest{NeedFlakyTest: need}
	q, err := tx.Quarantine(store.TestID{RepositoryID: repositoryID, Test: need.Test})
	if store.IgnoreNotFound(err) != nil {
		return answer, err
	}
	answer.Quarantined, answer.SetAt, answer.SetBy = q.InForce(tx.Now()), q.AskedAt, q.CommentID
	flakes, err := Evidence(tx, repositoryID)
	if err != nil {
		return answer, err
	}
	answer.Flaky = slices.ContainsFunc(flakes, func(f store.Flake) bool { return f.Test == need.Test })
	answer.Near, err = near(tx, need.Test, flakes)
	return answer, err
}

// Evidence lists the failures that show a repository's tests to be flaky, newest first.
func Evidence(tx *store.Tx, repositoryID int64) ([]store.Flake, error) {
	return tx.Flakes(repositoryID, tx.Now().Add(-evidenceLasts))
}

// near returns the names that may have been meant, but none that only another private repository's code has shown.
func near(tx *store.Tx, test string, flakes []store.Flake) (names []string, _ error) {
	for _, f := range flakes {
		if f.Test == test || slices.Contains(names, f.Test) || !resembles(test, f.Test) {
			continue
		}
		if hidden, err := isConfidential(tx, f); err != nil {
			return nil, err
		} else if !hidden {
			names = append(names, f.Test)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(spelling.Distance(test, a), spelling.Distance(test, b)) })
	return names[:min(len(names), nearNames)], nil
}

func resembles(written, name string) bool {
	_, typo := spelling.Closest(written, []string{name})
	return typo || strings.Contains(strings.ToLower(name), strings.ToLower(written))
}

func isConfidential(tx *store.Tx, f store.Flake) (bool, error) {
	spec, err := specOf(tx, f.RunID)
	if err != nil {
		return true, err
	}
	// As in a baseline, a repository may have the private submodules of its own builds.
	if len(spec.PrivateSubmodules) > 0 && spec.Repository.ID != f.RepositoryID {
		return true, nil
	}
	hidden := slices.ContainsFunc(spec.Checkouts, func(c ci.Checkout) bool {
		if c.Repository.ID == f.RepositoryID {
			return false
		}
		now, readErr := tx.Repository(c.Repository.ID)
		err = errors.Join(err, store.IgnoreNotFound(readErr))
		return c.Private || now.Private
	})
	return hidden, err
}

// Set carries out a thread's `quarantine` or `unquarantine`.
func Set(tx *store.Tx, thread store.ThreadID, e labels.SetQuarantine) error {
	q := store.Quarantine{
		TestID: store.TestID{RepositoryID: thread.RepositoryID, Test: e.Test}, Number: thread.Number, CommentID: e.Comment, AskedAt: e.At,
		Login: e.By, Reason: store.Text(e.Reason), EndsAt: e.EndsAt, CleanSince: tx.Now(),
	}
	if e.EndsAt.IsZero() {
		q.ReleasedAt = tx.Now()
	}
	return tx.SaveQuarantine(q)
}

// Withdraw ends the quarantine that a comment asked for, unless another has taken its place.
func Withdraw(tx *store.Tx, thread store.ThreadID, e labels.WithdrawQuarantine) error {
	quarantines, err := tx.LockQuarantines(thread.RepositoryID)
	for _, q := range quarantines {
		if q.Test == e.Test && q.Number == thread.Number && q.CommentID == e.Comment {
			q.ReleasedAt = tx.Now()
			return tx.SaveQuarantine(q)
		}
	}
	return err
}
