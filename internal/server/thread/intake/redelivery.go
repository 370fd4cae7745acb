package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// A delivery is asked for at most mostAsks times. The wait starts at firstAskWait, and grows fourfold.
	mostAsks     = 5
	firstAskWait = 4 * time.Minute
	// asksPerRound, a second apart, end well before the next round.
	asksPerRound = 200
	// listingLag covers the time that a delivery takes to show in GitHub's list.
	listingLag = 10 * time.Minute
)

// Redelivery asks GitHub for the deliveries that never reached the database.
type Redelivery struct {
	Store  *store.Store
	GitHub *forge.App
	Repos  *repos.Directory
	Gate   gate.Gate
	Config func() *config.Config
	Log    *zap.Logger
	// NoWebhook is set for a server that only polls.
	NoWebhook bool
	// Unpaced leaves out the pause between requests.
	Unpaced bool
}

// AskForLost has GitHub send again, oldest first, what never reached the database.
// Unlike the sweep, that brings edits, deletions and presses of a check's button.
func (r *Redelivery) AskForLost(ctx context.Context) error {
	if r.NoWebhook {
		return nil
	}
	var checked, now time.Time
	err := r.Store.Write(ctx, func(tx *store.Tx) (err error) {
		now = tx.Now()
		checked, err = tx.DeliveriesCheckedUntil()
		return err
	})
	if err != nil {
		return err
	}
	// GitHub's times are whole seconds.
	attempts, err := r.GitHub.DeliveryAttempts(ctx, min(now.Sub(checked)+2*time.Second, forge.RedeliveryWindow))
	if err != nil {
		return forge.IgnoreNotFound(err)
	}
	lost, err := r.withoutReadOnly(ctx, forge.Lost(attempts))
	if err != nil {
		return err
	}
	checked = now.Add(-listingLag)
	asked := 0
	for _, attempt := range slices.Backward(lost) {
		wanted, ours, err := r.claimAsk(ctx, attempt.GUID)
		if err == nil && ours {
			asked++
			err = r.ask(ctx, attempt)
		}
		if err != nil {
			return err
		}
		if again := attempt.At.Add(-listingLag); (wanted || asked == asksPerRound) && again.Before(checked) {
			checked = again
		}
		if asked == asksPerRound {
			break
		}
	}
	if asked > 0 {
		r.Log.Info("asked GitHub to send failed deliveries again", zap.Int("deliveries", asked))
		r.Repos.RequestSweep()
	}
	return r.Store.Write(ctx, func(tx *store.Tx) error { return tx.MarkDeliveriesChecked(checked) })
}

// withoutReadOnly leaves out the failed deliveries of read-only repositories, since even to ask for one
// again is a write. Those about the App itself are asked for only if some repository is writable.
func (r *Redelivery) withoutReadOnly(ctx context.Context, lost []forge.DeliveryAttempt) ([]forge.DeliveryAttempt, error) {
	all, err := r.Repos.All(ctx)
	cfg, readOnly := r.Config(), map[int64]bool{}
	writable := func(policy *config.Repository) bool {
		i := slices.IndexFunc(all, func(repo store.Repository) bool { return repo.PolicyName == policy.Name })
		var repo store.Repository
		if i >= 0 {
			repo = all[i]
		}
		return !r.Gate.Repository(policy, repo).ReadOnly()
	}
	if err != nil || !slices.ContainsFunc(cfg.Repositories, writable) {
		return nil, err
	}
	for _, repo := range all {
		readOnly[repo.ID] = r.Gate.Repository(repo.PolicyIn(cfg), repo).ReadOnly()
	}
	return slices.DeleteFunc(lost, func(attempt forge.DeliveryAttempt) bool { return readOnly[attempt.RepositoryID] }), nil
}

// claimAsk tells whether a delivery is still wanted, and whether it is for this replica to ask now.
func (r *Redelivery) claimAsk(ctx context.Context, guid string) (wanted, ours bool, err error) {
	err = r.Store.Write(ctx, func(tx *store.Tx) error {
		past, err := tx.Redelivery(guid)
		wanted, ours = !past.Held && past.Asks < mostAsks, false
		if err != nil || !wanted || past.Asks > 0 && tx.Now().Sub(past.AskedAt) < firstAskWait<<(2*(past.Asks-1)) {
			return err
		}
		ours, err = tx.CountRedelivery(guid, past.Asks)
		return err
	})
	return wanted, ours, err
}

// ask passes over a delivery that GitHub will not send again, so that it holds up no other.
func (r *Redelivery) ask(ctx context.Context, attempt forge.DeliveryAttempt) error {
	err := r.GitHub.Redeliver(ctx, attempt.ID)
	if refusal, refused := errors.AsType[*forge.RefusedError](err); refused {
		r.Log.Warn("GitHub will not send a delivery again", zap.String("delivery", attempt.GUID), zap.Error(refusal))
	} else if err != nil {
		return err
	}
	if r.Unpaced {
		return nil
	}
	select {
	case <-time.After(time.Second): // GitHub asks for this between writes
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
