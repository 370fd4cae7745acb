package lane

import (
	"cmp"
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
	// MaxBackoff is the longest wait between tries of a lane that is not parked.
	MaxBackoff = 5 * time.Minute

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

var errAbandoned = errors.New("the server crashed, was killed or stalled each time that it worked on this")

// ExcusedError is a failure that is not the lane's own fault, and so never parks it.
type ExcusedError string

func (e ExcusedError) Error() string { return string(e) }

// Failed returns how to release a lane whose work has failed: it backs off, and is parked if it always fails.
func (c *Claim) Failed(err error, now time.Time) store.Ending {
	end := store.Ending{Failure: store.Text(err.Error()), DueAt: now.Add(Backoff(c.Failures, MaxBackoff))}
	if errors.Is(err, errAbandoned) {
		// A crash takes innocent lanes with it. Tried at different moments, those succeed.
		end.Abandoned, end.DueAt = true, now.Add(rand.N(c.Lease()/3))
		if end.Parked = c.Parked || c.Abandoned >= crashesToPark; end.Parked {
			end.DueAt = end.DueAt.Add(afterCrashes(c.Abandoned))
		}
		return end
	}
	limit, limited := errors.AsType[*forge.RateLimitError](err)
	_, excused := errors.AsType[ExcusedError](err)
	end.Excused = limited || errors.Is(err, forge.ErrSuspended) || excused
	if limited && limit.Unsent {
		// Backing off here would turn a run of short limits into minutes of waiting for every thread.
		end.Untried, end.DueAt = true, limit.Until
	}
	hopeless := !end.Excused && c.Failures+1 >= failuresToPark && !c.FailingSince.IsZero() && now.Sub(c.FailingSince) >= failingToPark
	// A handler that made progress has set Failures to 0, which ends the parking.
	if end.Parked = hopeless || c.Parked && c.Failures > 0; end.Parked {
		end.DueAt = now.Add(parkedRetry)
	}
	if latest := now.Add(c.handler.MaxDelay); c.handler.MaxDelay > 0 && end.DueAt.After(latest) {
		end.DueAt = latest
	}
	if limited && limit.Until.After(end.DueAt) {
		end.DueAt = limit.Until
	}
	return end
}

// Backoff doubles with each failure, up to longest.
func Backoff(failures int, longest time.Duration) time.Duration {
	return min(firstBackoff<<min(failures, 20), longest)
}

func afterCrashes(crashes int) time.Duration {
	wait := firstCrashedRetry
	for ; crashes > crashesToPark && wait < crashedRetry; crashes-- {
		wait *= 5
	}
	return min(wait, crashedRetry)
}

// keepsCrashing tells whether the lane's last worker vanished, and not for the first time.
func (c *Claim) keepsCrashing() bool { return c.TakenOver && c.Abandoned > 1 }

// logParking logs that the lane has been parked, or works again.
func (c *Claim) logParking(ctx context.Context, failure error) {
	if failure == nil && !c.Parked {
		return
	}
	var since time.Time
	var repo store.Repository
	err := c.pool.Store.Read(ctx, func(tx *store.Tx) (err error) {
		repo, _ = tx.Repository(c.Thread.RepositoryID) // not every lane has one
		since, err = tx.ParkedSince(c.Lane)
		return err
	})
	if parked := !since.IsZero(); err != nil || parked == c.Parked {
		return
	}
	log := c.pool.Log.With(zap.String("lane", string(c.Kind)), zap.String("repository", repo.Name), zap.Int("number", cmp.Or(c.Thread.Number, c.Series)))
	if c.Parked {
		log.Info("a parked thread works again")
		return
	}
	log.Error("parked a thread that always fails; see `pleasetest parked list`", zap.Error(failure))
}
