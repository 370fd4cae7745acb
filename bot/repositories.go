package bot

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// policyOf returns the policy of a repository that is served, or nil.
func (b *Bot) policyOf(repo store.Repository) *config.Repository {
	return policyUnder(b.config.Load(), repo)
}

func policyUnder(cfg *config.Config, repo store.Repository) *config.Repository {
	if repo.ServedSince.IsZero() {
		return nil
	}
	return repo.PolicyIn(cfg)
}

// sighting is evidence that the App is installed on a repository.
type sighting struct {
	repository     forge.Repository
	installationID int64
	// since is from when to serve it, if it is not served yet.
	since time.Time
	// current is set unless the evidence may be old, as a thread's webhook may.
	current bool
}

// noteRepository brings what is stored of a repository up to date.
func (b *Bot) noteRepository(ctx context.Context, known store.Repository, seen sighting) (store.Repository, error) {
	repo, r := known, seen.repository
	if r.ID == 0 {
		return known, nil
	}
	repo.ID, repo.InstallationID = r.ID, cmp.Or(seen.installationID, known.InstallationID)
	repo.Name, repo.CloneURL, repo.HTMLURL = r.FullName, cmp.Or(r.CloneURL, known.CloneURL), cmp.Or(r.HTMLURL, known.HTMLURL)
	// A late webhook must not make a private repository public again.
	repo.Private = r.Private || known.Private && !seen.current

	policy, err := b.findPolicy(ctx, repo, r.Owner)
	switch {
	case err != nil:
		return known, err
	case policy == nil || repo.InstallationID == 0:
		repo.ServedSince = time.Time{}
	case repo.ServedSince.IsZero():
		repo.PolicyName, repo.ServedSince = policy.Name, seen.since
		b.log.Info("serving a repository", zap.String("repository", repo.Name))
	default:
		repo.PolicyName = policy.Name
	}
	reason := b.gate.Repository(policy, repo)
	if repo == known && (policy == nil || reason.ReadOnly() || !seen.current || repo.LabelDigest == definitionsDigest(policy)) {
		return repo, nil
	}
	if reason.ReadOnly() && known.ServedSince.IsZero() && !repo.ServedSince.IsZero() {
		b.logSilence(repo, reason)
	}
	err = b.store.Write(ctx, func(tx *store.Tx) error {
		// It may have turned private since it was read.
		if stored, err := tx.Repository(repo.ID); err == nil && stored.Private && !known.Private {
			repo.Private = true
		}
		if err := tx.SaveRepository(repo); err != nil || repo.ServedSince.IsZero() {
			return err
		}
		switch {
		case reason == shadow.InShadow && known.ServedSince.IsZero():
			return tx.Shadow(repo.ID)
		case reason.ReadOnly():
			return nil
		case known.ServedSince.IsZero():
			if err := rereadOpenThreads(tx, repo.ID); err != nil {
				return err
			}
		}
		return oweDefinitions(tx, repo, policy)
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
func (b *Bot) findPolicy(ctx context.Context, repo store.Repository, owner forge.User) (*config.Repository, error) {
	cfg := b.config.Load()
	if policy := cfg.Repository(repo.Name); policy != nil {
		if policy.Name == repo.PolicyName || owner.ID == 0 {
			return policy, nil
		}
		login, _, _ := strings.Cut(strings.ToLower(repo.Name), "/")
		pinned, err := b.people.pin(ctx, login, owner.ID)
		if err != nil || pinned == owner.ID {
			return policy, err
		}
	}
	return cfg.Repository(repo.PolicyName), nil
}

func (b *Bot) noteRepositoryByID(ctx context.Context, seen sighting) error {
	var known store.Repository
	err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		known, err = tx.Repository(seen.repository.ID)
		return err
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	_, err = b.noteRepository(ctx, known, seen)
	return err
}

// stopServing marks repositories as left. Their threads stay, and of what is written
// there before a new installation only vetoes are acted on.
func (b *Bot) stopServing(ctx context.Context, left func(store.Repository) bool) error {
	repos, err := b.repositories(ctx)
	for _, repo := range repos {
		if repo.ServedSince.IsZero() || !left(repo) {
			continue
		}
		b.log.Info("no longer serving a repository", zap.String("repository", repo.Name))
		repo.ServedSince = time.Time{}
		err = errors.Join(err, b.store.Write(ctx, func(tx *store.Tx) error { return tx.SaveRepository(repo) }))
	}
	return err
}

func (b *Bot) repositories(ctx context.Context) (repos []store.Repository, err error) {
	err = b.store.Read(ctx, func(tx *store.Tx) (err error) {
		repos, err = tx.Repositories()
		return err
	})
	return repos, err
}

// installationFor returns the installation on an account. Without one, any
// installation can still read what is public.
func (b *Bot) installationFor(ctx context.Context, account string, fallback int64) (int64, error) {
	repos, err := b.repositories(ctx)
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
