package lane_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const crashesToPark, firstCrashedRetry = 4, time.Minute

func retry(w *harness.World, body string) int { return w.PostAsAdmin("parked/retry", body).Code }

func TestAPoisonedThreadIsParkedVisiblyAndLosesNothing(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		pull, other := w.OpenTested(), w.OpenTested()
		// Its merge is in the outbox by the time that the poison comes.
		pull.Write("core-signer", "+1")
		w.ReconcileOnly()
		mend := pull.Poison()
		w.WaitUntilParked()
		w.Contains(w.ExpectParked("acme/widgets#1 inbox")[0].Error, "from the future")
		w.Contains(w.Scrape(), `pleasetest_parked_threads{lane="inbox"} 1`, `pleasetest_backlog_age_seconds{lane="inbox"} 0`)
		for _, page := range []string{"/", "/threads/acme/widgets/1"} {
			text := w.Browser().Get(page).Body.String()
			w.Contains(text, "<strong>Parked</strong>")
			w.ExpectAbsent(text, "from the future")
		}
		w.Contains(w.Browser().Get("/api/v1/pulls").Body.String(), "parked_since")
		w.ExpectAbsent(w.Browser().Get("/threads/acme/widgets/2").Body.String(), "Parked")
		w.Equal("the list without a token", w.Browser().Get("/api/v1/parked").Code, http.StatusUnauthorized)
		other.Say("core-signer", "+1")
		other.ExpectState("merged")

		w.Wait(harness.ParkedRetry)
		w.ExpectParked("acme/widgets#1 inbox")
		mend()
		request := pull.Say("core-signer", "urgent")
		w.Wait(harness.LastBackoff)
		pull.ExpectReaction(request, "")
		pull.ExpectState("open")

		w.Equal("an unknown name", retry(w, `{"name": "acme/widgets#2"}`), http.StatusNotFound)
		w.Equal("no name", retry(w, `{}`), http.StatusBadRequest)
		w.Equal("the retry", retry(w, `{"name": "Acme/Widgets#1"}`), http.StatusOK)
		w.RunUntilIdle()
		w.ExpectParked()
		pull.ExpectReaction(request, "+1")
		pull.ExpectState("merged")
	})
}

func TestAParkedThreadThatWasNeverReadIsShownOnlyToItsReaders(t *testing.T) {
	w := harness.New(t, harness.Manual)
	private := w.CreateRepo("acme/tools", true)
	w.RunUntilIdle()
	w.Propose(private, fakegithub.NewPull{}).Poison()
	w.WaitUntilParked()
	w.Contains(w.Admin().Get("/").Body.String(), "acme/tools#1")
	w.Contains(w.Admin().Get("/threads/acme/tools/1").Body.String(), "is parked")
	w.ExpectAbsent(w.Browser().Get("/").Body.String(), "Parked")
	w.Equal("a stranger's page", w.Browser().Get("/threads/acme/tools/1").Code, http.StatusNotFound)
}

func TestWhatAnOutageParkedComesBackByItself(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild(harness.TwiceDaily), func(w *harness.World) {
		pull := w.OpenPull()
		mendWrites, mendReads := w.FailRequests("POST", "/issues/"), w.FailRequests("GET", "/git/ref/")
		hold := pull.Say("core-signer", "hold")
		w.RequestBuild()
		w.RunUntilIdle()
		// Many failures in a short time are not enough.
		for range 2 * harness.FailuresToPark {
			w.WriteStore(func(tx *store.Tx) error { return tx.RetryNow(pull.ID().Lane(store.OutboxLane)) })
			w.RunUntilIdle()
		}
		w.ExpectParked()
		w.WaitUntilParked()
		w.ExpectParked("acme/widgets#1 outbox", "main builds")
		mendReads()
		w.Wait(harness.ParkedRetry)
		w.ExpectParked("acme/widgets#1 outbox")
		mendWrites()
		w.WriteStore((*store.Tx).RetryParkedNow)
		w.RunUntilIdle()
		w.ExpectParked()
		pull.ExpectReaction(hold, "+1")
		pull.OnlyComment("hold")
		w.EndJob("")
	})
}

func TestARateLimitParksNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.AllowErrors = true
	lift := w.GitHub.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.Header().Set("Retry-After", "60")
		rw.WriteHeader(http.StatusTooManyRequests)
	})
	hold := pull.Say("core-signer", "hold")
	w.WaitUntilParked()
	w.WaitUntilParked()
	w.ExpectParked()
	lift()
	w.Wait(harness.LastBackoff)
	pull.ExpectReaction(hold, "+1")
}

func TestAThreadThatAlwaysPanicsIsParked(t *testing.T) {
	var broken atomic.Bool
	w := harness.New(t, harness.Manual, func(w *harness.World) {
		w.Options.Clock = func() time.Time {
			if broken.Swap(false) {
				panic("out of range")
			}
			return w.Now()
		}
	})
	w.OpenPull().Write("core-signer", "hold")
	w.Deliver()
	for range harness.FailuresToPark {
		claim := w.Claim(store.InboxLane)
		broken.Store(true)
		w.Contains(fmt.Sprint(w.Work(claim)), "out of range")
		w.Advance(harness.LastBackoff)
	}
	w.Contains(w.ExpectParked("acme/widgets#1 inbox")[0].Error, "out of range")
}

// abandonedBefore tells whether the last worker of a lane vanished, and was not the first to.
func abandonedBefore(claim store.Claim) bool { return claim.TakenOver && claim.Abandoned > 1 }

func TestAThreadThatEndsTheProcessIsParkedAndItsNeighbourIsNot(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		culprit, neighbour := w.OpenPull(), w.OpenPull()
		hold := culprit.Write("core-signer", "hold")
		neighbour.Write("core-signer", "hold")
		w.Deliver()
		// Work that ends the process leaves its claim behind. So, twice, does the one beside it.
		crashes := map[store.ThreadID]int{}
		parked := func() (is bool) {
			w.ReadStore(func(tx *store.Tx) error {
				is = !must.Get(tx.ParkedSince(culprit.ID().Lane(store.InboxLane))).IsZero()
				return nil
			})
			return is
		}
		for range 3 * crashesToPark {
			for claim := w.Claim(store.InboxLane); claim != nil; claim = w.Claim(store.InboxLane) {
				if !abandonedBefore(*claim) && (claim.Thread == culprit.ID() || crashes[claim.Thread] < 2) {
					crashes[claim.Thread]++
				} else if err := w.Work(claim); !abandonedBefore(*claim) {
					w.OK(err)
				}
			}
			if parked() {
				break
			}
			w.Advance(time.Minute)
			w.Restart(harness.Manual)
		}
		w.Equal("crashes", crashes[culprit.ID()], crashesToPark)
		w.WriteStore((*store.Tx).RetryParkedNow)
		w.RunUntilIdle()
		w.Contains(w.ExpectParked("acme/widgets#1 inbox")[0].Error, "crashed")
		neighbour.OnlyComment("hold")
		w.Wait(2 * firstCrashedRetry)
		w.ExpectParked()
		culprit.ExpectReaction(hold, "+1")
	})
}
