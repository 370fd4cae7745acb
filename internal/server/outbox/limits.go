package outbox

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// SharedLimits keeps GitHub's rate limits in the database, so that all replicas
// wait when one is told to. Without the database, each still keeps its own.
type SharedLimits struct {
	Store *store.Store
	Log   *zap.Logger
}

func limitName(installationID int64) string { return fmt.Sprint("installation ", installationID) }

// Wait returns how long an installation must still make no request.
func (l SharedLimits) Wait(ctx context.Context, installationID int64) (wait time.Duration) {
	err := l.Store.Read(ctx, func(tx *store.Tx) error {
		until, err := tx.WaitEnds(limitName(installationID))
		if !until.IsZero() {
			wait = until.Sub(tx.Now())
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		l.Log.Warn("cannot read the other replicas' rate limits", zap.Error(err))
	}
	return wait
}

// Impose records a wait that GitHub has asked for.
func (l SharedLimits) Impose(ctx context.Context, installationID int64, wait time.Duration) {
	err := l.Store.Write(ctx, func(tx *store.Tx) error { return tx.WaitUntil(limitName(installationID), tx.Now().Add(wait)) })
	if err != nil {
		l.Log.Warn("cannot tell the other replicas of a rate limit", zap.Error(err))
	}
}
