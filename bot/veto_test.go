package bot

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func (t thread) isGreen() bool {
	runs := t.CheckRuns()
	return len(runs) > 0 && runs[len(runs)-1].Conclusion == "success"
}

func (w *world) openGreen() thread {
	w.Helper()
	pull := w.openTested()
	pull.say("core-signer", "+1")
	pull.expectCheck("success")
	return pull
}

// greenFor returns how long the check stays green, to the minute and up to two hours.
func (t thread) greenFor() (lasted time.Duration) {
	for t.w.settle(); t.isGreen() && lasted < 2*time.Hour; lasted += time.Minute {
		t.w.wait(time.Minute)
	}
	return lasted
}

// spendBudget turns pacing on, and opens pull requests that want more writes than it allows.
func (w *world) spendBudget(policy string, pulls int) {
	paced(w)
	w.restart(policy)
	for range pulls {
		must(w.repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "More", Change: w.change("src/more.cc")}))
	}
	w.settle()
}

// onCheckWrite passes the check writes that are green, or those that are not, through a function.
func (w *world) onCheckWrite(green bool, handle func(http.ResponseWriter, func(http.ResponseWriter))) (stop func()) {
	w.troubled = true
	return w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		body := must(io.ReadAll(r.Body))
		r = r.Clone(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !strings.Contains(r.URL.Path, "/check-runs") || bytes.Contains(body, []byte(`"success"`)) != green {
			next.ServeHTTP(rw, r)
			return
		}
		handle(rw, func(rw http.ResponseWriter) { next.ServeHTTP(rw, r) })
	})
}

// stepUntil takes a Step beside the test, until the returned function lets a request that hangs go on.
func (w *world) stepUntil(hangs <-chan struct{}, release chan<- struct{}) (goOn func()) {
	var step sync.WaitGroup
	w.deliver()
	step.Go(func() { _, _ = w.bot.Step(w.Context()) })
	<-hangs
	goOn = sync.OnceFunc(func() {
		close(release)
		step.Wait()
	})
	w.Cleanup(goOn)
	return goOn
}

func TestAVetoDoesNotWaitForTheBudgetOfManyPullRequests(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	writes := w.timeWrites()
	w.spendBudget(manual, 500)
	for range 8 {
		w.wait(62 * time.Second)
	}
	hold := pull.write("core-signer", "hold")
	w.equal("green for", pull.greenFor(), time.Duration(0))
	pull.expectReaction(hold, "")
	w.equal("within the limits", fullestWindow(writes(), time.Minute) <= 70 && len(writes()) <= 450, true)
}

func TestAVetoDoesNotWaitForAWriteThatAlwaysFails(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		failing, parked := w.openGreen(), w.openGreen()
		w.fail("POST", "/reactions")
		failing.write("core-signer", "hold")
		w.equal("green for", failing.greenFor(), time.Duration(0))
		parked.say("core-signer", "urgent")
		w.keepFailing()
		w.expectParked("acme/widgets#1 outbox", "acme/widgets#2 outbox")
		parked.say("core-signer", "-1")
		parked.expectCheck("failure")
	})
}

func TestEveryWayToLoseGreenGoesFirst(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(thread){
		"hold":      func(pull thread) { pull.write("gpu-signer", "hold") },
		"rejection": func(pull thread) { pull.write("core-signer", "-1") },
		"test":      func(pull thread) { pull.write("core-signer", "please test") },
		"draft":     func(pull thread) { pull.w.ok(pull.ConvertToDraft("contributor")) },
		"close":     func(pull thread) { pull.w.ok(pull.Close("contributor")) },
		"withdrawal": func(pull thread) {
			for _, c := range pull.Comments() {
				if c.Body == "+1" {
					pull.w.ok(pull.DeleteComment("core-signer", c.ID))
				}
			}
		},
		"twin": func(pull thread) {
			pull.w.propose(pull.w.repo, fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		},
		"a new pull request on a merged commit": func(pull thread) {
			pull.w.ok(pull.Merge("writer", "merge"))
			pull.w.settle()
			pull.w.propose(pull.w.repo, fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		},
		"reload": func(pull thread) {
			pull.w.ok(pull.w.bot.Reload(pull.w.Context(), parse(strings.Replace(manual, "[kernels/]", "[src/]", 1)+"pacing: {per_hour: 10}\n")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, manual)
			w.ok(w.repo.CreateBranch("stable", ""))
			pull := w.openGreen()
			w.spendBudget(manual+"pacing: {per_hour: 10}\n", 8)
			act(pull)
			w.equal("green for", pull.greenFor(), time.Duration(0))
		})
	}
}

func TestSmallBudgetsKeepRoomForAVetoAndAreNeverExceeded(t *testing.T) {
	t.Parallel()
	for key, window := range map[string]time.Duration{"per_minute": time.Minute, "per_hour": time.Hour} {
		for _, limit := range []int{1, 2, 3, 7} {
			t.Run(fmt.Sprint(key, limit), func(t *testing.T) {
				w := newWorld(t, manual)
				pulls := []thread{w.openGreen(), w.openGreen(), w.openGreen(), w.openGreen()}
				writes := w.timeWrites()
				w.spendBudget(manual+fmt.Sprintf("pacing: {%s: %d}\n", key, limit), 5)
				pulls[0].say("core-signer", "hold")
				w.equal("green at once", pulls[0].isGreen(), limit == 1)
				for _, pull := range pulls[1:] {
					must(pull.Comment("core-signer", "hold"))
				}
				for range pulls {
					w.wait(window + 30*time.Second)
				}
				for _, pull := range pulls {
					pull.expectCheck("in_progress")
				}
				w.equal("within the limit", fullestWindow(writes(), window) <= limit, true)
			})
		}
	}
}

func TestAMergeLeavesTheBudgetOfVetoesAlone(t *testing.T) {
	w := newWorld(t, manual)
	held, merged := w.openGreen(), w.openGreen()
	merged.write("core-signer", "merge")
	w.reconcileOnly()
	writes := w.timeWrites()
	w.spendBudget(manual+"pacing: {per_hour: 4}\n", 0)
	merged.expectState("merged")
	held.say("core-signer", "hold")
	held.expectCheck("in_progress")
	w.equal("writes", len(writes()), 4)
}

func TestAReloadsVetoesGoFirstAndLeaveRoomForAPersons(t *testing.T) {
	w := newWorld(t, manual)
	held := w.open(fakegithub.NewPull{Change: w.change("kernels/a.cu")})
	held.say("core-signer", "please test")
	w.endJob("")
	held.say("gpu-signer", "+1")
	var pulls []thread
	for range 21 {
		pulls = append(pulls, w.openGreen())
	}
	paced(w)
	w.restart(strings.Replace(manual, "[kernels/]", "[kernels/, src/]", 1) + "pacing: {per_hour: 20}\n")
	mark := w.mark()
	w.settle()
	w.equal("checks", w.requests(mark, "POST", "/check-runs"), 19)
	held.expectCheck("success")
	held.say("core-signer", "hold")
	held.expectCheck("in_progress")
	w.wait(61 * time.Minute)
	for _, pull := range pulls {
		pull.expectCheck("in_progress")
	}
}

func TestAVetoThatAlwaysFailsIsKeptAndLeavesRoomForOthers(t *testing.T) {
	for _, status := range []int{http.StatusBadGateway, http.StatusUnprocessableEntity} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t, manual)
			stuck, other := w.openGreen(), w.openGreen()
			w.spendBudget(manual+"pacing: {per_hour: 100}\n", 50)
			mend := w.onCheckWrite(false, func(rw http.ResponseWriter, _ func(http.ResponseWriter)) { rw.WriteHeader(status) })
			stuck.say("core-signer", "hold")
			for range 15 {
				w.wait(2 * time.Minute)
			}
			mend()
			other.say("core-signer", "hold")
			other.expectCheck("in_progress")
			w.wait(32 * time.Minute)
			stuck.expectCheck("in_progress")
		})
	}
}

func TestAVetoWhoseTextIsRefusedGoesWithoutIt(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	w.github.FailNext("POST", "/check-runs", fakegithub.Fault{Status: http.StatusUnprocessableEntity})
	pull.say("core-signer", "-1")
	pull.expectCheck("failure")
}

func TestAVetoDoesNotWaitForWorkersThatHang(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	hanging, release, vetoed := make(chan struct{}, 100), make(chan struct{}), make(chan struct{}, 100)
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/issues/") {
			hanging <- struct{}{}
			<-release
		}
		if next.ServeHTTP(rw, r); strings.HasSuffix(r.URL.Path, "/check-runs") {
			vetoed <- struct{}{}
		}
	})
	pull.write("core-signer", "urgent")
	w.reconcileOnly()
	for range outboxWorkers - 1 {
		w.propose(w.repo, fakegithub.NewPull{})
	}
	w.deliver()
	ctx, stop := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = w.bot.Run(ctx) })
	defer running.Wait()
	defer stop()
	defer close(release)
	for range outboxWorkers {
		<-hanging
	}
	must(pull.Comment("core-signer", "hold"))
	w.deliver()
	select {
	case <-vetoed:
	case <-hanging:
		w.Fatal("the veto waited until a write had timed out")
	}
	pull.expectCheck("in_progress")
}

func TestAGreenWriteInFlightNeitherDelaysAVetoNorLandsLast(t *testing.T) {
	t.Parallel()
	for _, landsFirst := range []bool{false, true} {
		t.Run(fmt.Sprint(landsFirst), func(t *testing.T) {
			onBothDatabases(t, manual, func(w *world) {
				pull := w.openTested()
				// After a completed run, green starts a new one, which is the newest when it lands.
				pull.say("core-signer", "-1")
				hangs, release := make(chan struct{}), make(chan struct{})
				w.onCheckWrite(true, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
					if landsFirst {
						land(httptest.NewRecorder())
					} else {
						defer land(rw)
					}
					close(hangs)
					<-release
				})
				pull.write("core-signer", "+1")
				goOn := w.stepUntil(hangs, release)
				pull.say("core-signer", "hold")
				pull.expectCheck("in_progress")
				goOn()
				w.settle()
				pull.expectCheck("in_progress")
			})
		})
	}
}

func TestAGreenWriteThatLandsAfterItsTimeOutIsTakenAway(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openTested()
	pull.say("core-signer", "-1")
	late := make(chan func(http.ResponseWriter), 10)
	w.onCheckWrite(true, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
		late <- land
		rw.WriteHeader(http.StatusGatewayTimeout)
	})
	pull.say("core-signer", "+1")
	pull.say("core-signer", "hold")
	(<-late)(httptest.NewRecorder())
	pull.expectCheck("success")
	w.equal("green for", pull.greenFor(), time.Minute)
	mark := w.mark()
	w.wait(time.Hour)
	w.equal("later checks", w.requests(mark, "POST", "/check-runs"), 0)
}

func TestAVetoThatLandsAfterANewerGreenDoesNotHideIt(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openGreen()
	hangs, release := make(chan struct{}), make(chan struct{})
	w.onCheckWrite(false, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
		close(hangs)
		<-release
		land(rw)
	})
	pull.write("core-signer", "hold")
	goOn := w.stepUntil(hangs, release)
	pull.say("core-signer", "unhold")
	goOn()
	w.settle()
	pull.expectCheck("success")
}

func TestTheGreenOfAMergeThatFailsIsTakenAway(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadGateway, http.StatusMethodNotAllowed} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t, manual)
			pull := w.openPull()
			w.spendBudget(manual+"pacing: {per_hour: 4}\n", 0)
			w.troubled = true
			w.github.FailNext("PUT", "/merge", fakegithub.Fault{Status: status})
			pull.say("core-signer", "merge")
			w.equal("merge calls", w.requests(0, "PUT", "/merge"), 1)
			pull.expectCheck("in_progress")
		})
	}
}

func TestTheGreenOfAMergeStandsWhileItLastsAndGoesAfterACrash(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	hangs, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut {
			next.ServeHTTP(rw, r)
			return
		}
		once.Do(func() {
			close(hangs)
			<-release
		})
		rw.WriteHeader(http.StatusBadGateway)
	})
	w.troubled = true
	pull.write("core-signer", "merge")
	w.stepUntil(hangs, release)
	w.settle()
	pull.expectCheck("success")
	// The sender never comes back, and its successor finds no budget.
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		return tx.WaitUntil(fmt.Sprint("merges in ", w.repo.ID()), w.now().Add(time.Hour))
	}))
	paced(w)
	w.advance(DefaultThreadLease)
	must(w.addReplica().Step(w.Context()))
	pull.expectCheck("in_progress")
}

func TestGreenGoesWhileTheInboxFails(t *testing.T) {
	t.Parallel()
	for name, breakInbox := range map[string]func(thread) (mend func()){
		"an event that cannot be handled": thread.poison,
		"a read that fails": func(pull thread) func() {
			mend := pull.w.fail("GET", "/comments")
			pull.write("contributor", "Its webhook is lost.")
			pull.w.github.TakeDeliveries()
			pull.w.sweep()
			return mend
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, manual, func(w *world) {
				pull := w.openGreen()
				mend := breakInbox(pull)
				w.wait(firstBackoff)
				pull.expectCheck("in_progress")
				mark := w.mark()
				w.keepFailing()
				w.equal("more checks", w.requests(mark, "POST", "/check-runs")+w.requests(mark, "PATCH", "{check_run_id}"), 0)
				mend()
				w.wait(parkedRetry)
				pull.expectCheck("success")
			})
		})
	}
}
