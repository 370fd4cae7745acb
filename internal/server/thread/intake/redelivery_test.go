package intake_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

const upkeepEvery, mostAsks, asksPerRound = 5 * time.Minute, 5, 200

func TestFailedDeliveriesAreAskedForOnceAndOldestFirst(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		hold := pull.Say("core-signer", "hold")
		w.Equal("asked for at first", len(w.Redeliver()), 0)
		failed := w.FailDeliveries(3, func() {
			pull.Write("contributor", "One.")
			pull.Write("contributor", "Two.")
			w.OK(pull.DeleteComment("core-signer", hold))
		})
		// This one was stored, though its answer was lost.
		w.PostWebhook(failed[1])
		w.Advance(48 * time.Hour)
		w.Restart(harness.Manual)
		w.Equal("asked for", harness.GUIDs(w.Redeliver()), []string{failed[0].GUID, failed[2].GUID})
		w.Equal("asked for at once again", len(w.Redeliver()), 0)

		w.Advance(upkeepEvery)
		w.OnThreeReplicas(func(replica bot.Parts) error { return replica.RedeliverWebhooks(w.Context()) })
		again := w.GitHub.TakeDeliveries()
		w.Equal("asked for by three replicas", len(again), 2)
		for _, d := range again {
			w.PostWebhook(d)
		}
		w.RunUntilIdle()
		// No sweep could have found the deletion.
		w.Equal("on hold", slices.Contains(pull.View().Labels, "hold"), false)
		w.Advance(time.Hour)
		w.Equal("asked for once they are held", len(w.Redeliver()), 0)
	})
}

func TestAskingForDeliveriesIsBounded(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.FailDeliveries(1, func() { pull.Write("contributor", "From before this database asked.") })
	w.Advance(time.Minute)
	w.Equal("asked for by a new database", len(w.Redeliver()), 0)
	failed := w.FailDeliveries(asksPerRound+1, func() {
		for range asksPerRound + 1 {
			pull.Write("contributor", "A remark.")
		}
	})
	first := w.Redeliver()
	w.Equal("the first round", harness.GUIDs(first), harness.GUIDs(failed[:asksPerRound]))
	for _, d := range first {
		w.PostWebhook(d)
	}
	asks := 0
	for range 24 {
		asks += len(w.Redeliver())
		w.Advance(time.Hour)
	}
	w.Equal("asks for one that never arrives", asks, mostAsks)
}
