// Package sweep finds what no webhook brought, by asking GitHub what has changed.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/repos"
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
)

// Sweeper sweeps now and then, on one replica at a time.
type Sweeper struct {
	Store   *store.Store
	GitHub  *forge.App
	Repos   *repos.Directory
	Metrics *metrics.Set
	Log     *zap.Logger
	Every   time.Duration
	// Polling says that no webhook comes, so that the sweep is all there is.
	Polling bool
	// Requests cuts short the wait for the next sweep.
	Requests <-chan struct{}
	// EachRepository are further steps for every served repository, and AtEnd for the whole sweep.
	EachRepository []func(context.Context, store.Repository) error
	AtEnd          []func(context.Context) error
	// While ReloadFailed is set, this replica starts each sweep by calling ApplyConfig again.
	ReloadFailed atomic.Bool
	ApplyConfig  func(context.Context) error

	// running keeps this process to one sweep at a time.
	running sync.Mutex
}

// Run sweeps until ctx ends.
func (s *Sweeper) Run(ctx context.Context) {
	// Each start sweeps, to find what happened while the server was down.
	for ours, wasDown := true, true; ; {
		wait := s.Every
		if ours {
			err := s.Sweep(ctx)
			if err == nil && wasDown {
				// A start or the end of an outage may have mended what failed.
				err = s.Store.Write(ctx, (*store.Tx).RetryParkedNow)
			}
			if wasDown = err != nil; wasDown && ctx.Err() == nil {
				s.Log.Warn("the sweep failed and will be tried again", zap.Error(err))
				wait = min(s.Every, sweepRetry)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-s.Requests:
			ours = true
			continue
		case <-time.After(wait):
		}
		ours = s.ReloadFailed.Load() || lane.ClaimPeriod(ctx, s.Store, "sweep", wait)
	}
}

// Sweep asks GitHub where the App is installed and which threads have changed,
// and has each of those read again.
func (s *Sweeper) Sweep(ctx context.Context) error {
	s.running.Lock()
	defer s.running.Unlock()
	started, err := store.Get(ctx, s.Store, func(tx *store.Tx) (time.Time, error) { return tx.Now(), nil })
	if err != nil {
		return err
	}
	if s.ReloadFailed.Swap(false) {
		if err := s.ApplyConfig(ctx); err != nil {
			s.ReloadFailed.Store(true)
			return err
		}
	}
	if _, err := s.GitHub.Identity(ctx); err != nil {
		return err
	}
	// What a webhook adds from here on may be missing from the lists.
	before, err := s.Repos.All(ctx)
	if err != nil {
		return err
	}
	installations, err := s.GitHub.Installations(ctx)
	if err != nil {
		return err
	}
	// found holds the repositories of each installation that could be listed.
	found := map[int64]map[int64]bool{}
	usable := map[int64]bool{}
	for _, installation := range installations {
		usable[installation.ID] = !installation.Suspended
	}
	err = s.Repos.MarkUnreachable(ctx, before, func(repo store.Repository) bool { return !usable[repo.InstallationID] })
	for _, installation := range installations {
		found[installation.ID] = nil
		if !installation.Suspended {
			listed, listErr := s.sweepInstallation(ctx, installation)
			found[installation.ID], err = listed, errors.Join(err, listErr)
		}
	}
	err = errors.Join(err, s.Repos.StopServing(ctx, func(repo store.Repository) bool {
		listed, installed := found[repo.InstallationID]
		return repo.ServedSince.Before(started.Add(-sweepOverlap)) && (!installed || listed != nil && !listed[repo.ID])
	}), s.checkWatched(ctx))
	for _, step := range s.AtEnd {
		err = errors.Join(err, step(ctx))
	}
	if err == nil {
		s.Metrics.LastSweep.SetToCurrentTime()
	}
	return err
}

func (s *Sweeper) sweepInstallation(ctx context.Context, installation forge.Installation) (map[int64]bool, error) {
	// Read first, so that a list that is older than a webhook does not undo it.
	known, err := s.Repos.All(ctx)
	if err != nil {
		return nil, err
	}
	repositories, now, err := s.GitHub.Repositories(ctx, installation.ID)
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
	err = s.Repos.MarkUnreachable(ctx, known, func(repo store.Repository) bool { return repo.InstallationID == installation.ID && !found[repo.ID] })
	for _, r := range repositories {
		seen := repos.Observation{Repository: r, InstallationID: installation.ID, Since: now, Current: true}
		if age := now.Sub(installation.CreatedAt); unseen && age > 0 && age < freshInstallation {
			seen.Since = installation.CreatedAt
		}
		repo, repoErr := s.Repos.Observe(ctx, byID[r.ID], seen)
		if repoErr == nil && repo.Unreachable {
			repoErr = s.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetUnreachable(r.ID, false) })
		}
		if repoErr == nil && !repo.ServedSince.IsZero() {
			served, repoErr = true, s.sweepRepository(ctx, repo)
			for _, step := range s.EachRepository {
				repoErr = errors.Join(repoErr, step(ctx, repo))
			}
		}
		if repoErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.FullName, repoErr))
		}
	}
	if served {
		err = errors.Join(err, s.Repos.PinLogins(ctx, installation.ID))
	}
	return found, err
}

func (s *Sweeper) sweepRepository(ctx context.Context, repo store.Repository) error {
	since := repo.ServedSince.Truncate(time.Second)
	if swept := repo.SweptAt.Add(-sweepOverlap); swept.After(since) {
		since = swept
	}
	threads, now, err := s.Repos.Client(repo).UpdatedThreads(ctx, since)
	if err != nil {
		return err
	}
	identity, err := s.GitHub.Identity(ctx)
	if err != nil {
		return err
	}
	// To spend the last requests here would stop every answer and veto.
	left := s.Repos.Client(repo).Budget()
	vetoesOnly := !s.Polling && left.IsLow()
	if vetoesOnly {
		s.Log.Warn("few of GitHub's hourly requests are left, so the sweep looks only for vetoes", zap.String("repository", repo.Name), zap.Time("until", left.Reset))
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		for _, thread := range threads {
			if !thread.IsPullRequest && strings.EqualFold(thread.Author.Login, identity.BotLogin) {
				continue
			}
			id := store.ThreadID{RepositoryID: repo.ID, Number: thread.Number}
			listedAt, err := tx.ListedAt(id)
			due := mayBeUnread(thread, listedAt, now)
			if err == nil && due && vetoesOnly {
				due, err = mayNeedVeto(tx, id, thread)
			}
			if err == nil && due {
				err = inbox.EnqueueBehind(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: thread.IsPullRequest})
			}
			if err != nil {
				return err
			}
		}
		if vetoesOnly {
			// The first sweep after the reset finds the other changes again.
			return tx.ResumeDeferred(repo.ID)
		}
		return errors.Join(tx.ResumeDeferred(repo.ID), tx.MarkSwept(repo.ID, now))
	})
}

// mayBeUnread tells whether a thread's last change may be missing from the read at readAt.
func mayBeUnread(thread forge.ThreadSummary, readAt, now time.Time) bool {
	// Times are whole seconds, so a change in the second of the last read may have been missed.
	if !thread.UpdatedAt.Before(readAt) {
		return true
	}
	// The change may be a push, and a read soon after one can show the old head.
	settled := thread.UpdatedAt.Add(labels.HeadLag)
	return thread.IsPullRequest && thread.Open && readAt.Before(settled) && !now.Before(settled)
}

// mayNeedVeto tells whether a listed thread may show a green check. One that is not known to be open may share a green head.
func mayNeedVeto(tx *store.Tx, id store.ThreadID, listed forge.ThreadSummary) (bool, error) {
	if !listed.IsPullRequest {
		return false, nil
	}
	stored, err := tx.Thread(id)
	if err != nil || !stored.Open {
		return listed.Open, store.IgnoreNotFound(err)
	}
	return tx.MayBeGreen(id.RepositoryID, stored.Head)
}

// watchEvery is how often a watched pull request is read, in case its webhook was lost.
const watchEvery = time.Hour

// checkWatched reads the pull requests that threads wait for, which may be in
// repositories that send no webhooks.
func (s *Sweeper) checkWatched(ctx context.Context) error {
	var watches []store.Watch
	err := s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		watches, err = tx.TakeStaleWatches(watchEvery)
		return err
	})
	checked := map[string]bool{}
	for _, watch := range watches {
		if !checked[watch.Watched] {
			checked[watch.Watched] = true
			err = errors.Join(err, forge.IgnoreNotFound(s.checkWatch(ctx, watch)))
		}
	}
	return err
}

func (s *Sweeper) checkWatch(ctx context.Context, watch store.Watch) error {
	name, digits, _ := strings.Cut(watch.Watched, "#")
	number, err := strconv.Atoi(digits)
	if err != nil {
		return err
	}
	from, err := store.Get(ctx, s.Store, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(watch.Thread.RepositoryID) })
	if err != nil || from.ServedSince.IsZero() {
		return err
	}
	ref := commands.Ref{Repo: name, Number: number}
	thread, _, err := s.Repos.ReadPullRequest(ctx, from, ref)
	if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error { return inbox.TellWatchers(tx, ref, labels.ThreadState(thread.State)) })
}
