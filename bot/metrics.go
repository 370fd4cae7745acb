package bot

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pleasetest/pleasetest/internal/forge"
	"github.com/pleasetest/pleasetest/internal/store"
)

// metrics carry no repository's name, since /metrics needs no sign-in.
type metrics struct {
	deliveries    *prometheus.CounterVec
	commands      *prometheus.CounterVec
	requests      *prometheus.CounterVec
	refusedWrites *prometheus.CounterVec
	turns         *prometheus.HistogramVec
	lastSweep     prometheus.Gauge
	badConfig     prometheus.Gauge
}

func newMetrics() *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &metrics{
		deliveries:    counter("pleasetest_deliveries_total", "Webhook deliveries, by what became of them.", "outcome"),
		commands:      counter("pleasetest_commands_total", "Commands judged.", "command", "verdict"),
		requests:      counter("pleasetest_github_requests_total", "Requests to GitHub; status 0 is no answer.", "operation", "status"),
		refusedWrites: counter("pleasetest_github_refused_writes_total", "Writes that GitHub refused and that were given up.", "write"),
		turns: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pleasetest_turn_seconds", Help: "Time of one turn on a thread's inbox or outbox.",
		}, []string{"lane", "outcome"}),
		badConfig: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pleasetest_config_reload_failed", Help: "1 while the configuration file is bad and an older one is in force.",
		}),
		lastSweep: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pleasetest_last_sweep_timestamp_seconds", Help: "When this replica last finished a sweep without error.",
		}),
	}
}

func (m *metrics) countRequest(info forge.RequestInfo) {
	m.requests.WithLabelValues(info.Operation, strconv.Itoa(info.Status)).Inc()
}

func (m *metrics) countTurn(kind store.LaneKind, took time.Duration, err error) {
	outcome := "ok"
	if err != nil {
		outcome = "failed"
	}
	m.turns.WithLabelValues(string(kind), outcome).Observe(took.Seconds())
}

func (m *metrics) handler(b *Bot) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.deliveries, m.commands, m.requests, m.refusedWrites, m.turns, m.lastSweep, m.badConfig,
		backlogCollector{b}, buildCollector{b}, b.queue.Collector(),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

var (
	backlogItems = prometheus.NewDesc("pleasetest_backlog_items", "Letters or writes that wait.", []string{"lane"}, nil)
	backlogAge   = prometheus.NewDesc("pleasetest_backlog_age_seconds", "Age of the oldest letter or write that waits.", []string{"lane"}, nil)
	failingLanes = prometheus.NewDesc("pleasetest_failing_threads", "Threads whose last turn failed.", []string{"lane"}, nil)
	rateLeft     = prometheus.NewDesc("pleasetest_github_rate_remaining", "Requests left of GitHub's hourly limit.", []string{"installation"}, nil)
)

// backlogCollector reads the database at each scrape, so every replica tells the same.
type backlogCollector struct{ bot *Bot }

func (backlogCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{backlogItems, backlogAge, failingLanes, rateLeft} {
		out <- desc
	}
}

func (c backlogCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, label string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, label)
	}
	for id, budget := range c.bot.github.Budgets() {
		gauge(rateLeft, float64(budget.Remaining), strconv.FormatInt(id, 10))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, kind := range []store.LaneKind{store.InboxLane, store.OutboxLane} {
		var backlog store.Backlog
		var age time.Duration
		err := c.bot.store.Read(ctx, func(tx *store.Tx) (err error) {
			if backlog, err = tx.Backlog(kind); backlog.Items > 0 {
				age = tx.Now().Sub(backlog.Oldest)
			}
			return err
		})
		if err != nil {
			out <- prometheus.NewInvalidMetric(backlogItems, err)
			return
		}
		gauge(backlogItems, float64(backlog.Items), string(kind))
		gauge(backlogAge, age.Seconds(), string(kind))
		gauge(failingLanes, float64(backlog.Failing), string(kind))
	}
}
