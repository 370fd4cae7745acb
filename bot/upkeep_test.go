package bot_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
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

func TestPruningGoesInBatchesAndSparesWhatIsInUse(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		rows := func() string {
			counts := harness.CountRows(w.T, w.Options.Database)
			return fmt.Sprint(counts["deliveries"], counts["redeliveries"], counts["sessions"], min(counts["sent_writes"], 1), counts["runners"], counts["tokens"])
		}
		w.OpenTested()
		w.SignIn("core-signer")
		w.NewToken(queue.TokenSpec{Name: "launcher", Role: queue.RoleLauncher})
		w.WriteStore(func(tx *store.Tx) error {
			must.Get(tx.CountRedelivery("lost", 0))
			must.Get(tx.AddTicket(store.Token{Name: "ticket", LauncherID: must.Get(tx.Tokens())[1].ID}, "hash"))
			return tx.RevokeToken("launcher")
		})
		held := harness.CountRows(w.T, w.Options.Database)["deliveries"]
		w.Advance(time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after an hour", rows(), fmt.Sprint(held, " 1 1 1 1 3"))
		w.Advance(7 * 24 * time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after a week", rows(), fmt.Sprint(held, " 1 0 0 1 3"))
		w.Advance(24 * time.Hour)
		w.WriteStore(func(tx *store.Tx) error {
			w.Equal("more after a batch", must.Get(tx.Prune(2)), true)
			return nil
		})
		w.Equal("after a batch", rows(), fmt.Sprint(held-2, " 0 0 0 1 3"))
		w.Advance(30 * 24 * time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after a month", rows(), "0 0 0 0 0 2")
		w.Equal("the old job's page", w.Browser().Get("/jobs/1").Code, http.StatusOK)
		w.OpenTested().ExpectLabels("core-pending pending-signatures tests-approved")
	}, harness.WithSignIn, harness.Paced)
}
