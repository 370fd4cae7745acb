package bot

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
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
	// A counter that first appears at 1 shows no increase.
	for _, outcome := range []string{"failed", "unsigned"} {
		m.deliveries.WithLabelValues(outcome)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.deliveries, m.commands, m.requests, m.refusedWrites, m.turns, m.lastSweep, m.badConfig,
		backlogCollector{b}, buildCollector{b}, b.queue.Collector(),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// Anyone may ask, and each gathering takes memory.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, CoalesceGather: true})
}

var (
	backlogItems = prometheus.NewDesc("pleasetest_backlog_items", "Letters or writes that wait and are not parked.", []string{"lane"}, nil)
	backlogAge   = prometheus.NewDesc("pleasetest_backlog_age_seconds", "Age of the oldest letter or write that waits and is not parked.", []string{"lane"}, nil)
	failingLanes = prometheus.NewDesc("pleasetest_failing_threads", "Threads whose last turn failed.", []string{"lane"}, nil)
	parkedLanes  = prometheus.NewDesc("pleasetest_parked_threads", "Threads that always fail, and were set aside.", []string{"lane"}, nil)
	unadopted    = prometheus.NewDesc("pleasetest_unadopted_repositories", "Repositories that are out of shadow and get no answer until they are adopted.", nil, nil)
	rateLeft     = prometheus.NewDesc("pleasetest_github_rate_remaining", "Requests left of GitHub's hourly limit.", []string{"installation"}, nil)
	rateLimit    = prometheus.NewDesc("pleasetest_github_rate_limit", "GitHub's hourly limit on requests.", []string{"installation"}, nil)
	writesLeft   = prometheus.NewDesc("pleasetest_github_writes_remaining", "Writes left of the budget.", []string{"installation", "window"}, nil)
	writesLimit  = prometheus.NewDesc("pleasetest_github_writes_limit", "The budget of writes.", []string{"installation", "window"}, nil)
	databaseUp   = prometheus.NewDesc("pleasetest_database_up", "1 if this scrape could read the database.", nil, nil)
)

// backlogCollector reads the database at each scrape, so every replica tells the same.
type backlogCollector struct{ bot *Bot }

// gauges sends the values of one scrape.
type gauges chan<- prometheus.Metric

func (out gauges) set(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (backlogCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{backlogItems, backlogAge, failingLanes, parkedLanes, unadopted, rateLeft, rateLimit, writesLeft, writesLimit, databaseUp} {
		out <- desc
	}
}

func (c backlogCollector) Collect(metrics chan<- prometheus.Metric) {
	out := gauges(metrics)
	for id, budget := range c.bot.github.Budgets() {
		// A replica that has made no request since the reset still has the old figure.
		if !budget.Reset.IsZero() && c.bot.now().After(budget.Reset) {
			budget.Remaining = budget.Limit
		}
		out.set(rateLeft, float64(budget.Remaining), strconv.FormatInt(id, 10))
		out.set(rateLimit, float64(budget.Limit), strconv.FormatInt(id, 10))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	up := 0.0
	if c.bot.store.Read(ctx, func(tx *store.Tx) error {
		return errors.Join(out.setLanes(tx), out.setUnadopted(tx, c.bot), out.setWrites(tx, c.bot.config.Load().Pacing))
	}) == nil {
		up = 1
	}
	out.set(databaseUp, up)
}

func (out gauges) setLanes(tx *store.Tx) error {
	for _, kind := range []store.LaneKind{store.InboxLane, store.OutboxLane, store.JenkinsLane} {
		backlog, err := tx.Backlog(kind)
		if err != nil {
			return err
		}
		var age time.Duration
		if backlog.Items > 0 {
			age = tx.Now().Sub(backlog.Oldest)
		}
		out.set(backlogItems, float64(backlog.Items), string(kind))
		out.set(backlogAge, age.Seconds(), string(kind))
		out.set(failingLanes, float64(backlog.Failing), string(kind))
	}
	parked, err := tx.ParkedLanes()
	if err != nil {
		return err
	}
	counts := map[store.LaneKind]float64{store.InboxLane: 0, store.OutboxLane: 0, store.VetoLane: 0, store.BuildLane: 0, store.JenkinsLane: 0}
	for _, lane := range parked {
		counts[lane.Kind]++
	}
	for kind, count := range counts {
		out.set(parkedLanes, count, string(kind))
	}
	return nil
}

func (out gauges) setUnadopted(tx *store.Tx, b *Bot) error {
	repos, err := tx.Repositories()
	if err != nil {
		return err
	}
	count := 0.0
	for _, repo := range repos {
		if policy := b.policyOf(repo); policy != nil && b.gate.Repository(policy, repo) == shadow.Unadopted {
			count++
		}
	}
	out.set(unadopted, count)
	return nil
}

func (out gauges) setWrites(tx *store.Tx, pacing config.Pacing) error {
	for window, budget := range map[string]store.Allowance{
		"minute": {Writes: pacing.PerMinute, Window: time.Minute}, "hour": {Writes: pacing.PerHour, Window: time.Hour},
	} {
		sent, err := tx.WritesSent(budget.Window)
		if err != nil {
			return err
		}
		for id, count := range sent {
			out.set(writesLeft, float64(max(budget.Writes-count, 0)), strconv.FormatInt(id, 10), window)
			out.set(writesLimit, float64(budget.Writes), strconv.FormatInt(id, 10), window)
		}
	}
	return nil
}
