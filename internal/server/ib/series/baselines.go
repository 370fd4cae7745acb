package series

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Baselines chooses under the configuration in force.
func (b *Builder) Baselines() triage.Baselines {
	return triage.Baselines{Store: b.Store, Queue: b.Queue, Config: b.Config(), Compare: b.compareWithBase}
}

// compareWithBase asks GitHub how a run's base stands to the commit of an integration build.
func (b *Builder) compareWithBase(ctx context.Context, own queue.Checkout, commit string) (ib.Comparison, error) {
	repo := store.Repository{ID: own.Repository.ID, InstallationID: own.Repository.InstallationID, Name: own.Repository.Name}
	history, err := b.Repos.Client(repo).FirstCommitsBetween(ctx, commit, own.BaseSHA)
	if errors.Is(err, forge.ErrNotFound) {
		// After a rewrite the commit may be gone, or share no history with the base.
		return ib.Comparison{}, nil
	} else if err != nil {
		b.Log.Warn("cannot tell whether a run's base contains the commit of an integration build",
			zap.String("repository", repo.Name), zap.String("base", own.BaseSHA), zap.String("commit", commit), zap.Error(err))
		return ib.Comparison{}, err
	}
	compared := ib.Comparison{MergeBase: history.MergeBase, Count: history.Total}
	for _, c := range history.Commits {
		compared.Listed = append(compared.Listed, ib.ListedCommit(c))
	}
	return compared, nil
}
