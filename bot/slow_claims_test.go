package bot

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// busyOutbox leaves a thread with writes owed.
func (w *world) busyOutbox() {
	w.openPull().write("core-signer", "hold")
	w.reconcileOnly()
}

func (w *world) claimOutbox() store.Claim {
	w.Helper()
	claim, _, err := w.bot.claimDue(w.Context(), store.OutboxLane)
	if w.ok(err); claim == nil {
		w.Fatal("no outbox is due")
	}
	return *claim
}

func TestAWriteNeverOutlastsAClaimThatWasSlowToRenew(t *testing.T) {
	w := newWorld(t, manual, func(w *world) { w.options.ThreadLease = 9 * time.Second })
	w.busyOutbox()
	s := &sender{Bot: w.bot, claim: w.claimOutbox()}
	w.ok(s.write(t.Context(), func(ctx context.Context) error {
		deadline, _ := ctx.Deadline()
		w.equal("the time from the renewal's start to the write's end", deadline.Sub(s.renewedAt), 6*time.Second)
		return nil
	}))

	// The renewal's transaction waits for longer than the claim lasts.
	s.renewedAt = s.renewedAt.Add(-10 * time.Second)
	w.advance(10 * time.Second)
	err := s.withSendTimeout(t.Context(), func(context.Context) error { return errors.New("it was sent") })
	if !errors.Is(err, store.ErrClaimLost) {
		t.Fatalf("a write under an expired claim: %v", err)
	}
}

func TestAnOutboxThatGetsOnBetweenCrashesIsNoSuspect(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.busyOutbox()
		for range 2 * crashesToPark {
			claim := w.claimOutbox()
			w.equal("suspected", isSuspect(claim), false)
			w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error { return tx.Remember(claim, claim.Memory) }))
			w.advance(time.Minute)
		}
		w.settle()
		w.expectParked()
	})
}
