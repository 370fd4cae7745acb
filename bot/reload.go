package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// redrawBatch is how many threads one transaction wakes.
const redrawBatch = 200

// Reload puts a new configuration in force and redraws the open threads under it.
// It starts no run, and judges no old comment again.
func (b *Bot) Reload(ctx context.Context, cfg *config.Config) error {
	if cfg == nil {
		return errors.New("a configuration is required")
	}
	b.config.Store(cfg)
	err := b.applyConfig(ctx, cfg)
	b.unapplied.Store(err != nil)
	b.sweepSoon()
	return err
}

// finishReload tries again what the database kept a reload from doing, since a check may be green that must not be.
func (b *Bot) finishReload(ctx context.Context) error {
	if !b.unapplied.Swap(false) {
		return nil
	}
	err := b.applyConfig(ctx, b.config.Load())
	if err != nil {
		b.unapplied.Store(true)
	}
	return err
}

// applyConfig brings the database in line with the configuration in force, at a start or a reload.
func (b *Bot) applyConfig(ctx context.Context, cfg *config.Config) error {
	if err := errors.Join(b.silenceRepositories(ctx, cfg), b.people.configure(ctx, cfg)); err != nil {
		return err
	}
	var open []store.ThreadID
	err := b.store.Write(ctx, func(tx *store.Tx) (err error) {
		open, err = tx.OpenThreadsNotUnder(cfg.Fingerprint)
		return errors.Join(err, tx.SaveConfiguration(cfg.Source()))
	})
	for batch := range slices.Chunk(open, redrawBatch) {
		err = errors.Join(err, b.store.Write(ctx, func(tx *store.Tx) (err error) {
			for _, id := range batch {
				err = errors.Join(err, tx.EnqueueMessage(id, inbox.KindReloaded, nil, time.Time{}))
			}
			return err
		}))
	}
	return err
}

// ReloadFile is Reload from a file. If that cannot be used, the last good
// configuration stays in force, and a metric says so until the next reload.
func (b *Bot) ReloadFile(ctx context.Context, path string) error {
	cfg, err := config.Load(path)
	if err != nil {
		b.metrics.badConfig.Set(1)
		return fmt.Errorf("keeping the last good configuration: %w", err)
	}
	b.metrics.badConfig.Set(0)
	return b.Reload(ctx, cfg)
}
