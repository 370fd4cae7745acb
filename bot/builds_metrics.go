package bot

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	overdueBuilds = prometheus.NewDesc("pleasetest_ib_overdue", "Configured integration builds that should have started and have not.", nil, nil)
	stalestBuild  = prometheus.NewDesc("pleasetest_ib_last_build_age_seconds",
		"Time since an integration build last had results or was found unchanged, for the one where that is longest.", nil, nil)
)

// buildCollector has no labels: a build's name may be that of a private branch.
type buildCollector struct{ bot *Bot }

func (buildCollector) Describe(out chan<- *prometheus.Desc) {
	out <- overdueBuilds
	out <- stalestBuild
}

func (c buildCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var health ib.Health
	err := c.bot.store.Read(ctx, func(tx *store.Tx) (err error) {
		health, err = ib.Measure(tx, c.bot.config.Load())
		return err
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(overdueBuilds, err)
		return
	}
	gauges(out).set(overdueBuilds, float64(health.Overdue))
	if health.Built {
		gauges(out).set(stalestBuild, health.Age.Seconds())
	}
}
