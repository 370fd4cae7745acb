package bot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

func TestJenkinsRunIsFollowedToTheMerge(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.restart(fmt.Sprintf(followedPolicy, w.TempDir(), "", ""))
		pull := w.openStarted()
		pull.say("core-signer", "+1")
		w.contains(pull.status(), "handed to Jenkins, which has not reported yet")
		w.equal("a job for a runner", w.takeJob() != nil, false)

		job := pull.jobAt("el8").post("/required pending", "/required success OK")
		w.wait(time.Hour)
		pull.expectLabel("tests-started")

		job.post(" pending", " success")
		w.wait(settleTime - time.Second)
		pull.expectLabel("tests-started")

		job.url = "https://ci.example/job/7"
		job.post("/unittests/nvidia_h100 pending")
		w.restart(string(w.options.Config.Source()))
		w.wait(time.Hour)
		w.contains(pull.status(), "- `unittests` on `nvidia_h100`: pending in Jenkins · [details](https://ci.example/job/7)")
		pull.expectState("open")

		job.post("/unittests/nvidia_h100 success")
		w.wait(settleTime)
		pull.expectResults("+1")
		pull.expectState("merged")
	})
}

func TestAnyErrorFailsARunOnceNothingIsPending(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").begin("required").post("/relvals pending", " success", "/unittest error 3 tests failed")
	w.wait(time.Hour)
	pull.expectLabel("tests-started")
	job.post("/relvals success")
	pull.expectLabel("tests-rejected")
	w.contains(pull.result(), "- `unittest`: **failed**\n  `3 tests failed`")
	w.contains(pull.result(), "`please test`")
	w.contains(pull.status(), "Push a fix, or comment `please test`")

	pull.expectReaction(pull.say("core-signer", "retest"), "-1")
	w.contains(pull.only(wording.KindReply).Body, "Jenkins made that run")
	pull.expectLabel("tests-rejected")
}

func TestOnlyTheReportingAccountCounts(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8")
	job.by = "contributor"
	job.pass()
	pull.say("contributor", "+1\nTested at: "+job.sha)

	w.ok(w.github.RenameUser(reporter, "renamed-robot"))
	job.by = reporter
	job.pass()
	pull.expectLabel("tests-started")

	job.by = "renamed-robot"
	job.pass()
	pull.expectLabel("tests-approved")
}

func TestResultCommentsAreNeverCommands(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openPull()
	from := len(w.github.Activities(0))
	ids := []int64{pull.say(reporter, "+1\n\n**COMMIT**: abcdef0"), pull.say(reporter, "-1"), pull.say(reporter, "+code-checks")}
	w.advance(time.Minute)
	w.ok(pull.EditComment("contributor", ids[0], "hold"))
	w.ok(pull.EditComment(reporter, ids[1], "Never mind."))
	w.ok(pull.DeleteComment(reporter, ids[2]))
	w.settle()
	w.sweep()
	w.equal("writes", w.github.BotWrites(from), "[]")

	pull.expectReaction(pull.say(reporter, "please test"), "+1")
}

func TestEarlierRunOnTheSameHeadDoesNotEndANewRequest(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").begin("required").post("/addon pending", "/relvals pending", " success", "/addon error")
	w.pickUp()
	// All in the second of the new request, where only the ids tell the order.
	job.postUnheard("/required pending", " pending", "/required success", " success", "/relvals success")
	must(pull.Comment("core-signer", "please test"))
	w.settle()

	job.post(" success", "/required success Finished")
	w.wait(time.Hour)
	pull.expectLabel("tests-started")
	pull.expectResults()

	job.post("/required pending", " pending", "/addon success Not run", "/required success", " success")
	w.wait(settleTime)
	pull.expectResults("+1")
	w.equal("jobs", len(pull.queuedRun(2).Jobs), 1)
}

func TestRequestMadeWhileStatusesCannotBeReadIgnoresOlderOnes(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openPull()
	job := pull.jobAt("el8").pass()
	mend := w.fail(http.MethodGet, "/statuses")
	pull.say("core-signer", "please test")
	mend()
	w.wait(time.Hour)
	pull.expectLabel("tests-started")
	job.pass()
	pull.expectLabel("tests-approved")
}

func TestEachRootEndsItsOwnRequest(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	for _, command := range []string{"please test for el9", "please test for APP_1_0_ASAN_X", "please build"} {
		pull.request(command)
	}
	outcomes := func() (all []queue.Outcome) {
		for sequence := 1; sequence <= 4; sequence++ {
			all = append(all, pull.queuedRun(sequence).Outcome)
		}
		return all
	}
	pull.jobAt("el9").begin("optional").post(" error")
	pull.jobAt("build/el8").begin("build_only").post(" success")
	w.wait(settleTime)
	w.equal("outcomes", outcomes(), []string{"", "failed", "", "passed"})
	pull.jobAt("ASAN/el8").begin("optional").post(" error")
	w.equal("outcomes", outcomes(), []string{"", "failed", "failed", "passed"})
	pull.jobAt("el8").pass()
	pull.expectLabel("tests-approved")
}

func TestAnotherReleaseAtTheSameRootLendsNoVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").begin("required")
	pull.request("please test for APP_1_0_X_2026-03-01")
	job.pass()
	pull.expectNoResult("a newer request")
	w.equal("the first run", pull.queuedRun(1).Outcome, queue.OutcomeCancelled)
	w.equal("the second run", pull.queuedRun(2).Outcome, queue.OutcomePassed)
}

func TestRunThatJenkinsCallsOptionalAllowsNoMerge(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	pull.say("core-signer", "+1")
	pull.jobAt("el8").begin("optional").post(" success")
	w.wait(settleTime)
	pull.expectLabel("tests-approved")
	pull.expectState("open")
	w.contains(pull.result(), "An optional run does not allow a merge.")
}

func TestUnknownReleaseEndsOnlyTheRunThatNeverBegins(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	pull.request("please test for el9")
	pull.jobAt("unknown").post("/release error No line for @everyone")
	w.wait(time.Hour)
	w.equal("comments", len(pull.botComments(wording.KindNoResult)), 0)

	pull.jobAt("unknown").post("/release success")
	pull.jobAt("el9").begin("optional").post(" error")
	pull.expectNoResult("found no release to test it with: No line for @\u200beveryone")
	w.equal("the first run", pull.queuedRun(1).Outcome, queue.OutcomeCancelled)

	pull.request("please test")
	w.wait(time.Hour)
	pull.expectLabel("tests-started")
}

func TestRequestThatWaitsToBeSentTakesNoOtherRunsVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	pull.say("core-signer", "please test")
	job := pull.jobAt("el8").pass()
	w.pickUp()
	w.wait(time.Hour)
	pull.expectLabel("tests-started")
	job.pass()
	pull.expectLabel("tests-approved")
}

func TestPendingChildReopensARun(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").pass()
	job.post("/required success Finished")
	pull.expectLabel("tests-approved")

	job.post("/unittest pending")
	pull.expectLabel("tests-started")
	pull.say("core-signer", "+1")
	pull.expectState("open")
	job.post("/unittest error")
	pull.expectLabel("tests-rejected")

	job.post("/unittest pending", "/unittest success")
	w.wait(settleTime)
	pull.expectResults("+1", "-1", "+1")
	pull.expectState("merged")
}

func TestStatusesAreReadAgainBeforeAMerge(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").pass()
	job.postUnheard("/unittest pending")
	w.github.TakeDeliveries()

	mend := w.fail(http.MethodGet, "/statuses")
	pull.say("core-signer", "+1")
	pull.expectState("open")
	mend()
	w.wait(time.Hour)
	pull.expectState("open")
	pull.expectLabel("tests-started")
}

func TestPushBeforeJenkinsBeginsEndsTheRun(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	pull.jobAt("el8").post("/required pending")
	head := pull.pushChange()
	pull.expectNoResult("the head moved to " + head[:7])
	pull.jobAt("el8").pass()
	pull.expectLabel("tests-pending")
	pull.expectResults()
}

func TestRunOnAnOldHeadIsFollowedButDoesNotCount(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").begin("required")
	pull.pushChange()
	job.post(" success")
	w.wait(settleTime)
	w.equal("outcome", pull.queuedRun(1).Outcome, queue.OutcomePassed)
	pull.expectLabel("tests-pending")
	pull.expectResults()
}

func TestJenkinsIsFollowedWithoutWebhooks(t *testing.T) {
	w := newFollowingWorld(t, "", "", polling)
	pull := w.openPull()
	w.sweep()
	pull.write("core-signer", "please test")
	w.sweep()
	pull.expectLabel("tests-started")
	job := pull.jobAt("el8").begin("required")
	w.wait(followEvery)

	from := w.mark()
	w.wait(followEvery)
	requests := w.github.Requests(from)
	w.equal("requests of a minute without news", len(requests), 1)
	w.equal("answer", requests[0].Status, http.StatusNotModified)

	job.post(" success")
	w.wait(settleTime)
	pull.expectLabel("tests-approved")
	w.wait(time.Hour)
	from = w.mark()
	w.wait(time.Hour)
	w.equal("requests after the end", w.mark()-from, 0)
}

func TestSilentJenkinsTimesOutAndItsLateResultIsNoVerdict(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	w.wait(6 * time.Hour)
	w.ok(w.bot.queue.Tick(w.Context()))
	w.settle()
	w.contains(pull.result(), "Jenkins reported no result within 6h.")
	pull.jobAt("el8").pass()
	pull.expectLabel("tests-rejected")
}

func TestAbortedRunIsNoLongerFollowed(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	job := pull.jobAt("el8").begin("required")
	pull.say("core-signer", "please abort")
	job.post(" success")
	w.wait(settleTime)
	pull.expectLabel("tests-pending")
	w.equal("its job", pull.queuedRun(1).Jobs[0].Outcome, queue.OutcomeCancelled)
}

func TestOrdinaryRepositoryReadsNoStatus(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	pull.jobAt("el8").begin("required")
	pull.say("core-signer", "+1")
	pull.expectState("merged")
	w.equal("reads", w.requests(0, http.MethodGet, "/statuses"), 0)
}

func TestPagesShowARunInJenkins(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	visitor := w.visitor()
	w.contains(visitor.page("/runs/1"), "Jenkins has reported no stage.")
	job := pull.jobAt("el8")
	job.url = "javascript:alert(1)"
	job.begin("required")
	job.url = "https://ci.example/job/7"
	job.post("/relvals/nvidia_h100 pending <b>Waiting</b>")

	run := decoded[api.Run](visitor, "runs/1")
	w.equal("run", []any{run.Jenkins, run.DeadlineAt.Sub(run.CreatedAt), len(run.Jobs)}, []any{"handed_over", 6 * time.Hour, 2})
	w.equal("jobs", []any{run.Jobs[0].URL, run.Jobs[1].URL, run.Jobs[1].State, run.Jobs[1].Unserved}, []any{"", job.url, "running", false})
	w.contains(visitor.page("/jobs/2"), `href="https://ci.example/job/7"`)
	for _, part := range []string{"<b>Waiting", "javascript:", "live runner"} {
		visitor.expectWithout(part, "/runs/1", "/jobs/1", "/jobs/2", "/queue")
		w.equal(part+" in the status", strings.Contains(pull.status(), part), false)
	}
	visitor.expectWithout(`"running":1`, api.Prefix+"queue")
}

func TestPassOutlivesItsReporter(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openStarted()
	pull.jobAt("el8").pass()
	w.restart(automatic + "release: APP_1_0_X\narch: el8\n")
	w.fail(http.MethodGet, "/statuses")
	pull.say("core-signer", "+1")
	pull.expectState("merged")
}

func TestShadowFollowsARunThatBeganBeforeItsRequestWasRead(t *testing.T) {
	w := newFollowingWorld(t, "", "cms_bot: build-robot\nshadow: true\n", polling)
	pull := w.openPull()
	w.sweep()
	job := pull.jobAt("el8").begin("required").post(" success")
	pull.write("core-signer", "please test")
	w.sweep()
	w.wait(time.Hour)
	w.equal("the outcome by an earlier run", pull.queuedRun(1).Outcome, "")

	pull.write("core-signer", "please test")
	job.postUnheard("/required pending", " pending", "/required success", " error")
	w.sweep()
	w.equal("outcome", pull.queuedRun(2).Outcome, queue.OutcomeFailed)
}

func TestAdoptedPassIsReopenedByAPendingChild(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	pull.handOverAsCMSBot("please test")
	pull.buildAsJenkins("amd64", "required")
	pull.reportAsCMSBot("cms/N/amd64/unittest success")
	w.advance(time.Hour)
	w.adopt()
	pull.expectLabel("tests-approved")

	pull.reportAsCMSBot("cms/N/amd64/unittest pending")
	w.github.TakeDeliveries()
	pull.say("coordinator", "+1")
	pull.expectState("open")
	pull.expectLabel("tests-started")

	pull.reportAsCMSBot("cms/N/amd64/unittest error")
	w.settle()
	pull.expectResults("-1")
}
