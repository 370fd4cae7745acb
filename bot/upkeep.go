package bot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	upkeepEvery = 5 * time.Minute

	// A delivery is asked for at most mostAsks times. The wait starts at firstAskWait, and grows fourfold.
	mostAsks     = 5
	firstAskWait = 4 * time.Minute
	// asksPerRound, a second apart, end well before the next round.
	asksPerRound = 200
	// listingLag covers the time that a delivery takes to show in GitHub's list.
	listingLag = 10 * time.Minute

	// One round deletes at most pruneBatches times pruneBatch rows of a table.
	pruneBatch   = 500
	pruneBatches = 200
)

// keepUp asks for failed deliveries and prunes: at each start, and then on one replica at a time.
func (b *Bot) keepUp(ctx context.Context) {
	var checkpoints sync.WaitGroup
	defer checkpoints.Wait()
	checkpoints.Go(func() { b.keepCheckpoints(ctx) })
	for ours := true; ; {
		if ours {
			if err := b.askForLostDeliveries(ctx); err != nil && ctx.Err() == nil {
				b.log.Warn("failed deliveries could not be asked for, and will be later", zap.Error(err))
			}
			if err := b.prune(ctx); err != nil && ctx.Err() == nil {
				b.log.Warn("pruning failed and will be tried again", zap.Error(err))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(upkeepEvery):
		}
		ours = b.takeTurn(ctx, "upkeep", upkeepEvery)
	}
}

// takeTurn tells whether a chore that one replica does in each period falls to this one.
func (b *Bot) takeTurn(ctx context.Context, chore string, period time.Duration) (ours bool) {
	err := b.store.Write(ctx, func(tx *store.Tx) (err error) {
		ours, err = tx.ClaimPeriod(chore, period*9/10)
		return err
	})
	return ours && err == nil
}

// prune takes a transaction for each batch, so that deliveries get in between.
func (b *Bot) prune(ctx context.Context) (err error) {
	for batch, more := 0, true; more && err == nil && batch < pruneBatches; batch++ {
		err = b.store.Write(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.Prune(pruneBatch)
			return err
		})
	}
	return err
}

// askForLostDeliveries has GitHub send again, oldest first, what never reached the database.
// Unlike the sweep, that brings edits, deletions and presses of a check's button.
func (b *Bot) askForLostDeliveries(ctx context.Context) error {
	if len(b.options.WebhookSecret) == 0 {
		return nil
	}
	var checked, now time.Time
	err := b.store.Write(ctx, func(tx *store.Tx) (err error) {
		now = tx.Now()
		checked, err = tx.DeliveriesCheckedUntil()
		return err
	})
	if err != nil {
		return err
	}
	// GitHub's times are whole seconds.
	attempts, err := b.github.DeliveryAttempts(ctx, min(now.Sub(checked)+2*time.Second, forge.RedeliveryWindow))
	if err != nil {
		return unlessNotFound(err)
	}
	lost, err := b.withoutSilent(ctx, forge.Lost(attempts))
	if err != nil {
		return err
	}
	checked = now.Add(-listingLag)
	asked := 0
	for _, attempt := range slices.Backward(lost) {
		wanted, ours, err := b.claimAsk(ctx, attempt.GUID)
		if err == nil && ours {
			asked++
			err = b.ask(ctx, attempt)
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
		b.log.Info("asked GitHub to send failed deliveries again", zap.Int("deliveries", asked))
		b.sweepSoon()
	}
	return b.store.Write(ctx, func(tx *store.Tx) error { return tx.MarkDeliveriesChecked(checked) })
}

// claimAsk tells whether a delivery is still wanted, and whether it is for this replica to ask now.
func (b *Bot) claimAsk(ctx context.Context, guid string) (wanted, ours bool, err error) {
	err = b.store.Write(ctx, func(tx *store.Tx) error {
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
func (b *Bot) ask(ctx context.Context, attempt forge.DeliveryAttempt) error {
	err := b.github.Redeliver(ctx, attempt.ID)
	if refusal, refused := errors.AsType[*forge.RefusedError](err); refused {
		b.log.Warn("GitHub will not send a delivery again", zap.String("delivery", attempt.GUID), zap.Error(refusal))
	} else if err != nil {
		return err
	}
	if b.options.Unpaced {
		return nil
	}
	select {
	case <-time.After(time.Second): // GitHub asks for this between writes
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
