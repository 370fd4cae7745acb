package queue

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/store"
)

// noFlavour labels the jobs and runners that have to do with no card.
const noFlavour = "cpu"

var (
	queuedJobs = prometheus.NewDesc("pleasetest_queue_jobs",
		"Jobs that wait for a runner.", []string{"flavour"}, nil)
	oldestWait = prometheus.NewDesc("pleasetest_queue_oldest_wait_seconds",
		"How long the oldest of them has waited.", []string{"flavour"}, nil)
	liveRunners = prometheus.NewDesc("pleasetest_queue_live_runners",
		"Runners heard from in the last minute, busy or not.", []string{"flavour"}, nil)
)

// Collector reports the queue by flavour, from the database, at each scrape.
func (q *Queue) Collector() prometheus.Collector { return collector{q} }

type collector struct{ queue *Queue }

type flavourLoad struct {
	jobs, runners int
	wait          time.Duration
}

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- queuedJobs
	descriptions <- oldestWait
	descriptions <- liveRunners
}

// Collect reports nothing while the database is down, so that the rest of the scrape still works.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var loads map[string]flavourLoad
	err := c.queue.store.Read(ctx, func(tx *store.Tx) (err error) {
		loads, err = loadByFlavour(tx)
		return err
	})
	if err != nil {
		c.queue.log.Warn("cannot read the queue's metrics", zap.Error(err))
		return
	}
	for flavour, load := range loads {
		metrics <- prometheus.MustNewConstMetric(queuedJobs, prometheus.GaugeValue, float64(load.jobs), flavour)
		metrics <- prometheus.MustNewConstMetric(oldestWait, prometheus.GaugeValue, load.wait.Seconds(), flavour)
		metrics <- prometheus.MustNewConstMetric(liveRunners, prometheus.GaugeValue, float64(load.runners), flavour)
	}
}

func loadByFlavour(tx *store.Tx) (map[string]flavourLoad, error) {
	depths, err := tx.QueueDepths()
	if err != nil {
		return nil, err
	}
	live, err := loadFleet(tx)
	loads := map[string]flavourLoad{noFlavour: {}}
	for _, depth := range depths {
		loads[cmp.Or(strings.ToLower(depth.Flavour), noFlavour)] = flavourLoad{jobs: depth.Jobs, wait: tx.Now().Sub(depth.Oldest)}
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
		for flavour := range group.Cards {
			addRunners(flavour, group.count)
		}
	}
	return loads, err
}
