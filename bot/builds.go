package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// seriesTurn is one turn on a series of integration builds.
type seriesTurn struct {
	*Bot
	claim store.Claim
	cfg   *config.Config
}

// serveSeries starts the builds that wait and reviews those that have ended.
// One that fails holds up no other, and is tried again.
func (b *Bot) serveSeries(ctx context.Context, claim store.Claim) error {
	t := &seriesTurn{Bot: b, claim: claim, cfg: b.config.Load()}
	var due []ib.Build
	err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = ib.Due(tx, claim)
		return err
	})
	working, stop := b.keepClaim(ctx, claim)
	defer stop()
	for _, build := range due {
		serve := t.afterEnd
		if build.State == ib.Waiting {
			serve = t.start
		}
		if failure := serve(working, build); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", build.Name, failure))
		}
	}
	if stop(); err != nil {
		return err
	}
	return t.commit(ctx, func(tx *store.Tx) error {
		var end store.Ending
		due, err := ib.Due(tx, claim)
		if len(due) > 0 {
			end.DueAt = tx.Now()
		}
		return errors.Join(err, tx.Release(claim, end))
	})
}

func (t *seriesTurn) commit(ctx context.Context, work func(*store.Tx) error) error {
	return t.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Renew(t.claim, t.lease()); err != nil {
			return err
		}
		return work(tx)
	})
}

// afterEnd has the pull requests whose failures a build has fixed say so, and reviews it.
func (t *seriesTurn) afterEnd(ctx context.Context, build ib.Build) error {
	err := t.baselines().NoteFixes(ctx, build, func(tx *store.Tx, run queue.Run) error {
		return inbox.Wake(tx, store.ThreadID{RepositoryID: run.Owner.RepositoryID, Number: run.Owner.Number})
	})
	// Advice must not hold up the issue for a broken branch.
	if err != nil {
		t.log.Warn("pull requests were not told of what an integration build fixed", zap.String("name", build.Name), zap.Error(err))
	}
	return t.review(ctx, build)
}

func (t *seriesTurn) start(ctx context.Context, build ib.Build) error {
	definition := build.Definition(t.cfg)
	if definition == nil {
		return t.commit(ctx, func(tx *store.Tx) error { return ib.Skip(tx, build.ID, "the configuration no longer has this build") })
	}
	if why, err := t.whyNoBuild(ctx, definition); err != nil {
		return err
	} else if why != "" {
		return t.commit(ctx, func(tx *store.Tx) error { return ib.Skip(tx, build.ID, why) })
	}
	tips, failure := t.readTips(ctx, definition)
	if failure != nil {
		return errors.Join(failure, t.commit(ctx, func(tx *store.Tx) error { return ib.Delay(tx, build.ID, storableText(failure.Error())) }))
	}
	var started ib.Build
	err := t.commit(ctx, func(tx *store.Tx) (err error) {
		if started, err = ib.Start(tx, t.queue, t.cfg, build.ID, tips); err != nil {
			return err
		}
		return t.oweTags(tx, started)
	})
	if err == nil && started.ID != 0 {
		t.log.Info("integration build", zap.String("repository", started.Series.Repository), zap.String("name", started.Name),
			zap.Stringer("target", started.Target), zap.String("state", string(started.State)), zap.String("detail", started.Detail))
	}
	return err
}

// errNotServed means that a build's first repository is out of the App's reach.
var errNotServed = errors.New("the App is not installed there")

// readTips returns where each of a build's branches is now.
func (b *Bot) readTips(ctx context.Context, d *config.IntegrationBuild) ([]ib.Commit, error) {
	var tips []ib.Commit
	var installationID int64
	for _, branch := range d.Branches {
		repo, err := b.builtRepository(ctx, branch.Repository, installationID)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", branch.Repository, err)
		}
		sha, err := b.clientOf(repo).BranchTip(ctx, branch.Branch)
		if err != nil {
			return nil, fmt.Errorf("cannot read the branch %s of %s: %w", branch.Branch, repo.Name, err)
		}
		tips = append(tips, ib.Commit{
			RepositoryID: repo.ID, InstallationID: repo.InstallationID, Repository: repo.Name, Private: repo.Private,
			CloneURL: repo.CloneURL, Branch: branch.Branch, SHA: sha,
		})
		installationID = tips[0].InstallationID
	}
	return tips, nil
}

// builtRepository finds a repository by its configured name. One that is not served
// can be read through the fallback installation, which a build's first has none of.
func (b *Bot) builtRepository(ctx context.Context, name string, fallback int64) (repo store.Repository, err error) {
	err = b.store.Read(ctx, func(tx *store.Tx) (err error) {
		repo, err = tx.RepositoryNamed(name)
		return err
	})
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return repo, err
	case !repo.ServedSince.IsZero() && repo.CloneURL != "":
		return repo, nil
	case !repo.ServedSince.IsZero():
		// An installation's webhook gives no address to clone from.
		name, fallback = repo.Name, repo.InstallationID
	case fallback == 0:
		return repo, errNotServed
	}
	owner, _, _ := strings.Cut(name, "/")
	installationID, err := b.installationFor(ctx, owner, fallback)
	if err != nil {
		return repo, err
	}
	found, err := b.github.RepositoryByName(ctx, installationID, name)
	return store.Repository{ID: found.ID, InstallationID: installationID, Name: found.FullName, Private: found.Private, CloneURL: found.CloneURL}, err
}

func (b *Bot) clientOfCommit(c ib.Commit) *forge.Repo {
	return b.clientOf(store.Repository{ID: c.RepositoryID, InstallationID: c.InstallationID, Name: c.Repository})
}
