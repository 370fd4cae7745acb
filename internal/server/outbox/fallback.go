package outbox

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// How long a fall-back to one budget lasts. GitHub has limits that it does not publish, so a refusal that our counts do not
// explain costs only shortFallBack, unless it comes within relapseWithin of the last one's end.
const (
	shortFallBack = time.Hour
	longFallBack  = 24 * time.Hour
	relapseWithin = 2 * time.Hour
)

// noticeLimit may fall back to one budget if GitHub has answered a write with a secondary limit, though the budgets had room for it.
func (s *Sender) noticeLimit(ctx context.Context, failure error) {
	limit, limited := errors.AsType[*forge.RateLimitError](failure)
	if !limited || !limit.Secondary || s.outbox.Unpaced {
		return
	}
	pacing := s.outbox.Config().Pacing
	if pacing.OneBudget() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SendTimeout)
	defer cancel()
	var until time.Time
	err := s.outbox.Store.Write(ctx, func(tx *store.Tx) (err error) {
		until, err = fallBack(tx, s.Repo.InstallationID, pacing.Content(), limit.OnContent)
		return err
	})
	log := s.outbox.Log.With(zap.Int64("installation", s.Repo.InstallationID), zap.String("write", s.write.Kind))
	if err != nil {
		log.Warn("cannot fall back to one budget", zap.Error(err))
	} else if !until.IsZero() {
		log.Warn("GitHub counts more writes than expected, so all share the budget for new content", zap.Time("until", until))
	}
}

// fallBack returns the end of the fall-back, or the zero time if there is one already or none is called for.
func fallBack(tx *store.Tx, installationID int64, content config.Rate, onContent bool) (time.Time, error) {
	tx.LockWrites(installationID)
	last, lastErr := tx.OneBudgetUntil(installationID)
	inMinute, minuteErr := tx.WritesSent(installationID, store.AllWrites, time.Minute+time.Second)
	inHour, hourErr := tx.WritesSent(installationID, store.AllWrites, time.Hour+SendTimeout)
	if err := errors.Join(lastErr, minuteErr, hourErr); err != nil || last.After(tx.Now()) {
		return time.Time{}, err
	}
	if !onContent && 2*inMinute > 3*content.PerMinute {
		// The limit on content would have come sooner. Those on points and on computing time end with the burst.
		return time.Time{}, nil
	}
	explained := onContent && (inMinute > content.PerMinute || inHour > content.PerHour)
	if inHour > 2*content.PerHour {
		// GitHub would not have taken so many if it counted them all. Counting them would stop every answer for most of an hour.
		if err := tx.ForgetWrites(installationID, store.AllWrites); err != nil {
			return time.Time{}, err
		}
		explained = false
	}
	until := tx.Now().Add(shortFallBack)
	if explained || tx.Now().Sub(last) < relapseWithin {
		until = tx.Now().Add(longFallBack)
	}
	return until, tx.KeepOneBudget(installationID, until)
}
