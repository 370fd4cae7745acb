package outbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const oneBudget = "pacing: {per_minute: 70, per_hour: 450}\n"

// runTogether is RunUntilIdle with several Bots at work at once.
func runTogether(w *harness.World, replicas []*bot.Bot) {
	w.Helper()
	for range 100 {
		var busy atomic.Bool
		busy.Store(w.Deliver())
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
	w.Fatal("the replicas never run out of work")
}

// timeWrites notes when each write arrives at the stand-in.
func timeWrites(w *harness.World) (times func() []time.Time) {
	var mu sync.Mutex
	var arrived []time.Time
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if fakegithub.IsWrite(r) {
			mu.Lock()
			arrived = append(arrived, w.Now())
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
	w := harness.New(t, harness.Manual+oneBudget, harness.Paced, harness.OnDatabase(storetest.Postgres(t)))
	replicas := []*bot.Bot{w.Bot, w.AddReplica(), w.AddReplica()}
	tools := w.CreateRepo("acme/tools", false)
	w.Wait(2 * time.Hour)
	writes := timeWrites(w)
	// Each wants a welcome, labels, a check and a status comment: over 500 in all.
	var pulls []harness.Thread
	for i := range 130 {
		pulls = append(pulls, w.Propose([]*fakegithub.Repo{w.Repo, tools}[i%2], fakegithub.NewPull{}))
	}
	for _, pause := range slices.Concat(slices.Repeat([]time.Duration{21 * time.Second}, 27), slices.Repeat([]time.Duration{10 * time.Minute}, 13)) {
		runTogether(w, replicas)
		w.Advance(pause)
	}
	perMinute, perHour := fullestWindow(writes(), time.Minute), fullestWindow(writes(), time.Hour)
	w.Logf("%d writes; at most %d in a minute and %d in an hour", len(writes()), perMinute, perHour)
	if len(writes()) <= 500 || perMinute >= 80 || perHour >= 500 {
		w.Error("the demand must exceed the limits, and the writes stay under them")
	}
	for _, pull := range pulls {
		pull.ExpectLabels("core-pending pending-signatures tests-pending")
		pull.OnlyComment("welcome")
		pull.OnlyComment("status")
	}
}

func TestShortBudgetGoesToMergesResultsAndLabels(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		tested, merged, late := w.OpenPull(), w.OpenPull(), w.OpenPull()
		tested.Say("core-signer", "please test")
		harness.Paced(w)
		w.Restart(harness.Manual + "pacing: {per_hour: 30}\n")
		for range 6 {
			w.OpenPull()
		}
		mark := w.RequestCount()
		w.EndJob("")
		merged.Write("core-signer", "merge")
		w.RunUntilIdle()
		merged.ExpectState("merged")
		tested.ExpectLabels("core-pending pending-signatures tests-approved")
		w.Equal("result comments", len(tested.BotComments("result")), 1)
		w.Equal("edits of status comments", w.CountRequests(mark, "PATCH", "{comment_id}"), 0)

		for range 4 {
			w.OpenPull()
		}
		mark = w.RequestCount()
		id := late.Say("core-signer", "please test")
		w.Equal("writes with no budget left", w.RequestCount()-mark-w.CountRequests(mark, "GET", ""), 0)
		w.Equal("a job starts all the same", w.TakeJob() != nil, true)
		for range 3 {
			w.Wait(61 * time.Minute)
		}
		late.ExpectReaction(id, "+1")
		w.Contains(tested.StatusComment(), "passed in")
	})
}

func TestOneReplicasRateLimitStopsThemAll(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakegithub.Fault{
		"403": {Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit."},
		"429": {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"60"}}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
				first, second := w.OpenPull(), w.OpenPull()
				w.AllowErrors = true
				w.GitHub.FailNext("POST", "/reactions", fault)
				held := first.Say("core-signer", "hold")
				// A restart leaves a Bot that never saw the answer.
				w.Restart(harness.Manual)
				mark := w.RequestCount()
				signed := second.Say("core-signer", "+1")
				w.Wait(39 * time.Second)
				w.Equal("requests of the installation", w.RequestCount()-mark-w.CountRequests(mark, "GET", "/app"), 0)
				w.Wait(10 * time.Second)
				first.ExpectReaction(held, "+1")
				second.ExpectReaction(signed, "+1")
			})
		})
	}
}

func TestMergesAreAMinuteApart(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		replicas := []*bot.Bot{w.Bot, w.AddReplica()}
		pulls := []harness.Thread{w.OpenPull(), w.OpenPull(), w.OpenPull()}
		for _, pull := range pulls {
			pull.Write("core-signer", "merge")
		}
		var merges []int
		for range 5 {
			runTogether(w, replicas)
			merges = append(merges, w.CountRequests(0, "PUT", "/merge"))
			w.Advance(30 * time.Second)
		}
		w.Equal("merges after each half minute", merges, []int{1, 1, 2, 2, 3})
		for _, pull := range pulls {
			pull.ExpectState("merged")
		}
	}, harness.Paced)
}

func TestHoldStopsAMergeThatWaitsForItsMinute(t *testing.T) {
	w := harness.New(t, harness.Automatic, harness.Paced)
	first, second := w.OpenTested(), w.OpenTested()
	first.Say("core-signer", "+1")
	second.Say("core-signer", "+1")
	second.ExpectReaction(second.Say("core-signer", "hold"), "+1")
	w.Wait(2 * time.Minute)
	first.ExpectState("merged")
	second.ExpectState("open")
}

func TestProgressOfManyJobsCostsOneEditAMinute(t *testing.T) {
	policy := harness.Manual
	for i := range 20 {
		policy += fmt.Sprintf("      step%d: make\n", i)
	}
	w := harness.New(t, policy)
	w.OpenStarted()
	writes := timeWrites(w)
	for range 20 {
		job := w.TakeJob()
		w.Wait(5 * time.Second)
		w.Finish(job, "")
		w.Wait(5 * time.Second)
	}
	w.Equal("writes of any kind in 200 s", len(writes()), 3)
	w.Equal("the most within a minute", fullestWindow(writes(), 59*time.Second), 1)
}

func TestLimitsThatOthersMetDoNotLengthenAThreadsWait(t *testing.T) {
	// The first needs only the outbox, and the second a read by the inbox.
	for _, command := range []string{"hold", "+1"} {
		t.Run(command, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			w.AllowErrors = true
			id := pull.Write("core-signer", command)
			for range 11 {
				w.WriteStore(func(tx *store.Tx) error {
					return tx.WaitUntil(fmt.Sprint("installation ", w.Installation.ID()), w.Now().Add(10*time.Second))
				})
				w.RunUntilIdle()
				w.Advance(10 * time.Second)
			}
			pull.ExpectReaction(id, "")
			w.RunUntilIdle()
			pull.ExpectReaction(id, "+1")
		})
	}
}

func TestACommandSurvivesAFailedFirstReadOfItsPullRequest(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.AllowErrors = true
	pull := harness.Thread{W: w, Thread: must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "A change", Change: w.Change("src/a.cc")}))}
	w.GitHub.TakeDeliveries()
	w.GitHub.FailNext("GET", "/pulls/1", fakegithub.Fault{})
	id := pull.Say("core-signer", "hold")
	w.Wait(time.Minute)
	pull.ExpectReaction(id, "+1")
}
