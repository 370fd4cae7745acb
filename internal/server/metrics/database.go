package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Gauges sends the values of one scrape.
type Gauges chan<- prometheus.Metric

// Set sends one value.
func (out Gauges) Set(desc *prometheus.Desc, value float64, labelValues ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labelValues...)
}

// FromDatabase returns a collector that reads some gauges at each scrape, so that all replicas report the same.
func FromDatabase(s *store.Store, read func(*store.Tx, Gauges) error, gauges ...*prometheus.Desc) prometheus.Collector {
	return collector{gauges, func(out Gauges) {
		if err := scrape(s, func(tx *store.Tx) error { return read(tx, out) }); err != nil {
			out <- prometheus.NewInvalidMetric(gauges[0], err)
		}
	}}
}

func scrape(s *store.Store, read func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return s.Read(ctx, read)
}

type collector struct {
	gauges  []*prometheus.Desc
	collect func(Gauges)
}

func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range c.gauges {
		out <- gauge
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) { c.collect(out) }
