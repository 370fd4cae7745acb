package bot

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// stallNext holds back the answer to one request until its worker's claim has
// expired and another worker has done what is due.
func (w *world) stallNext(method, part string, meanwhile func()) {
	var spent atomic.Bool
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method || !strings.Contains(r.URL.Path, part) || spent.Swap(true) {
			next.ServeHTTP(rw, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		w.advance(DefaultThreadLease + time.Second)
		meanwhile()
		w.deliver()
		if _, err := w.bot.Step(w.Context()); err != nil {
			w.Errorf("the second worker: %v", err)
		}
		rw.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(rw)
	})
}

func (w *world) expectLostClaim() {
	w.Helper()
	w.deliver()
	if _, err := w.bot.Step(w.Context()); !errors.Is(err, store.ErrClaimLost) {
		w.Fatalf("the stalled worker ended with %v", err)
	}
	w.settle()
}

func TestStalledInboxWorkerCannotCommit(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		pull.write("core-signer", "please test")
		w.stallNext("GET", "/git/ref/", func() { pull.write("core-signer", "hold") })
		w.expectLostClaim()
		w.endJob("")
		w.equal("a second job", w.takeJob() != nil, false)
		w.settle()
		pull.expectLabels("core-pending hold pending-signatures tests-approved")
	})
}

func TestStalledOutboxWorkerCannotCommit(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		pull.write("core-signer", "hold")
		w.stallNext("POST", "/issues/1/comments", func() { pull.write("core-signer", "unhold") })
		w.expectLostClaim()
		pull.only("hold")
		pull.expectLabels("core-pending pending-signatures tests-pending")
	})
}

func TestFailedReadIsTriedAgainAfterALetterThatSaysNothing(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	mend := w.fail("GET", "/pulls/")
	pull.say("core-signer", "+1")
	w.ok(w.bot.Reload(t.Context(), parse(manual+"testers: [core-signer]\n")))
	w.settle()
	mend()
	w.wait(10 * time.Minute)
	pull.expectLabels("core-approved fully-signed tests-pending")
}

func TestTwoRunningReplicasAnswerEverythingOnce(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		replicas := []*Bot{w.bot}
		if !store.IsFile(w.options.Database) {
			second := must(New(w.Context(), w.options))
			defer second.Close()
			replicas = append(replicas, second)
		}
		ctx, stop := context.WithCancel(w.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		for _, replica := range replicas {
			running.Go(func() { _ = replica.Run(ctx) })
		}
		// The clock stands still from here on, so no claim expires.
		var pulls []thread
		for range 6 {
			pull := must(w.repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Fix it", Change: w.change("src/a.cc")}))
			pulls = append(pulls, thread{pull, w})
			must(pull.Comment("gpu-signer", "hold"))
			w.deliver()
		}
		unanswered := func(pull thread) bool { return len(pull.botComments("hold")) == 0 }
		for deadline := time.After(time.Minute); ; {
			changed := w.github.Changed()
			if w.deliver(); !slices.ContainsFunc(pulls, unanswered) {
				break
			}
			select {
			case <-changed:
			case <-deadline:
				w.Fatal("some holds were never answered")
			}
		}
		stop()
		running.Wait()
		w.restart(manual)
		w.settle()
		for _, pull := range pulls {
			pull.only("welcome")
			pull.only("hold")
			w.contains(pull.status(), "On hold")
			pull.expectLabels("core-pending hold pending-signatures tests-pending")
		}
	})
}
