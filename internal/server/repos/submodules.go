package repos

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Submodule decides about a repository that a file in namedBy names, as queue.Submodules describes.
// Where no private one could be allowed it asks GitHub nothing, so a stranger's pull request
// neither spends the App's quota nor learns which private repositories there are.
func (d *Directory) Submodule(ctx context.Context, run ci.RunSpec, policy *config.Repository, name, namedBy string) (ci.Checkout, string, error) {
	if own, ok := checkoutNamed(run, name); ok {
		return own, "", nil
	}
	if run.Unasked() || !isListed(policy, name) && !isLinkable(run, policy, name) {
		return ci.Checkout{}, "", nil
	}
	found, err := d.readable(ctx, run, name)
	if err != nil {
		return ci.Checkout{}, "", forge.IgnoreNotFound(err)
	}
	if !found.Private {
		return found, "", nil
	}
	// The name may have been a former one.
	allowed := isListed(policy, name) || isListed(policy, found.Repository.Name)
	if !allowed && isLinkable(run, policy, found.Repository.Name) {
		allowed, err = d.isMeantToRead(ctx, run, found, name, namedBy)
	}
	if !allowed {
		return ci.Checkout{}, ci.WhyUnreadable(name), err
	}
	return found, "", err
}

func checkoutNamed(run ci.RunSpec, name string) (ci.Checkout, bool) {
	return lists.Find(run.Checkouts, func(c ci.Checkout) bool { return strings.EqualFold(c.Repository.Name, name) })
}

func isListed(policy *config.Repository, name string) bool {
	return slices.Contains(policy.Checkout.Private, strings.ToLower(name))
}

// isLinkable is the rule for a private companion.
func isLinkable(run ci.RunSpec, policy *config.Repository, name string) bool {
	owner, _, _ := strings.Cut(strings.ToLower(name), "/")
	ownOwner, _, _ := strings.Cut(strings.ToLower(run.Repository.Name), "/")
	return run.Checkouts[0].Private && (owner == ownOwner || slices.Contains(policy.LinkableOwners, owner))
}

func (d *Directory) readable(ctx context.Context, run ci.RunSpec, name string) (ci.Checkout, error) {
	owner, _, _ := strings.Cut(name, "/")
	own := run.Repository.InstallationID
	installationID, err := d.InstallationFor(ctx, owner, own)
	if err != nil {
		return ci.Checkout{}, err
	}
	found, err := d.GitHub.RepositoryByName(ctx, installationID, name)
	if errors.Is(err, forge.ErrSuspended) && installationID != own {
		installationID = own
		found, err = d.GitHub.RepositoryByName(ctx, own, name)
	}
	return ci.Checkout{
		Repository: ci.Repository{ID: found.ID, Name: found.FullName, InstallationID: installationID}, CloneURL: found.CloneURL, Private: found.Private,
	}, err
}

// isMeantToRead keeps a pull request from reading a private repository just by naming it.
func (d *Directory) isMeantToRead(ctx context.Context, run ci.RunSpec, found ci.Checkout, name, namedBy string) (bool, error) {
	if run.Reads(found.Repository.ID) || run.OnlyMerged() {
		return true, nil
	}
	if named, err := d.mergedCodeNames(ctx, run, name, namedBy); named || err != nil {
		return named, err
	}
	return d.allCanRead(ctx, run, found)
}

// mergedCodeNames reads the .gitmodules of a checkout's base. For a private submodule, whose commit a pull
// request can choose, it reads that of the default branch.
func (d *Directory) mergedCodeNames(ctx context.Context, run ci.RunSpec, name, namedBy string) (bool, error) {
	parent, isCheckout := checkoutNamed(run, namedBy)
	if !isCheckout {
		var ok bool
		parent.Repository, ok = lists.Find(run.PrivateSubmodules, func(r ci.Repository) bool { return strings.EqualFold(r.Name, namedBy) })
		parent.Private = ok
	}
	if !parent.Private {
		return false, nil
	}
	client := d.clientOf(parent.Repository)
	if !isCheckout || run.Unmerged && len(parent.Heads) == 0 {
		repo, err := d.GitHub.RepositoryByName(ctx, parent.Repository.InstallationID, parent.Repository.Name)
		if err == nil {
			parent.CloneURL = repo.CloneURL
			parent.BaseSHA, err = client.BranchTip(ctx, repo.DefaultBranch)
		}
		if err != nil {
			return false, forge.IgnoreNotFound(err)
		}
	}
	file, err := client.Entry(ctx, parent.BaseSHA, ".gitmodules")
	if err != nil || file.Kind != forge.EntryFile || file.Size > gitmodules.MaxBytes {
		return false, err
	}
	text, err := client.Blob(ctx, file)
	return gitmodules.Names(string(text), parent.CloneURL, name), err
}

// allCanRead asks GitHub about the authors of the run's pull requests, and about whoever asked for it in a comment.
func (d *Directory) allCanRead(ctx context.Context, run ci.RunSpec, found ci.Checkout) (bool, error) {
	var logins []string
	for i, checkout := range run.Checkouts {
		numbers := lists.Map(checkout.Heads, func(head ci.Head) int { return head.PullRequest })
		if i == 0 {
			numbers = append(numbers, run.Ahead...)
		}
		for _, number := range numbers {
			pull, err := d.clientOf(checkout.Repository).PullRequest(ctx, number)
			if err != nil {
				return false, forge.IgnoreNotFound(err)
			}
			logins = append(logins, pull.Author.Login)
		}
	}
	if len(logins) == 0 {
		return false, nil // nobody knows who wrote the commit
	}
	if run.Owner.Thread() != 0 && run.Requester != "" {
		logins = append(logins, run.Requester)
	}
	for _, login := range slices.Compact(slices.Sorted(slices.Values(logins))) {
		if permission, err := d.clientOf(found.Repository).Permission(ctx, login); err != nil || permission == forge.PermissionNone {
			return false, forge.IgnoreNotFound(err)
		}
	}
	return true, nil
}

func (d *Directory) clientOf(repo ci.Repository) *forge.Repo {
	return d.GitHub.Repo(repo.InstallationID, forge.Repository{ID: repo.ID, FullName: repo.Name})
}
