package adopt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// firstReadsPerSweep bounds how many pull requests one sweep has read for the first
	// time, and requestsPerFirstRead is a generous guess at what each costs.
	firstReadsPerSweep   = 100
	requestsPerFirstRead = 25
	// keepMerged is how long a merged pull request stays in the report.
	keepMerged = 14 * 24 * time.Hour
)

// OnReadOnly records that a newly served repository is in shadow, which lasts until its adoption.
func (a *Adopter) OnReadOnly(tx *store.Tx, repo store.Repository, reason gate.Reason) error {
	a.logReadOnly(repo, reason)
	if reason != shadow.InShadow {
		return nil
	}
	return tx.Shadow(repo.ID)
}

func (a *Adopter) logReadOnly(repo store.Repository, reason gate.Reason) {
	log := a.Log.Warn
	if reason == shadow.InShadow {
		log = a.Log.Info
	}
	log("writing nothing to a repository", zap.String("repository", repo.Name), zap.String("why", a.Gate.Explain(reason, repo.Name)))
}

// ApplyConfig stops what was under way in the repositories that a configuration makes read-only.
func (a *Adopter) ApplyConfig(ctx context.Context, cfg *config.Config) error {
	all, err := a.Repos.All(ctx)
	for _, repo := range all {
		reason := a.Gate.Repository(repo.PolicyIn(cfg), repo)
		if !reason.ReadOnly() {
			continue
		}
		if !repo.ServedSince.IsZero() {
			a.logReadOnly(repo, reason)
		}
		err = errors.Join(err, a.stopWriting(ctx, repo, reason))
	}
	return err
}

// stopWriting drops the writes of a read-only repository and cancels its jobs. Shadow also voids its adoption.
func (a *Adopter) stopWriting(ctx context.Context, repo store.Repository, reason gate.Reason) error {
	err := a.Store.Write(ctx, func(tx *store.Tx) error {
		if reason == shadow.InShadow && !repo.Shadowed {
			// The comparisons of an earlier time in shadow are out of date.
			if err := errors.Join(tx.Shadow(repo.ID), tx.DropShadowedPulls(repo.ID)); err != nil {
				return err
			}
		}
		return a.whileReadOnly(tx, repo, func() error { return tx.DropAllWrites(repo.ID, a.Gate.Explain(reason, repo.Name)) })
	})
	if err != nil {
		return err
	}
	return a.Store.Write(ctx, func(tx *store.Tx) error {
		return a.whileReadOnly(tx, repo, func() error { return a.Queue.CancelOwn(tx, repo.ID, "cms-bot is in charge of "+repo.Name) })
	})
}

// whileReadOnly leaves work undone if the repository has been adopted since it was read.
func (a *Adopter) whileReadOnly(tx *store.Tx, repo store.Repository, work func() error) error {
	if why, err := gate.WhyReadOnly(a.Gate, tx, a.Config(), repo.ID, repo.Name); why == "" {
		return err
	}
	return work()
}

// Sweep has the open pull requests of a read-only repository read that no event has
// brought, as far as the rate limit allows. It also ends whatever a slower replica has begun there.
func (a *Adopter) Sweep(ctx context.Context, repo store.Repository) error {
	reason := a.Gate.Repository(repo.PolicyIn(a.Config()), repo)
	if err := a.Gate.CheckConfig(repo.ServedPolicy(a.Config()), repo); err != nil || !reason.ReadOnly() {
		return err
	}
	if err := a.stopWriting(ctx, repo, reason); err != nil {
		return err
	}
	open, err := a.Repos.Client(repo).OpenPullRequests(ctx)
	if err != nil {
		return err
	}
	allowed := a.firstReadsAllowed(repo.InstallationID)
	return a.Store.Write(ctx, func(tx *store.Tx) error {
		unread, err := listShadowed(tx, repo.ID, open)
		for _, number := range unread[:min(len(unread), allowed)] {
			id := store.ThreadID{RepositoryID: repo.ID, Number: number}
			err = errors.Join(err, inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: true}))
		}
		return err
	})
}

// firstReadsAllowed leaves half of the hour's requests to events, and to the installation's other repositories.
func (a *Adopter) firstReadsAllowed(installationID int64) int {
	budget, limited := a.GitHub.Budgets()[installationID]
	if !limited {
		return firstReadsPerSweep
	}
	return min(max(budget.Remaining-budget.Limit/2, 0)/requestsPerFirstRead, firstReadsPerSweep)
}

// listShadowed gives every open pull request a row, drops the rows that have had their time,
// and returns the pull requests that are still to be read.
func listShadowed(tx *store.Tx, repositoryID int64, open []int) (unread []int, err error) {
	rows, err := tx.ShadowedPulls(repositoryID)
	known := make(map[int]store.ShadowedPull, len(rows))
	for _, row := range rows {
		known[row.Number] = row
		if row.Body == "" && !slices.Contains(open, row.Number) || !row.MergedAt.IsZero() && tx.Now().Sub(row.MergedAt) > keepMerged {
			err = errors.Join(err, tx.DropShadowedPull(store.ThreadID{RepositoryID: repositoryID, Number: row.Number}))
		}
	}
	for _, number := range open {
		row, listed := known[number]
		if !listed {
			err = errors.Join(err, tx.SaveShadowedPull(repositoryID, store.ShadowedPull{Number: number}))
		}
		if row.Body == "" {
			unread = append(unread, number)
		}
	}
	return unread, err
}

// Collector counts the repositories that wait for `pleasetest adopt`.
func (a *Adopter) Collector() prometheus.Collector {
	gauge := prometheus.NewDesc("pleasetest_unadopted_repositories", "Repositories that are out of shadow and get no answer until they are adopted.", nil, nil)
	return metrics.FromDatabase(a.Store, func(tx *store.Tx, out metrics.Gauges) error {
		all, err := tx.Repositories()
		if err != nil {
			return err
		}
		count := 0.0
		for _, repo := range all {
			if policy := repo.ServedPolicy(a.Config()); policy != nil && a.Gate.Repository(policy, repo) == shadow.Unadopted {
				count++
			}
		}
		out.Set(gauge, count)
		return nil
	}, gauge)
}
