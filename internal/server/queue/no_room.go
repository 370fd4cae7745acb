package queue

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// shortage is what the server had no room for in an attempt. Its JSON form is stored data.
type shortage struct {
	// Artifacts is why they were refused, until a later upload succeeds.
	Artifacts string `json:"artifacts,omitempty"`
	LogCut    bool   `json:"log_cut,omitempty"`
}

// noteShortage changes that of a locked attempt.
func noteShortage(tx *store.Tx, attempt store.Attempt, change func(*shortage)) error {
	inputs, err := decode[attemptInputs](attempt.Inputs)
	before := inputs.NoRoom
	if change(&inputs.NoRoom); err != nil || inputs.NoRoom == before {
		return err
	}
	return tx.SetAttemptInputs(attempt.ID, encode(inputs))
}

func (q *Queue) writeShortage(ctx context.Context, from caller, lease protocol.Lease, change func(*shortage)) error {
	return q.store.Write(ctx, func(tx *store.Tx) error {
		attempt, err := heldAttempt(tx.LockAttempt, from, lease)
		if err != nil {
			return err
		}
		return noteShortage(tx, attempt, change)
	})
}

// refuseArtifacts returns the answer to an upload that found no room.
func (q *Queue) refuseArtifacts(ctx context.Context, from caller, lease protocol.Lease, noRoom error) error {
	q.noteRefusal(ctx, "artifacts", noRoom)
	cause := "the server's disk is full"
	if refusal, ok := errors.AsType[*NoRoomError](noRoom); ok {
		cause = refusal.Error()
	}
	if err := q.writeShortage(ctx, from, lease, func(s *shortage) { s.Artifacts = cause }); err != nil {
		return err
	}
	return noRoom
}

// shortageFault says why an attempt has not passed though its job did nothing wrong, or "". A job that failed stays failed.
func shortageFault(attempt store.Attempt, j *job, outcome ci.Outcome) (string, error) {
	inputs, err := decode[attemptInputs](attempt.Inputs)
	switch s := inputs.NoRoom; {
	case err != nil:
		return "", err
	case s.Artifacts != "" && (outcome == ci.OutcomePassed || outcome == ci.OutcomeInfraError):
		return safetext.OneLine("the artifacts were not kept: "+s.Artifacts, protocol.MaxDetailBytes), nil
	case s.LogCut && outcome == ci.OutcomePassed && !inputs.LogChecked && !j.spec.IgnoreLogFailures:
		return "the server had no room for the log, and so could not check it for failed tests", nil
	}
	return "", nil
}

// endForLackOfRoom ends such a job without another try, which would hold a card only to be refused again.
func (p *lockedRun) endForLackOfRoom(j *job, attempt store.Attempt, outcome ci.Outcome, result jobResult) (ended bool, err error) {
	if j == nil {
		return false, nil
	}
	fault, err := shortageFault(attempt, j, outcome)
	if err != nil || fault == "" {
		return false, err
	}
	j.end(ci.OutcomeInfraError, fault, p.tx.Now())
	j.Result = encode(result)
	if err := p.closeAttempt(attempt, ci.OutcomeInfraError, fault); err != nil {
		return false, err
	}
	return true, p.save()
}

// waitForRoomEvery is how often a job that waits for room is looked at again.
const waitForRoomEvery = time.Minute

// waitForRoom leaves a locked job in the queue if it would hold cards only to have its artifacts refused.
func (q *Queue) waitForRoom(tx *store.Tx, row store.Job) (waits bool, err error) {
	none := q.room.noneAtAll.Load()
	if none == nil || !row.UsesGPU() {
		return false, nil
	}
	if spec, err := decode[jobSpec](row.Spec); err != nil || len(spec.Artifacts) == 0 {
		return false, err
	}
	row.RetryAt, row.Detail = tx.Now().Add(waitForRoomEvery), none.Error()
	return true, tx.SaveJob(row)
}
