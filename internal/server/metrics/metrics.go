// Package metrics serves /metrics. No label holds a repository's name, since the page needs no sign-in.
package metrics

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Set is what one server counts.
type Set struct {
	Deliveries    *prometheus.CounterVec
	Commands      *prometheus.CounterVec
	Findings      *prometheus.CounterVec
	requests      *prometheus.CounterVec
	RefusedWrites *prometheus.CounterVec
	work          *prometheus.HistogramVec
	LastSweep     prometheus.Gauge
	BadConfig     prometheus.Gauge
}

// New returns a Set with nothing counted.
func New() *Set {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Set{
		Deliveries:    counter("pleasetest_deliveries_total", "Webhook deliveries, by what became of them.", "outcome"),
		Commands:      counter("pleasetest_commands_total", "Commands judged.", "command", "verdict"),
		Findings:      counter("pleasetest_investigation_findings_total", "Failed jobs that investigations have ended on, by what failed and what was found.", "origin", "finding"),
		requests:      counter("pleasetest_github_requests_total", "Requests to GitHub; status 0 is no answer.", "operation", "status"),
		RefusedWrites: counter("pleasetest_github_refused_writes_total", "Writes that GitHub refused and that were given up.", "write"),
		work: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pleasetest_turn_seconds", Help: "Time spent under one claim on a thread's inbox or outbox.",
		}, []string{"lane", "outcome"}),
		BadConfig: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pleasetest_config_reload_failed", Help: "1 while the configuration file is bad and an older one is in force.",
		}),
		LastSweep: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pleasetest_last_sweep_timestamp_seconds", Help: "When this replica last finished a sweep without error.",
		}),
	}
}

// CountRequest records a request to GitHub.
func (m *Set) CountRequest(info forge.RequestInfo) {
	m.requests.WithLabelValues(info.Operation, strconv.Itoa(info.Status)).Inc()
}

// CountWork records the work done under one claim on a lane.
func (m *Set) CountWork(kind store.LaneKind, took time.Duration, err error) {
	outcome := "ok"
	if err != nil {
		outcome = "failed"
	}
	m.work.WithLabelValues(string(kind), outcome).Observe(took.Seconds())
}

// Handler serves the Set and some more collectors.
func (m *Set) Handler(more ...prometheus.Collector) http.Handler {
	// A counter that first appears at 1 shows no increase.
	for _, outcome := range []string{"failed", "unsigned"} {
		m.Deliveries.WithLabelValues(outcome)
	}
	for origin, findings := range map[ci.Origin][]string{
		ci.OriginThread: {string(triage.New), string(triage.AlsoInBase), string(triage.Flaky), string(triage.Machine), triage.Undecided},
		ci.OriginIB:     {string(culprit.Culprit), string(culprit.None), string(culprit.Environment), string(culprit.Undecided)},
	} {
		for _, finding := range findings {
			m.Findings.WithLabelValues(origin.Rules().Name, finding)
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.Deliveries, m.Commands, m.Findings, m.requests, m.RefusedWrites, m.work, m.LastSweep, m.BadConfig,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(more...)
	// Anyone may ask, and each gathering takes memory.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, CoalesceGather: true})
}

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
