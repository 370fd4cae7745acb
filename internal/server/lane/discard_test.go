package lane_test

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
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func name(t harness.Thread) string { return fmt.Sprint("acme/widgets#", t.Number()) }

// waiting returns the first thing of a kind that waits.
func waiting(t harness.Thread, kind string) api.Waiting {
	t.W.Helper()
	var items []api.Waiting
	t.W.OK(json.Unmarshal(t.W.Admin().Get("/api/v1/parked/waiting?name="+url.QueryEscape(name(t))).Body.Bytes(), &items))
	i := slices.IndexFunc(items, func(item api.Waiting) bool { return item.Kind == kind })
	if i < 0 {
		t.W.Fatalf("no %s waits among %v", kind, items)
	}
	return items[i]
}

func discard(t harness.Thread, kind string, status int) {
	t.W.Helper()
	answer := t.W.PostAsAdmin("parked/discard", fmt.Sprintf(`{"name": %q, "id": %q}`, name(t), waiting(t, kind).ID))
	t.W.Equal(answer.Body.String(), answer.Code, status)
}

func TestDiscardingAWriteFreesThoseBehindIt(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		w.FailRequests("POST", "/reactions")
		pull.Say("core-signer", "hold")
		w.WaitUntilParked()
		w.Contains(waiting(pull, "reaction").Error, "502")
		w.Equal("the error of a write that was never tried", waiting(pull, "labels").Error, "")
		discard(pull, "reaction", http.StatusOK)
		w.RunUntilIdle()
		w.ExpectParked()
		pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
		w.Contains(w.Browser().Get("/api/v1/threads/acme/widgets/1/history").Body.String(), `"discarded"`)
		w.Contains(w.Browser().Get("/threads/acme/widgets/1").Body.String(), "<code>reaction</code> was discarded")
	})
}

func TestDiscardingAnEventFreesTheInbox(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenGreen()
		pull.Poison()
		w.WaitUntilParked()
		pull.ExpectCheck("in_progress")
		w.Contains(waiting(pull, "from the future").Error, "a newer pleasetest")
		discard(pull, inbox.KindCheckOverwritten, http.StatusConflict)
		discard(pull, "from the future", http.StatusOK)
		w.RunUntilIdle()
		w.ExpectParked()
		pull.ExpectCheck("success")
	})
}

func TestADiscardedVetoIsFoundAgain(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	pull.Write("core-signer", "hold")
	w.Deliver()
	discard(pull, "github:issue_comment", http.StatusOK)
	w.RunUntilIdle()
	pull.ExpectCheck("in_progress")
}

func TestADiscardedResultFailsItsRun(t *testing.T) {
	t.Parallel()
	for _, readable := range []bool{true, false} {
		t.Run(fmt.Sprint(readable), func(t *testing.T) {
			w := harness.New(t, harness.Automatic)
			pull := w.OpenTested()
			pull.Say("core-signer", "please test")
			pull.Say("core-signer", "+1")
			w.EndJob("")
			if !readable {
				w.WriteStore(func(tx *store.Tx) error {
					w.OK(tx.AckMessages(must.Get(tx.DueMessages(pull.ID(), 100))))
					return tx.EnqueueMessage(pull.ID(), inbox.KindRunEnded, []byte("{"), time.Time{})
				})
			}
			discard(pull, inbox.KindRunEnded, http.StatusOK)
			w.Wait(time.Hour)
			pull.ExpectState("open")
			pull.ExpectCheck("failure")
			w.Contains(pull.OnlyComment("reply").Body, "an admin discarded it")
			pull.Say("core-signer", "please test")
			w.EndJob("")
			w.RunUntilIdle()
			pull.ExpectState("merged")
		})
	}
}

func TestADiscardedCloseLetsNoMergeThrough(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.FailRequests("PATCH", "/pulls/")
	pull.Say("core-signer", "close")
	pull.Say("core-signer", "+1")
	discard(pull, "open", http.StatusOK)
	w.Wait(time.Hour)
	pull.ExpectState("open")
	pull.Say("core-signer", "merge")
	pull.ExpectState("merged")
}

func TestADiscardedMergeCommandIsNotTriedAgain(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mend := w.FailRequests("PUT", "/merge")
	id := pull.Say("core-signer", "merge")
	discard(pull, "merge", http.StatusOK)
	mend()
	w.Wait(time.Hour)
	pull.ExpectState("open")
	pull.ExpectCheck("in_progress")
	pull.ExpectReaction(id, "-1")
}

func TestAVetoCannotBeDiscardedWhileItsPullRequestIsOpen(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	w.FailRequests("POST", "/check-runs")
	pull.Say("core-signer", "hold")
	w.WaitUntilParked()
	w.ExpectParked("acme/widgets#1 veto")
	w.Contains(w.Browser().Get("/threads/acme/widgets/1").Body.String(), "<strong>Parked</strong>")
	discard(pull, "veto", http.StatusConflict)
	pull.Say("core-signer", "close")
	discard(pull, "veto", http.StatusOK)
	w.RunUntilIdle()
	w.ExpectParked()
	w.Contains(w.Browser().Get("/threads/acme/widgets/1").Body.String(), "may still be green")
}

func TestDiscardRefusesWhatItCannotFindOrIsInUse(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		other := w.OpenPull()
		busyOutbox(w)
		id := waiting(harness.Thread{Thread: w.Repo.Thread(2), W: w}, "reaction").ID
		claimOutbox(w)
		for request, status := range map[api.Discard]int{
			{Name: "acme/widgets#2", ID: id}:     http.StatusConflict,
			{Name: name(other), ID: id}:          http.StatusNotFound,
			{Name: "acme/widgets#2"}:             http.StatusNotFound,
			{Name: "acme/other#2", ID: id}:       http.StatusNotFound,
			{Name: "acme/widgets", ID: id}:       http.StatusNotFound,
			{Name: "acme/widgets#two", ID: id}:   http.StatusBadRequest,
			{Name: "acme/widgets\x00#2", ID: id}: http.StatusBadRequest,
			{Name: "acme/widgets#1234567890123"}: http.StatusBadRequest,
			{ID: id}:                             http.StatusBadRequest,
		} {
			w.Equal(fmt.Sprint(request), w.PostAsAdmin("parked/discard", string(must.Get(json.Marshal(request)))).Code, status)
		}
		w.Equal("without a token", w.Browser().Get("/api/v1/parked/waiting?name=app").Code, http.StatusUnauthorized)
	})
}
