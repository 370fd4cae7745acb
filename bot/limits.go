package bot

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// githubWritesPerMinute is github.com's limit. Pacing above it says that the server has other rules.
	githubWritesPerMinute = 80
	// mergeEvery is what GitHub advises for one repository.
	mergeEvery = time.Minute
)

// sharedLimits keeps GitHub's rate limits in the database, so that all replicas
// wait when one is told to. Without the database, each still keeps its own.
type sharedLimits struct{ *Bot }

func limitName(installationID int64) string { return fmt.Sprint("installation ", installationID) }

func (l sharedLimits) Wait(ctx context.Context, installationID int64) (wait time.Duration) {
	err := l.store.Read(ctx, func(tx *store.Tx) error {
		until, err := tx.WaitEnds(limitName(installationID))
		if !until.IsZero() {
			wait = until.Sub(tx.Now())
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("cannot read the other replicas' rate limits", zap.Error(err))
	}
	return wait
}

func (l sharedLimits) Impose(ctx context.Context, installationID int64, wait time.Duration) {
	err := l.store.Write(ctx, func(tx *store.Tx) error { return tx.WaitUntil(limitName(installationID), tx.Now().Add(wait)) })
	if err != nil {
		l.log.Warn("cannot tell the other replicas of a rate limit", zap.Error(err))
	}
}

func (s *sender) spacesMerges() bool {
	return !s.options.Unpaced && s.config.Load().Pacing.PerMinute <= githubWritesPerMinute
}

func (s *sender) mergesName() string { return fmt.Sprint("merges in ", s.repo.ID) }

// awaitMergeTurn takes the repository's turn to merge. Spending from the budget
// in the same transaction has already made replicas come one at a time.
func (s *sender) awaitMergeTurn(tx *store.Tx) error {
	if s.owed.Kind != writeMerge || !s.spacesMerges() {
		return nil
	}
	until, err := tx.WaitEnds(s.mergesName())
	if err != nil {
		return err
	}
	if !until.IsZero() {
		return errPaced{until}
	}
	return s.delayNextMerge(tx)
}

func (s *sender) delayNextMerge(tx *store.Tx) error {
	if !s.spacesMerges() {
		return nil
	}
	return tx.WaitUntil(s.mergesName(), tx.Now().Add(mergeEvery))
}
