// Package series does the part of integration builds that needs GitHub: it pins their commits, tags them, and keeps an issue for a broken branch.
package series

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/investigate"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Builder starts integration builds, and follows up on those that have ended.
type Builder struct {
	Store        *store.Store
	GitHub       *forge.App
	Queue        *queue.Queue
	Baselines    *baseline.Baselines
	Flaky        *flaky.Tracker
	Investigator *investigate.Investigator
	Repos        *repos.Directory
	Gate         gate.Gate
	Config       func() *config.Config
	Log          *zap.Logger
}

// Lane works on one series of builds at a time.
func (b *Builder) Lane() lane.Handler {
	return lane.Handler{Kind: store.BuildLane, Workers: 4, Handle: b.handle}
}

// whyNoBuild is empty unless an integration build belongs to a read-only repository.
func (b *Builder) whyNoBuild(ctx context.Context, d *config.IntegrationBuild) (string, error) {
	return store.Get(ctx, b.Store, func(tx *store.Tx) (string, error) {
		return gate.WhyReadOnly(b.Gate, tx, b.Config(), 0, d.Repository())
	})
}

// handle starts the builds that wait and reviews those that have ended.
// One that fails holds up no other, and is tried again.
func (b *Builder) handle(ctx context.Context, claim *lane.Claim) error {
	due, err := store.Get(ctx, b.Store, func(tx *store.Tx) ([]ib.Build, error) { return ib.Due(tx, claim.Lane) })
	working, stop := claim.KeepAlive(ctx)
	defer stop()
	for _, build := range due {
		serve := b.afterEnd
		if build.State == ib.Waiting {
			serve = b.start
		}
		if failure := serve(working, claim, build); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", build.Name, failure))
		}
	}
	if stop(); err != nil {
		return err
	}
	return claim.Commit(ctx, func(tx *store.Tx) error {
		var end store.Ending
		due, err := ib.Due(tx, claim.Lane)
		if len(due) > 0 {
			end.DueAt = tx.Now()
		}
		return errors.Join(err, claim.Release(tx, end))
	})
}

// afterEnd begins the searches for what a build newly fails, has the pull requests whose failures it has fixed say so, and reviews it.
func (b *Builder) afterEnd(ctx context.Context, claim *lane.Claim, build ib.Build) error {
	if err := b.Flaky.Review(ctx, build); err != nil {
		return err
	}
	if err := b.Investigator.BeginBuild(ctx, claim, build); err != nil {
		return err
	}
	// Advice must not hold up the issue for a broken branch.
	if err := b.Baselines.NoteFixes(ctx, build); err != nil {
		b.Log.Warn("pull requests were not told of what an integration build fixed", zap.String("name", build.Name), zap.Error(err))
	}
	return b.review(ctx, claim, build)
}

func (b *Builder) start(ctx context.Context, claim *lane.Claim, build ib.Build) error {
	cfg := b.Config()
	definition := build.Definition(cfg)
	if definition == nil {
		return claim.Commit(ctx, func(tx *store.Tx) error { return ib.Skip(tx, build.ID, "the configuration no longer has this build") })
	}
	if why, err := b.whyNoBuild(ctx, definition); err != nil {
		return err
	} else if why != "" {
		return claim.Commit(ctx, func(tx *store.Tx) error { return ib.Skip(tx, build.ID, why) })
	}
	source, failure := b.readSource(ctx, cfg.Repository(definition.Repository()), definition, build)
	if failure != nil {
		return errors.Join(failure, claim.Commit(ctx, func(tx *store.Tx) error { return ib.Delay(tx, build.ID, store.Text(failure.Error())) }))
	}
	var started ib.Build
	err := claim.Commit(ctx, func(tx *store.Tx) (err error) {
		if started, err = ib.Start(tx, b.Queue, cfg, build.ID, source); err != nil {
			return err
		}
		return b.enqueueTags(tx, started)
	})
	if err == nil && started.ID != 0 {
		b.Log.Info("integration build", zap.String("repository", started.Series.Repository), zap.String("name", started.Name),
			zap.Stringer("target", started.Target), zap.String("state", string(started.State)), zap.String("detail", started.Detail))
	}
	return err
}

// readSource returns the commits to build, and the pipeline file in them.
func (b *Builder) readSource(ctx context.Context, policy *config.Repository, d *config.IntegrationBuild, build ib.Build) (source ib.Source, err error) {
	tips, err := b.readTips(ctx, d)
	if err != nil || !policy.PipelineFile.MayReplace(d.Pipeline) {
		return ib.Source{Commits: tips}, err
	}
	if source.Commits, err = store.Get(ctx, b.Store, func(tx *store.Tx) ([]ib.Commit, error) { return ib.Pins(tx, build, tips) }); err != nil {
		return source, err
	}
	own, path := source.Commits[0], policy.PipelineFile.Path
	if source.File, err = repos.ReadPipelineFile(ctx, clientOf(b.GitHub, own), path, own.SHA, nil); err != nil {
		return source, fmt.Errorf("cannot read %s of %s: %w", path, own.Repository, err)
	}
	return source, nil
}

// readTips returns where each of a build's branches is now, and then each of its standing `with`.
func (b *Builder) readTips(ctx context.Context, d *config.IntegrationBuild) ([]ib.Commit, error) {
	var tips []ib.Commit
	var installationID int64
	for _, branch := range d.Branches {
		repo, err := b.Repos.Find(ctx, branch.Repository, installationID)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", branch.Repository, err)
		}
		sha, err := b.Repos.Client(repo).BranchTip(ctx, branch.Branch)
		if err != nil {
			return nil, fmt.Errorf("cannot read the branch %s of %s: %w", branch.Branch, repo.Name, err)
		}
		tips = append(tips, ib.Commit{
			RepositoryID: repo.ID, InstallationID: repo.InstallationID, Repository: repo.Name, Private: repo.Private,
			CloneURL: repo.CloneURL, Branch: branch.Branch, SHA: sha,
		})
		installationID = tips[0].InstallationID
	}
	own := store.Repository{InstallationID: installationID, Private: tips[0].Private}
	for _, with := range d.With {
		c, err := b.Repos.PinBeside(ctx, own, tips[0].Branch, with)
		if err != nil {
			return nil, err
		}
		tips = append(tips, ib.Commit{
			RepositoryID: c.Repository.ID, InstallationID: c.Repository.InstallationID, Repository: c.Repository.Name, Private: c.Private,
			CloneURL: c.CloneURL, Branch: c.BaseBranch, SHA: c.BaseSHA,
		})
	}
	return tips, nil
}

func clientOf(github *forge.App, c ib.Commit) *forge.Repo {
	return github.Repo(c.InstallationID, forge.Repository{ID: c.RepositoryID, FullName: c.Repository})
}
