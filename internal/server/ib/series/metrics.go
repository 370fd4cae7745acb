package series

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	overdueBuilds = prometheus.NewDesc("pleasetest_ib_overdue", "Configured integration builds that should have started and have not.", nil, nil)
	stalestBuild  = prometheus.NewDesc("pleasetest_ib_last_build_age_seconds",
		"Time since an integration build last had results or was found unchanged, for the one where that is longest.", nil, nil)
)

// Collector has no labels: a build's name may be that of a private branch.
func (b *Builder) Collector() prometheus.Collector {
	return metrics.FromDatabase(b.Store, func(tx *store.Tx, out metrics.Gauges) error {
		health, err := ib.Measure(tx, b.Config())
		if err != nil {
			return err
		}
		out.Set(overdueBuilds, float64(health.Overdue))
		if health.Built {
			out.Set(stalestBuild, health.Age.Seconds())
		}
		return nil
	}, overdueBuilds, stalestBuild)
}
