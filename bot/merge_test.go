package bot

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestNewsWhileTheOutboxIsStalledStopsAMerge(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(thread){
		"hold":      func(pull thread) { pull.write("gpu-signer", "hold") },
		"close":     func(pull thread) { pull.write("gpu-signer", "close") },
		"rejection": func(pull thread) { pull.write("core-signer", "-1") },
		"base":      func(pull thread) { pull.w.ok(pull.Retarget("contributor", "stable")) },
		"draft":     func(pull thread) { pull.w.ok(pull.ConvertToDraft("contributor")) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, automatic, func(w *world) {
				w.ok(w.repo.CreateBranch("stable", ""))
				for _, lost := range []bool{false, true} {
					pull := w.openTested()
					pull.write("core-signer", "+1")
					w.reconcileOnly()
					w.advance(5 * time.Second)
					if act(pull); lost {
						w.github.TakeDeliveries()
					}
					w.reconcileOnly()
					w.settle()
					w.wait(time.Minute)
					w.equal("merge calls", w.requests(0, "PUT", "/merge"), 0)
					if runs := pull.CheckRuns(); runs[len(runs)-1].Conclusion == "success" {
						w.Fatal("the check is green")
					}
				}
			})
		})
	}
}

func TestStalledMergeGoesAheadWithoutNews(t *testing.T) {
	onBothDatabases(t, automatic, func(w *world) {
		w.repo.RequireCheck("main", checkName)
		pull := w.openTested()
		pull.write("core-signer", "+1")
		w.reconcileOnly()
		w.wait(time.Hour)
		pull.expectState("merged")
		pull.expectCheck("success")
		w.contains(pull.status(), "Merged")
	})
}

func TestRewrittenBaseStopsAMerge(t *testing.T) {
	w := newWorld(t, automatic)
	before := w.repo.Tip("main")
	must(w.repo.Commit("main", w.change("kernels/withdrawn.cu")))
	pull := w.openTested()
	w.ok(w.repo.ResetBranch("main", before))
	pull.say("core-signer", "+1")
	pull.expectState("open")
	pull.expectCheck("in_progress")
	w.contains(pull.status(), "`gpu` has not signed")
}

func TestBaseIsCheckedAgainWhenTheMergeBaseMovesBeforeTheTurn(t *testing.T) {
	w := newWorld(t, manual)
	before := w.repo.Tip("main")
	pull := w.openPull()
	pull.write("core-signer", "merge")
	w.reconcileOnly()
	must(w.repo.Commit("main", w.change("kernels/withdrawn.cu")))
	w.advance(time.Minute)
	head := must(pull.Rebase(fakegithub.Change{}))
	pull.write("core-signer", "merge at "+head)
	w.github.TakeDeliveries()
	// The branch is rewritten just after the merge's catch-up has read the new content.
	var once sync.Once
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(rw, r)
		if strings.HasSuffix(r.URL.Path, "..."+head) {
			once.Do(func() { _ = w.repo.ResetBranch("main", before) })
		}
	})
	w.settle()
	pull.expectState("open")
}

func TestPushThatRacesTheMergeIsNotMerged(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.deaf = true
	w.github.BeforeNextMerge(func() { must(pull.Push(w.change("src/late.cc"))) })
	pull.write("core-signer", "+1")
	w.sweep()
	pull.expectState("open")
	pull.expectLabels("core-pending pending-signatures tests-pending")
	pull.expectCheck("in_progress")
}

func TestConflictOnAnUnchangedHeadBacksOff(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.troubled = true
	for range 3 {
		w.github.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusConflict, Message: "Head branch was modified."})
	}
	pull.say("core-signer", "+1")
	if calls := w.requests(0, "PUT", "/merge"); calls > 2 {
		t.Fatalf("%d merge calls without a pause", calls)
	}
	for range 3 {
		w.wait(time.Minute)
	}
	pull.expectState("merged")
}

func TestMergeSurvivesPassingTrouble(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakegithub.Fault{
		"base modified": {Status: http.StatusMethodNotAllowed, Message: "Base branch was modified. Review and try the merge again."},
		"lost answer":   {AfterEffect: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, manual)
			pull := w.openPull()
			w.troubled = true
			w.github.FailNext("PUT", "/merge", fault)
			id := pull.say("core-signer", "merge")
			w.wait(5 * time.Second)
			pull.expectState("merged")
			pull.expectCheck("success")
			pull.expectReaction(id, "+1")
			w.equal("replies", len(pull.botComments("reply")), 0)
		})
	}
}

func TestRefusedMergeCommandLeavesNoGreenCheck(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		w.github.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "A review is required"})
		id := pull.say("core-signer", "merge")
		w.wait(2 * time.Hour)
		pull.expectState("open")
		pull.expectCheck("in_progress")
		pull.expectReaction(id, "-1")
		w.contains(pull.only("reply").Body, "A review is required")
	})
}

func TestRefusedAutomaticMergeIsExplainedOnceAndTriedAgain(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	for range 2 {
		w.github.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "A review is required"})
	}
	pull.say("core-signer", "+1")
	w.wait(time.Minute)
	pull.expectState("open")
	w.wait(5 * time.Minute)
	pull.expectState("merged")
	w.contains(pull.only("not-merged").Body, "A review is required")
}

func TestMergeCommandPassesBranchProtection(t *testing.T) {
	w := newWorld(t, manual)
	w.repo.RequireCheck("main", checkName)
	pull := w.openPull()
	pull.say("gpu-signer", "hold")
	pull.say("contributor", "merge")
	pull.expectCheck("in_progress")
	pull.say("core-signer", "merge")
	pull.expectState("merged")
	pull.expectCheck("success")
}

func TestCheckFollowsTheVerdict(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openTested()
	pull.expectCheck("in_progress")
	for _, step := range [][2]string{
		{"-1", "failure"}, {"+1", "success"}, {"hold", "in_progress"}, {"unhold", "success"}, {"close", "cancelled"}, {"reopen", "success"},
	} {
		pull.say("core-signer", step[0])
		pull.expectCheck(step[1])
	}
}

func TestTwinsNeverShareAGreenCheck(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.ok(w.repo.CreateBranch("stable", ""))
		w.repo.RequireCheck("main", checkName)
		pull := w.openTested()
		pull.say("core-signer", "+1")
		pull.expectCheck("success")
		twin := w.open(fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		twin.expectCheck("in_progress")
		pull.say("core-signer", "merge")
		pull.expectState("open")
		twin.expectCheck("in_progress")

		w.ok(twin.Close("contributor"))
		w.wait(time.Second)
		pull.expectCheck("success")
		twin.say("core-signer", "+1")
		pull.expectCheck("success")
	})
}

func TestMergeGetsThroughABudgetOfOneWriteAtATime(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.options.Unpaced = false
	w.restart(manual + "pacing: {per_minute: 1}\n")
	pull.say("core-signer", "merge")
	for range 4 {
		w.wait(62 * time.Second)
	}
	pull.expectState("merged")
}
