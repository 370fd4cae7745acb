package ib

import (
	"cmp"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// grace is how long a build may take to start before it is overdue.
const grace = 10 * time.Minute

// Health sums up the configured builds.
type Health struct {
	// Overdue counts those with a slot that has not fired, or a build that cannot start.
	Overdue int
	// Age is the longest time since one had results or was found unchanged, if any was Built.
	Age   time.Duration
	Built bool
}

// Measure returns the health of the builds that are configured.
func Measure(tx *store.Tx, cfg *config.Config) (h Health, err error) {
	clocks, err := tx.IBClocks()
	if err != nil {
		return h, err
	}
	late := tx.Now().Add(-grace)
	for _, d := range cfg.IntegrationBuilds {
		pending, pendingErr := tx.PendingIBs(SeriesOf(d))
		due, dueErr := dueAmong(tx, pending)
		end, endErr := tx.LastIBEnd(SeriesOf(d), d.Target.Arch)
		stored, known := clocks[clockOf(cfg, d)]
		until, untilErr := servedUntil(tx, d, stored)
		if err := cmp.Or(pendingErr, dueErr, endErr, untilErr); err != nil {
			return h, err
		}
		unfired := known && !ScheduleOf(d).Newest(until, late).IsZero()
		// A build that has failed to start counts at once: the next slot may replace it within the grace.
		stuck := slices.ContainsFunc(due, func(b Build) bool {
			return b.State == Waiting && b.Target.Arch == d.Target.Arch && (b.CreatedAt.Before(late) || b.Detail != "") && end.Before(late)
		})
		if unfired || stuck {
			h.Overdue++
		}
		if !end.IsZero() {
			h.Age, h.Built = max(h.Age, tx.Now().Sub(end)), true
		}
	}
	return h, nil
}
