package bot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// failDeliveries has GitHub log a failure for each of the next webhooks, and returns them.
func (w *world) failDeliveries(count int, cause func()) (failed []fakegithub.Delivery) {
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusBadGateway) }))
	defer proxy.Close()
	failures := make(chan fakegithub.Delivery, count)
	cause()
	defer w.github.DeliverTo(proxy.URL, func(d fakegithub.Delivery, _ error) { failures <- d })()
	for range count {
		select {
		case d := <-failures:
			failed = append(failed, d)
		case <-time.After(time.Minute):
			w.Fatal("a webhook never came")
		}
	}
	return failed
}

func guidsOf(deliveries []fakegithub.Delivery) (guids []string) {
	for _, d := range deliveries {
		guids = append(guids, d.GUID)
	}
	return guids
}

func (w *world) askAgain() []fakegithub.Delivery {
	w.Helper()
	w.ok(w.bot.askForLostDeliveries(w.Context()))
	return w.github.TakeDeliveries()
}

func TestFailedDeliveriesAreAskedForOnceAndOldestFirst(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		hold := pull.say("core-signer", "hold")
		w.equal("asked for at first", len(w.askAgain()), 0)
		failed := w.failDeliveries(3, func() {
			pull.write("contributor", "One.")
			pull.write("contributor", "Two.")
			w.ok(pull.DeleteComment("core-signer", hold))
		})
		// This one was stored, though its answer was lost.
		w.post(failed[1])
		w.advance(48 * time.Hour)
		w.restart(manual)
		w.equal("asked for", guidsOf(w.askAgain()), []string{failed[0].GUID, failed[2].GUID})
		w.equal("asked for at once again", len(w.askAgain()), 0)

		w.advance(upkeepEvery)
		var replicas sync.WaitGroup
		for range 3 {
			replica := must(New(w.Context(), w.options))
			defer replica.Close()
			replicas.Go(func() {
				if err := replica.askForLostDeliveries(w.Context()); err != nil {
					w.Error(err)
				}
			})
		}
		replicas.Wait()
		again := w.github.TakeDeliveries()
		w.equal("asked for by three replicas", len(again), 2)
		for _, d := range again {
			w.post(d)
		}
		w.settle()
		// No sweep could have found the deletion.
		w.equal("on hold", slices.Contains(pull.View().Labels, "hold"), false)
		w.advance(time.Hour)
		w.equal("asked for once they are held", len(w.askAgain()), 0)
	})
}

func TestAskingForDeliveriesIsBounded(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.failDeliveries(1, func() { pull.write("contributor", "From before this database asked.") })
	w.advance(time.Minute)
	w.equal("asked for by a new database", len(w.askAgain()), 0)
	failed := w.failDeliveries(asksPerRound+1, func() {
		for range asksPerRound + 1 {
			pull.write("contributor", "A remark.")
		}
	})
	first := w.askAgain()
	w.equal("the first round", guidsOf(first), guidsOf(failed[:asksPerRound]))
	for _, d := range first {
		w.post(d)
	}
	asks := 0
	for range 24 {
		asks += len(w.askAgain())
		w.advance(time.Hour)
	}
	w.equal("asks for one that never arrives", asks, mostAsks)
}

func TestPruningGoesInBatchesAndSparesWhatIsInUse(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		write := func(work func(*store.Tx) error) { w.Helper(); w.ok(w.bot.store.Write(w.Context(), work)) }
		rows := func() string {
			counts := countRows(w.T, w.options.Database)
			return fmt.Sprint(counts["deliveries"], counts["redeliveries"], counts["sessions"], min(counts["sent_writes"], 1), counts["runners"], counts["tokens"])
		}
		w.openTested()
		w.signIn("core-signer")
		must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "launcher", Role: queue.RoleLauncher}))
		write(func(tx *store.Tx) error {
			must(tx.CountRedelivery("lost", 0))
			must(tx.AddTicket(store.Token{Name: "ticket", LauncherID: must(tx.Tokens())[1].ID}, "hash"))
			return tx.RevokeToken("launcher")
		})
		held := countRows(w.T, w.options.Database)["deliveries"]
		w.advance(time.Hour)
		w.ok(w.bot.prune(w.Context()))
		w.equal("after an hour", rows(), fmt.Sprint(held, " 1 1 1 1 3"))
		w.advance(7 * 24 * time.Hour)
		w.ok(w.bot.prune(w.Context()))
		w.equal("after a week", rows(), fmt.Sprint(held, " 1 0 0 1 3"))
		w.advance(24 * time.Hour)
		write(func(tx *store.Tx) error {
			w.equal("more after a batch", must(tx.Prune(2)), true)
			return nil
		})
		w.equal("after a batch", rows(), fmt.Sprint(held-2, " 0 0 0 1 3"))
		w.advance(30 * 24 * time.Hour)
		w.ok(w.bot.prune(w.Context()))
		w.equal("after a month", rows(), "0 0 0 0 0 2")
		w.equal("the old job's page", w.browser().get("/jobs/1").Code, http.StatusOK)
		w.openTested().expectLabels("core-pending pending-signatures tests-approved")
	}, withSignIn, paced)
}
