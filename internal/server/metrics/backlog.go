package metrics

import (
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	backlogItems = prometheus.NewDesc("pleasetest_backlog_items", "Messages or writes that wait and are not parked.", []string{"lane"}, nil)
	backlogAge   = prometheus.NewDesc("pleasetest_backlog_age_seconds", "Age of the oldest message or write that waits and is not parked.", []string{"lane"}, nil)
	failingLanes = prometheus.NewDesc("pleasetest_failing_threads", "Threads whose last work failed.", []string{"lane"}, nil)
	parkedLanes  = prometheus.NewDesc("pleasetest_parked_threads", "Threads that always fail, and were set aside.", []string{"lane"}, nil)
	rateLeft     = prometheus.NewDesc("pleasetest_github_rate_remaining", "Requests left of GitHub's hourly limit.", []string{"installation"}, nil)
	rateLimit    = prometheus.NewDesc("pleasetest_github_rate_limit", "GitHub's hourly limit on requests.", []string{"installation"}, nil)
	databaseUp   = prometheus.NewDesc("pleasetest_database_up", "1 if this scrape could read the database.", nil, nil)
)

// Backlog returns a collector of the work that waits, and of what is left of GitHub's limits.
func Backlog(s *store.Store, github *forge.App, cfg func() *config.Config, now func() time.Time) prometheus.Collector {
	gauges := []*prometheus.Desc{
		backlogItems, backlogAge, failingLanes, parkedLanes, rateLeft, rateLimit, databaseUp,
		writesLeft, writesLimit, otherWritesLeft, otherWritesLimit, fallenBack,
	}
	return collector{gauges, func(out Gauges) {
		for id, budget := range github.Budgets() {
			// A replica that has made no request since the reset still has the old figure.
			if !budget.Reset.IsZero() && now().After(budget.Reset) {
				budget.Remaining = budget.Limit
			}
			out.Set(rateLeft, float64(budget.Remaining), strconv.FormatInt(id, 10))
			out.Set(rateLimit, float64(budget.Limit), strconv.FormatInt(id, 10))
		}
		up := 0.0
		if scrape(s, func(tx *store.Tx) error { return errors.Join(out.setLanes(tx), out.setWrites(tx, cfg().Pacing)) }) == nil {
			up = 1
		}
		out.Set(databaseUp, up)
	}}
}

func (out Gauges) setLanes(tx *store.Tx) error {
	for _, kind := range []store.LaneKind{store.InboxLane, store.OutboxLane, store.ExecutorLane} {
		backlog, err := tx.Backlog(kind)
		if err != nil {
			return err
		}
		var age time.Duration
		if backlog.Items > 0 {
			age = tx.Now().Sub(backlog.Oldest)
		}
		out.Set(backlogItems, float64(backlog.Items), string(kind))
		out.Set(backlogAge, age.Seconds(), string(kind))
		out.Set(failingLanes, float64(backlog.Failing), string(kind))
	}
	parked, err := tx.ParkedLanes()
	if err != nil {
		return err
	}
	counts := map[store.LaneKind]float64{store.InboxLane: 0, store.OutboxLane: 0, store.VetoLane: 0, store.BuildLane: 0, store.ExecutorLane: 0, store.InvestigationLane: 0}
	for _, lane := range parked {
		counts[lane.Kind]++
	}
	for kind, count := range counts {
		out.Set(parkedLanes, count, string(kind))
	}
	return nil
}
