package repos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Observation is evidence that the App is installed on a repository.
type Observation struct {
	Repository     forge.Repository
	InstallationID int64
	// Since is from when to serve it, if it is not served yet.
	Since time.Time
	// Current is set unless the evidence may be old, as a thread's webhook may.
	Current bool
}

// Observe brings what is stored of a repository up to date.
func (d *Directory) Observe(ctx context.Context, known store.Repository, seen Observation) (store.Repository, error) {
	repo, r := known, seen.Repository
	if r.ID == 0 {
		return known, nil
	}
	repo.ID, repo.InstallationID = r.ID, cmp.Or(seen.InstallationID, known.InstallationID)
	repo.Name, repo.CloneURL, repo.HTMLURL = r.FullName, cmp.Or(r.CloneURL, known.CloneURL), cmp.Or(r.HTMLURL, known.HTMLURL)
	// A late webhook must not make a private repository public again.
	repo.Private = r.Private || known.Private && !seen.Current

	policy, err := d.findPolicy(ctx, repo, r.Owner)
	switch {
	case err != nil:
		return known, err
	case policy == nil || repo.InstallationID == 0:
		repo.ServedSince = time.Time{}
	case repo.ServedSince.IsZero():
		repo.PolicyName, repo.ServedSince = policy.Name, seen.Since
		d.Log.Info("serving a repository", zap.String("repository", repo.Name))
	default:
		repo.PolicyName = policy.Name
	}
	reason := d.Gate.Repository(policy, repo)
	if repo == known && (policy == nil || reason.ReadOnly() || !seen.Current || repo.LabelDigest == outbox.DefinitionsDigest(policy)) {
		return repo, nil
	}
	err = d.Store.Write(ctx, func(tx *store.Tx) error {
		// It may have turned private since it was read.
		if stored, err := tx.Repository(repo.ID); err == nil && stored.Private && !known.Private {
			repo.Private = true
		}
		if err := tx.SaveRepository(repo); err != nil || repo.ServedSince.IsZero() {
			return err
		}
		switch {
		case reason.ReadOnly() && known.ServedSince.IsZero():
			return d.OnReadOnly(tx, repo, reason)
		case reason.ReadOnly():
			return nil
		case known.ServedSince.IsZero():
			if err := rereadOpenThreads(tx, repo.ID); err != nil {
				return err
			}
		}
		return outbox.EnqueueDefinitions(tx, repo, policy)
	})
	return repo, err
}

// rereadOpenThreads finds the vetoes that were written while a repository was not served.
func rereadOpenThreads(tx *store.Tx, repositoryID int64) error {
	open, err := tx.OpenThreads()
	for _, id := range open {
		if id.RepositoryID == repositoryID {
			pull, readErr := tx.IsPullRequest(id)
			err = errors.Join(err, readErr, inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: pull}))
		}
	}
	return err
}

// findPolicy looks a repository up by its name, and then by the one it had. A
// name counts only under the account that first had the owner's login.
func (d *Directory) findPolicy(ctx context.Context, repo store.Repository, owner forge.User) (*config.Repository, error) {
	cfg := d.Config()
	if policy := cfg.Repository(repo.Name); policy != nil {
		if policy.Name == repo.PolicyName || owner.ID == 0 {
			return policy, nil
		}
		login, _, _ := strings.Cut(strings.ToLower(repo.Name), "/")
		pinned, err := d.People.pin(ctx, login, owner.ID)
		if err != nil || pinned == owner.ID {
			return policy, err
		}
	}
	return cfg.Repository(repo.PolicyName), nil
}

func (d *Directory) observeByID(ctx context.Context, seen Observation) error {
	known, err := store.Get(ctx, d.Store, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(seen.Repository.ID) })
	if store.IgnoreNotFound(err) != nil {
		return err
	}
	_, err = d.Observe(ctx, known, seen)
	return err
}

// StopServing marks repositories as left. Their threads stay, and of what is written
// there before a new installation only vetoes are acted on.
func (d *Directory) StopServing(ctx context.Context, left func(store.Repository) bool) error {
	repos, err := d.All(ctx)
	for _, repo := range repos {
		if repo.ServedSince.IsZero() || !left(repo) {
			continue
		}
		d.Log.Info("no longer serving a repository", zap.String("repository", repo.Name))
		repo.ServedSince = time.Time{}
		err = errors.Join(err, d.Store.Write(ctx, func(tx *store.Tx) error { return tx.SaveRepository(repo) }))
	}
	return err
}

// hide keeps from the pages those repositories that the App can no longer see, since
// it would not learn of their turning private. Only a sweep shows them again.
func (d *Directory) hide(ctx context.Context, lost func(store.Repository) bool) error {
	repos, err := d.All(ctx)
	return errors.Join(err, d.MarkUnreachable(ctx, repos, lost))
}

// MarkUnreachable hides the chosen repositories from the pages.
func (d *Directory) MarkUnreachable(ctx context.Context, repos []store.Repository, chosen func(store.Repository) bool) error {
	repos = slices.DeleteFunc(slices.Clone(repos), func(repo store.Repository) bool { return repo.Unreachable || !chosen(repo) })
	if len(repos) == 0 {
		return nil
	}
	return d.Store.Write(ctx, func(tx *store.Tx) error {
		for _, repo := range repos {
			if err := tx.SetUnreachable(repo.ID, true); err != nil {
				return err
			}
		}
		return nil
	})
}

// HandleEvent takes the webhooks about installations and repositories.
func (d *Directory) HandleEvent(ctx context.Context, event forge.Event, _ store.Repository, receivedAt time.Time) error {
	switch e := event.(type) {
	case forge.InstallationEvent:
		return d.readInstallationEvent(ctx, e, receivedAt)
	case forge.RepositoryEvent:
		if e.Action == "deleted" {
			deleted := func(repo store.Repository) bool { return repo.ID == e.Repository.ID }
			return errors.Join(d.hide(ctx, deleted), d.StopServing(ctx, deleted))
		}
		if e.Action == "publicized" {
			// Webhooks come in any order, so only GitHub's own list can make a repository public.
			d.RequestSweep()
		}
		return d.observeByID(ctx, Observation{Repository: e.Repository, InstallationID: e.InstallationID, Since: receivedAt})
	}
	return nil
}

func (d *Directory) readInstallationEvent(ctx context.Context, e forge.InstallationEvent, receivedAt time.Time) error {
	left := func(repo store.Repository) bool {
		removed := slices.ContainsFunc(e.Removed, func(r forge.Repository) bool { return r.ID == repo.ID })
		return repo.InstallationID == e.InstallationID && (removed || e.Action == "deleted")
	}
	err := errors.Join(d.StopServing(ctx, left), d.hide(ctx, func(repo store.Repository) bool {
		return left(repo) || repo.InstallationID == e.InstallationID && e.Action == "suspend"
	}))
	if e.Action == "deleted" {
		return err
	}
	for _, added := range e.Added {
		err = errors.Join(err, d.observeByID(ctx, Observation{Repository: added, InstallationID: e.InstallationID, Since: receivedAt}))
	}
	if len(e.Added) == 0 && e.Action != "unsuspend" {
		return err
	}
	repos, listErr := d.All(ctx)
	if slices.ContainsFunc(repos, func(repo store.Repository) bool { return repo.Unreachable && repo.InstallationID == e.InstallationID }) {
		d.RequestSweep()
	}
	return errors.Join(err, listErr)
}
