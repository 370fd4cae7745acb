package series

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Run asks for scheduled builds as their slots come.
func (b *Builder) Run(ctx context.Context) {
	var applied *config.Config
	for {
		cfg := b.Config()
		if err := b.FireSlots(ctx, cfg, cfg != applied); err == nil {
			applied = cfg
		} else if ctx.Err() == nil {
			b.Log.Error("cannot serve the schedules of integration builds", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// FireSlots asks for the builds that are due. It reads first, so that an idle server does not write.
func (b *Builder) FireSlots(ctx context.Context, cfg *config.Config, isNew bool) error {
	due, err := store.Get(ctx, b.Store, func(tx *store.Tx) (bool, error) { return ib.SlotsDue(tx, cfg) })
	if err != nil || !due && !isNew {
		return err
	}
	return b.Store.Write(ctx, func(tx *store.Tx) error {
		if isNew {
			if err := ib.ApplyConfig(tx, cfg); err != nil {
				return err
			}
		}
		return ib.FireSlots(tx, cfg)
	})
}

// HandleEvent asks for the builds that follow a branch, when it is pushed to.
func (b *Builder) HandleEvent(ctx context.Context, event forge.Event, repo store.Repository, _ time.Time) error {
	e, isPush := event.(forge.PushEvent)
	if !isPush {
		return nil
	}
	branch, isBranch := strings.CutPrefix(e.Ref, "refs/heads/")
	var moves []ib.Move
	for _, d := range b.Config().IntegrationBuilds {
		position := slices.IndexFunc(slices.Concat(d.Branches, d.With), func(own config.RepositoryBranch) bool {
			// Where a standing `with` falls back on its default branch, the sweep finds the push.
			return cmp.Or(own.Branch, d.Branches[0].Branch) == branch && (strings.EqualFold(own.Repository, e.Repository.FullName) || strings.EqualFold(own.Repository, repo.PolicyName))
		})
		if d.AfterMerge && position >= 0 {
			moves = append(moves, ib.Move{Definition: d, Position: position, SHA: e.After, Pushed: true})
		}
	}
	if !isBranch || e.Deleted || len(moves) == 0 {
		return nil
	}
	return b.Store.Write(ctx, func(tx *store.Tx) error { return ib.AfterMoves(tx, moves) })
}

// SweepBranches finds the merges that no webhook told of.
func (b *Builder) SweepBranches(ctx context.Context) (err error) {
	var moves []ib.Move
	for _, d := range b.Config().IntegrationBuilds {
		if !d.AfterMerge {
			continue
		}
		// Else each sweep would ask for a build that is then skipped.
		if why, readErr := b.whyNoBuild(ctx, d); why != "" || readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		tips, readErr := b.readTips(ctx, d)
		switch _, notBeside := errors.AsType[*repos.BesideError](readErr); {
		case errors.Is(readErr, forge.ErrNotFound), notBeside:
			// The build will wait, and show which branch is missing.
			moves = append(moves, ib.Move{Definition: d})
		case !errors.Is(readErr, repos.ErrNotServed):
			err = errors.Join(err, readErr)
		}
		for position, tip := range tips {
			moves = append(moves, ib.Move{Definition: d, Position: position, SHA: tip.SHA})
		}
	}
	if len(moves) == 0 {
		return err
	}
	return errors.Join(err, b.Store.Write(ctx, func(tx *store.Tx) error { return ib.AfterMoves(tx, moves) }))
}
