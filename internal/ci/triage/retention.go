package triage

import (
	"errors"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// recheckAfter is how long a build counts as needed. Retention asks every second, and the answer takes reading every open pull request's runs.
const recheckAfter = 10 * time.Minute

// Retention tells which builds keep their files past the usual time. The zero value is ready.
type Retention struct {
	mu   sync.Mutex
	last *inUse
}

// Keeps tells whether a run is the baseline of its branch, or of a run that an open
// pull request waits for or could retest. Only a yes is ever answered from memory.
func (r *Retention) Keeps(tx *store.Tx, q *queue.Queue, cfg *config.Config, runID int64, files store.RunFiles) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && r.last.cfg == cfg && tx.Now().Sub(r.last.at) < recheckAfter && r.last.kept[runFiles{runID, files}] {
		return true, nil
	}
	if _, err := tx.IBOfRun(runID); errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if r.last == nil || r.last.tx != tx {
		u := &inUse{tx: tx, queue: q, cfg: cfg, at: tx.Now(), kept: map[runFiles]bool{}, jobs: map[int64][]queue.Job{}}
		if err := u.find(); err != nil {
			return false, err
		}
		u.jobs, r.last = nil, u
	}
	return r.last.kept[runFiles{runID, files}], nil
}

type runFiles struct {
	runID int64
	files store.RunFiles
}

// inUse is the files that are needed, as one transaction saw it.
type inUse struct {
	tx    *store.Tx
	queue *queue.Queue
	cfg   *config.Config
	at    time.Time
	kept  map[runFiles]bool
	jobs  map[int64][]queue.Job
}

func (u *inUse) find() error {
	for _, d := range u.cfg.IntegrationBuilds {
		builds, err := ib.Newest(u.tx, d)
		if err == nil {
			err = u.keepNearest(builds, true)
		}
		if err != nil {
			return err
		}
	}
	runs, err := currentRuns(u.tx, u.queue)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = u.keepFor(runs[i])
	}
	return err
}

// keepFor spares a run's baselines unless it has passed, and their artifacts only if it takes any.
func (u *inUse) keepFor(run queue.Run) error {
	report, _, err := OfRun(u.tx, run.ID)
	if err != nil || report.Apply(run.Verdict()).Passed() {
		return err
	}
	artifacts, err := queue.TakesBaseline(u.tx, run)
	if err != nil {
		return err
	}
	// On a rewritten branch, only the triage knows which builds the base contains.
	for _, b := range report.Baselines {
		u.keep(b.RunID, artifacts)
	}
	lineage, err := ib.LineageOf(u.tx, u.cfg, run.ID, run.RunSpec)
	if err != nil {
		return err
	}
	return u.keepNearest(lineage.Builds, artifacts)
}

// keepNearest spares, for each stage and flavour, the first build with a verdict and the first with artifacts.
func (u *inUse) keepNearest(builds []ib.Finished, artifacts bool) error {
	type result struct {
		stage, flavour string
		artifacts      bool
	}
	found := map[result]bool{}
	for i, b := range builds {
		if _, read := u.jobs[b.RunID]; !read {
			run, err := u.queue.RunByID(u.tx, b.RunID)
			if err != nil {
				return err
			}
			u.jobs[b.RunID] = run.Jobs
		}
		needed := i == 0
		for _, job := range u.jobs[b.RunID] {
			if job.Outcome == queue.OutcomePassed || job.Outcome == queue.OutcomeFailed {
				key := result{job.Stage, job.Flavour, artifacts && job.ArtifactBytes > 0}
				needed = needed || !found[key]
				found[key], found[result{job.Stage, job.Flavour, false}] = true, true
			}
		}
		if needed {
			u.keep(b.RunID, artifacts)
		}
	}
	return nil
}

func (u *inUse) keep(runID int64, artifacts bool) {
	u.kept[runFiles{runID, store.RunLogs}] = true
	if artifacts {
		u.kept[runFiles{runID, store.RunArtifacts}] = true
	}
}
