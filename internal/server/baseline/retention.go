package baseline

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// recheckAfter is how long a build counts as needed. Retention asks every second, and the answer takes reading every open pull request's runs.
const recheckAfter = 10 * time.Minute

// Keeps tells whether a run is the baseline of its branch, or of a run that an open
// pull request waits for or could retest. Only a yes is ever answered from memory.
func (s *Baselines) Keeps(tx *store.Tx, runID int64, files store.RunFiles) (bool, error) {
	cfg := s.Config()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inUse != nil && s.inUse.cfg == cfg && tx.Now().Sub(s.inUse.at).Abs() < recheckAfter && s.inUse.kept[runFiles{runID, files}] {
		return true, nil
	}
	if _, err := tx.IBOfRun(runID); err != nil {
		return false, store.IgnoreNotFound(err)
	}
	if s.inUse == nil || s.inUse.tx != tx {
		u := &inUse{tx: tx, history: newHistory(s.Queue), cfg: cfg, at: tx.Now(), kept: map[runFiles]bool{}}
		if err := u.find(); err != nil {
			return false, err
		}
		u.history, s.inUse = nil, u
	}
	return s.inUse.kept[runFiles{runID, files}], nil
}

type runFiles struct {
	runID int64
	files store.RunFiles
}

// inUse is the files that are needed, as one transaction saw it.
type inUse struct {
	tx      *store.Tx
	history *history
	cfg     *config.Config
	at      time.Time
	kept    map[runFiles]bool
}

func (u *inUse) find() error {
	for _, d := range u.cfg.IntegrationBuilds {
		builds, err := newest(u.tx, d)
		if err == nil {
			err = u.keepNearest(builds, true)
		}
		if err != nil {
			return err
		}
	}
	runs, err := currentRuns(u.tx, u.history.queue)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = u.keepFor(runs[i])
	}
	return err
}

// keepFor spares a run's baselines unless it has passed, and their artifacts only if it takes any.
func (u *inUse) keepFor(run ci.Run) error {
	report, err := TriageOf(u.tx, run.ID)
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
	l, err := lineageOf(u.tx, u.cfg, run.ID, run.RunSpec)
	if err != nil {
		return err
	}
	return u.keepNearest(l.candidates, artifacts)
}

// keepNearest spares, for each job, the first build with a complete result and the first with artifacts.
func (u *inUse) keepNearest(builds []store.FinishedIB, artifacts bool) error {
	type result struct {
		job       ci.JobKey
		artifacts bool
	}
	found := map[result]bool{}
	for i, b := range builds {
		jobs, err := u.history.usableJobs(u.tx, b)
		if err != nil {
			return err
		}
		needed := i == 0
		for _, job := range jobs {
			if job.Outcome.Complete() {
				key := result{job.Unsharded(), artifacts && job.ArtifactBytes > 0}
				needed = needed || !found[key]
				found[key], found[result{job.Unsharded(), false}] = true, true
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
