package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	fixDatabase    = "check --database, and that this user may reach it"
	maxParkedNamed = 5
)

// checkDatabase tells whether the database can be opened without being migrated.
func (e *checker) checkDatabase(ctx context.Context) (current bool) {
	report := e.reporter("database")
	schema, err := store.Inspect(ctx, e.Database)
	switch {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
	case schema.Applied == 0:
		report(Warning, "no server has used it yet", "start `pleasetest serve`, or give the --database of the one that runs")
	case schema.Applied > schema.Known:
		report(Fault, "a newer pleasetest has written it", "upgrade this program")
	case schema.Applied < schema.Known:
		report(Warning, "an older pleasetest has written it", "back it up and restart the server, which migrates it")
	default:
		report(OK, "it answers, and its schema is current", "")
		return true
	}
	return false
}

// readDatabase opens the database for one read.
func readDatabase[T any](ctx context.Context, location string, read func(*store.Tx) (T, error)) (value T, err error) {
	s, err := store.Open(ctx, location, store.Options{})
	if err != nil {
		return value, err
	}
	value, err = store.Get(ctx, s, read)
	return value, errors.Join(err, s.Close())
}

func (e *checker) checkParked(ctx context.Context, report reporter) {
	parked, err := readDatabase(ctx, e.Database, (*store.Tx).ParkedLanes)
	switch {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
	case len(parked) == 0:
		report(OK, "no thread is parked", "")
	}
	for i, p := range parked {
		if i == maxParkedNamed {
			report(Fault, fmt.Sprintf("and %d more", len(parked)-i), "see `pleasetest parked list`")
			break
		}
		report(Fault, fmt.Sprintf("%s (%s) is parked since %s: %s", p.Title(), p.Kind, p.Since.Format(time.RFC3339), p.Error), fixParked(p))
	}
}

func fixParked(p store.Parked) string {
	retry := "remove the cause, and run `pleasetest parked retry " + p.Title() + "`"
	switch p.Kind {
	case store.VetoLane:
		return "its check may still be green, and let it be merged on GitHub: " + retry
	case store.InboxLane, store.OutboxLane:
		return retry + "; if it can never succeed, find it with `pleasetest parked show " + p.Title() + "` and use `pleasetest parked discard`"
	}
	return retry
}

// checkRestore says nothing of a database that has never been restored.
func (e *checker) checkRestore(ctx context.Context, report reporter) {
	at, timeErr := readDatabase(ctx, e.Database, (*store.Tx).RestoredAt)
	unconfirmed, tokensErr := readDatabase(ctx, e.Database, (*store.Tx).UnconfirmedTokens)
	restored := "the database was restored at " + at.Format(time.RFC3339)
	switch err := cmp.Or(timeErr, tokensErr); {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
	case len(unconfirmed) > 0:
		report(Fault, restored+", and these tokens are refused, as they may have been revoked since the backup: "+strings.Join(unconfirmed, ", "),
			"repeat the revocations, drains and pauses since then, and run `pleasetest token confirm --all`")
	case !at.IsZero():
		report(OK, restored+", and no token waits to be confirmed", "")
	}
}
