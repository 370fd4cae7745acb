package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// writesPerTurn lets other threads in when one has a long backlog.
const writesPerTurn = 25

// shown is what the outbox knows to be on GitHub. It is stored data.
type shown struct {
	// Labels are all those on the thread, and Placed those that the bot put there.
	Labels      []string `json:"labels,omitempty"`
	Placed      []string `json:"placed,omitempty"`
	LabelDoubts int      `json:"label_doubts,omitempty"`

	StatusID int64 `json:"status_id,omitempty"`

	// CheckID is an unfinished check run on CheckHead from schema 8. Later ones are in store.Check.
	CheckID     int64     `json:"check_id,omitempty"`
	CheckHead   string    `json:"check_head,omitempty"`
	CheckShared bool      `json:"check_shared,omitempty"`
	CheckAt     time.Time `json:"check_at,omitzero"`

	// Reactions are the newest ones, so that a later verdict can replace them.
	Reactions []shownReaction `json:"reactions,omitempty"`
}

type shownReaction struct {
	CommentID int64  `json:"comment_id"`
	ID        int64  `json:"id"`
	Content   string `json:"content"`
}

// errPaced stops a turn until the write budget has room again.
type errPaced struct{ until time.Time }

func (e errPaced) Error() string {
	return "the write budget is spent until " + e.until.Format(time.RFC3339)
}

// sender is one turn on a thread's outbox, or on its veto.
type sender struct {
	*Bot
	claim       store.Claim
	id          store.ThreadID
	repo        store.Repository
	policy      *config.Repository
	client      *forge.Repo
	shown       shown
	pullRequest bool

	// renewedAt is this machine's time just before the claim was last renewed for a write.
	renewedAt time.Time
	// owed is the write in hand, as it was before this turn tried it.
	owed store.Write
	// afterwards is committed together with the write's removal.
	afterwards func(*store.Tx) error
	// mergingHead is the commit that this turn has made green for a merge that has not happened.
	mergingHead string
	// withheld are the kinds of write that this turn passes over, and ungranted is why.
	withheld  []string
	ungranted error
}

// send sends a thread's writes in order, until there are none, one fails, or the budget is spent.
func (b *Bot) send(ctx context.Context, claim store.Claim) error {
	s := &sender{Bot: b, claim: claim, id: claim.Thread}
	if claim.Memory != "" {
		if err := json.Unmarshal([]byte(claim.Memory), &s.shown); err != nil {
			return err
		}
	}
	err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		if s.repo, err = tx.Repository(s.id.RepositoryID); err != nil {
			return err
		}
		if s.pullRequest, err = tx.IsPullRequest(s.id); err != nil {
			return err
		}
		if s.owed, err = s.nextOwed(tx); errors.Is(err, store.ErrNotFound) {
			s.owed, err = store.Write{}, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	s.policy, s.client = b.policyOf(s.repo), b.clientOf(s.repo).Wary()
	for sent := 1; ; sent++ {
		failure := s.sendOwed(ctx)
		if errors.Is(failure, store.ErrClaimLost) {
			return failure
		}
		if _, ungranted := errors.AsType[errUngranted](failure); ungranted {
			s.withheld, s.ungranted, failure = append(s.withheld, s.owed.Kind), failure, nil
		}
		more, err := s.settle(ctx, failure, sent < writesPerTurn && !b.stopping.Load())
		_, paced := errors.AsType[errPaced](failure)
		switch {
		case err != nil:
			return err
		case failure != nil && !paced:
			return errReleased{fmt.Errorf("%s: %w", s.owed.Kind, failure)}
		case !more && s.ungranted != nil:
			return errReleased{s.ungranted}
		case !more:
			return nil
		}
	}
}

func (s *sender) nextOwed(tx *store.Tx) (store.Write, error) {
	switch {
	case s.claim.Kind != store.VetoLane:
		return tx.NextWrite(s.id, s.withheld...)
	case len(s.withheld) > 0:
		return store.Write{}, store.ErrNotFound
	}
	return tx.Desired(s.id, writeVeto)
}

// sendOwed sends the write in hand. One that GitHub will never take is given up,
// so that it does not hold up the rest. A veto never is.
func (s *sender) sendOwed(ctx context.Context) error {
	s.afterwards = nil
	if s.owed.ID == 0 {
		return nil
	}
	if s.policy == nil {
		s.dropOwed()
		return nil
	}
	if s.gate.Repository(s.policy, s.repo).ReadOnly() {
		return checkReloaded(s.policy, s.repo)
	}
	err := s.checkPermission(ctx)
	if err == nil {
		err = s.explainRefusal(ctx, s.dispatchOwed(ctx))
	}
	if isRefusal(err) && s.owed.Kind != writeVeto {
		s.metrics.refusedWrites.WithLabelValues(s.owed.Kind).Inc()
		s.log.Warn("GitHub refused a write", zap.String("repository", s.repo.Name), zap.Int("number", s.id.Number),
			zap.String("write", s.owed.Kind), zap.Error(err))
		return nil
	}
	return err
}

// dropOwed gives up a write to a repository that is not served. What shows the
// thread's state is drawn again if it comes back.
func (s *sender) dropOwed() {
	s.log.Warn("dropping a write to a repository that is no longer served", zap.String("repository", s.repo.Name),
		zap.Int("number", s.id.Number), zap.String("write", s.owed.Kind))
	if kind := s.owed.Kind; kind == writeLabels || kind == writeCheck || kind == writeVeto || kind == writeStatus {
		s.afterwards = func(tx *store.Tx) error { return tx.DeferMessage(s.id, inbox.KindWriteDropped, nil) }
	}
}

func (s *sender) dispatchOwed(ctx context.Context) error {
	switch s.owed.Kind {
	case writeReaction:
		return sendAs(ctx, s, s.sendReaction)
	case writeComment:
		return sendAs(ctx, s, s.sendComment)
	case writeOpen:
		return sendAs(ctx, s, s.sendOpen)
	case writeBase:
		return sendAs(ctx, s, s.sendBase)
	case writeMilestone:
		return sendAs(ctx, s, s.sendMilestone)
	case writeLabels:
		return sendAs(ctx, s, s.sendLabels)
	case writeCheck, writeVeto:
		return sendAs(ctx, s, s.sendCheck)
	case writeStatus:
		return sendAs(ctx, s, s.sendStatus)
	case writeMerge:
		return sendAs(ctx, s, s.sendMerge)
	case writeTag:
		return sendAs(ctx, s, s.sendTag)
	case writeBreakage:
		return sendAs(ctx, s, s.sendBreakage)
	case writeDefinitions:
		return s.sendDefinitions(ctx)
	}
	return errors.New("a newer pleasetest owes this write: upgrade this replica")
}

func sendAs[T any](ctx context.Context, s *sender, send func(context.Context, T) error) error {
	write, err := decode[T]([]byte(s.owed.Body))
	if err != nil {
		return err
	}
	return send(ctx, write)
}

// write makes one writing call. The write is marked as tried and the claim renewed
// first, and the call ends before the claim can.
func (s *sender) write(ctx context.Context, call func(context.Context) error) error {
	if err := s.reserve(ctx, 1); err != nil {
		return err
	}
	return s.withSendTimeout(ctx, call)
}

// withSendTimeout counts from before the claim's renewal, however long that took
// to commit. A call made later could land after the lane's next holder had looked for it.
func (s *sender) withSendTimeout(ctx context.Context, call func(context.Context) error) error {
	timeout := min(sendTimeout, s.lease()*2/3)
	if time.Since(s.renewedAt) > timeout/10 {
		if err := s.renew(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, s.renewedAt.Add(timeout))
	defer cancel()
	return call(ctx)
}

func (s *sender) renew(ctx context.Context) error {
	return s.holding(ctx, func(*store.Tx) error { return nil })
}

// settle records how the write in hand went, and takes the next or releases the lane.
func (s *sender) settle(ctx context.Context, failure error, goOn bool) (more bool, err error) {
	memory, err := json.Marshal(s.shown)
	if err != nil {
		return false, err
	}
	var next store.Write
	passedOver := slices.Contains(s.withheld, s.owed.Kind)
	// What GitHub has taken must be recorded even while shutting down.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	err = s.store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
		if err := errors.Join(tx.Renew(s.claim, s.lease()), tx.Remember(s.claim, string(memory))); err != nil {
			return err
		}
		if failure == nil && !passedOver {
			if err := s.finishOwed(tx); err != nil {
				return err
			}
		}
		if err := endMerging(tx, s.id, s.mergingHead); err != nil {
			return err
		}
		more = false
		if next, err = s.nextOwed(tx); errors.Is(err, store.ErrNotFound) {
			return tx.Release(s.claim, s.lastEnding(tx.Now()))
		}
		// Before a less pressing write, other threads get their chance at the budget.
		if more = err == nil && failure == nil && goOn && (passedOver || next.Priority <= s.owed.Priority); more || err != nil {
			return err
		}
		return tx.Release(s.claim, s.ending(failure, next, tx.Now()))
	})
	if s.mergingHead = ""; more && err == nil {
		if s.owed = next; !passedOver {
			s.claim.Failures = 0
		}
	}
	return more, err
}

// lastEnding leaves a lane that has nothing more to send, unless it waits for a permission.
func (s *sender) lastEnding(now time.Time) store.Ending {
	if s.ungranted == nil {
		return store.Ending{}
	}
	// This counts as no failure, which would slow the retries of the writes that are allowed.
	return store.Ending{DueAt: now.Add(lastBackoff), Priority: store.Cosmetic}
}

func (s *sender) finishOwed(tx *store.Tx) error {
	if err := tx.AckWrite(s.owed); err != nil || s.afterwards == nil {
		return err
	}
	return s.afterwards(tx)
}

func (s *sender) ending(failure error, next store.Write, now time.Time) store.Ending {
	end := store.Ending{DueAt: now}
	switch paced, isPaced := errors.AsType[errPaced](failure); {
	case isPaced && next.Priority >= s.owed.Priority:
		end.DueAt = paced.until
		if again := s.lastEnding(now).DueAt; !again.IsZero() && again.Before(end.DueAt) {
			end.DueAt = again
		}
	case !isPaced && failure != nil:
		end = s.failedEnding(s.claim, failure, now)
	}
	if next.Kind == writeVeto && (next.ID != s.owed.ID || next.Version != s.owed.Version) {
		// It came during this turn, and does not take on the wait of the one that it replaced.
		end.DueAt = now
	}
	end.Priority = next.Priority
	return end
}
