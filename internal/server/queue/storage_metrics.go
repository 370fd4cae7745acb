package queue

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	storageUsed    = prometheus.NewDesc("pleasetest_storage_used_bytes", "Size of the logs, artifacts and caches.", nil, nil)
	storageQuota   = prometheus.NewDesc("pleasetest_storage_quota_bytes", "The limit on that size.", nil, nil)
	storageFree    = prometheus.NewDesc("pleasetest_storage_free_bytes", "Free space on the data directory's disk.", nil, nil)
	storageReserve = prometheus.NewDesc("pleasetest_storage_reserve_bytes", "How much of that disk is kept free.", nil, nil)
)

// newStorageCounters starts each at 0, so that its first rise has a rate.
func newStorageCounters() (evicted, refusals *prometheus.CounterVec) {
	counter := func(name, help string, kinds ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"kind"})
		for _, kind := range kinds {
			c.WithLabelValues(kind)
		}
		return c
	}
	return counter("pleasetest_storage_evicted_bytes_total", "What this server removed before its time, to make room.", tierNames...),
		counter("pleasetest_storage_refused_total", "Uploads for which this server could make no room.", "artifacts", "cache", "log")
}

func (q *Queue) storageCollectors() []prometheus.Collector {
	if !q.limitsRoom() {
		return nil
	}
	return []prometheus.Collector{q.evicted, q.refusals, metrics.FromDatabase(q.store, func(tx *store.Tx, out metrics.Gauges) error {
		stored, err := tx.Storage()
		if err != nil {
			return err
		}
		disk, err := q.options.Disk(q.options.DataDir)
		if err != nil {
			return err
		}
		s := SpaceOf(q.storage(), disk, stored)
		out.Set(storageUsed, float64(s.Used))
		out.Set(storageQuota, float64(s.Quota))
		out.Set(storageFree, float64(s.Free))
		out.Set(storageReserve, float64(s.Reserve))
		return nil
	}, storageUsed, storageQuota, storageFree, storageReserve)}
}
