package lane_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// stallNext holds back the answer to one request until its worker's claim has
// expired and another worker has done what is due.
func stallNext(w *harness.World, method, part string, meanwhile func()) {
	var spent atomic.Bool
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method || !strings.Contains(r.URL.Path, part) || spent.Swap(true) {
			next.ServeHTTP(rw, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		w.Advance(bot.DefaultThreadLease + time.Second)
		meanwhile()
		w.Deliver()
		if _, err := w.Bot.Step(w.Context()); err != nil {
			w.Errorf("the second worker: %v", err)
		}
		rw.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(rw)
	})
}

func expectLostClaim(w *harness.World) {
	w.Helper()
	w.Deliver()
	if _, err := w.Bot.Step(w.Context()); !errors.Is(err, store.ErrClaimLost) {
		w.Fatalf("the stalled worker ended with %v", err)
	}
	w.RunUntilIdle()
}

func TestStalledInboxWorkerCannotCommit(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		pull.Write("core-signer", "please test")
		stallNext(w, "GET", "/git/ref/", func() { pull.Write("core-signer", "hold") })
		expectLostClaim(w)
		w.EndJob("")
		w.ExpectNoJob()
		w.RunUntilIdle()
		pull.ExpectLabels("core-pending hold pending-signatures tests-approved")
	})
}

func TestStalledOutboxWorkerCannotCommit(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		pull.Write("core-signer", "hold")
		stallNext(w, "POST", "/issues/1/comments", func() { pull.Write("core-signer", "unhold") })
		expectLostClaim(w)
		pull.OnlyComment("hold")
		pull.ExpectLabels("core-pending pending-signatures tests-pending")
	})
}

func TestFailedReadIsTriedAgainAfterAMessageThatChangesNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mend := w.FailRequests("GET", "/pulls/")
	pull.Say("core-signer", "+1")
	w.ReloadWith(harness.Manual + "testers: [core-signer]\n")
	w.RunUntilIdle()
	mend()
	w.Wait(10 * time.Minute)
	pull.ExpectLabels("core-approved fully-signed tests-pending")
}

func TestTwoRunningReplicasAnswerEverythingOnce(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		replicas := []*bot.Bot{w.Bot}
		if !store.IsFile(w.Options.Database) {
			replicas = append(replicas, w.AddReplica())
		}
		stop := w.RunInBackground(replicas...)
		defer stop()
		// The clock stands still from here on, so no claim expires.
		var pulls []harness.Thread
		for range 6 {
			pull := must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Fix it", Change: w.Change("src/a.cc")}))
			pulls = append(pulls, harness.Thread{Thread: pull, W: w})
			must.Get(pull.Comment("gpu-signer", "hold"))
			w.Deliver()
		}
		unanswered := func(pull harness.Thread) bool { return len(pull.BotComments("hold")) == 0 }
		must.Eventually(w, "an answer to each hold", func() bool { w.Deliver(); return !slices.ContainsFunc(pulls, unanswered) })
		stop()
		w.Restart(harness.Manual)
		w.RunUntilIdle()
		for _, pull := range pulls {
			pull.OnlyComment("welcome")
			pull.OnlyComment("hold")
			w.Contains(pull.StatusComment(), "On hold")
			pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
		}
	})
}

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
		return store.Claim{}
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
