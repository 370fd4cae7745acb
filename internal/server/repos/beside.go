package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// BesideProblem is why a repository of a standing `with` cannot be used, as the end of a sentence.
type BesideProblem string

// The problems.
const (
	BesideUnreadable BesideProblem = "it does not exist, or the App cannot read it"
	BesideNoBranch   BesideProblem = "it lacks the branch to check out"
	BesidePrivate    BesideProblem = "it is private, and this repository is public"
)

// BesideError is a problem that asking GitHub again would not mend.
type BesideError struct {
	With    config.RepositoryBranch
	Problem BesideProblem
}

func (e *BesideError) Error() string {
	name := e.With.Repository
	if e.With.Branch != "" {
		name += " at " + e.With.Branch
	}
	return fmt.Sprintf("every run needs %s beside it, but %s", name, e.Problem)
}

// PinBeside returns the tip of a repository of a standing `with`, for a run of own on the branch base.
func (d *Directory) PinBeside(ctx context.Context, own store.Repository, base string, with config.RepositoryBranch) (ci.Checkout, error) {
	owner, _, _ := strings.Cut(with.Repository, "/")
	installationID, err := d.InstallationFor(ctx, owner, own.InstallationID)
	if err != nil {
		return ci.Checkout{}, err
	}
	return PinBeside(ctx, d.GitHub, installationID, own.Private, base, with)
}

// PinBeside is that of Directory, for a caller that has no database.
func PinBeside(ctx context.Context, app *forge.App, installationID int64, private bool, base string, with config.RepositoryBranch) (ci.Checkout, error) {
	found, err := app.RepositoryByName(ctx, installationID, with.Repository)
	switch {
	case errors.Is(err, forge.ErrNotFound):
		return ci.Checkout{}, &BesideError{with, BesideUnreadable}
	case err != nil:
		return ci.Checkout{}, err
	case found.Private && !private:
		return ci.Checkout{}, &BesideError{with, BesidePrivate}
	}
	// The configured name outlasts a rename, and so does the directory that scripts know.
	checkout := ci.Checkout{
		Repository: ci.Repository{ID: found.ID, Name: with.Repository, InstallationID: installationID},
		CloneURL:   found.CloneURL, Private: found.Private, BaseBranch: cmp.Or(with.Branch, base),
	}
	client := app.Repo(installationID, found)
	checkout.BaseSHA, err = client.BranchTip(ctx, checkout.BaseBranch)
	if errors.Is(err, forge.ErrNotFound) && with.Branch == "" && base != found.DefaultBranch {
		checkout.BaseBranch = found.DefaultBranch
		checkout.BaseSHA, err = client.BranchTip(ctx, checkout.BaseBranch)
	}
	switch {
	case errors.Is(err, forge.ErrNotFound):
		return ci.Checkout{}, &BesideError{with, BesideNoBranch}
	case forge.IsRefusal(err):
		return ci.Checkout{}, &BesideError{with, BesideUnreadable}
	}
	return checkout, err
}

// pinAllBeside is PinBeside for each of a list.
func (d *Directory) pinAllBeside(ctx context.Context, own ci.Checkout, list []config.RepositoryBranch) (pinned []ci.Checkout, _ error) {
	for _, with := range list {
		checkout, err := d.PinBeside(ctx, store.Repository{InstallationID: own.Repository.InstallationID, Private: own.Private}, own.BaseBranch, with)
		if err != nil {
			return nil, err
		}
		pinned = append(pinned, checkout)
	}
	return pinned, nil
}
