package bot

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	firstBackoff = time.Second
	lastBackoff  = 5 * time.Minute
	// lastVetoBackoff holds for a parked veto too.
	lastVetoBackoff = 2 * time.Minute

	// A lane is parked once it has failed both this often in a row, and for this long.
	failuresToPark = 8
	failingToPark  = 15 * time.Minute
	// crashesToPark is how many workers in a row may vanish while they hold a lane.
	crashesToPark = 4

	// A parked lane is tried again after parkedRetry. Where a try may end the process,
	// the wait starts short, since the kills may have had another cause, and grows with each crash.
	parkedRetry       = 15 * time.Minute
	firstCrashedRetry = time.Minute
	crashedRetry      = 2 * time.Hour
)

var (
	errAbandoned   = errors.New("the server crashed, was killed or stalled each time that it worked on this")
	errInboxParked = errors.New("the merge waits, as the thread's inbox is parked")
)

// failedEnding puts off a lane whose turn has failed, and parks one that always does.
func (b *Bot) failedEnding(claim store.Claim, err error, now time.Time) store.Ending {
	end := store.Ending{Failure: storableText(err.Error()), DueAt: now.Add(backoff(claim.Failures, lastBackoff))}
	if errors.Is(err, errAbandoned) {
		// A crash takes innocent lanes with it. Tried at different moments, those succeed.
		end.Abandoned, end.DueAt = true, now.Add(rand.N(b.lease()/3))
		if end.Parked = claim.Parked || claim.Abandoned >= crashesToPark; end.Parked {
			end.DueAt = end.DueAt.Add(afterCrashes(claim.Abandoned))
		}
		return end
	}
	limit, limited := errors.AsType[*forge.RateLimitError](err)
	end.Excused = limited || errors.Is(err, forge.ErrSuspended) || errors.Is(err, errInboxParked)
	if limited && limit.Unsent {
		// Backing off here would turn a run of short limits into minutes of waiting for every thread.
		end.Untried, end.DueAt = true, limit.Until
	}
	hopeless := !end.Excused && claim.Failures+1 >= failuresToPark && !claim.FailingSince.IsZero() && now.Sub(claim.FailingSince) >= failingToPark
	// A turn that got somewhere has zeroed Failures.
	if end.Parked = hopeless || claim.Parked && claim.Failures > 0; end.Parked {
		end.DueAt = now.Add(parkedRetry)
	}
	if latest := now.Add(lastVetoBackoff); claim.Kind == store.VetoLane && end.DueAt.After(latest) {
		end.DueAt = latest
	}
	if limited && limit.Until.After(end.DueAt) {
		end.DueAt = limit.Until
	}
	return end
}

// backoff doubles with each failure, up to longest.
func backoff(failures int, longest time.Duration) time.Duration {
	return min(firstBackoff<<min(failures, 20), longest)
}

func afterCrashes(crashes int) time.Duration {
	wait := firstCrashedRetry
	for ; crashes > crashesToPark && wait < crashedRetry; crashes-- {
		wait *= 5
	}
	return min(wait, crashedRetry)
}

// isSuspect tells whether a lane's last worker vanished, and not for the first time.
func isSuspect(claim store.Claim) bool { return claim.TakenOver && claim.Abandoned > 1 }

// logParking says so if a turn has parked its lane, or freed it.
func (b *Bot) logParking(ctx context.Context, claim store.Claim, failure error) {
	if failure == nil && !claim.Parked {
		return
	}
	var since time.Time
	var repo store.Repository
	err := b.store.Read(ctx, func(tx *store.Tx) (err error) {
		repo, _ = tx.Repository(claim.Thread.RepositoryID) // not every lane has one
		since, err = tx.ParkedSince(claim.Kind, claim.Thread)
		return err
	})
	if parked := !since.IsZero(); err != nil || parked == claim.Parked {
		return
	}
	log := b.log.With(zap.String("lane", string(claim.Kind)), zap.String("repository", repo.Name), zap.Int("number", claim.Thread.Number))
	if claim.Parked {
		log.Info("a parked thread works again")
		return
	}
	log.Error("parked a thread that always fails; see `pleasetest parked list`", zap.Error(failure))
}

// retryParked follows a start or an outage, either of which may have mended what failed.
func (b *Bot) retryParked(ctx context.Context) error {
	return b.store.Write(ctx, (*store.Tx).RetryParkedNow)
}

// unlessInboxParked keeps a merge that cannot happen from taking the budget, and the turn of others.
func (s *sender) unlessInboxParked(ctx context.Context) error {
	return s.store.Read(ctx, func(tx *store.Tx) error {
		since, err := tx.ParkedSince(store.InboxLane, s.id)
		if err == nil && !since.IsZero() {
			return errInboxParked
		}
		return err
	})
}
