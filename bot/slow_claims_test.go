package bot_test

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

// busyOutbox leaves a thread with pending writes.
func busyOutbox(w *harness.World) {
	w.OpenPull().Write("core-signer", "hold")
	w.ReconcileOnly()
}

func claimOutbox(w *harness.World) store.Claim {
	w.Helper()
	claim := w.Claim(store.OutboxLane)
	if claim == nil {
		w.Fatal("no outbox is due")
	}
	return *claim
}

func TestAnOutboxThatMakesProgressBetweenCrashesIsNotParked(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		busyOutbox(w)
		for range 2 * crashesToPark {
			claim := claimOutbox(w)
			w.Equal("suspected", abandonedBefore(claim), false)
			w.WriteStore(func(tx *store.Tx) error { return tx.Remember(claim, claim.Memory) })
			w.Advance(time.Minute)
		}
		w.RunUntilIdle()
		w.ExpectParked()
	})
}
