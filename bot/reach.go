package bot

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// hide keeps from the pages those repositories that the App can no longer see, since
// it would not learn of their turning private. Only a sweep shows them again.
func (b *Bot) hide(ctx context.Context, lost func(store.Repository) bool) error {
	repos, err := b.repositories(ctx)
	return errors.Join(err, b.setUnreachable(ctx, repos, true, lost))
}

func (b *Bot) setUnreachable(ctx context.Context, repos []store.Repository, unreachable bool, chosen func(store.Repository) bool) error {
	repos = slices.DeleteFunc(slices.Clone(repos), func(repo store.Repository) bool { return repo.Unreachable == unreachable || !chosen(repo) })
	if len(repos) == 0 {
		return nil
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		for _, repo := range repos {
			if err := tx.SetUnreachable(repo.ID, unreachable); err != nil {
				return err
			}
		}
		return nil
	})
}

// sweepSoon cuts short the wait for the next sweep.
func (b *Bot) sweepSoon() {
	select {
	case b.sweepNow <- struct{}{}:
	default:
	}
}
