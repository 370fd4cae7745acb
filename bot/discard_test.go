package bot

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func (t thread) name() string { return fmt.Sprint("acme/widgets#", t.Number()) }

// waiting returns the first thing of a kind that waits.
func (t thread) waiting(kind string) api.Waiting {
	t.w.Helper()
	var items []api.Waiting
	t.w.ok(json.Unmarshal(t.w.admin().get("/api/v1/parked/waiting?name="+url.QueryEscape(t.name())).Body.Bytes(), &items))
	i := slices.IndexFunc(items, func(item api.Waiting) bool { return item.Kind == kind })
	if i < 0 {
		t.w.Fatalf("no %s waits among %v", kind, items)
	}
	return items[i]
}

func (t thread) discard(kind string, status int) {
	t.w.Helper()
	answer := t.w.postAsAdmin("parked/discard", fmt.Sprintf(`{"name": %q, "id": %q}`, t.name(), t.waiting(kind).ID))
	t.w.equal(answer.Body.String(), answer.Code, status)
}

func TestDiscardingAWriteFreesThoseBehindIt(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		w.fail("POST", "/reactions")
		pull.say("core-signer", "hold")
		w.keepFailing()
		w.contains(pull.waiting("reaction").Error, "502")
		w.equal("the error of a write that was never tried", pull.waiting("labels").Error, "")
		pull.discard("reaction", http.StatusOK)
		w.settle()
		w.expectParked()
		pull.expectLabels("core-pending hold pending-signatures tests-pending")
		w.contains(w.browser().get("/api/v1/threads/acme/widgets/1/history").Body.String(), `"discarded"`)
		w.contains(w.browser().get("/threads/acme/widgets/1").Body.String(), "<code>reaction</code> was discarded")
	})
}

func TestDiscardingAnEventFreesTheInbox(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openGreen()
		pull.poison()
		w.keepFailing()
		pull.expectCheck("in_progress")
		w.contains(pull.waiting("from the future").Error, "a newer pleasetest")
		pull.discard(inbox.KindCheckOverwritten, http.StatusConflict)
		pull.discard("from the future", http.StatusOK)
		w.settle()
		w.expectParked()
		pull.expectCheck("success")
	})
}

func TestADiscardedVetoIsFoundAgain(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	pull.write("core-signer", "hold")
	w.deliver()
	pull.discard("github:issue_comment", http.StatusOK)
	w.settle()
	pull.expectCheck("in_progress")
}

func TestADiscardedResultFailsItsRun(t *testing.T) {
	t.Parallel()
	for _, readable := range []bool{true, false} {
		t.Run(fmt.Sprint(readable), func(t *testing.T) {
			w := newWorld(t, automatic)
			pull := w.openTested()
			pull.say("core-signer", "please test")
			pull.say("core-signer", "+1")
			w.endJob("")
			if !readable {
				w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
					w.ok(tx.AckMessages(must(tx.DueMessages(pull.id(), lettersPerPass))))
					return tx.EnqueueMessage(pull.id(), inbox.KindRunEnded, []byte("{"), time.Time{})
				}))
			}
			pull.discard(inbox.KindRunEnded, http.StatusOK)
			w.wait(time.Hour)
			pull.expectState("open")
			pull.expectCheck("failure")
			w.contains(pull.only("reply").Body, "an admin discarded it")
			pull.say("core-signer", "please test")
			w.endJob("")
			w.settle()
			pull.expectState("merged")
		})
	}
}

func TestADiscardedCloseLetsNoMergeThrough(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.fail("PATCH", "/pulls/")
	pull.say("core-signer", "close")
	pull.say("core-signer", "+1")
	pull.discard("open", http.StatusOK)
	w.wait(time.Hour)
	pull.expectState("open")
	pull.say("core-signer", "merge")
	pull.expectState("merged")
}

func TestADiscardedMergeCommandIsNotTriedAgain(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	mend := w.fail("PUT", "/merge")
	id := pull.say("core-signer", "merge")
	pull.discard("merge", http.StatusOK)
	mend()
	w.wait(time.Hour)
	pull.expectState("open")
	pull.expectCheck("in_progress")
	pull.expectReaction(id, "-1")
}

func TestAVetoCannotBeDiscardedWhileItsPullRequestIsOpen(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	w.fail("POST", "/check-runs")
	pull.say("core-signer", "hold")
	w.keepFailing()
	w.expectParked("acme/widgets#1 veto")
	w.contains(w.browser().get("/threads/acme/widgets/1").Body.String(), "<strong>Parked</strong>")
	pull.discard("veto", http.StatusConflict)
	pull.say("core-signer", "close")
	pull.discard("veto", http.StatusOK)
	w.settle()
	w.expectParked()
	w.contains(w.browser().get("/threads/acme/widgets/1").Body.String(), "may still be green")
}

func TestDiscardRefusesWhatItCannotFindOrIsInUse(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		other := w.openPull()
		w.busyOutbox()
		id := thread{w.repo.Thread(2), w}.waiting("reaction").ID
		w.claimOutbox()
		for request, status := range map[api.Discard]int{
			{Name: "acme/widgets#2", ID: id}:     http.StatusConflict,
			{Name: other.name(), ID: id}:         http.StatusNotFound,
			{Name: "acme/widgets#2"}:             http.StatusNotFound,
			{Name: "acme/other#2", ID: id}:       http.StatusNotFound,
			{Name: "acme/widgets", ID: id}:       http.StatusNotFound,
			{Name: "acme/widgets#two", ID: id}:   http.StatusBadRequest,
			{Name: "acme/widgets\x00#2", ID: id}: http.StatusBadRequest,
			{Name: "acme/widgets#1234567890123"}: http.StatusBadRequest,
			{ID: id}:                             http.StatusBadRequest,
		} {
			w.equal(fmt.Sprint(request), w.postAsAdmin("parked/discard", string(must(json.Marshal(request)))).Code, status)
		}
		w.equal("without a token", w.browser().get("/api/v1/parked/waiting?name=app").Code, http.StatusUnauthorized)
	})
}
