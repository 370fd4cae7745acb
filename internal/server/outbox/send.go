package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// writesPerClaim lets other threads in when one has a long backlog.
const writesPerClaim = 25

// send sends a thread's writes in order, until there are none, one fails, or the budget is spent.
func (o *Outbox) send(ctx context.Context, claim *lane.Claim) error {
	s := &Sender{outbox: o, Claim: claim, Thread: claim.Thread}
	if claim.Memory != "" {
		if err := json.Unmarshal([]byte(claim.Memory), &s.shown); err != nil {
			return err
		}
	}
	err := o.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if s.Repo, err = tx.Repository(s.Thread.RepositoryID); err != nil {
			return err
		}
		if s.pullRequest, err = tx.IsPullRequest(s.Thread); err != nil {
			return err
		}
		if s.write, err = s.nextWrite(tx); errors.Is(err, store.ErrNotFound) {
			s.write, err = store.Write{}, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	s.Policy, s.Client = s.Repo.ServedPolicy(o.Config()), o.clientOf(s.Repo).Wary()
	for sent := 1; ; sent++ {
		failure := s.sendWrite(ctx)
		if errors.Is(failure, store.ErrClaimLost) {
			return failure
		}
		if _, missing := errors.AsType[permissionError](failure); missing {
			s.withheld, s.missingPermission, failure = append(s.withheld, s.write.Kind), failure, nil
		}
		if s.letOthersPass(failure) {
			failure = nil
		}
		more, err := s.finishWrite(ctx, failure, sent < writesPerClaim && !claim.Stopping())
		_, paced := errors.AsType[pacedError](failure)
		switch {
		case err != nil:
			return err
		case failure != nil && !paced:
			return lane.Released(fmt.Errorf("%s: %w", s.write.Kind, failure))
		case !more && s.missingPermission != nil:
			return lane.Released(s.missingPermission)
		case !more:
			return nil
		}
	}
}

func (s *Sender) nextWrite(tx *store.Tx) (store.Write, error) {
	switch {
	case s.Claim.Kind != store.VetoLane:
		return tx.NextWrite(s.Thread, s.passedOver()...)
	case len(s.withheld) > 0:
		return store.Write{}, store.ErrNotFound
	}
	return tx.Desired(s.Thread, store.WriteVeto)
}

// sendWrite sends the current write. One that GitHub will never take is given up,
// so that it does not hold up the rest. A veto never is.
func (s *Sender) sendWrite(ctx context.Context) error {
	s.OnAck = nil
	if s.write.ID == 0 {
		return nil
	}
	kind, known := s.outbox.kinds[s.write.Kind]
	if s.Policy == nil {
		s.dropUnserved(kind)
		return nil
	}
	if s.outbox.Gate.Repository(s.Policy, s.Repo).ReadOnly() {
		return s.outbox.Gate.CheckConfig(s.Policy, s.Repo)
	}
	if !known {
		return errors.New("a newer pleasetest enqueued this write: upgrade this replica")
	}
	err := s.checkPermission(ctx)
	if err == nil {
		err = s.explainRefusal(ctx, s.retryTooSoon(kind.send(ctx, s)))
	}
	if forge.IsRefusal(err) && s.write.Kind != store.WriteVeto {
		s.outbox.Metrics.RefusedWrites.WithLabelValues(s.write.Kind).Inc()
		s.outbox.Log.Warn("GitHub refused a write", zap.String("repository", s.Repo.Name), zap.Int("number", s.Thread.Number),
			zap.String("write", s.write.Kind), zap.Error(err))
		return nil
	}
	return err
}

// dropUnserved gives up a write to a repository that is not served.
func (s *Sender) dropUnserved(kind registered) {
	s.outbox.Log.Warn("dropping a write to a repository that is no longer served", zap.String("repository", s.Repo.Name),
		zap.Int("number", s.Thread.Number), zap.String("write", s.write.Kind))
	if kind.ShowsState {
		s.OnAck = func(tx *store.Tx) error { return tx.DeferMessage(s.Thread, inbox.KindWriteDropped, nil) }
	}
}

// finishWrite stores how the current write went, and takes the next or releases the lane.
func (s *Sender) finishWrite(ctx context.Context, failure error, goOn bool) (more bool, err error) {
	memory, err := json.Marshal(s.shown)
	if err != nil {
		return false, err
	}
	var next store.Write
	passedOver := slices.Contains(s.passedOver(), s.write.Kind)
	// What GitHub has taken must be recorded even while shutting down.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SendTimeout)
	defer cancel()
	err = s.outbox.Store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
		if err := errors.Join(s.Claim.Renew(tx), tx.Remember(s.Claim.Claim, string(memory))); err != nil {
			return err
		}
		if failure == nil && !passedOver {
			if err := s.ack(tx); err != nil {
				return err
			}
		}
		if err := EndMerging(tx, s.Thread, s.mergingHead); err != nil {
			return err
		}
		more = false
		if next, err = s.nextWrite(tx); errors.Is(err, store.ErrNotFound) {
			return s.release(tx, s.lastEnding(tx.Now()))
		}
		// Before a less pressing write, other threads get their chance at the budget.
		if more = err == nil && failure == nil && goOn && (passedOver || next.Priority <= s.write.Priority); more || err != nil {
			return err
		}
		return s.release(tx, s.ending(failure, next, tx.Now()))
	})
	if s.mergingHead = ""; more && err == nil {
		if s.write = next; !passedOver {
			s.Claim.Failures = 0
		}
	}
	return more, err
}

// lastEnding leaves a lane that has nothing more to send, unless it waits for a permission.
func (s *Sender) lastEnding(now time.Time) store.Ending {
	if s.missingPermission == nil {
		return store.Ending{}
	}
	// This counts as no failure, which would slow the retries of the writes that are allowed.
	return store.Ending{DueAt: now.Add(lane.MaxBackoff), Priority: store.Cosmetic}
}

func (s *Sender) ack(tx *store.Tx) error {
	if err := tx.AckWrite(s.write); err != nil || s.OnAck == nil {
		return err
	}
	return s.OnAck(tx)
}

func (s *Sender) ending(failure error, next store.Write, now time.Time) store.Ending {
	end := store.Ending{DueAt: now}
	switch paced, isPaced := errors.AsType[pacedError](failure); {
	case isPaced && next.Priority >= s.write.Priority:
		end.DueAt = paced.until
		if again := s.lastEnding(now).DueAt; !again.IsZero() && again.Before(end.DueAt) {
			end.DueAt = again
		}
	case !isPaced && failure != nil:
		end = s.Claim.Failed(failure, now)
	}
	if next.Kind == store.WriteVeto && (next.ID != s.write.ID || next.Version != s.write.Version) {
		// It came during this claim, and does not take on the wait of the one that it replaced.
		end.DueAt = now
	}
	end.Priority = next.Priority
	return end
}
