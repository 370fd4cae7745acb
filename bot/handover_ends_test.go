package bot

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// endBuild gives Jenkins's latest build a result, and waits until the bot has looked.
func (s *site) endBuild(result string) {
	builds := s.jenkins.Builds()
	s.jenkins.End(builds[len(builds)-1], result)
	s.wait(jenkinsInterval)
}

func TestBuildThatDiesWithoutAStatusEndsItsRun(t *testing.T) {
	s := newSite(t, byAPI, "")
	pull := s.openPull()
	pull.say("core-signer", "please test")
	s.endBuild("FAILURE")
	pull.expectLabel("tests-started")
	s.wait(lastWords)
	pull.expectNoResult("build 1 of the Jenkins job tests ended as FAILURE and reported nothing")
	pull.expectLabel("tests-pending")
}

func TestBuildThatEndsIsNoVerdictByItself(t *testing.T) {
	for result, begunFirst := range map[string]bool{"SUCCESS": false, "UNSTABLE": false, "FAILURE": true} {
		t.Run(result, func(t *testing.T) {
			s := newSite(t, byAPI, "")
			pull := s.openPull()
			pull.say("core-signer", "please test")
			job := pull.jobAt("el8")
			if job.by = "builder"; begunFirst {
				job.post("/required pending")
			}
			s.endBuild(result)
			s.wait(time.Hour)
			s.contains(pull.status(), "ended as "+result+", and no stage has been reported")
			job.begin("required")
			s.expectRun(1, "", "")
			job.post(" success")
			s.wait(settleTime)
			pull.expectLabel("tests-approved")
		})
	}
}

func TestVerdictOfABuildThatFailsMayArriveAfterItsEnd(t *testing.T) {
	s := newSite(t, byAPI, "precheck: default\n")
	pull := s.openPull()
	s.endBuild("FAILURE")
	pull.say("builder", "-code-checks")
	s.wait(lastWords)
	pull.expectLabel("code-checks-rejected")
}

func TestPrecheckThatCannotAnswerTakesNoLaterAnswer(t *testing.T) {
	for name, first := range map[string]func(*site) thread{
		"died": func(s *site) thread {
			pull := s.openPull()
			s.endBuild("ABORTED")
			s.wait(lastWords)
			pull.expectNoResult("ended as ABORTED")
			return pull
		},
		"never sent": func(s *site) thread {
			s.answerWith(http.StatusServiceUnavailable)
			return s.openPull()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, byAPI, "precheck: default\n")
			pull := first(s)
			pull.pushChange()
			s.jenkins.Intercept(nil)
			s.wait(time.Minute)
			pull.say("builder", "+code-checks")
			pull.expectLabel("code-checks-approved")
		})
	}
}

func TestAbortThatFailsSaysWhy(t *testing.T) {
	for name, c := range map[string]struct{ abortJob, testResult, abortResult, why, test string }{
		"refused":     {"abort: gone, ", "", "", "404 Not Found for the job gone", "ABORTED"},
		"a scheduler": {"", "SUCCESS", "", "there is no job that aborts what it has started", "SUCCESS"},
		"its job":     {"abort: abort, ", "SUCCESS", "FAILURE", "build 1 of the Jenkins job abort ended as FAILURE", "SUCCESS"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, strings.Replace(byAPI, "abort: abort, ", c.abortJob, 1), "")
			pull := s.openPull()
			pull.say("core-signer", "please test")
			s.endBuild(c.testResult)
			pull.say("core-signer", "abort")
			if c.abortResult != "" {
				s.endBuild(c.abortResult)
			}
			s.wait(time.Hour)
			s.contains(pull.only(wording.KindNotStopped).Body, c.why)
			s.expectRun(1, queue.OutcomeCancelled, "Aborted by core-signer. It may still be running in Jenkins, because ")
			s.equal("the test's build", s.jenkins.Builds()[0].Result, c.test)
		})
	}
}

func TestCancelledBuildThatNoFileCanStopSaysSo(t *testing.T) {
	s := newSite(t, byFiles, nightly)
	s.askForBuild()
	s.settle()
	must(api.Call[api.Done](s.Context(), s.adminClient(), http.MethodPost, "runs/1/cancel", api.Reason{}))
	s.settle()
	s.expectRun(1, queue.OutcomeCancelled, "because there is no job that aborts it")
}

func TestOnlyEnableNoneSendsAnEmptyList(t *testing.T) {
	s := newSite(t, byFiles, "")
	pull := s.openPull()
	for i, command := range []string{"status", "enable none"} {
		pull.say("core-signer", command)
		pull.say("core-signer", "please test")
		s.expectFiles(testsFile)
		list, sent := s.jenkins.Builds()[i].Parameters["ENABLE_BOT_TESTS"]
		s.equal("after "+command, []any{list, sent}, []any{"", i == 1})
	}
}

func TestCommentThatMayBeAboutAnotherRequestIsNoVerdict(t *testing.T) {
	for second, want := range map[string]queue.Outcome{"+1": queue.OutcomePassed, "-1": queue.OutcomeCancelled} {
		t.Run(second, func(t *testing.T) {
			w := newFollowingWorld(t, "", "")
			pull := w.openStarted()
			pull.request("please test for el9")
			tested := "\nTested at: " + pull.View().Head
			pull.say(reporter, "+1"+tested)
			w.wait(time.Hour)
			pull.expectLabel("tests-started")
			pull.say(reporter, second+tested)
			w.equal("outcomes", []any{pull.queuedRun(1).Outcome, pull.queuedRun(2).Outcome}, []any{want, want})
		})
	}
}

func TestTerseJobsAnswerEachRequestOnAHead(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.openPull()
	pull.jobAt("code-checks").post(" success")
	pull.request("please test")
	job := pull.jobAt("el8").post("/required success OK", " success", "/unittest error")
	pull.request("please test")
	w.wait(time.Hour)
	job.post("/unittest success", "/required success OK", " success")
	w.wait(settleTime)
	pull.expectResults("-1", "+1")
}
