package jenkins_test

import (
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

// endBuild gives Jenkins's latest build a result, and waits until the bot has looked.
func (s *jenkinsWorld) endBuild(result string) {
	builds := s.jenkins.Builds()
	s.jenkins.End(builds[len(builds)-1], result)
	s.Wait(time.Minute)
}

func TestBuildThatDiesWithoutAStatusEndsItsRun(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	pull := s.OpenStarted()
	s.endBuild("FAILURE")
	pull.ExpectLabel("tests-started")
	s.Wait(lateReportWait)
	expectNoResult(pull, "build 1 of the Jenkins job tests ended as FAILURE and reported nothing")
	pull.ExpectLabel("tests-pending")
}

func TestBuildThatEndsIsNoVerdictByItself(t *testing.T) {
	for result, begunFirst := range map[string]bool{"SUCCESS": false, "UNSTABLE": false, "FAILURE": true} {
		t.Run(result, func(t *testing.T) {
			s := newJenkinsWorld(t, byAPI, "")
			pull := s.OpenStarted()
			job := jobAt(pull, "el8")
			if job.by = "builder"; begunFirst {
				job.post("/required pending")
			}
			s.endBuild(result)
			s.Wait(time.Hour)
			s.Contains(pull.StatusComment(), "ended as "+result+", and no stage has been reported")
			job.begin("required")
			s.expectRun(1, "", "")
			job.post(" success")
			s.Wait(harness.SettleTime)
			pull.ExpectLabel("tests-approved")
		})
	}
}

func TestVerdictOfABuildThatFailsMayArriveAfterItsEnd(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "precheck: default\n")
	pull := s.OpenPull()
	s.endBuild("FAILURE")
	pull.Say("builder", "-code-checks")
	s.Wait(lateReportWait)
	pull.ExpectLabel("code-checks-rejected")
}

func TestPrecheckThatCannotAnswerTakesNoLaterAnswer(t *testing.T) {
	for name, first := range map[string]func(*jenkinsWorld) harness.Thread{
		"died": func(s *jenkinsWorld) harness.Thread {
			pull := s.OpenPull()
			s.endBuild("ABORTED")
			s.Wait(lateReportWait)
			expectNoResult(pull, "ended as ABORTED")
			return pull
		},
		"never sent": func(s *jenkinsWorld) harness.Thread {
			s.answerWith(http.StatusServiceUnavailable)
			return s.OpenPull()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newJenkinsWorld(t, byAPI, "precheck: default\n")
			pull := first(s)
			pull.PushChange()
			s.jenkins.Intercept(nil)
			s.Wait(time.Minute)
			pull.Say("builder", "+code-checks")
			pull.ExpectLabel("code-checks-approved")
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
			s := newJenkinsWorld(t, strings.Replace(byAPI, "abort: abort, ", c.abortJob, 1), "")
			pull := s.OpenStarted()
			s.endBuild(c.testResult)
			pull.Say("core-signer", "abort")
			if c.abortResult != "" {
				s.endBuild(c.abortResult)
			}
			s.Wait(time.Hour)
			s.Contains(pull.OnlyComment(wording.KindNotStopped).Body, c.why)
			s.expectRun(1, ci.OutcomeCancelled, "Aborted by core-signer. It may still be running in Jenkins, because ")
			s.Equal("the test's build", s.jenkins.Builds()[0].Result, c.test)
		})
	}
}

func TestCancelledBuildThatNoFileCanStopSaysSo(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, nightly)
	s.RequestBuild()
	s.RunUntilIdle()
	must.Get(api.Call[api.Done](s.Context(), s.adminClient(), http.MethodPost, "runs/1/cancel", api.Reason{}))
	s.RunUntilIdle()
	s.expectRun(1, ci.OutcomeCancelled, "because there is no job that aborts it")
}

func TestOnlyEnableNoneSendsAnEmptyList(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "")
	pull := s.OpenPull()
	for i, command := range []string{"status", "enable none"} {
		pull.Say("core-signer", command)
		pull.Say("core-signer", "please test")
		s.expectFiles(testsFile)
		list, sent := s.jenkins.Builds()[i].Parameters["ENABLE_BOT_TESTS"]
		s.Equal("after "+command, []any{list, sent}, []any{"", i == 1})
	}
}

func TestCommentThatMayBeAboutAnotherRequestIsNoVerdict(t *testing.T) {
	for second, want := range map[string]ci.Outcome{"+1": ci.OutcomePassed, "-1": ci.OutcomeCancelled} {
		t.Run(second, func(t *testing.T) {
			w := newFollowingWorld(t, "", "")
			pull := w.OpenStarted()
			request(pull, "please test for el9")
			tested := "\nTested at: " + pull.View().Head
			pull.Say(reporter, "+1"+tested)
			w.Wait(time.Hour)
			pull.ExpectLabel("tests-started")
			pull.Say(reporter, second+tested)
			w.Equal("outcomes", []any{queuedRun(pull, 1).Outcome, queuedRun(pull, 2).Outcome}, []any{want, want})
		})
	}
}

func TestTerseJobsAnswerEachRequestOnAHead(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.OpenPull()
	jobAt(pull, "code-checks").post(" success")
	request(pull, "please test")
	job := jobAt(pull, "el8").post("/required success OK", " success", "/unittest error")
	request(pull, "please test")
	w.Wait(time.Hour)
	job.post("/unittest success", "/required success OK", " success")
	w.Wait(harness.SettleTime)
	pull.ExpectResults("-1", "+1")
}
