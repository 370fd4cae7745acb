// Package repos knows which repositories the App serves, how to reach them, and which accounts the configuration means.
package repos

import (
	"context"
	"errors"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Directory keeps the stored repositories in line with GitHub and the configuration.
type Directory struct {
	Store  *store.Store
	GitHub *forge.App
	Gate   gate.Gate
	Config func() *config.Config
	People *People
	Log    *zap.Logger
	// OnReadOnly commits with the first serving of a repository that is read-only.
	OnReadOnly func(*store.Tx, store.Repository, gate.Reason) error
	// RequestSweep cuts short the wait for the next sweep.
	RequestSweep func()
}

// All returns every repository that the App has seen, served or not.
func (d *Directory) All(ctx context.Context) ([]store.Repository, error) {
	return store.Get(ctx, d.Store, (*store.Tx).Repositories)
}

// Client returns the client for a repository.
func (d *Directory) Client(repo store.Repository) *forge.Repo {
	return d.GitHub.Repo(repo.InstallationID, forge.Repository{ID: repo.ID, FullName: repo.Name})
}

// InstallationFor returns the installation on an account. Without one, any
// installation can still read what is public.
func (d *Directory) InstallationFor(ctx context.Context, account string, fallback int64) (int64, error) {
	repos, err := d.All(ctx)
	found := fallback
	for _, repo := range repos {
		if owner, _, _ := strings.Cut(repo.Name, "/"); !strings.EqualFold(owner, account) {
			continue
		}
		if repo.InstallationID == fallback {
			return fallback, err
		}
		found = repo.InstallationID
	}
	return found, err
}

// ErrNotServed means that a repository is out of the App's reach.
var ErrNotServed = errors.New("the App is not installed there")

// Find finds a repository by its configured name. One that is not served
// can be read through the fallback installation, unless that is 0.
func (d *Directory) Find(ctx context.Context, name string, fallback int64) (repo store.Repository, err error) {
	repo, err = store.Get(ctx, d.Store, func(tx *store.Tx) (store.Repository, error) { return tx.RepositoryNamed(name) })
	switch {
	case store.IgnoreNotFound(err) != nil:
		return repo, err
	case !repo.ServedSince.IsZero() && repo.CloneURL != "":
		return repo, nil
	case !repo.ServedSince.IsZero():
		// An installation's webhook gives no address to clone from.
		name, fallback = repo.Name, repo.InstallationID
	case fallback == 0:
		return repo, ErrNotServed
	}
	owner, _, _ := strings.Cut(name, "/")
	installationID, err := d.InstallationFor(ctx, owner, fallback)
	if err != nil {
		return repo, err
	}
	found, err := d.GitHub.RepositoryByName(ctx, installationID, name)
	return store.Repository{ID: found.ID, InstallationID: installationID, Name: found.FullName, Private: found.Private, CloneURL: found.CloneURL}, err
}

// ReadPullRequest reads a pull request that a thread of the repository from names.
func (d *Directory) ReadPullRequest(ctx context.Context, from store.Repository, ref commands.Ref) (forge.Thread, store.Repository, error) {
	if strings.EqualFold(ref.Repo, from.PolicyName) || strings.EqualFold(ref.Repo, from.Name) {
		thread, err := d.Client(from).PullRequest(ctx, ref.Number)
		return thread, from, err
	}
	owner, _, _ := strings.Cut(ref.Repo, "/")
	installationID, err := d.InstallationFor(ctx, owner, from.InstallationID)
	if err != nil {
		return forge.Thread{}, store.Repository{}, err
	}
	thread, repo, err := d.GitHub.PullRequestByName(ctx, installationID, ref.Repo, ref.Number)
	return thread, store.Repository{
		ID: repo.ID, InstallationID: installationID, Name: repo.FullName, Private: repo.Private, CloneURL: repo.CloneURL,
	}, err
}
