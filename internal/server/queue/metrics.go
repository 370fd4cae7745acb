package queue

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// noFlavour labels the jobs and runners that have to do with no card.
const noFlavour = "cpu"

var (
	queuedJobs = prometheus.NewDesc("pleasetest_queue_jobs",
		"Jobs that wait for a runner.", []string{"flavour"}, nil)
	oldestWait = prometheus.NewDesc("pleasetest_queue_oldest_wait_seconds",
		"How long the oldest of them has waited, trials aside.", []string{"flavour"}, nil)
	liveRunners = prometheus.NewDesc("pleasetest_queue_live_runners",
		"Runners heard from in the last minute, busy or not.", []string{"flavour"}, nil)
	drainedCards = prometheus.NewDesc("pleasetest_drained_cards",
		"Single cards that an admin or an investigation has drained.", []string{"flavour"}, nil)
	cardSeconds = prometheus.NewDesc("pleasetest_card_seconds_total",
		"Time for which fit cards were there, added up over the cards.", []string{"flavour"}, nil)
	cardBusySeconds = prometheus.NewDesc("pleasetest_card_busy_seconds_total",
		"The part of that time in which they ran a job's script.", []string{"flavour"}, nil)
)

func flavourLabel(flavour string) string { return cmp.Or(strings.ToLower(flavour), noFlavour) }

func newWaitHistogram() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "pleasetest_queue_wait_seconds", Help: "How long the jobs that this server handed out had waited.",
		Buckets: prometheus.ExponentialBuckets(1, 4, 10),
	}, []string{"flavour"})
}

// maxWaitTimes is the most that WaitTimes returns.
const maxWaitTimes = 100_000

// WaitTime is how long a job was queued before one attempt.
type WaitTime struct {
	// Flavour is empty for a job without a GPU.
	Flavour   string
	StartedAt time.Time
	Waited    time.Duration
}

// WaitTimes lists the waits of the attempts started since then, oldest first.
// Of more than maxWaitTimes it gives the latest. Trials are left out, as they wait by design.
func (q *Queue) WaitTimes(tx *store.Tx, since time.Time) ([]WaitTime, error) {
	rows, err := tx.WaitsSince(since, priorityBackground, maxWaitTimes)
	var waits []WaitTime
	for _, row := range slices.Backward(rows) {
		waits = append(waits, WaitTime{row.Flavour, row.StartedAt, row.StartedAt.Sub(row.QueuedAt)})
	}
	return waits, err
}

// Collectors report the queue by flavour.
func (q *Queue) Collectors() []prometheus.Collector {
	return append(q.storageCollectors(), q.waits, metrics.FromDatabase(q.store, func(tx *store.Tx, out metrics.Gauges) error {
		loads, err := q.loadByFlavour(tx)
		if err != nil {
			return err
		}
		for flavour, load := range loads {
			out.Set(queuedJobs, float64(load.jobs), flavour)
			out.Set(oldestWait, load.wait.Seconds(), flavour)
			out.Set(liveRunners, float64(load.runners), flavour)
			if flavour != noFlavour {
				out.Set(drainedCards, float64(load.drainedCards), flavour)
			}
		}
		times, err := tx.CardTimeSince(time.Time{})
		// A counter that starts at 0 has a rate from its first rise.
		for _, flavour := range q.config().GPUs.Flavours {
			if !slices.ContainsFunc(times, func(t store.CardTime) bool { return t.Flavour == flavour.Name }) {
				times = append(times, store.CardTime{Flavour: flavour.Name})
			}
		}
		for _, t := range times {
			out <- prometheus.MustNewConstMetric(cardSeconds, prometheus.CounterValue, float64(t.Present)/1000, t.Flavour)
			out <- prometheus.MustNewConstMetric(cardBusySeconds, prometheus.CounterValue, float64(t.Busy)/1000, t.Flavour)
		}
		return err
	}, queuedJobs, oldestWait, liveRunners, drainedCards, cardSeconds, cardBusySeconds))
}

type flavourLoad struct {
	jobs, runners, drainedCards int
	wait                        time.Duration
}

func (q *Queue) loadByFlavour(tx *store.Tx) (map[string]flavourLoad, error) {
	depths, err := tx.QueueDepths(priorityBackground)
	if err != nil {
		return nil, err
	}
	drains, err := tx.CardDrains()
	if err != nil {
		return nil, err
	}
	live, err := loadFleet(tx)
	// An alert cannot see that a series is absent, but can that it is 0.
	loads := map[string]flavourLoad{noFlavour: {}}
	for _, flavour := range q.config().GPUs.Flavours {
		loads[flavourLabel(flavour.Name)] = flavourLoad{}
	}
	for _, depth := range depths {
		loads[flavourLabel(depth.Flavour)] = flavourLoad{jobs: depth.Jobs, wait: tx.Now().Sub(cmp.Or(depth.Oldest, tx.Now()))}
	}
	for _, d := range drains {
		load := loads[d.Flavour]
		load.drainedCards++
		loads[d.Flavour] = load
	}
	addRunners := func(flavour string, count int) {
		load := loads[flavour]
		load.runners += count
		loads[flavour] = load
	}
	for _, group := range live {
		if group.CPU {
			addRunners(noFlavour, group.count)
		}
		flavours := lists.Map(group.Cards, func(card cardKind) string { return card.Flavour })
		for _, flavour := range lowerSet(flavours) {
			addRunners(flavour, group.count)
		}
	}
	return loads, err
}
