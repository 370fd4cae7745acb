package queue

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// isExcused tells whether the jobs that need a failed one may run all the same, as only quarantined tests failed in it.
// A quarantine is for pull requests: nothing that an integration build publishes may follow a failure.
func (p *lockedRun) isExcused(j *job, attempt store.Attempt, result jobResult) (bool, error) {
	position := slices.Index(p.jobs, j)
	needed := slices.ContainsFunc(p.jobs, func(other *job) bool { return slices.Contains(other.spec.Needs, position) })
	if !needed || p.queue.options.Excuses == nil || len(j.spec.Artifacts) > 0 && attempt.ArtifactBytes == 0 {
		return false, nil
	}
	owner := ownerOf(p.run)
	// A trial must come as far as the run that it looks into.
	if id := owner.Investigated(); id != 0 {
		parent, err := p.tx.RunByID(id)
		if err != nil {
			return false, store.IgnoreNotFound(err)
		}
		owner = ownerOf(parent)
	}
	if listener := owner.Origin.Rules().Listener; listener != ci.ThreadListener && listener != ci.MergeGroupListener {
		return false, nil
	}
	failed := ci.Job{ID: j.ID, JobKey: j.JobKey, Outcome: ci.OutcomeFailed, ExitCode: result.ExitCode, AttemptID: attempt.ID}
	return p.queue.options.Excuses(p.tx, ownerOf(p.run).RepositoryID, failed)
}

// meetsNeeds tells whether other jobs can build on this one.
func (j *job) meetsNeeds() bool {
	if !j.endedAs(ci.OutcomeFailed) {
		return j.endedAs(ci.OutcomePassed)
	}
	result, err := decode[jobResult](j.Result)
	return err == nil && result.Excused
}
