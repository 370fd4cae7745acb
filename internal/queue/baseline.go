package queue

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/store"
)

// VariableIB is the name of an integration build, among its run's Variables.
// No other kind of run may set it.
const VariableIB = ownPrefix + "IB"

// baselineOf finds the newest baseline run that has the artifacts of all the
// stages that j asks for, and that j may see. It is nil if j asks for none.
func (q *Queue) baselineOf(tx *store.Tx, row store.Run, j store.Job, stages []string) (*protocol.Baseline, error) {
	if len(stages) == 0 {
		return nil, nil
	}
	none := &protocol.Baseline{Stages: stages}
	run, err := specOf(row)
	if err != nil || q.options.Baseline == nil || run.unasked() {
		return none, err
	}
	ids, err := q.options.Baseline(tx, run)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		candidate, err := q.RunByID(tx, id)
		if err != nil {
			return nil, err
		}
		if id == row.ID || !run.maySee(candidate.RunSpec) {
			continue
		}
		inputs, err := q.baselineInputs(tx, candidate, stages, j.Flavour)
		if err != nil {
			return nil, err
		}
		if len(inputs) > 0 {
			found := &protocol.Baseline{Stages: stages, Run: id, Name: candidate.Variables[VariableIB], Inputs: inputs}
			if len(candidate.Checkouts) > 0 {
				found.Repository = candidate.Checkouts[0].Repository.Name
			}
			return found, nil
		}
	}
	return none, nil
}

// maySee requires the run to have each private checkout of the other. Those are
// in its jobs' classes, so only a token that may serve them all gets such a job.
func (run RunSpec) maySee(other RunSpec) bool {
	for _, theirs := range other.Checkouts {
		has := func(own Checkout) bool { return own.Private && own.Repository.ID == theirs.Repository.ID }
		if theirs.Private && !slices.ContainsFunc(run.Checkouts, has) {
			return false
		}
	}
	return true
}

// baselineInputs returns nothing unless every stage has artifacts. A failed job's
// count: one test that stays broken must not cost every comparison its baseline.
func (q *Queue) baselineInputs(tx *store.Tx, run Run, stages []string, flavour string) (inputs []protocol.Input, err error) {
	var found []string
	for _, j := range run.Jobs {
		if !slices.Contains(stages, j.Stage) || !sharesFlavour(j.Flavour, flavour) || j.ArtifactBytes == 0 ||
			j.Outcome != OutcomePassed && j.Outcome != OutcomeFailed {
			continue
		}
		attempt, err := tx.AttemptByID(j.AttemptID)
		if err != nil || q.lostArtifacts(attempt) {
			return nil, err
		}
		found = append(found, j.Stage)
		inputs = append(inputs, protocol.Input{
			Attempt: attempt.ID, Stage: j.Stage, Flavour: j.Flavour, Size: attempt.ArtifactBytes, SHA256: attempt.ArtifactSHA256,
			Failed: j.Outcome == OutcomeFailed,
		})
	}
	if !containsAll(found, stages) {
		return nil, nil
	}
	return inputs, nil
}
