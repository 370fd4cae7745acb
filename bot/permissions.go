package bot

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/forge"
	"github.com/pleasetest/pleasetest/internal/letters"
	"github.com/pleasetest/pleasetest/internal/store"
)

// errUngranted stops a write until the installation may make it.
type errUngranted struct{ permission string }

func (e errUngranted) Error() string {
	return "the App's installation lacks " + e.permission + ": write; see `pleasetest doctor`"
}

// neededPermission is empty for tags and the issues of builds. Their refusal is final, so
// that it holds up no other build: a tag's is kept with its build, and the next build writes the issue again.
func (s *sender) neededPermission() string {
	switch {
	case s.owed.Kind == writeCheck:
		return forge.PermissionChecks
	case s.owed.Kind == writeDefinitions:
		return forge.PermissionIssues
	case s.id.Number == 0:
		return ""
	case s.pullRequest:
		return forge.PermissionPullRequests
	}
	return forge.PermissionIssues
}

// checkPermission asks the token, which spends nothing of the write budget.
func (s *sender) checkPermission(ctx context.Context) error {
	permission := s.neededPermission()
	if permission == "" {
		return nil
	}
	granted, err := s.client.MayWrite(ctx, permission)
	if err == nil && !granted {
		return errUngranted{permission}
	}
	return withoutRefusal(err)
}

// dispatchIfGranted sends the write in hand, or keeps it for when it may be sent.
func (s *sender) dispatchIfGranted(ctx context.Context) error {
	err := s.checkPermission(ctx)
	if err == nil {
		err = s.dispatchOwed(ctx)
	}
	if isRefusal(err) {
		// The permission may have been withdrawn since the token was issued.
		if lacking := s.checkPermission(ctx); lacking != nil {
			err = lacking
		}
	}
	if _, ungranted := errors.AsType[errUngranted](err); !ungranted {
		return err
	}
	// These two step aside, since the writes behind them need another permission. A sweep owes them again.
	switch s.owed.Kind {
	case writeCheck:
		s.afterwards = func(tx *store.Tx) error { return tx.Shelve(s.id, letters.KindCheckOverwritten, nil) }
	case writeDefinitions:
		s.afterwards = func(tx *store.Tx) error {
			_, err := tx.SetLabelDigest(s.repo.ID, "")
			return err
		}
	default:
		return err
	}
	return nil
}

// stillShelved is the kind of letter that an installation could not yet act on, if any.
func stillShelved(installation forge.Installation) string {
	if installation.Permissions.MayWrite(forge.PermissionChecks) {
		return ""
	}
	return letters.KindCheckOverwritten
}
