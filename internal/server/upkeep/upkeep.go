// Package upkeep prunes the database, and notices when it has been restored from a backup.
package upkeep

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	every = 5 * time.Minute
	// One round deletes at most pruneBatches times pruneBatch rows of a table.
	pruneBatch   = 500
	pruneBatches = 200
)

// Keeper does the database's periodic tasks.
type Keeper struct {
	Store *store.Store
	Log   *zap.Logger
	// Redeliver asks GitHub for the webhooks that failed.
	Redeliver func(context.Context) error
	// AfterRestore are called in the transaction that finds a restore. Each keeps its own work from being done twice.
	AfterRestore []func(*store.Tx, *Restore) error
}

// Run asks for failed deliveries and prunes: at each start, and then on one replica at a time.
func (k *Keeper) Run(ctx context.Context) {
	var checkpoints sync.WaitGroup
	defer checkpoints.Wait()
	checkpoints.Go(func() { k.keepCheckpoints(ctx) })
	for ours := true; ; {
		if ours {
			if err := k.Redeliver(ctx); err != nil && ctx.Err() == nil {
				k.Log.Warn("failed deliveries could not be asked for, and will be later", zap.Error(err))
			}
			if err := k.Prune(ctx); err != nil && ctx.Err() == nil {
				k.Log.Warn("pruning failed and will be tried again", zap.Error(err))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		ours = lane.ClaimPeriod(ctx, k.Store, "upkeep", every)
	}
}

// Prune deletes old rows. It takes a transaction for each batch, so that deliveries get in between.
func (k *Keeper) Prune(ctx context.Context) (err error) {
	for batch, more := 0, true; more && err == nil && batch < pruneBatches; batch++ {
		err = k.Store.Write(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.Prune(pruneBatch)
			return err
		})
	}
	return err
}
