package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const maxParkedNamed = 5

func (e *checker) checkParked(ctx context.Context, report reporter) {
	var parked []store.Parked
	err := e.readDatabase(ctx, func(tx *store.Tx) (err error) {
		parked, err = tx.ParkedLanes()
		return err
	})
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
