package jenkins_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestJenkinsRunIsFollowedToTheMerge(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		w.Restart(fmt.Sprintf(followedPolicy, w.TempDir(), "", ""))
		pull := w.OpenStarted()
		pull.Say("core-signer", "+1")
		w.Contains(pull.StatusComment(), "handed to Jenkins, which has not reported yet")
		w.ExpectNoJob()

		job := jobAt(pull, "el8").post("/required pending", "/required success OK")
		w.Wait(time.Hour)
		pull.ExpectLabel("tests-started")

		job.post(" pending", " success")
		w.Wait(harness.SettleTime - time.Second)
		pull.ExpectLabel("tests-started")

		job.url = "https://ci.example/job/7"
		job.post("/unittests/nvidia_h100 pending")
		w.Restart(string(w.Options.Config.Source()))
		w.Wait(time.Hour)
		w.Contains(pull.StatusComment(), "- `unittests` on `nvidia_h100`: pending in Jenkins · [details](https://ci.example/job/7)")
		pull.ExpectState("open")

		job.post("/unittests/nvidia_h100 success")
		w.Wait(harness.SettleTime)
		pull.ExpectResults("+1")
		pull.ExpectState("merged")
	})
}

func TestAnyErrorFailsARunOnceNothingIsPending(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").begin("required").post("/relvals pending", " success", "/unittest error 3 tests failed")
	w.Wait(time.Hour)
	pull.ExpectLabel("tests-started")
	job.post("/relvals success")
	pull.ExpectLabel("tests-rejected")
	w.Contains(pull.ResultComment(), "- `unittest`: **failed**\n  `3 tests failed`", "`please test`")
	w.Contains(pull.StatusComment(), "Push a fix, or comment `please test`")

	pull.ExpectReaction(pull.Say("core-signer", "retest"), "-1")
	w.Contains(pull.OnlyComment(wording.KindReply).Body, "Jenkins made that run")
	pull.ExpectLabel("tests-rejected")
}

func TestOnlyTheReportingAccountCounts(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8")
	job.by = "contributor"
	job.pass()
	pull.Say("contributor", "+1\nTested at: "+job.sha)

	w.OK(w.GitHub.RenameUser(reporter, "renamed-robot"))
	job.by = reporter
	job.pass()
	pull.ExpectLabel("tests-started")

	job.by = "renamed-robot"
	job.pass()
	pull.ExpectLabel("tests-approved")
}

func TestResultCommentsAreNeverCommands(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenPull()
	from := len(w.GitHub.Activities(0))
	ids := []int64{pull.Say(reporter, "+1\n\n**COMMIT**: abcdef0"), pull.Say(reporter, "-1"), pull.Say(reporter, "+code-checks")}
	w.Advance(time.Minute)
	w.OK(pull.EditComment("contributor", ids[0], "hold"))
	w.OK(pull.EditComment(reporter, ids[1], "Never mind."))
	w.OK(pull.DeleteComment(reporter, ids[2]))
	w.RunUntilIdle()
	w.Sweep()
	w.Equal("writes", w.GitHub.BotWrites(from), "[]")

	pull.ExpectReaction(pull.Say(reporter, "please test"), "+1")
}

func TestEarlierRunOnTheSameHeadDoesNotEndANewRequest(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").begin("required").post("/addon pending", "/relvals pending", " success", "/addon error")
	pickUp(w)
	// All in the second of the new request, where only the ids tell the order.
	job.postUndelivered("/required pending", " pending", "/required success", " success", "/relvals success")
	must.Get(pull.Comment("core-signer", "please test"))
	w.RunUntilIdle()

	job.post(" success", "/required success Finished")
	w.Wait(time.Hour)
	pull.ExpectLabel("tests-started")
	pull.ExpectResults()

	job.post("/required pending", " pending", "/addon success Not run", "/required success", " success")
	w.Wait(harness.SettleTime)
	pull.ExpectResults("+1")
	w.Equal("jobs", len(queuedRun(pull, 2).Jobs), 1)
}

func TestRequestMadeWhileStatusesCannotBeReadIgnoresOlderOnes(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenPull()
	job := jobAt(pull, "el8").pass()
	mend := w.FailRequests(http.MethodGet, "/statuses")
	pull.Say("core-signer", "please test")
	mend()
	w.Wait(time.Hour)
	pull.ExpectLabel("tests-started")
	job.pass()
	pull.ExpectLabel("tests-approved")
}

func TestEachRootEndsItsOwnRequest(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	for _, command := range []string{"please test for el9", "please test for APP_1_0_ASAN_X", "please build"} {
		request(pull, command)
	}
	outcomes := func() (all []ci.Outcome) {
		for sequence := 1; sequence <= 4; sequence++ {
			all = append(all, queuedRun(pull, sequence).Outcome)
		}
		return all
	}
	jobAt(pull, "el9").begin("optional").post(" error")
	jobAt(pull, "build/el8").begin("build_only").post(" success")
	w.Wait(harness.SettleTime)
	w.Equal("outcomes", outcomes(), []string{"", "failed", "", "passed"})
	jobAt(pull, "ASAN/el8").begin("optional").post(" error")
	w.Equal("outcomes", outcomes(), []string{"", "failed", "failed", "passed"})
	jobAt(pull, "el8").pass()
	pull.ExpectLabel("tests-approved")
}

func TestAnotherReleaseAtTheSameRootLendsNoVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").begin("required")
	request(pull, "please test for APP_1_0_X_2026-03-01")
	job.pass()
	expectNoResult(pull, "a newer request")
	w.Equal("the first run", queuedRun(pull, 1).Outcome, ci.OutcomeCancelled)
	w.Equal("the second run", queuedRun(pull, 2).Outcome, ci.OutcomePassed)
}

func TestRunThatJenkinsCallsOptionalAllowsNoMerge(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	pull.Say("core-signer", "+1")
	jobAt(pull, "el8").begin("optional").post(" success")
	w.Wait(harness.SettleTime)
	pull.ExpectLabel("tests-approved")
	pull.ExpectState("open")
	w.Contains(pull.ResultComment(), "An optional run does not allow a merge.")
}

func TestUnknownReleaseEndsOnlyTheRunThatNeverBegins(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	request(pull, "please test for el9")
	jobAt(pull, "unknown").post("/release error No line for @everyone")
	w.Wait(time.Hour)
	w.Equal("comments", len(pull.BotComments(wording.KindNoResult)), 0)

	jobAt(pull, "unknown").post("/release success")
	jobAt(pull, "el9").begin("optional").post(" error")
	expectNoResult(pull, "found no release to test it with: No line for @\u200beveryone")
	w.Equal("the first run", queuedRun(pull, 1).Outcome, ci.OutcomeCancelled)

	request(pull, "please test")
	w.Wait(time.Hour)
	pull.ExpectLabel("tests-started")
}

func TestRequestThatWaitsToBeSentTakesNoOtherRunsVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	pull.Say("core-signer", "please test")
	job := jobAt(pull, "el8").pass()
	pickUp(w)
	w.Wait(time.Hour)
	pull.ExpectLabel("tests-started")
	job.pass()
	pull.ExpectLabel("tests-approved")
}

func TestPendingChildReopensARun(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").pass()
	job.post("/required success Finished")
	pull.ExpectLabel("tests-approved")

	job.post("/unittest pending")
	pull.ExpectLabel("tests-started")
	pull.Say("core-signer", "+1")
	pull.ExpectState("open")
	job.post("/unittest error")
	pull.ExpectLabel("tests-rejected")

	job.post("/unittest pending", "/unittest success")
	w.Wait(harness.SettleTime)
	pull.ExpectResults("+1", "-1", "+1")
	pull.ExpectState("merged")
}

func TestStatusesAreReadAgainBeforeAMerge(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").pass()
	job.postUndelivered("/unittest pending")
	w.GitHub.TakeDeliveries()

	mend := w.FailRequests(http.MethodGet, "/statuses")
	pull.Say("core-signer", "+1")
	pull.ExpectState("open")
	mend()
	w.Wait(time.Hour)
	pull.ExpectState("open")
	pull.ExpectLabel("tests-started")
}

func TestPushBeforeJenkinsBeginsEndsTheRun(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	jobAt(pull, "el8").post("/required pending")
	head := pull.PushChange()
	expectNoResult(pull, "the head moved to "+head[:7])
	jobAt(pull, "el8").pass()
	pull.ExpectLabel("tests-pending")
	pull.ExpectResults()
}

func TestRunOnAnOldHeadIsFollowedButDoesNotCount(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").begin("required")
	pull.PushChange()
	job.post(" success")
	w.Wait(harness.SettleTime)
	w.Equal("outcome", queuedRun(pull, 1).Outcome, ci.OutcomePassed)
	pull.ExpectLabel("tests-pending")
	pull.ExpectResults()
}

func TestJenkinsIsFollowedWithoutWebhooks(t *testing.T) {
	w := newFollowingWorld(t, "", "", harness.Polling)
	pull := w.OpenPull()
	w.Sweep()
	pull.Write("core-signer", "please test")
	w.Sweep()
	pull.ExpectLabel("tests-started")
	job := jobAt(pull, "el8").begin("required")
	w.Wait(harness.FollowEvery)

	from := w.RequestCount()
	w.Wait(harness.FollowEvery)
	requests := w.GitHub.Requests(from)
	w.Equal("requests of a minute without news", len(requests), 1)
	w.Equal("answer", requests[0].Status, http.StatusNotModified)

	job.post(" success")
	w.Wait(harness.SettleTime)
	pull.ExpectLabel("tests-approved")
	w.Wait(time.Hour)
	from = w.RequestCount()
	w.Wait(time.Hour)
	w.Equal("requests after the end", w.RequestCount()-from, 0)
}

func TestUnresponsiveJenkinsTimesOutAndItsLateResultIsNoVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	w.Wait(6 * time.Hour)
	w.Tick()
	w.RunUntilIdle()
	w.Contains(pull.ResultComment(), "Jenkins reported no result within 6h.")
	jobAt(pull, "el8").pass()
	pull.ExpectLabel("tests-rejected")
}

func TestAbortedRunIsNoLongerFollowed(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	job := jobAt(pull, "el8").begin("required")
	pull.Say("core-signer", "please abort")
	job.post(" success")
	w.Wait(harness.SettleTime)
	pull.ExpectLabel("tests-pending")
	w.Equal("its job", queuedRun(pull, 1).Jobs[0].Outcome, ci.OutcomeCancelled)
}

func TestOrdinaryRepositoryReadsNoStatus(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	jobAt(pull, "el8").begin("required")
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
	w.Equal("reads", w.CountRequests(0, http.MethodGet, "/statuses"), 0)
}

func TestPagesShowARunInJenkins(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	visitor := w.Visitor()
	w.Contains(visitor.Page("/runs/1"), "Jenkins has reported no stage.")
	job := jobAt(pull, "el8")
	job.url = "javascript:alert(1)"
	job.begin("required")
	job.url = "https://ci.example/job/7"
	job.post("/relvals/nvidia_h100 pending <b>Waiting</b>")

	run := harness.Decode[api.Run](visitor, "runs/1")
	w.Equal("run", []any{run.External, run.DeadlineAt.Sub(run.CreatedAt), len(run.Jobs)}, []any{"handed_over", 6 * time.Hour, 2})
	w.Equal("jobs", []any{run.Jobs[0].URL, run.Jobs[1].URL, run.Jobs[1].State, run.Jobs[1].Unserved}, []any{"", job.url, "running", false})
	w.Contains(visitor.Page("/jobs/2"), `href="https://ci.example/job/7"`)
	for _, part := range []string{"<b>Waiting", "javascript:", "live runner"} {
		visitor.ExpectWithout(part, "/runs/1", "/jobs/1", "/jobs/2", "/queue")
		w.Equal(part+" in the status", strings.Contains(pull.StatusComment(), part), false)
	}
	visitor.ExpectWithout(`"running":1`, api.Prefix+"queue")
}

func TestPassOutlivesItsReporter(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenStarted()
	jobAt(pull, "el8").pass()
	w.Restart(harness.Automatic + "release: APP_1_0_X\narch: el8\n")
	w.FailRequests(http.MethodGet, "/statuses")
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
}

func TestShadowFollowsARunThatBeganBeforeItsRequestWasRead(t *testing.T) {
	w := newFollowingWorld(t, "", "cms_bot: build-robot\nshadow: true\n", harness.Polling)
	pull := w.OpenPull()
	w.Sweep()
	job := jobAt(pull, "el8").begin("required").post(" success")
	pull.Write("core-signer", "please test")
	w.Sweep()
	w.Wait(time.Hour)
	w.Equal("the outcome by an earlier run", queuedRun(pull, 1).Outcome, "")

	pull.Write("core-signer", "please test")
	job.postUndelivered("/required pending", " pending", "/required success", " error")
	w.Sweep()
	w.Equal("outcome", queuedRun(pull, 2).Outcome, ci.OutcomeFailed)
}
