package outbox

import (
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// contentWait is a write that waits for the budget for new content, while those behind it that need none go on.
type contentWait struct {
	until    time.Time
	priority store.Priority
	// kinds are those that keep their place behind it: its own, edits of comments, and all that do more than say or show something.
	kinds []string
}

// letOthersPass tells whether the failure is a wait for the budget for new content, and if so notes that.
func (s *Sender) letOthersPass(failure error) bool {
	paced, ok := errors.AsType[contentPacedError](failure)
	if !ok {
		return false
	}
	wait := &s.contentWait
	if wait.until.IsZero() {
		wait.until, wait.priority = paced.until, s.write.Priority
		for name, kind := range s.outbox.kinds {
			if kind.WaitsFor == 0 || kind.EditsComment {
				wait.kinds = append(wait.kinds, name)
			}
		}
	}
	wait.kinds = append(wait.kinds, s.write.Kind)
	return true
}

// passedOver are the kinds of write that this claim sends no more.
func (s *Sender) passedOver() []string { return slices.Concat(s.withheld, s.contentWait.kinds) }

// release gives the lane up, and has it come back in time for a write that waits for the budget for new content.
func (s *Sender) release(tx *store.Tx, end store.Ending) error {
	if wait := s.contentWait; !wait.until.IsZero() {
		first, err := tx.NextWrite(s.Thread, s.withheld...)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		if err != nil || first.Priority < wait.priority || !slices.Contains(wait.kinds, first.Kind) {
			// The outbox has changed during this claim.
			wait.until, wait.priority = tx.Now(), first.Priority
		}
		if end.Failure == "" && (end.DueAt.IsZero() || wait.until.Before(end.DueAt)) {
			end.DueAt, end.Priority = wait.until, wait.priority
		}
	}
	return s.Claim.Release(tx, end)
}
