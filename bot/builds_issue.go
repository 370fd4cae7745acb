package bot

import (
	"context"

	"github.com/pleasetest/pleasetest/internal/ib"
	"github.com/pleasetest/pleasetest/internal/store"
)

func (t *seriesTurn) review(ctx context.Context, build ib.Build) error {
	return t.commit(ctx, func(tx *store.Tx) error { return tx.MarkIBReviewed(build.ID) })
}
