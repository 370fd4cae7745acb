package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// keepSchedules asks for scheduled builds as their slots come.
func (b *Bot) keepSchedules(ctx context.Context) {
	var adopted *config.Config
	for {
		cfg := b.config.Load()
		if err := b.fireSlots(ctx, cfg, cfg != adopted); err == nil {
			adopted = cfg
		} else if ctx.Err() == nil {
			b.log.Error("cannot serve the schedules of integration builds", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleLook):
		}
	}
}

// fireSlots reads first, so that an idle server does not write.
func (b *Bot) fireSlots(ctx context.Context, cfg *config.Config, isNew bool) error {
	var due bool
	err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = ib.SlotsDue(tx, cfg)
		return err
	})
	if err != nil || !due && !isNew {
		return err
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		if isNew {
			if err := ib.ApplyConfig(tx, cfg); err != nil {
				return err
			}
		}
		return ib.FireSlots(tx, cfg)
	})
}

// readPush asks for the builds that follow a branch.
func (b *Bot) readPush(ctx context.Context, e forge.PushEvent, repo store.Repository) error {
	branch, isBranch := strings.CutPrefix(e.Ref, "refs/heads/")
	var moves []ib.Move
	for _, d := range b.config.Load().IntegrationBuilds {
		position := slices.IndexFunc(d.Branches, func(own config.RepositoryBranch) bool {
			return own.Branch == branch && (strings.EqualFold(own.Repository, e.Repository.FullName) || strings.EqualFold(own.Repository, repo.PolicyName))
		})
		if d.AfterMerge && position >= 0 {
			moves = append(moves, ib.Move{Definition: d, Position: position, SHA: e.After, Pushed: true})
		}
	}
	if !isBranch || e.Deleted || len(moves) == 0 {
		return nil
	}
	return b.store.Write(ctx, func(tx *store.Tx) error { return ib.AfterMoves(tx, moves) })
}

// sweepBranches finds the merges that no webhook told of.
func (b *Bot) sweepBranches(ctx context.Context) (err error) {
	var moves []ib.Move
	for _, d := range b.config.Load().IntegrationBuilds {
		if !d.AfterMerge {
			continue
		}
		// Else each sweep would ask for a build that is then skipped.
		if why, readErr := b.whyNoBuild(ctx, d); why != "" || readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		tips, readErr := b.readTips(ctx, d)
		switch {
		case errors.Is(readErr, forge.ErrNotFound):
			// The build will wait, and show which branch is missing.
			moves = append(moves, ib.Move{Definition: d})
		case !errors.Is(readErr, errNotServed):
			err = errors.Join(err, readErr)
		}
		for position, tip := range tips {
			moves = append(moves, ib.Move{Definition: d, Position: position, SHA: tip.SHA})
		}
	}
	if len(moves) == 0 {
		return err
	}
	return errors.Join(err, b.store.Write(ctx, func(tx *store.Tx) error { return ib.AfterMoves(tx, moves) }))
}
