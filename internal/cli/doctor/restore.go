package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// checkRestore says nothing of a database that has never been restored.
func (e *checker) checkRestore(ctx context.Context, report reporter) {
	var at time.Time
	var unconfirmed []string
	err := e.readDatabase(ctx, func(tx *store.Tx) (err error) {
		if at, err = tx.RestoredAt(); err == nil {
			unconfirmed, err = tx.UnconfirmedTokens()
		}
		return err
	})
	restored := "the database was restored at " + at.Format(time.RFC3339)
	switch {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
	case len(unconfirmed) > 0:
		report(Fault, restored+", and these tokens are refused, as they may have been revoked since the backup: "+strings.Join(unconfirmed, ", "),
			"repeat the revocations, drains and pauses since then, and run `pleasetest token confirm --all`")
	case !at.IsZero():
		report(OK, restored+", and no token waits to be confirmed", "")
	}
}
