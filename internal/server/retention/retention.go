// Package retention deletes old history from the database: runs, integration builds, and what
// happened on closed threads. Package queue prunes their files first.
package retention

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	defaultKeep = 90 * 24 * time.Hour
	// batch is how many threads, runs or builds one transaction deletes, so that deliveries get in between.
	batch         = 20
	leftoverBatch = 500
	// cardTimeShown is how far back the queue's page adds up the cards' time.
	cardTimeShown = 8 * 24 * time.Hour
	// A round starts every tenth of the time for which history is kept, within these bounds.
	minPeriod, maxPeriod = 5 * time.Second, time.Hour
)

// Keep is how long history is kept. It is 0, for ever, in an upgraded database whose operator has set no limit.
func Keep(cfg *config.Config, stored store.Storage) time.Duration {
	if stored.Upgraded {
		return cfg.Storage.KeepHistory
	}
	return cmp.Or(cfg.Storage.KeepHistory, defaultKeep)
}

// Pruner deletes what is older than storage.keep_history, and no decision rests on.
type Pruner struct {
	Store  *store.Store
	Queue  *queue.Queue
	Config func() *config.Config
	Log    *zap.Logger
}

// Run prunes at each start, and then on one replica at a time.
func (p *Pruner) Run(ctx context.Context) {
	for last := (time.Time{}); ; {
		period := min(max(cmp.Or(p.Config().Storage.KeepHistory, defaultKeep)/10, minPeriod), maxPeriod)
		if time.Since(last) >= period {
			if last.IsZero() || lane.ClaimPeriod(ctx, p.Store, "retention", period) {
				if err := p.Prune(ctx); err != nil && ctx.Err() == nil {
					p.Log.Warn("old history was not pruned, and will be tried again", zap.Error(err))
				}
			}
			last = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(minPeriod):
		}
	}
}

// round is one pass over all that is old.
type round struct {
	*Pruner
	cfg    *config.Config
	cutoff time.Time
	// These count what has gone.
	threads, runs int
}

// Prune makes one round.
func (p *Pruner) Prune(ctx context.Context) error {
	r := &round{Pruner: p, cfg: p.Config()}
	err := p.Store.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.Storage()
		if keep := Keep(r.cfg, stored); err == nil && keep > 0 {
			r.cutoff = tx.OlderThan(keep)
		}
		return err
	})
	if r.cutoff.IsZero() {
		return err
	}
	// Threads come first, since they hold runs.
	err = errors.Join(r.archiveThreads(ctx), r.pruneRuns(ctx), r.pruneSkippedBuilds(ctx), r.pruneLeftovers(ctx))
	if r.threads+r.runs > 0 {
		p.Log.Info("old history pruned", zap.Int("threads", r.threads), zap.Int("runs", r.runs), zap.Time("before", r.cutoff))
	}
	return err
}

func (r *round) pruneLeftovers(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = r.Store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.PruneLeftovers(r.cutoff, leftoverBatch)
			return err
		})
	}
	return errors.Join(err, r.Store.WriteRepeatable(ctx, func(tx *store.Tx) error {
		if shownFrom := tx.OlderThan(cardTimeShown); shownFrom.Before(r.cutoff) {
			return tx.FoldCardTime(shownFrom)
		}
		return tx.FoldCardTime(r.cutoff)
	}))
}

// inBatches gives a list's items to prune, a batch in each transaction, and counts those that went.
// The list starts after the given item, which is at first the zero value.
func inBatches[T any](ctx context.Context, s *store.Store, list func(tx *store.Tx, after T) ([]T, error), prune func(*store.Tx, T) (bool, error)) (count int, _ error) {
	for last := *new(T); ; {
		items, err := store.Get(ctx, s, func(tx *store.Tx) ([]T, error) { return list(tx, last) })
		if err != nil || len(items) == 0 {
			return count, err
		}
		var pruned int
		err = s.WriteRepeatable(ctx, func(tx *store.Tx) error {
			pruned = 0
			for _, item := range items {
				if gone, err := prune(tx, item); err != nil {
					return err
				} else if gone {
					pruned++
				}
			}
			return nil
		})
		if err != nil {
			return count, err
		}
		count, last = count+pruned, items[len(items)-1]
	}
}
