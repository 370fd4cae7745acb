package web

import (
	"errors"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// triageOfFailedRuns reads what the advice on failed tests rests on, by run number.
func (t threadCall) triageOfFailedRuns() (map[int]triage.Report, error) {
	reports := map[int]triage.Report{}
	for _, run := range t.view.Runs {
		if run.Phase != labels.RunFailed {
			continue
		}
		queued, err := t.queue.Run(t.tx, ci.ThreadOwner(t.repo.ID, t.thread.Number, run.Number))
		if err == nil {
			reports[run.Number], err = baseline.TriageOf(t.tx, queued.ID)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return reports, nil
}
