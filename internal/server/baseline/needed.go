package baseline

import (
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Needed are the runs of the builds whose results something may still be compared with.
type Needed map[int64]bool

// AddSeries adds the builds that any run after a given one looks back on. So a quiet branch keeps its baseline and its tests' history.
func (n Needed) AddSeries(tx *store.Tx, cfg *config.Config, lastOldRun int64) error {
	for _, d := range cfg.IntegrationBuilds {
		last, err := ib.LastStarted(tx, ib.SeriesOf(d), d.Target.Arch)
		if err != nil {
			return err
		} else if len(last.Commits) == 0 {
			continue
		}
		filter := last.Filter(last.Commits[0])
		filter.BeforeRun = lastOldRun + 1
		builds, err := tx.FinishedIBs(filter, max(baselineDepth, reviewDepth))
		if err != nil {
			return err
		}
		n.add(builds)
	}
	return nil
}

// AddRun adds the builds that an older run was compared with and, unless it has passed, those that a retest would be.
func (n Needed) AddRun(tx *store.Tx, q *queue.Queue, cfg *config.Config, runID int64) error {
	run, err := q.RunWithoutJobs(tx, runID)
	if err != nil {
		return err
	}
	report, err := TriageOf(tx, runID)
	for _, b := range report.Baselines {
		n[b.RunID] = true
	}
	if err != nil || report.Apply(run.Verdict()).Passed() {
		return err
	}
	l, err := lineageOf(tx, cfg, runID, run.RunSpec)
	n.add(l.candidates[:min(len(l.candidates), triage.FlakyWindow)])
	return err
}

func (n Needed) add(builds []store.FinishedIB) {
	for _, b := range builds {
		n[b.RunID] = true
	}
}
