// Package queue turns runs into jobs and hands them to runners. All its state
// is in the store, so any replica can answer any runner.
//
// The methods that take a *store.Tx do no network I/O, and commit with whatever
// else their caller does in that transaction.
package queue

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// DefaultLease is how long an unresponsive runner keeps its job.
	DefaultLease = time.Minute
	// defaultMaxLogBytes and defaultMaxArtifactBytes bound an attempt's files when there is no configuration.
	defaultMaxLogBytes      = 256 << 20
	defaultMaxArtifactBytes = 10 << 30
	defaultMaxCacheBytes    = 50 << 30
	// MaxTries bounds the attempts that lost runners and infrastructure errors
	// give a job in one round. A stage's retries are counted apart.
	MaxTries = 3
)

// Options configure a Queue. Store is required, and DataDir wherever logs are.
type Options struct {
	Store *store.Store
	// Gate refuses runs in read-only repositories. Without it no run can start.
	Gate gate.Gate
	// DataDir holds the logs and artifacts. Replicas share it.
	DataDir string
	// Disk reads the file system of DataDir, as DiskOf does. Without it there is neither a reserve nor a quota.
	Disk   func(dir string) (Disk, error)
	Logger *zap.Logger
	// Config returns the configuration in force, for its flavours, secrets and
	// storage limits. Without it there are no secrets, and nothing is pruned.
	Config func() *config.Config
	// OnChange is called inside each transaction that starts, requeues or ends a
	// job, or that ends a run. Its error undoes the transaction.
	OnChange func(tx *store.Tx, change Change) error
	// Excuses tells whether a job has failed by quarantined tests alone. Without it none has.
	Excuses func(tx *store.Tx, repositoryID int64, job ci.Job) (bool, error)
	// CloneToken returns a token that reads the checkout's repository if that is private, and
	// otherwise nothing private. It is called outside transactions, as a job is handed out.
	CloneToken func(ctx context.Context, checkout ci.Checkout) (string, error)

	// Lease replaces DefaultLease.
	Lease time.Duration
}

// Change says that a run has moved on.
type Change struct {
	Owner ci.Owner
	RunID int64
	Round int
	// Ended is true once for each round that ends.
	Ended bool
}

// Queue is the job queue of one server process.
type Queue struct {
	options           Options
	store             *store.Store
	log               *zap.Logger
	baselines         Baselines
	submodules        Submodules
	dispatcher        *dispatcher
	waits             *prometheus.HistogramVec
	conversions       conversions
	room              room
	evicted, refusals *prometheus.CounterVec
	// stopped is closed when Serve returns, which releases the waiting polls.
	stopped chan struct{}
	stop    func()
}

// New returns a queue. It starts nothing; see Serve and Handler.
func New(options Options) *Queue {
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	q := &Queue{options: options, store: options.Store, log: cmp.Or(options.Logger, zap.NewNop()), stopped: make(chan struct{})}
	q.dispatcher = &dispatcher{store: q.store, log: q.log, recheck: make(chan struct{}, 1)}
	q.waits = newWaitHistogram()
	q.evicted, q.refusals = newStorageCounters()
	q.conversions.cores = semaphore.NewWeighted(maxCompressing)
	q.stop = sync.OnceFunc(func() { close(q.stopped) })
	return q
}

func (q *Queue) config() *config.Config {
	if q.options.Config != nil {
		if current := q.options.Config(); current != nil {
			return current
		}
	}
	return &config.Config{}
}

func (q *Queue) storage() config.Storage {
	storage := q.config().Storage
	storage.MaxLogBytes = cmp.Or(storage.MaxLogBytes, defaultMaxLogBytes)
	storage.MaxArtifactBytes = cmp.Or(storage.MaxArtifactBytes, defaultMaxArtifactBytes)
	storage.MaxCacheBytes = cmp.Or(storage.MaxCacheBytes, defaultMaxCacheBytes)
	return storage
}

func (q *Queue) changed(tx *store.Tx, run store.Run, ended bool) error {
	if q.options.OnChange == nil {
		return nil
	}
	return q.options.OnChange(tx, Change{Owner: ownerOf(run), RunID: run.ID, Round: run.Round, Ended: ended})
}
