package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// sweepOverlap covers the time that an update takes to show in GitHub's lists.
	sweepOverlap = 2 * time.Minute
	// sweepRetry is how soon a sweep that failed is tried again.
	sweepRetry = 30 * time.Second
	// freshInstallation is how long after an installation its own date is trusted
	// over the time at which the bot first saw it. Later, the database must be new,
	// and someone else has answered the comments in between.
	freshInstallation = 24 * time.Hour
	// watchEvery is how often a watched pull request is read, in case its news was lost.
	watchEvery = time.Hour
)

func (b *Bot) keepSweeping(ctx context.Context) {
	every := cmp.Or(b.options.Poll, DefaultSweep)
	// Each start sweeps, to find what happened while the server was down.
	for ours, away := true, true; ; {
		wait := every
		if ours {
			err := b.Sweep(ctx)
			if err == nil && away {
				err = b.retryParked(ctx)
			}
			if away = err != nil; away && ctx.Err() == nil {
				b.log.Warn("the sweep failed and will be tried again", zap.Error(err))
				wait = min(every, sweepRetry)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-b.sweepNow:
			ours = true
			continue
		case <-time.After(wait):
		}
		ours = b.unapplied.Load() || b.takeTurn(ctx, "sweep", wait)
	}
}

// Sweep asks GitHub where the App is installed and which threads have changed,
// and has each of those read again. It finds what no webhook brought.
func (b *Bot) Sweep(ctx context.Context) error {
	b.sweeping.Lock()
	defer b.sweeping.Unlock()
	started := b.now()
	if err := b.finishReload(ctx); err != nil {
		return err
	}
	if _, err := b.github.Identity(ctx); err != nil {
		return err
	}
	// What a webhook adds from here on may be missing from the lists.
	before, err := b.repositories(ctx)
	if err != nil {
		return err
	}
	installations, err := b.github.Installations(ctx)
	if err != nil {
		return err
	}
	// found holds the repositories of each installation that could be listed.
	found := map[int64]map[int64]bool{}
	usable := map[int64]bool{}
	for _, installation := range installations {
		usable[installation.ID] = !installation.Suspended
	}
	err = b.setUnreachable(ctx, before, true, func(repo store.Repository) bool { return !usable[repo.InstallationID] })
	for _, installation := range installations {
		found[installation.ID] = nil
		if !installation.Suspended {
			repos, listErr := b.sweepInstallation(ctx, installation)
			found[installation.ID], err = repos, errors.Join(err, listErr)
		}
	}
	err = errors.Join(err, b.stopServing(ctx, func(repo store.Repository) bool {
		repos, installed := found[repo.InstallationID]
		return repo.ServedSince.Before(started.Add(-sweepOverlap)) && (!installed || repos != nil && !repos[repo.ID])
	}), b.checkWatched(ctx), b.sweepBranches(ctx))
	if err == nil {
		b.metrics.lastSweep.SetToCurrentTime()
	}
	return err
}

func (b *Bot) sweepInstallation(ctx context.Context, installation forge.Installation) (map[int64]bool, error) {
	// Read first, so that a list that is older than a webhook does not undo it.
	known, err := b.repositories(ctx)
	if err != nil {
		return nil, err
	}
	repositories, now, err := b.github.Repositories(ctx, installation.ID)
	if err != nil {
		return nil, err
	}
	byID := make(map[int64]store.Repository, len(known))
	unseen := true
	for _, repo := range known {
		byID[repo.ID] = repo
		unseen = unseen && repo.InstallationID != installation.ID
	}
	found, served := map[int64]bool{}, false
	for _, r := range repositories {
		found[r.ID] = true
	}
	err = b.setUnreachable(ctx, known, true, func(repo store.Repository) bool { return repo.InstallationID == installation.ID && !found[repo.ID] })
	for _, r := range repositories {
		seen := sighting{repository: r, installationID: installation.ID, since: now, current: true}
		if age := now.Sub(installation.CreatedAt); unseen && age > 0 && age < freshInstallation {
			seen.since = installation.CreatedAt
		}
		repo, noteErr := b.noteRepository(ctx, byID[r.ID], seen)
		if noteErr == nil && repo.Unreachable {
			noteErr = b.store.Write(ctx, func(tx *store.Tx) error { return tx.SetUnreachable(r.ID, false) })
		}
		if noteErr == nil && !repo.ServedSince.IsZero() {
			served, noteErr = true, errors.Join(b.sweepRepository(ctx, repo), b.sweepSilent(ctx, repo))
		}
		if noteErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.FullName, noteErr))
		}
	}
	if served {
		err = errors.Join(err, b.pinLogins(ctx, installation.ID))
	}
	return found, err
}

func (b *Bot) sweepRepository(ctx context.Context, repo store.Repository) error {
	since := repo.ServedSince.Truncate(time.Second)
	if swept := repo.SweptAt.Add(-sweepOverlap); swept.After(since) {
		since = swept
	}
	list, now, err := b.clientOf(repo).UpdatedThreads(ctx, since)
	if err != nil {
		return err
	}
	identity, err := b.github.Identity(ctx)
	if err != nil {
		return err
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		for _, thread := range list.Threads {
			if !thread.IsPullRequest && strings.EqualFold(thread.Author.Login, identity.BotLogin) {
				continue
			}
			id := store.ThreadID{RepositoryID: repo.ID, Number: thread.Number}
			listedAt, err := tx.ListedAt(id)
			// Times are whole seconds, so a change in the second of the last read may have been missed.
			if err == nil && !thread.UpdatedAt.Before(listedAt) {
				err = inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: thread.IsPullRequest})
			}
			if err != nil {
				return err
			}
		}
		return errors.Join(tx.ResumeDeferred(repo.ID), tx.MarkSwept(repo.ID, now))
	})
}

// pinLogins ties each configured login to its account before anyone can take it over.
func (b *Bot) pinLogins(ctx context.Context, installationID int64) error {
	if err := b.people.refresh(ctx); err != nil {
		return err
	}
	for _, login := range b.people.unpinned() {
		user, err := b.github.UserByLogin(ctx, installationID, login)
		if errors.Is(err, forge.ErrNotFound) {
			b.log.Warn("the configuration names an account that does not exist; whoever registers it gets its rights",
				zap.String("login", login))
			b.people.markAbsent(login)
			continue
		}
		if err == nil {
			_, err = b.people.pin(ctx, login, user.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkWatched reads the pull requests that threads wait for, which may be in
// repositories that send no webhooks.
func (b *Bot) checkWatched(ctx context.Context) error {
	var watches []store.Watch
	err := b.store.Write(ctx, func(tx *store.Tx) (err error) {
		watches, err = tx.TakeStaleWatches(watchEvery)
		return err
	})
	checked := map[string]bool{}
	for _, watch := range watches {
		if !checked[watch.Watched] {
			checked[watch.Watched] = true
			err = errors.Join(err, unlessNotFound(b.checkWatch(ctx, watch)))
		}
	}
	return err
}

func (b *Bot) checkWatch(ctx context.Context, watch store.Watch) error {
	name, digits, _ := strings.Cut(watch.Watched, "#")
	number, err := strconv.Atoi(digits)
	if err != nil {
		return err
	}
	var from store.Repository
	if err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		from, err = tx.Repository(watch.Thread.RepositoryID)
		return err
	}); err != nil || from.ServedSince.IsZero() {
		return err
	}
	ref := commands.Ref{Repo: name, Number: number}
	thread, _, err := b.readOther(ctx, from, ref)
	if err != nil {
		return err
	}
	return b.store.Write(ctx, func(tx *store.Tx) error { return inbox.TellWatchers(tx, ref, labels.ThreadState(thread.State)) })
}
