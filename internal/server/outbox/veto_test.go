package outbox_test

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

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const outboxWorkers = 8

// spendBudget turns pacing on, and opens pull requests that want more writes than it allows.
func spendBudget(w *harness.World, policy string, pulls int) {
	harness.Paced(w)
	w.Restart(policy)
	openMany(w, pulls)
	w.RunUntilIdle()
}

// onCheckWrite passes the check writes that are green, or those that are not, through a function.
func onCheckWrite(w *harness.World, green bool, handle func(http.ResponseWriter, func(http.ResponseWriter))) (stop func()) {
	w.AllowErrors = true
	return w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		body := must.Get(io.ReadAll(r.Body))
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
func stepUntil(w *harness.World, hangs <-chan struct{}, release chan<- struct{}) (goOn func()) {
	var step sync.WaitGroup
	w.Deliver()
	step.Go(func() { _, _ = w.Bot.Step(w.Context()) })
	<-hangs
	goOn = sync.OnceFunc(func() {
		close(release)
		step.Wait()
	})
	w.Cleanup(goOn)
	return goOn
}

func TestAVetoDoesNotWaitForTheBudgetOfManyPullRequests(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	writes := timeWrites(w)
	spendBudget(w, harness.Manual+oneBudget, 500)
	for range 8 {
		w.Wait(62 * time.Second)
	}
	hold := pull.Write("core-signer", "hold")
	w.Equal("green for", pull.GreenFor(), time.Duration(0))
	pull.ExpectReaction(hold, "")
	w.Equal("within the limits", fullestWindow(writes(), time.Minute) <= 70 && len(writes()) <= 450, true)
}

func TestAVetoDoesNotWaitForAWriteThatAlwaysFails(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		failing, parked := w.OpenGreen(), w.OpenGreen()
		w.FailRequests("POST", "/reactions")
		failing.Write("core-signer", "hold")
		w.Equal("green for", failing.GreenFor(), time.Duration(0))
		parked.Say("core-signer", "urgent")
		w.WaitUntilParked()
		w.ExpectParked("acme/widgets#1 outbox", "acme/widgets#2 outbox")
		parked.Say("core-signer", "-1")
		parked.ExpectCheck("failure")
	})
}

func TestEveryWayToLoseGreenGoesFirst(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(harness.Thread){
		"hold":      func(pull harness.Thread) { pull.Write("gpu-signer", "hold") },
		"rejection": func(pull harness.Thread) { pull.Write("core-signer", "-1") },
		"test":      func(pull harness.Thread) { pull.Write("core-signer", "please test") },
		"draft":     func(pull harness.Thread) { pull.W.OK(pull.ConvertToDraft("contributor")) },
		"close":     func(pull harness.Thread) { pull.W.OK(pull.Close("contributor")) },
		"withdrawal": func(pull harness.Thread) {
			for _, c := range pull.Comments() {
				if c.Body == "+1" {
					pull.W.OK(pull.DeleteComment("core-signer", c.ID))
				}
			}
		},
		"another pull request on its head": func(pull harness.Thread) {
			pull.W.Propose(pull.W.Repo, fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		},
		"a new pull request on a merged commit": func(pull harness.Thread) {
			pull.W.OK(pull.Merge("writer", "merge"))
			pull.W.RunUntilIdle()
			pull.W.Propose(pull.W.Repo, fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		},
		"reload": func(pull harness.Thread) {
			pull.W.ReloadWith(strings.Replace(harness.Manual, "[kernels/]", "[src/]", 1) + "pacing: {per_hour: 10}\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			w.OK(w.Repo.CreateBranch("stable", ""))
			pull := w.OpenGreen()
			spendBudget(w, harness.Manual+"pacing: {per_hour: 10}\n", 8)
			act(pull)
			w.Equal("green for", pull.GreenFor(), time.Duration(0))
		})
	}
}

func TestSmallBudgetsKeepRoomForAVetoAndAreNeverExceeded(t *testing.T) {
	t.Parallel()
	for key, window := range map[string]time.Duration{"per_minute": time.Minute, "per_hour": time.Hour} {
		for _, limit := range []int{1, 2, 3, 7} {
			t.Run(fmt.Sprint(key, limit), func(t *testing.T) {
				w := harness.New(t, harness.Manual)
				pulls := []harness.Thread{w.OpenGreen(), w.OpenGreen(), w.OpenGreen(), w.OpenGreen()}
				writes := timeWrites(w)
				spendBudget(w, harness.Manual+fmt.Sprintf("pacing: {%s: %d}\n", key, limit), 5)
				pulls[0].Say("core-signer", "hold")
				w.Equal("green at once", pulls[0].IsGreen(), limit == 1)
				for _, pull := range pulls[1:] {
					must.Get(pull.Comment("core-signer", "hold"))
				}
				for range pulls {
					w.Wait(window + 30*time.Second)
				}
				for _, pull := range pulls {
					pull.ExpectCheck("in_progress")
				}
				w.Equal("within the limit", fullestWindow(writes(), window) <= limit, true)
			})
		}
	}
}

func TestAMergeLeavesTheBudgetOfVetoesAlone(t *testing.T) {
	w := harness.New(t, harness.Manual)
	held, merged := w.OpenGreen(), w.OpenGreen()
	merged.Write("core-signer", "merge")
	w.ReconcileOnly()
	writes := timeWrites(w)
	spendBudget(w, harness.Manual+"pacing: {per_hour: 4}\n", 0)
	merged.ExpectState("merged")
	held.Say("core-signer", "hold")
	held.ExpectCheck("in_progress")
	w.Equal("writes", len(writes()), 4)
}

func TestAReloadsVetoesGoFirstAndLeaveRoomForAPersons(t *testing.T) {
	w := harness.New(t, harness.Manual)
	held := w.Open(fakegithub.NewPull{Change: w.Change("kernels/a.cu")})
	held.Say("core-signer", "please test")
	w.EndJob("")
	held.Say("gpu-signer", "+1")
	var pulls []harness.Thread
	for range 21 {
		pulls = append(pulls, w.OpenGreen())
	}
	harness.Paced(w)
	w.Restart(strings.Replace(harness.Manual, "[kernels/]", "[kernels/, src/]", 1) + "pacing: {per_hour: 20}\n")
	mark := w.RequestCount()
	w.RunUntilIdle()
	w.Equal("checks", w.CountRequests(mark, "POST", "/check-runs"), 19)
	held.ExpectCheck("success")
	held.Say("core-signer", "hold")
	held.ExpectCheck("in_progress")
	w.Wait(61 * time.Minute)
	for _, pull := range pulls {
		pull.ExpectCheck("in_progress")
	}
}

func TestAVetoThatAlwaysFailsIsKeptAndLeavesRoomForOthers(t *testing.T) {
	for _, status := range []int{http.StatusBadGateway, http.StatusUnprocessableEntity} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			stuck, other := w.OpenGreen(), w.OpenGreen()
			spendBudget(w, harness.Manual+"pacing: {per_hour: 100}\n", 50)
			mend := onCheckWrite(w, false, func(rw http.ResponseWriter, _ func(http.ResponseWriter)) { rw.WriteHeader(status) })
			stuck.Say("core-signer", "hold")
			for range 15 {
				w.Wait(2 * time.Minute)
			}
			mend()
			other.Say("core-signer", "hold")
			other.ExpectCheck("in_progress")
			w.Wait(32 * time.Minute)
			stuck.ExpectCheck("in_progress")
		})
	}
}

func TestAVetoWhoseTextIsRefusedGoesWithoutIt(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	w.GitHub.FailNext("POST", "/check-runs", fakegithub.Fault{Status: http.StatusUnprocessableEntity})
	pull.Say("core-signer", "-1")
	pull.ExpectCheck("failure")
}

func TestAVetoDoesNotWaitForWorkersThatHang(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	hanging, release, vetoed := make(chan struct{}, 100), make(chan struct{}), make(chan struct{}, 100)
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/issues/") {
			hanging <- struct{}{}
			<-release
		}
		if next.ServeHTTP(rw, r); strings.HasSuffix(r.URL.Path, "/check-runs") {
			vetoed <- struct{}{}
		}
	})
	pull.Write("core-signer", "urgent")
	w.ReconcileOnly()
	for range outboxWorkers - 1 {
		w.Propose(w.Repo, fakegithub.NewPull{})
	}
	w.Deliver()
	defer w.RunInBackground(w.Bot)()
	defer close(release)
	for range outboxWorkers {
		<-hanging
	}
	must.Get(pull.Comment("core-signer", "hold"))
	w.Deliver()
	select {
	case <-vetoed:
	case <-hanging:
		w.Fatal("the veto waited until a write had timed out")
	}
	pull.ExpectCheck("in_progress")
}

func TestAGreenWriteInFlightNeitherDelaysAVetoNorLandsLast(t *testing.T) {
	t.Parallel()
	for _, landsFirst := range []bool{false, true} {
		t.Run(fmt.Sprint(landsFirst), func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
				pull := w.OpenTested()
				// After a completed run, green starts a new one, which is the newest when it lands.
				pull.Say("core-signer", "-1")
				hangs, release := make(chan struct{}), make(chan struct{})
				onCheckWrite(w, true, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
					if landsFirst {
						land(httptest.NewRecorder())
					} else {
						defer land(rw)
					}
					close(hangs)
					<-release
				})
				pull.Write("core-signer", "+1")
				goOn := stepUntil(w, hangs, release)
				pull.Say("core-signer", "hold")
				pull.ExpectCheck("in_progress")
				goOn()
				w.RunUntilIdle()
				pull.ExpectCheck("in_progress")
			})
		})
	}
}

func TestAGreenWriteThatLandsAfterItsTimeOutIsTakenAway(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenTested()
	pull.Say("core-signer", "-1")
	late := make(chan func(http.ResponseWriter), 10)
	onCheckWrite(w, true, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
		late <- land
		rw.WriteHeader(http.StatusGatewayTimeout)
	})
	pull.Say("core-signer", "+1")
	pull.Say("core-signer", "hold")
	(<-late)(httptest.NewRecorder())
	pull.ExpectCheck("success")
	w.Equal("green for", pull.GreenFor(), time.Minute)
	mark := w.RequestCount()
	w.Wait(time.Hour)
	w.Equal("later checks", w.CountRequests(mark, "POST", "/check-runs"), 0)
}

func TestAVetoThatLandsAfterANewerGreenDoesNotHideIt(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	hangs, release := make(chan struct{}), make(chan struct{})
	onCheckWrite(w, false, func(rw http.ResponseWriter, land func(http.ResponseWriter)) {
		close(hangs)
		<-release
		land(rw)
	})
	pull.Write("core-signer", "hold")
	goOn := stepUntil(w, hangs, release)
	pull.Say("core-signer", "unhold")
	goOn()
	w.RunUntilIdle()
	pull.ExpectCheck("success")
}

func TestTheGreenOfAMergeThatFailsIsTakenAway(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadGateway, http.StatusMethodNotAllowed} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			spendBudget(w, harness.Manual+"pacing: {per_hour: 4}\n", 0)
			w.AllowErrors = true
			w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: status})
			pull.Say("core-signer", "merge")
			w.Equal("merge calls", w.CountRequests(0, "PUT", "/merge"), 1)
			pull.ExpectCheck("in_progress")
		})
	}
}

func TestTheGreenOfAMergeStandsWhileItLastsAndGoesAfterACrash(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	hangs, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.Intercept(http.MethodPut, "/merge", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		once.Do(func() {
			close(hangs)
			<-release
		})
		rw.WriteHeader(http.StatusBadGateway)
	})
	w.AllowErrors = true
	pull.Write("core-signer", "merge")
	stepUntil(w, hangs, release)
	w.RunUntilIdle()
	pull.ExpectCheck("success")
	// The sender never comes back, and its successor finds no budget.
	w.WriteStore(func(tx *store.Tx) error {
		return tx.WaitUntil(fmt.Sprint("merges in ", w.Repo.ID()), w.Now().Add(time.Hour))
	})
	harness.Paced(w)
	w.Advance(bot.DefaultThreadLease)
	must.Get(w.AddReplica().Step(w.Context()))
	pull.ExpectCheck("in_progress")
}

func TestGreenGoesWhileTheInboxFails(t *testing.T) {
	t.Parallel()
	for name, breakInbox := range map[string]func(harness.Thread) (mend func()){
		"an event that cannot be handled": harness.Thread.Poison,
		"a read that fails": func(pull harness.Thread) func() {
			mend := pull.W.FailRequests("GET", "/comments")
			pull.Write("contributor", "Its webhook is lost.")
			pull.W.GitHub.TakeDeliveries()
			pull.W.Sweep()
			return mend
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
				pull := w.OpenGreen()
				mend := breakInbox(pull)
				w.Wait(harness.FirstBackoff)
				pull.ExpectCheck("in_progress")
				mark := w.RequestCount()
				w.WaitUntilParked()
				w.Equal("more checks", w.CountRequests(mark, "POST", "/check-runs")+w.CountRequests(mark, "PATCH", "{check_run_id}"), 0)
				mend()
				w.Wait(harness.ParkedRetry)
				pull.ExpectCheck("success")
			})
		})
	}
}
