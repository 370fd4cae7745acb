package bot

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func (t thread) id() store.ThreadID {
	return store.ThreadID{RepositoryID: t.Repo().ID(), Number: t.Number()}
}

func (w *world) expectParked(want ...string) (parked []api.Parked) {
	w.Helper()
	w.ok(json.Unmarshal(w.admin().get("/api/v1/parked").Body.Bytes(), &parked))
	var got []string
	for _, p := range parked {
		got = append(got, p.Name+" "+p.Lane)
	}
	w.equal("parked", got, want)
	return parked
}

func (w *world) retry(body string) int { return w.postAsAdmin("parked/retry", body).Code }

// keepFailing gives what fails the tries and the time that it takes to be parked.
func (w *world) keepFailing() {
	for range failuresToPark {
		w.wait(lastBackoff)
	}
}

// poison posts a letter that cannot be read. Mending it stands for an upgrade that can.
func (t thread) poison() (mend func()) {
	w := t.w
	w.troubled = true
	var letters []store.Message
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) (err error) {
		if err = tx.EnqueueMessage(t.id(), "from the future", nil, time.Time{}); err == nil {
			letters, err = tx.DueMessages(t.id(), 1)
		}
		return err
	}))
	w.settle()
	return func() {
		w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error { return tx.AckMessages(letters) }))
	}
}

func TestAPoisonedThreadIsParkedVisiblyAndLosesNothing(t *testing.T) {
	onBothDatabases(t, automatic, func(w *world) {
		pull, other := w.openTested(), w.openTested()
		// Its merge is owed by the time that the poison comes.
		pull.write("core-signer", "+1")
		w.reconcileOnly()
		mend := pull.poison()
		w.keepFailing()
		w.contains(w.expectParked("acme/widgets#1 inbox")[0].Error, "from the future")
		w.contains(w.scrape(), `pleasetest_parked_threads{lane="inbox"} 1`)
		w.contains(w.scrape(), `pleasetest_backlog_age_seconds{lane="inbox"} 0`)
		for _, page := range []string{"/", "/threads/acme/widgets/1"} {
			text := w.browser().get(page).Body.String()
			w.contains(text, "<strong>Parked</strong>")
			w.expectAbsent(text, "from the future")
		}
		w.contains(w.browser().get("/api/v1/pulls").Body.String(), "parked_since")
		w.expectAbsent(w.browser().get("/threads/acme/widgets/2").Body.String(), "Parked")
		w.equal("the list without a token", w.browser().get("/api/v1/parked").Code, http.StatusUnauthorized)
		other.say("core-signer", "+1")
		other.expectState("merged")

		w.wait(parkedRetry)
		w.expectParked("acme/widgets#1 inbox")
		mend()
		request := pull.say("core-signer", "urgent")
		w.wait(lastBackoff)
		pull.expectReaction(request, "")
		pull.expectState("open")

		w.equal("an unknown name", w.retry(`{"name": "acme/widgets#2"}`), http.StatusNotFound)
		w.equal("no name", w.retry(`{}`), http.StatusBadRequest)
		w.equal("the retry", w.retry(`{"name": "Acme/Widgets#1"}`), http.StatusOK)
		w.settle()
		w.expectParked()
		pull.expectReaction(request, "+1")
		pull.expectState("merged")
	})
}

func TestAParkedThreadThatWasNeverReadIsShownOnlyToItsReaders(t *testing.T) {
	w := newWorld(t, manual)
	private := w.createRepo("acme/tools", true)
	w.settle()
	w.propose(private, fakegithub.NewPull{}).poison()
	w.keepFailing()
	w.contains(w.admin().get("/").Body.String(), "acme/tools#1")
	w.contains(w.admin().get("/threads/acme/tools/1").Body.String(), "is parked")
	w.expectAbsent(w.browser().get("/").Body.String(), "Parked")
	w.equal("a stranger's page", w.browser().get("/threads/acme/tools/1").Code, http.StatusNotFound)
}

func TestWhatAnOutageParkedComesBackByItself(t *testing.T) {
	onBothDatabases(t, building(twiceDaily), func(w *world) {
		pull := w.openPull()
		mendWrites, mendReads := w.fail("POST", "/issues/"), w.fail("GET", "/git/ref/")
		hold := pull.say("core-signer", "hold")
		w.askForBuild()
		w.settle()
		// Many failures in a short time are not enough.
		for range 2 * failuresToPark {
			w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error { return tx.RetryNow(store.OutboxLane, pull.id()) }))
			w.settle()
		}
		w.expectParked()
		w.keepFailing()
		w.expectParked("acme/widgets#1 outbox", "main builds")
		mendReads()
		w.wait(parkedRetry)
		w.expectParked("acme/widgets#1 outbox")
		mendWrites()
		w.ok(w.bot.retryParked(w.Context()))
		w.settle()
		w.expectParked()
		pull.expectReaction(hold, "+1")
		pull.only("hold")
		w.endJob("")
	})
}

func TestARateLimitParksNothing(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.troubled = true
	lift := w.github.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.Header().Set("Retry-After", "60")
		rw.WriteHeader(http.StatusTooManyRequests)
	})
	hold := pull.say("core-signer", "hold")
	w.keepFailing()
	w.keepFailing()
	w.expectParked()
	lift()
	w.wait(lastBackoff)
	pull.expectReaction(hold, "+1")
}

func TestAThreadThatAlwaysPanicsIsParked(t *testing.T) {
	w := newWorld(t, manual)
	w.openPull().write("core-signer", "hold")
	w.deliver()
	for range failuresToPark {
		claim, _, err := w.bot.claimDue(t.Context(), store.InboxLane)
		w.ok(err)
		w.contains(w.bot.guard(t.Context(), *claim, func() error { panic("out of range") }).Error(), "out of range")
		w.advance(lastBackoff)
	}
	w.contains(w.expectParked("acme/widgets#1 inbox")[0].Error, "out of range")
}

func TestAThreadThatEndsTheProcessIsParkedAndItsNeighbourIsNot(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		culprit, neighbour := w.openPull(), w.openPull()
		hold := culprit.write("core-signer", "hold")
		neighbour.write("core-signer", "hold")
		w.deliver()
		// A turn that ends the process leaves its claim behind. So, twice, does the one beside it.
		crashes := map[store.ThreadID]int{}
		parked := func() (is bool) {
			w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
				is = !must(tx.ParkedSince(store.InboxLane, culprit.id())).IsZero()
				return nil
			}))
			return is
		}
		for range 3 * crashesToPark {
			for {
				claim, _, err := w.bot.claimDue(w.Context(), store.InboxLane)
				if w.ok(err); claim == nil {
					break
				}
				if !isSuspect(*claim) && (claim.Thread == culprit.id() || crashes[claim.Thread] < 2) {
					crashes[claim.Thread]++
				} else if err := w.bot.work(w.Context(), *claim); !isSuspect(*claim) {
					w.ok(err)
				}
			}
			if parked() {
				break
			}
			w.advance(time.Minute)
			w.restart(manual)
		}
		w.equal("crashes", crashes[culprit.id()], crashesToPark)
		w.ok(w.bot.retryParked(w.Context()))
		w.settle()
		w.contains(w.expectParked("acme/widgets#1 inbox")[0].Error, "crashed")
		neighbour.only("hold")
		w.wait(2 * firstCrashedRetry)
		w.expectParked()
		culprit.expectReaction(hold, "+1")
	})
}

func TestTheWaitAfterCrashesStartsShortAndGrows(t *testing.T) {
	for crashes, want := range map[int]time.Duration{4: time.Minute, 5: 5 * time.Minute, 6: 25 * time.Minute, 7: 2 * time.Hour, 500: 2 * time.Hour} {
		if got := afterCrashes(crashes); got != want {
			t.Errorf("after %d crashes: %s, want %s", crashes, got, want)
		}
	}
}
