package jenkins_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

// passWithText plays a run whose result text is what answer gives for the head.
func passWithText(t *testing.T, answer func(w http.ResponseWriter, head string)) harness.Thread {
	const build = "jenkins-artifacts/pull-request-integration/PR-0a1b2c/77"
	heads := make(chan string, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /SDT/cgi-bin/get_pr_results/"+build+"/pr-result", func(w http.ResponseWriter, _ *http.Request) { answer(w, <-heads) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w := newFollowingWorld(t, fmt.Sprintf("results: %q", server.URL+"/SDT"), "")
	job := jobAt(w.OpenStarted(), "el8")
	job.url = server.URL + "/SDT/" + build
	heads <- job.sha
	return job.pass().Thread
}

func TestResultTextIsShownAsText(t *testing.T) {
	const tricks = "@core-signer\n```\n</details>\n<!-- pleasetest:status:1 -->"
	pull := passWithText(t, func(w http.ResponseWriter, head string) {
		fmt.Fprint(w, "+1\r\n\r\n**COMMIT**: "+head+"\r\n"+tricks)
	})
	pull.ExpectLabel("tests-approved")
	pull.W.Contains(pull.ResultComment(), "````text\n+1\n\n**COMMIT**: "+pull.View().Head+"\n"+tricks+"\n````")
	pull.W.Contains(pull.W.Visitor().Page("/runs/1"), "&lt;/details&gt;")
}

func TestResultTextOfAnotherCommitIsNoVerdict(t *testing.T) {
	pull := passWithText(t, func(w http.ResponseWriter, _ string) { fmt.Fprint(w, "+1\n\n**COMMIT**: 1234567abc") })
	pull.ExpectLabel("tests-pending")
	expectNoResult(pull, "it tested 1234567")
}

func TestVerdictOutlivesAFailedFetch(t *testing.T) {
	pull := passWithText(t, func(w http.ResponseWriter, _ string) { w.WriteHeader(http.StatusServiceUnavailable) })
	pull.ExpectLabel("tests-approved")
	pull.W.Contains(pull.ResultComment(), "could not be fetched, as its server answered 503")
}

func TestCommentEndsARunThatPostsNoStatuses(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.OpenPull()
	head := pull.View().Head
	pull.Say(reporter, "+1\nTested at: "+head)
	must.Get(pull.Comment("core-signer", "please test"))
	w.RunUntilIdle()
	pull.Say(reporter, "+1\nTested at: 1234567")
	pull.Say(reporter, "+1\n\n**COMMIT**: "+head)
	pull.ExpectLabel("tests-started")

	id := pull.Write(reporter, "-1\nTested at: "+head[:7])
	w.OK(pull.EditComment("contributor", id, "+1\nTested at: "+head))
	w.RunUntilIdle()
	pull.ExpectLabel("tests-rejected")
}

func TestPrecheckCommentReleasesTheTests(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.OpenStarted()
	pull.Say("contributor", "+code-checks")
	pull.ExpectLabel("code-checks-pending")
	pull.Say(reporter, "-code-checks\n\nLogs: https://ci.example/1")
	pull.ExpectLabel("code-checks-rejected")
	pull.OnlyComment(string(labels.PrecheckFailed))

	pull.Say("core-signer", "code-checks")
	w.Sweep()
	pull.ExpectLabel("code-checks-pending")
	pull.Say(reporter, "+code-checks")
	pull.ExpectLabel("code-checks-approved")
	jobAt(pull, "el8").pass()
	pull.ExpectLabel("tests-approved")
}

func TestEditedPrecheckCommentIsNoResult(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins, harness.Polling)
	pull := w.OpenPull()
	w.Sweep()
	id := pull.Write(reporter, "-code-checks")
	w.Advance(time.Second)
	w.OK(pull.EditComment("contributor", id, "+code-checks"))
	w.Sweep()
	pull.ExpectLabel("code-checks-pending")
	pull.Write(reporter, "+code-checks")
	w.Sweep()
	pull.ExpectLabel("code-checks-approved")
}

func TestPrecheckCommentAfterAPushMayBeAboutTheOldHead(t *testing.T) {
	for name, c := range map[string]struct{ comments, label, why string }{
		"both pass":           {"+code-checks +code-checks", "code-checks-approved", ""},
		"both fail":           {"-code-checks -code-checks", "code-checks-rejected", ""},
		"they differ":         {"-code-checks +code-checks", "code-checks-pending", "both a pass and a failure"},
		"one job was dropped": {"+code-checks", "code-checks-pending", "may be about an earlier commit"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFollowingWorld(t, "", gatedByJenkins)
			pull := w.OpenPull()
			pull.PushChange()
			for comment := range strings.FieldsSeq(c.comments) {
				pull.ExpectLabel("code-checks-pending")
				pull.Say(reporter, comment)
			}
			w.Wait(precheckWait)
			if pull.ExpectLabel(c.label); c.why == "" {
				return
			}
			expectNoResult(pull, c.why)
			pull.Say("contributor", "code-checks")
			pull.Say(reporter, "+code-checks")
			pull.ExpectLabel("code-checks-approved")
		})
	}
}

func TestPrecheckStatusNamesItsHead(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.OpenPull()
	old := jobAt(pull, "code-checks")
	pickUp(w)
	pull.PushChange()
	old.post(" success")
	w.Wait(harness.FollowEvery)
	pull.ExpectLabel("code-checks-pending")
	jobAt(pull, "code-checks").post(" pending", " success")
	pull.ExpectLabel("code-checks-approved")
	w.Equal("comments", len(pull.BotComments(wording.KindNoResult)), 0)
}

func TestFailureInJenkinsIsAlsoInTheIBOnlyByItsReports(t *testing.T) {
	w := newFollowingWorld(t, "", `  nightly: {stages: {unittest: make}}
pipeline: default
accept_ib_failures: true
integration_builds: [{branch: main, pipeline: nightly, schedule: "0 3 * * *"}]
`)
	w.RequestBuild()
	w.RunUntilIdle()
	w.FailSort()
	fail := func(pull harness.Thread, uploads bool, stages ...string) {
		job := jobAt(pull, "el8").begin("required").post("/unittest pending")
		if uploads {
			finding := harness.SortFailure()
			results := report.Results{Counts: report.Counts{Failed: 1}, Failures: []report.Case{{Test: "sort", Status: report.Failed, Finding: finding}}}
			id := queuedRun(pull, 1).ID
			w.WriteStore(func(tx *store.Tx) error {
				_, err := w.Queue().AttachResults(tx, id, ci.JobKey{Stage: "unittest"}, results)
				return err
			})
		}
		job.post(append(stages, "/unittest error", " success")...)
		w.Equal("outcome", queuedRun(pull, 1).Outcome, ci.OutcomeFailed)
	}
	bare, reported, partly := w.OpenStarted(), w.OpenStarted(), w.OpenStarted()
	fail(bare, false)
	bare.ExpectLabel("tests-rejected")
	w.Equal("a class in "+bare.ResultComment(), strings.Contains(bare.ResultComment(), "Against the integration build"), false)

	fail(reported, true)
	reported.ExpectLabel("tests-approved")
	w.Contains(reported.ResultComment(), "1 also in the IB")

	fail(partly, true, "/relvals error")
	partly.ExpectLabel("tests-rejected")
}
