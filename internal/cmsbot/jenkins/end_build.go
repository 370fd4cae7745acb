package jenkins

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// wholeBuild is the stage that stands for all that Jenkins did and sent no report of.
const wholeBuild = "jenkins"

// EndBuild ends the run of an integration build that was handed to Jenkins. It fails, whatever
// Jenkins says, if an uploaded report does. It returns queue.ErrRunEnded if it is too late.
func EndBuild(tx *store.Tx, q *queue.Queue, runID int64, passed bool, detail string) error {
	// Locked first, so that no upload comes between the verdict and the end.
	if _, _, err := tx.LockRun(runID); err != nil {
		return err
	}
	run, err := q.RunByID(tx, runID)
	if err != nil {
		return err
	}
	outcome := ci.OutcomeFailed
	if !slices.ContainsFunc(run.Jobs, func(j ci.Job) bool { return j.Outcome == ci.OutcomeFailed }) {
		if passed {
			outcome = ci.OutcomePassed
		}
		if err := q.ReportStages(tx, runID, []queue.ExternalStage{{JobKey: ci.JobKey{Stage: wholeBuild}, Outcome: outcome, Detail: detail}}); err != nil {
			return err
		}
	} else if passed {
		detail += ", but an uploaded report failed"
	}
	return q.EndExternal(tx, runID, queue.ExternalEnd{Outcome: outcome, Detail: detail})
}
