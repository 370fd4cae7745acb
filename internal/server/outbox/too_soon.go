package outbox

import (
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// tooSoon counts the tries of a check on a commit that GitHub did not have yet. It is stored data.
type tooSoon struct {
	Head    string    `json:"head"`
	Tries   int       `json:"tries"`
	RetryAt time.Time `json:"retry_at"`
}

// retryTooSoon keeps a write that names a commit which GitHub does not have yet from being given up, for a while.
func (s *Sender) retryTooSoon(failure error) error {
	switch {
	case !errors.Is(failure, forge.ErrNoCommit), s.write.Kind == store.WriteVeto:
	case s.write.Kind == store.WriteCheck:
		return s.deferCheck(failure)
	case s.Claim.Failures < forge.TriesOfNewCommit:
		return lane.ExcusedError(failure.Error())
	}
	return failure
}

// deferCheck has the check rendered again later, so that labels and replies need not wait behind it.
func (s *Sender) deferCheck(failure error) error {
	check, _ := bodyOf[Check](s.write) // it has just been sent
	tried, now := &s.shown.TooSoon, s.outbox.Now()
	if tried.Head != check.Head {
		*tried = tooSoon{Head: check.Head}
	}
	switch {
	case now.Before(tried.RetryAt) && tried.RetryAt.Sub(now) <= lane.MaxBackoff:
		// The check has changed, and the retry that is due will write the newest. A later one is of a clock that was ahead.
	case tried.Tries >= forge.TriesOfNewCommit:
		return failure
	default:
		tried.RetryAt = now.Add(lane.Backoff(tried.Tries, lane.MaxBackoff))
		tried.Tries++
	}
	wait := tried.RetryAt.Sub(now)
	s.OnAck = func(tx *store.Tx) error {
		return tx.EnqueueMessage(s.Thread, inbox.KindCheckOverwritten, nil, tx.Now().Add(wait))
	}
	return nil
}
