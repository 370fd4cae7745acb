package thread_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestNewsWhileTheOutboxIsStalledStopsAMerge(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(harness.Thread){
		"hold":      func(pull harness.Thread) { pull.Write("gpu-signer", "hold") },
		"close":     func(pull harness.Thread) { pull.Write("gpu-signer", "close") },
		"rejection": func(pull harness.Thread) { pull.Write("core-signer", "-1") },
		"base":      func(pull harness.Thread) { pull.W.OK(pull.Retarget("contributor", "stable")) },
		"draft":     func(pull harness.Thread) { pull.W.OK(pull.ConvertToDraft("contributor")) },
	} {
		t.Run(name, func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
				w.OK(w.Repo.CreateBranch("stable", ""))
				for _, lost := range []bool{false, true} {
					pull := w.OpenTested()
					pull.Write("core-signer", "+1")
					w.ReconcileOnly()
					w.Advance(5 * time.Second)
					if act(pull); lost {
						w.GitHub.TakeDeliveries()
					}
					w.ReconcileOnly()
					w.RunUntilIdle()
					w.Wait(time.Minute)
					w.Equal("merge calls", w.CountRequests(0, "PUT", "/merge"), 0)
					if runs := pull.CheckRuns(); runs[len(runs)-1].Conclusion == "success" {
						w.Fatal("the check is green")
					}
				}
			})
		})
	}
}

func TestStalledMergeGoesAheadWithoutNews(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		w.Repo.RequireCheck("main", "pleasetest")
		pull := w.OpenTested()
		pull.Write("core-signer", "+1")
		w.ReconcileOnly()
		w.Wait(time.Hour)
		pull.ExpectState("merged")
		pull.ExpectCheck("success")
		w.Contains(pull.StatusComment(), "Merged")
	})
}

func TestRewrittenBaseStopsAMerge(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	before := w.Repo.Tip("main")
	must.Get(w.Repo.Commit("main", w.Change("kernels/withdrawn.cu")))
	pull := w.OpenTested()
	w.OK(w.Repo.ResetBranch("main", before))
	pull.Say("core-signer", "+1")
	pull.ExpectState("open")
	pull.ExpectCheck("in_progress")
	w.Contains(pull.StatusComment(), "`gpu` has not signed")
}

func TestBaseIsCheckedAgainWhenTheMergeBaseMovesBeforeTheMerge(t *testing.T) {
	w := harness.New(t, harness.Manual)
	before := w.Repo.Tip("main")
	pull := w.OpenPull()
	pull.Write("core-signer", "merge")
	w.ReconcileOnly()
	must.Get(w.Repo.Commit("main", w.Change("kernels/withdrawn.cu")))
	w.Advance(time.Minute)
	head := must.Get(pull.Rebase(fakegithub.Change{}))
	pull.Write("core-signer", "merge at "+head)
	w.GitHub.TakeDeliveries()
	// The branch is rewritten just after the merge's catch-up has read the new content.
	var once sync.Once
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(rw, r)
		if strings.HasSuffix(r.URL.Path, "..."+head) {
			once.Do(func() { _ = w.Repo.ResetBranch("main", before) })
		}
	})
	w.RunUntilIdle()
	pull.ExpectState("open")
}

func TestPushThatRacesTheMergeIsNotMerged(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.DropWebhooks = true
	w.GitHub.BeforeNextMerge(func() { must.Get(pull.Push(w.Change("src/late.cc"))) })
	pull.Write("core-signer", "+1")
	w.Sweep()
	pull.ExpectState("open")
	pull.ExpectLabels("core-pending pending-signatures tests-pending")
	pull.ExpectCheck("in_progress")
}

func TestConflictOnAnUnchangedHeadBacksOff(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.AllowErrors = true
	for range 3 {
		w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusConflict, Message: "Head branch was modified."})
	}
	pull.Say("core-signer", "+1")
	if calls := w.CountRequests(0, "PUT", "/merge"); calls > 2 {
		t.Fatalf("%d merge calls without a pause", calls)
	}
	for range 3 {
		w.Wait(time.Minute)
	}
	pull.ExpectState("merged")
}

func TestMergeSurvivesTransientErrors(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakegithub.Fault{
		"base modified": {Status: http.StatusMethodNotAllowed, Message: "Base branch was modified. Review and try the merge again."},
		"lost answer":   {AfterEffect: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			w.AllowErrors = true
			w.GitHub.FailNext("PUT", "/merge", fault)
			id := pull.Say("core-signer", "merge")
			w.Wait(5 * time.Second)
			pull.ExpectState("merged")
			pull.ExpectCheck("success")
			pull.ExpectReaction(id, "+1")
			w.Equal("replies", len(pull.BotComments("reply")), 0)
		})
	}
}

func TestRefusedMergeCommandLeavesNoGreenCheck(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "A review is required"})
		id := pull.Say("core-signer", "merge")
		w.Wait(2 * time.Hour)
		pull.ExpectState("open")
		pull.ExpectCheck("in_progress")
		pull.ExpectReaction(id, "-1")
		w.Contains(pull.OnlyComment("reply").Body, "A review is required")
	})
}

func TestRefusedAutomaticMergeIsExplainedOnceAndTriedAgain(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	for range 2 {
		w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "A review is required"})
	}
	pull.Say("core-signer", "+1")
	w.Wait(time.Minute)
	pull.ExpectState("open")
	w.Wait(5 * time.Minute)
	pull.ExpectState("merged")
	w.Contains(pull.OnlyComment("not-merged").Body, "A review is required")
}

func TestMergeCommandPassesBranchProtection(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.Repo.RequireCheck("main", "pleasetest")
	pull := w.OpenPull()
	pull.Say("gpu-signer", "hold")
	pull.Say("contributor", "merge")
	pull.ExpectCheck("in_progress")
	pull.Say("core-signer", "merge")
	pull.ExpectState("merged")
	pull.ExpectCheck("success")
}

func TestCheckFollowsTheVerdict(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenTested()
	pull.ExpectCheck("in_progress")
	for _, step := range [][2]string{
		{"-1", "failure"}, {"+1", "success"}, {"hold", "in_progress"}, {"unhold", "success"}, {"close", "cancelled"}, {"reopen", "success"},
	} {
		pull.Say("core-signer", step[0])
		pull.ExpectCheck(step[1])
	}
}

func TestPullRequestsWithOneHeadNeverShareAGreenCheck(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		w.OK(w.Repo.CreateBranch("stable", ""))
		w.Repo.RequireCheck("main", "pleasetest")
		pull := w.OpenGreen()
		sameHead := w.Open(fakegithub.NewPull{Base: "stable", Head: pull.View().Head})
		sameHead.ExpectCheck("in_progress")
		pull.Say("core-signer", "merge")
		pull.ExpectState("open")
		sameHead.ExpectCheck("in_progress")

		w.OK(sameHead.Close("contributor"))
		w.Wait(time.Second)
		pull.ExpectCheck("success")
		sameHead.Say("core-signer", "+1")
		pull.ExpectCheck("success")
	})
}

func TestMergeGetsThroughABudgetOfOneWriteAtATime(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.Options.Unpaced = false
	w.Restart(harness.Manual + "pacing: {per_minute: 1}\n")
	pull.Say("core-signer", "merge")
	for range 4 {
		w.Wait(62 * time.Second)
	}
	pull.ExpectState("merged")
}

func TestMergeWaitsForItsCompanion(t *testing.T) {
	t.Parallel()
	for name, repo := range map[string]string{"served": "acme/tools", "not served": "acme/extras", "no App": "vendor/library"} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic+"linkable_owners: [vendor]\n")
			companion, pull := w.Propose(w.CreateRepo(repo, false), fakegithub.NewPull{}), w.OpenPull()
			pull.Say("core-signer", "please test with "+repo+"#1")
			w.EndJob("")
			pull.Say("core-signer", "+1")
			pull.ExpectState("open")
			w.Contains(pull.StatusComment(), companion.View().Head[:7])
			if name == "served" {
				w.Contains(companion.OnlyComment("linked-reminder").Body, "acme/widgets#1")
			}
			w.OK(companion.Merge("maintainer", ""))
			if w.Wait(time.Second); name == "no App" {
				w.Advance(time.Hour)
				w.Sweep()
			}
			pull.ExpectState("merged")
		})
	}
}

func TestBackportHearsOfItsOriginal(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		original, backport := w.OpenPull(), w.OpenPull()
		backport.Say("contributor", "backport of #1")
		backport.ExpectLabels("backport core-pending pending-signatures tests-pending")
		original.Say("core-signer", "merge")
		backport.ExpectLabels("backport-ok core-pending pending-signatures tests-pending")
	})
}

func TestPrivateCompanionLooksLikeNone(t *testing.T) {
	w := harness.New(t, harness.Manual)
	tools := w.CreateRepo("acme/tools", true)
	tools.SetCollaborator("core-signer", fakegithub.Write)
	w.Propose(tools, fakegithub.NewPull{})
	var replies []string
	for _, name := range []string{"acme/tools#1", "acme/tools#2"} {
		pull := w.OpenPull()
		pull.ExpectReaction(pull.Say("core-signer", "please test with "+name), "-1")
		reply, _, _ := strings.Cut(pull.OnlyComment("reply").Body, "<!--")
		replies = append(replies, strings.ReplaceAll(reply, name, ""))
	}
	w.Equal("the reply", replies[0], replies[1])
	w.ExpectNoJob()
}

func TestAMergeWhoseGreenCheckFailsBacksOff(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]harness.Option{"unpaced": nil, "paced": {harness.Paced}} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic, options...)
			pull := w.OpenStarted()
			pull.Say("core-signer", "+1")
			mend := w.FailRequests("POST", "/check-runs")
			w.EndJob("")
			pass(w, 30*time.Minute)
			from := w.RequestCount()
			pass(w, 30*time.Minute)
			if reads := w.CountRequests(from, "GET", "/comments"); reads > 6 {
				t.Errorf("the merge was tried %d times in the second half hour", reads)
			}
			mend()
			pass(w, harness.LastBackoff+time.Minute)
			pull.ExpectState("merged")
		})
	}
}
