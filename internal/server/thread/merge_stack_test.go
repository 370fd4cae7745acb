package thread_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// openStack returns two tested pull requests in a stack.
func openStack(w *harness.World) (lower, upper harness.Thread) {
	lower = w.OpenTested()
	upper = w.Open(fakegithub.NewPull{Base: lower.Branch()})
	w.OK(w.Repo.Stack(lower.Thread, upper.Thread))
	upper.Say("core-signer", "please test")
	w.EndJob("")
	w.RunUntilIdle()
	return lower, upper
}

func TestAStackMergesFromTheBottomUp(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"merge", "squash", "queue"} {
		t.Run(how, func(t *testing.T) {
			policy := harness.Automatic
			if how == "squash" {
				policy = harness.Manual + "merge: {automatic: true, method: squash}\n"
			}
			w := harness.New(t, policy)
			w.Repo.RequireCheck("main", "pleasetest")
			if how == "queue" {
				w.Repo.RequireMergeQueue("main", fakegithub.QueueOptions{})
			}
			merges := func(pull harness.Thread) {
				if w.RunUntilIdle(); how == "queue" {
					passGroups(w, groupJob(pull))
				}
				pull.ExpectState("merged")
			}
			lower, upper := openStack(w)
			upper.Say("core-signer", "+1")
			w.Wait(time.Hour)
			lower.ExpectState("open")
			upper.ExpectCheck("in_progress")
			w.Contains(upper.StatusComment(), "Waiting for the pull requests below it", "above #1", "`main`")

			lower.Say("core-signer", "+1")
			merges(lower)
			upper.ExpectLabels("core-approved fully-signed tests-started")
			repeat := w.TakeJob()
			w.Equal("the base that it is tested on again", repeat.Checkouts[0].BaseSHA, w.Repo.Tip("main"))
			w.Finish(repeat, "")
			merges(upper)
			w.Equal("plain merges", w.CountRequests(0, "PUT", "/merge"), 0)
		})
	}
}

func TestMergeCommandOnAnUpperPullRequestMergesNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	lower, upper := openStack(w)
	lower.Say("core-signer", "+1")
	upper.ExpectReaction(upper.Say("core-signer", "merge"), "-1")
	w.Contains(upper.OnlyComment("reply").Body, "above #1")
	lower.ExpectState("open")
	w.Equal("merges asked for", w.CountRequests(0, "PUT", "/merge-async"), 0)
}

func TestAStackThatIsMadeAtTheLastMomentTakesNothingAlong(t *testing.T) {
	w := harness.New(t, harness.Manual)
	lower := w.OpenPull()
	upper := w.Open(fakegithub.NewPull{Base: lower.Branch()})
	w.GitHub.BeforeNextMerge(func() { w.OK(w.Repo.Stack(lower.Thread, upper.Thread)) })
	upper.Say("core-signer", "merge")
	lower.ExpectState("open")
	upper.ExpectState("open")
	w.Contains(upper.OnlyComment("reply").Body, "#1 lies below it")
}

func TestAPushToTheBottomOfAStackThatRacesTheMergeIsNotMerged(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	lower, upper := openStack(w)
	upper.Say("core-signer", "+1")
	w.GitHub.BeforeNextMerge(func() { must.Get(lower.Push(w.Change("src/late.cc"))) })
	lower.Say("core-signer", "+1")
	w.Wait(time.Hour)
	lower.ExpectLabels("core-pending pending-signatures tests-pending")
	lower.ExpectState("open")
	upper.ExpectState("open")
}

func TestAnUpperPullRequestThatAPersonEnqueuedLeavesTheQueue(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual), fakegithub.QueueOptions{HeadGreen: true})
	lower, upper := openStack(w)
	upper.Say("core-signer", "+1")
	w.OK(upper.Enqueue("maintainer"))
	w.Wait(time.Minute)
	w.ExpectNoJob()
	w.Equal("groups", lower.MergeGroup()+upper.MergeGroup(), "")
	lower.ExpectState("open")
}

func TestOnlyWhatWasSignedAndTestedInAStackSurvivesItsMove(t *testing.T) {
	t.Parallel()
	t.Run("signed before it was stacked", func(t *testing.T) {
		w := harness.New(t, harness.Manual)
		lower := w.OpenPull()
		upper := w.Open(fakegithub.NewPull{Base: lower.Branch()})
		upper.Say("core-signer", "+1")
		w.OK(w.Repo.Stack(lower.Thread, upper.Thread))
		lower.Say("core-signer", "merge")
		upper.ExpectLabels("core-pending pending-signatures tests-pending")
	})
	t.Run("pushed since its pass", func(t *testing.T) {
		w := harness.New(t, harness.Manual)
		lower, upper := openStack(w)
		upper.PushChange()
		lower.Say("core-signer", "merge")
		lower.ExpectState("merged")
		w.ExpectNoJob()
	})
}

func TestASlowMergeInTheBackgroundKeepsItsGreenCheckUntilAVeto(t *testing.T) {
	t.Parallel()
	for later, state := range map[string]string{"Looks fine.": "merged", "-1": "open"} {
		t.Run(later, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			w.Repo.RequireCheck("main", "pleasetest")
			w.Repo.DelayAsyncMerges(3)
			lower, _ := openStack(w)
			lower.Say("core-signer", "merge")
			w.Restart(harness.Manual)
			lower.Say("core-signer", later)
			for range 3 {
				w.Wait(time.Minute)
			}
			lower.ExpectState(state)
			w.Equal("merges asked for", w.CountRequests(0, "PUT", "/merge-async"), 1)
		})
	}
}

func TestAMergeThatCameTooSoonIsTriedAgainWithoutAWord(t *testing.T) {
	t.Parallel()
	for command, policy := range map[string]string{"merge": harness.Manual, "+1": harness.Automatic} {
		t.Run(command, func(t *testing.T) {
			w := harness.New(t, policy)
			w.Repo.RequireCheck("main", "pleasetest")
			w.Repo.DelayChecks(12 * time.Second)
			pull := w.OpenTested()
			id := pull.Say("core-signer", command)
			w.Wait(5 * time.Second)
			pull.ExpectState("open")
			w.Wait(10 * time.Second)
			pull.ExpectState("merged")
			pull.ExpectReaction(id, "+1")
			w.Equal("complaints", len(pull.BotComments("reply"))+len(pull.BotComments("not-merged")), 0)
		})
	}
}

func TestAMergeThatStaysRefusedIsExplainedInTheEnd(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.Repo.RequireCheck("main", "lint")
	pull := w.OpenPull()
	id := pull.Say("core-signer", "merge")
	for range 8 {
		w.Wait(time.Minute)
	}
	w.Equal("tries", w.CountRequests(0, "PUT", "/merge"), 5)
	pull.ExpectReaction(id, "-1")
	pull.ExpectCheck("in_progress")
	w.Contains(pull.OnlyComment("reply").Body, `"lint" is expected`)
}

func TestARejectionStopsAMergeThatWaitsToBeTriedAgain(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "Pull Request is not mergeable"})
	pull := w.OpenPull()
	pull.Say("core-signer", "merge")
	pull.Say("core-signer", "-1")
	w.Wait(time.Minute)
	pull.ExpectState("open")
	pull.ExpectCheck("failure")
}

func TestAMergeThatIsNotTriedAgainIsNotShownAsUnderWay(t *testing.T) {
	t.Parallel()
	tooSoon := func(t *testing.T, command string) harness.Thread {
		w := harness.New(t, harness.Automatic)
		w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "Pull Request is not mergeable"})
		pull := w.OpenTested()
		pull.Say("core-signer", command)
		w.Contains(pull.StatusComment(), "### Merging")
		return pull
	}
	t.Run("automatic merges are turned off", func(t *testing.T) {
		pull := tooSoon(t, "+1")
		pull.W.ReloadWith(harness.Manual)
		pass(pull.W, time.Minute)
		pull.W.Contains(pull.StatusComment(), "### Ready to merge", "can comment `merge`")
	})
	t.Run("a read keeps failing", func(t *testing.T) {
		pull := tooSoon(t, "merge")
		mend := pull.W.FailRequests("GET", "/comments")
		pass(pull.W, time.Minute)
		pull.W.Contains(pull.StatusComment(), "### Waiting for GitHub")
		pull.ExpectCheck("in_progress")
		mend()
		pass(pull.W, harness.LastBackoff)
		pull.ExpectState("merged")
	})
}

func TestAMissingPermissionForWorkflowsIsExplained(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.Open(fakegithub.NewPull{Change: w.Change(".github/workflows/lint.yml")})
	pull.ExpectReaction(pull.Say("core-signer", "merge"), "-1")
	w.Contains(pull.OnlyComment("reply").Body, "lacks the permission `workflows: write`", "GitHub's button")
	w.Equal("tries", w.CountRequests(0, "PUT", "/merge"), 1)
}
