package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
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

// silenceRepositories stops what was under way in those that a configuration silences.
func (b *Bot) silenceRepositories(ctx context.Context, cfg *config.Config) error {
	repos, err := b.repositories(ctx)
	for _, repo := range repos {
		reason := b.gate.Repository(repo.PolicyIn(cfg), repo)
		if !reason.ReadOnly() {
			continue
		}
		if !repo.ServedSince.IsZero() {
			b.logSilence(repo, reason)
		}
		err = errors.Join(err, b.hush(ctx, repo, reason))
	}
	return err
}

// hush drops what a silent repository owes and cancels its jobs. Shadow also voids its adoption.
func (b *Bot) hush(ctx context.Context, repo store.Repository, reason gate.Reason) error {
	err := b.store.Write(ctx, func(tx *store.Tx) error {
		if reason == shadow.InShadow && !repo.Shadowed {
			// The comparisons of an earlier time in shadow are out of date.
			if err := errors.Join(tx.Shadow(repo.ID), tx.DropShadowedPulls(repo.ID)); err != nil {
				return err
			}
		}
		return b.whileSilent(tx, repo, func() error { return tx.DropAllWrites(repo.ID, b.gate.Explain(reason, repo.Name)) })
	})
	if err != nil {
		return err
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		return b.whileSilent(tx, repo, func() error { return b.queue.CancelOwn(tx, repo.ID, "cms-bot is in charge of "+repo.Name) })
	})
}

// whileSilent leaves work undone if the repository has been adopted since it was read.
func (b *Bot) whileSilent(tx *store.Tx, repo store.Repository, work func() error) error {
	if why, err := b.whySilent(tx, repo.ID, repo.Name); why == "" {
		return err
	}
	return work()
}

// sweepSilent has the open pull requests of a silent repository read that no event has
// brought, as far as the rate limit allows. It also ends whatever a slower replica has begun there.
func (b *Bot) sweepSilent(ctx context.Context, repo store.Repository) error {
	reason := b.gate.Repository(repo.PolicyIn(b.config.Load()), repo)
	if err := checkReloaded(b.policyOf(repo), repo); err != nil || !reason.ReadOnly() {
		return err
	}
	if err := b.hush(ctx, repo, reason); err != nil {
		return err
	}
	open, err := b.clientOf(repo).OpenPullRequests(ctx)
	if err != nil {
		return err
	}
	allowed := b.firstReadsAllowed(repo.InstallationID)
	return b.store.Write(ctx, func(tx *store.Tx) error {
		unread, err := listShadowed(tx, repo.ID, open)
		for _, number := range unread[:min(len(unread), allowed)] {
			id := store.ThreadID{RepositoryID: repo.ID, Number: number}
			err = errors.Join(err, inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: true}))
		}
		return err
	})
}

// firstReadsAllowed leaves half of the hour's requests to events, and to the installation's other repositories.
func (b *Bot) firstReadsAllowed(installationID int64) int {
	budget, limited := b.github.Budgets()[installationID]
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
