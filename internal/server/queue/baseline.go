package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Baselines is what the queue needs to know of integration builds. Package baseline implements it.
type Baselines interface {
	// Artifacts chooses among what OfferBaseline gives, or returns nil. It is called outside transactions, as a job is handed out.
	Artifacts(ctx context.Context, need BaselineNeed) (*protocol.Baseline, error)
	// Candidates lists the runs of the builds that may be a run's baseline, nearest first. It only reads the database.
	Candidates(tx *store.Tx, runID int64, run ci.RunSpec) ([]int64, error)
	// Keeps tells whether retention spares some of a run's files for now. It only reads.
	Keeps(tx *store.Tx, runID int64, files store.RunFiles) (bool, error)
}

// UseBaselines must come before Serve and Handler. Without it no job has a baseline, and no run is spared.
func (q *Queue) UseBaselines(baselines Baselines) { q.baselines = baselines }

// BaselineNeed is a job's request for the artifacts of some stages of an integration build.
type BaselineNeed struct {
	RunID  int64
	Run    ci.RunSpec
	job    ci.JobKey
	stages []string
}

// withBaseline completes the inputs of an attempt whose stage asks for baseline artifacts.
// The choice may take requests to GitHub, so it is not part of the transaction that starts
// the attempt. A job does not start without it, as its comparison would be left out.
func (q *Queue) withBaseline(ctx context.Context, h *claimedJob, run ci.RunSpec, stages []string) (attemptInputs, error) {
	inputs, err := decode[attemptInputs](h.attempt.Inputs)
	if err != nil || len(stages) == 0 || inputs.Baseline != nil {
		return inputs, err
	}
	baseline, err := q.baselineOf(ctx, h.job, run, stages)
	if err != nil {
		return inputs, &githubError{"the server could not tell which integration build is the baseline", err}
	}
	err = q.store.Write(ctx, func(tx *store.Tx) error {
		attempt, err := tx.LockAttempt(h.attempt.ID)
		if err != nil {
			return err
		}
		// A repeated claim may have chosen meanwhile.
		if inputs, err = decode[attemptInputs](attempt.Inputs); err != nil || inputs.Baseline != nil {
			return err
		}
		inputs.Baseline = baseline
		return tx.SetAttemptInputs(attempt.ID, encode(inputs))
	})
	return inputs, err
}

func (q *Queue) baselineOf(ctx context.Context, j store.Job, run ci.RunSpec, stages []string) (*protocol.Baseline, error) {
	if spec, err := decode[jobSpec](j.Spec); err != nil || spec.FixedBaseline != nil {
		return spec.FixedBaseline, err
	}
	none := &protocol.Baseline{Stages: stages}
	if q.baselines == nil || run.Unasked() {
		return none, nil
	}
	chosen, err := q.baselines.Artifacts(ctx, BaselineNeed{RunID: j.RunID, Run: run, job: j.JobKey, stages: stages})
	return cmp.Or(chosen, none), err
}

// OfferBaseline returns a run's artifacts, or nil unless it has all that are needed and the job may see them.
func (q *Queue) OfferBaseline(tx *store.Tx, need BaselineNeed, runID int64) (*protocol.Baseline, error) {
	candidate, err := q.RunByID(tx, runID)
	if err != nil || runID == need.RunID || !need.Run.MaySee(candidate.RunSpec) {
		return nil, err
	}
	inputs, err := q.baselineInputs(tx, candidate, need.stages, need.job)
	if len(inputs) == 0 {
		return nil, err
	}
	offer := &protocol.Baseline{Stages: need.stages, Run: runID, Name: candidate.Variables[ci.VariableIB], Inputs: inputs}
	if len(candidate.Checkouts) > 0 {
		offer.Repository = candidate.Checkouts[0].Repository.Name
	}
	return offer, nil
}

// TakesBaseline tells whether a job of a run asks for baseline artifacts.
func TakesBaseline(tx *store.Tx, run ci.Run) (bool, error) {
	for _, j := range run.Jobs {
		row, err := tx.JobByID(j.ID)
		if err != nil || j.External {
			return false, err
		}
		if spec, err := decode[jobSpec](row.Spec); err != nil || len(spec.Baseline) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// baselineInputs returns nothing unless every stage has artifacts. A failed job's
// count: one test that stays broken must not cost every comparison its baseline.
func (q *Queue) baselineInputs(tx *store.Tx, run ci.Run, stages []string, key ci.JobKey) (inputs []protocol.Input, err error) {
	var found []string
	for _, j := range run.Jobs {
		if !slices.Contains(stages, j.Stage) || !j.Feeds(key) {
			continue
		}
		if j.Shards > 1 && !j.Outcome.Complete() {
			return nil, nil // the other shards have only a part
		}
		if j.ArtifactBytes == 0 || !j.Outcome.Complete() {
			continue
		}
		attempt, err := tx.AttemptByID(j.AttemptID)
		if err != nil || q.lostArtifacts(attempt) {
			return nil, err
		}
		found = append(found, j.Stage)
		input := inputOf(j.JobKey, attempt)
		input.Failed = j.Outcome == ci.OutcomeFailed
		inputs = append(inputs, input)
	}
	if !containsAll(found, stages) {
		return nil, nil
	}
	return inputs, nil
}
