package queue

import (
	"cmp"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// heldTime is how long an attempt has held cards, added up over them. It is 0 until the attempt has ended.
func heldTime(cards string, startedAt, endedAt time.Time) (time.Duration, error) {
	held, err := decode[[]string](cards)
	return time.Duration(len(held)) * max(endedAt.Sub(startedAt), 0), err
}

// TrialCosts returns the card time of each trial of a run's investigation, by the trial's run.
func (q *Queue) TrialCosts(tx *store.Tx, repositoryID, runID int64) (map[int64]time.Duration, error) {
	attempts, err := tx.AttemptsOfTrials(repositoryID, runID)
	costs := map[int64]time.Duration{}
	for _, a := range attempts {
		held, heldErr := heldTime(a.Cards, a.StartedAt, a.EndedAt)
		costs[a.RunID] += held
		err = cmp.Or(err, heldErr)
	}
	return costs, err
}

// countTrialTime adds an attempt that has just ended to its flavour's total, if it is a trial's.
func (p *lockedRun) countTrialTime(attempt store.Attempt) error {
	if ownerOf(p.run).Investigated() == 0 {
		return nil
	}
	held, err := heldTime(attempt.Cards, attempt.StartedAt, attempt.EndedAt)
	for _, j := range p.jobs {
		if j.ID == attempt.JobID && held > 0 {
			return p.tx.AddTrialTime(flavourKey(j.Flavour), held)
		}
	}
	return err
}
