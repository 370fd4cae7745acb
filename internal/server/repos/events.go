package repos

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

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
