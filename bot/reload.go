package bot

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/config"
)

// Reload puts a new configuration in force and renders the open threads under it.
// It starts no run, and judges no old comment again.
func (b *Bot) Reload(ctx context.Context, cfg *config.Config) error {
	if cfg == nil {
		return errors.New("a configuration is required")
	}
	b.config.Store(cfg)
	err := b.applyConfig(ctx)
	// The sweep tries again, since a check may be green that must not be under the new configuration.
	b.sweeper.ReloadFailed.Store(err != nil)
	b.repos.RequestSweep()
	return err
}

// applyConfig brings the database in line with the configuration in force, at a start or a reload.
func (b *Bot) applyConfig(ctx context.Context) error {
	cfg := b.config.Load()
	if err := errors.Join(b.adopter.ApplyConfig(ctx, cfg), b.repos.People.Configure(ctx, cfg)); err != nil {
		return err
	}
	return b.threads.ApplyConfig(ctx, cfg)
}

// ReloadFile is Reload from a file. If that cannot be used, the last good
// configuration stays in force, and a metric says so until the next reload.
func (b *Bot) ReloadFile(ctx context.Context, path string) error {
	cfg, err := config.Load(path)
	if err != nil {
		b.metrics.BadConfig.Set(1)
		return fmt.Errorf("keeping the last good configuration: %w", err)
	}
	b.metrics.BadConfig.Set(0)
	return b.Reload(ctx, cfg)
}
