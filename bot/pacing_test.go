package bot

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// addReplica starts another Bot on the world's database.
func (w *world) addReplica() *Bot {
	replica := must(New(w.Context(), w.options))
	w.Cleanup(func() { w.ok(replica.Close()) })
	return replica
}

// settleTogether is settle with several Bots at work at once.
func (w *world) settleTogether(replicas []*Bot) {
	w.Helper()
	for range 100 {
		var busy atomic.Bool
		busy.Store(w.deliver())
		var steps sync.WaitGroup
		for _, replica := range replicas {
			steps.Go(func() {
				worked, err := replica.Step(w.Context())
				if err != nil {
					w.Error(err)
				}
				busy.CompareAndSwap(false, worked)
			})
		}
		if steps.Wait(); !busy.Load() {
			return
		}
	}
	w.Fatal("the replicas never come to rest")
}

// timeWrites notes when each write arrives at the stand-in.
func (w *world) timeWrites() (times func() []time.Time) {
	var mu sync.Mutex
	var arrived []time.Time
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/access_tokens") {
			mu.Lock()
			arrived = append(arrived, w.now())
			mu.Unlock()
		}
		next.ServeHTTP(rw, r)
	})
	return func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(arrived)
	}
}

// fullestWindow counts the most of some rising times that lie within a span, both ends included.
func fullestWindow(times []time.Time, span time.Duration) (most int) {
	first := 0
	for last, at := range times {
		for at.Sub(times[first]) > span {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

func TestReplicasStayUnderTheContentLimits(t *testing.T) {
	database := storetest.Postgres(t)
	w := newWorld(t, manual, paced, func(w *world) { w.options.Database = database })
	replicas := []*Bot{w.bot, w.addReplica(), w.addReplica()}
	tools := w.createRepo("acme/tools", false)
	w.wait(2 * time.Hour)
	writes := w.timeWrites()
	// Each wants a welcome, labels, a check and a status comment: over 500 in all.
	var pulls []thread
	for i := range 130 {
		pulls = append(pulls, w.propose([]*fakegithub.Repo{w.repo, tools}[i%2], fakegithub.NewPull{}))
	}
	for _, pause := range slices.Concat(slices.Repeat([]time.Duration{21 * time.Second}, 27), slices.Repeat([]time.Duration{10 * time.Minute}, 13)) {
		w.settleTogether(replicas)
		w.advance(pause)
	}
	perMinute, perHour := fullestWindow(writes(), time.Minute), fullestWindow(writes(), time.Hour)
	w.Logf("%d writes; at most %d in a minute and %d in an hour", len(writes()), perMinute, perHour)
	if len(writes()) <= 500 || perMinute >= 80 || perHour >= 500 {
		w.Error("the demand must exceed the limits, and the writes stay under them")
	}
	for _, pull := range pulls {
		pull.expectLabels("core-pending pending-signatures tests-pending")
		pull.only("welcome")
		pull.only("status")
	}
}

func TestShortBudgetGoesToMergesResultsAndLabels(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		tested, merged, late := w.openPull(), w.openPull(), w.openPull()
		tested.say("core-signer", "please test")
		paced(w)
		w.restart(manual + "pacing: {per_hour: 30}\n")
		for range 6 {
			w.openPull()
		}
		mark := w.mark()
		w.endJob("")
		merged.write("core-signer", "merge")
		w.settle()
		merged.expectState("merged")
		tested.expectLabels("core-pending pending-signatures tests-approved")
		w.equal("result comments", len(tested.botComments("result")), 1)
		w.equal("edits of status comments", w.requests(mark, "PATCH", "{comment_id}"), 0)

		for range 4 {
			w.openPull()
		}
		mark = w.mark()
		id := late.say("core-signer", "please test")
		w.equal("writes with no budget left", w.mark()-mark-w.requests(mark, "GET", ""), 0)
		w.equal("a job starts all the same", w.takeJob() != nil, true)
		for range 3 {
			w.wait(61 * time.Minute)
		}
		late.expectReaction(id, "+1")
		w.contains(tested.status(), "passed in")
	})
}

func TestOneReplicasRateLimitStopsThemAll(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakegithub.Fault{
		"403": {Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit."},
		"429": {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"60"}}},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, manual, func(w *world) {
				first, second := w.openPull(), w.openPull()
				w.troubled = true
				w.github.FailNext("POST", "/reactions", fault)
				held := first.say("core-signer", "hold")
				// A restart leaves a Bot that never saw the answer.
				w.restart(manual)
				mark := w.mark()
				signed := second.say("core-signer", "+1")
				w.wait(39 * time.Second)
				w.equal("requests of the installation", w.mark()-mark-w.requests(mark, "GET", "/app"), 0)
				w.wait(10 * time.Second)
				first.expectReaction(held, "+1")
				second.expectReaction(signed, "+1")
			})
		})
	}
}

func TestMergesAreAMinuteApart(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		replicas := []*Bot{w.bot, w.addReplica()}
		pulls := []thread{w.openPull(), w.openPull(), w.openPull()}
		for _, pull := range pulls {
			pull.write("core-signer", "merge")
		}
		var merges []int
		for range 5 {
			w.settleTogether(replicas)
			merges = append(merges, w.requests(0, "PUT", "/merge"))
			w.advance(30 * time.Second)
		}
		w.equal("merges after each half minute", merges, []int{1, 1, 2, 2, 3})
		for _, pull := range pulls {
			pull.expectState("merged")
		}
	}, paced)
}

func TestHoldStopsAMergeThatWaitsForItsMinute(t *testing.T) {
	w := newWorld(t, automatic, paced)
	first, second := w.openTested(), w.openTested()
	first.say("core-signer", "+1")
	second.say("core-signer", "+1")
	second.expectReaction(second.say("core-signer", "hold"), "+1")
	w.wait(2 * time.Minute)
	first.expectState("merged")
	second.expectState("open")
}

func TestProgressOfManyJobsCostsOneEditAMinute(t *testing.T) {
	policy := manual
	for i := range 20 {
		policy += fmt.Sprintf("      step%d: make\n", i)
	}
	w := newWorld(t, policy)
	pull := w.openPull()
	pull.say("core-signer", "please test")
	writes := w.timeWrites()
	for range 20 {
		job := w.takeJob()
		w.wait(5 * time.Second)
		w.finish(job, "")
		w.wait(5 * time.Second)
	}
	w.equal("writes of any kind in 200 s", len(writes()), 3)
	w.equal("the most within a minute", fullestWindow(writes(), 59*time.Second), 1)
}
