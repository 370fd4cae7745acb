package bot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// passWithText plays a run whose result text is what answer gives for the head.
func passWithText(t *testing.T, answer func(w http.ResponseWriter, head string)) thread {
	const build = "jenkins-artifacts/pull-request-integration/PR-0a1b2c/77"
	heads := make(chan string, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /SDT/cgi-bin/get_pr_results/"+build+"/pr-result", func(w http.ResponseWriter, _ *http.Request) { answer(w, <-heads) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w := newFollowingWorld(t, fmt.Sprintf("results: %q", server.URL+"/SDT"), "")
	job := w.openStarted().jobAt("el8")
	job.url = server.URL + "/SDT/" + build
	heads <- job.sha
	return job.pass().thread
}

func TestResultTextIsShownAsText(t *testing.T) {
	const tricks = "@core-signer\n```\n</details>\n<!-- pleasetest:status:1 -->"
	pull := passWithText(t, func(w http.ResponseWriter, head string) {
		fmt.Fprint(w, "+1\r\n\r\n**COMMIT**: "+head+"\r\n"+tricks)
	})
	pull.expectLabel("tests-approved")
	pull.w.contains(pull.result(), "````text\n+1\n\n**COMMIT**: "+pull.View().Head+"\n"+tricks+"\n````")
	pull.w.contains(pull.w.visitor().page("/runs/1"), "&lt;/details&gt;")
}

func TestResultTextOfAnotherCommitIsNoVerdict(t *testing.T) {
	pull := passWithText(t, func(w http.ResponseWriter, _ string) { fmt.Fprint(w, "+1\n\n**COMMIT**: 1234567abc") })
	pull.expectLabel("tests-pending")
	pull.expectNoResult("it tested 1234567")
}

func TestVerdictOutlivesAFailedFetch(t *testing.T) {
	pull := passWithText(t, func(w http.ResponseWriter, _ string) { w.WriteHeader(http.StatusServiceUnavailable) })
	pull.expectLabel("tests-approved")
	pull.w.contains(pull.result(), "could not be fetched, as its server answered 503")
}

func TestCommentEndsARunThatPostsNoStatuses(t *testing.T) {
	w := newFollowingWorld(t, "", "")
	pull := w.openPull()
	head := pull.View().Head
	pull.say(reporter, "+1\nTested at: "+head)
	must(pull.Comment("core-signer", "please test"))
	w.settle()
	pull.say(reporter, "+1\nTested at: 1234567")
	pull.say(reporter, "+1\n\n**COMMIT**: "+head)
	pull.expectLabel("tests-started")

	id := pull.write(reporter, "-1\nTested at: "+head[:7])
	w.ok(pull.EditComment("contributor", id, "+1\nTested at: "+head))
	w.settle()
	pull.expectLabel("tests-rejected")
}

func TestPrecheckCommentReleasesTheTests(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.openStarted()
	pull.say("contributor", "+code-checks")
	pull.expectLabel("code-checks-pending")
	pull.say(reporter, "-code-checks\n\nLogs: https://ci.example/1")
	pull.expectLabel("code-checks-rejected")
	pull.only(string(labels.PrecheckFailed))

	pull.say("core-signer", "code-checks")
	w.sweep()
	pull.expectLabel("code-checks-pending")
	pull.say(reporter, "+code-checks")
	pull.expectLabel("code-checks-approved")
	pull.jobAt("el8").pass()
	pull.expectLabel("tests-approved")
}

func TestEditedPrecheckCommentIsNoResult(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins, polling)
	pull := w.openPull()
	w.sweep()
	id := pull.write(reporter, "-code-checks")
	w.advance(time.Second)
	w.ok(pull.EditComment("contributor", id, "+code-checks"))
	w.sweep()
	pull.expectLabel("code-checks-pending")
	pull.write(reporter, "+code-checks")
	w.sweep()
	pull.expectLabel("code-checks-approved")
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
			pull := w.openPull()
			pull.pushChange()
			for comment := range strings.FieldsSeq(c.comments) {
				pull.expectLabel("code-checks-pending")
				pull.say(reporter, comment)
			}
			w.wait(precheckDoubt)
			if pull.expectLabel(c.label); c.why == "" {
				return
			}
			pull.expectNoResult(c.why)
			pull.say("contributor", "code-checks")
			pull.say(reporter, "+code-checks")
			pull.expectLabel("code-checks-approved")
		})
	}
}

func TestPrecheckStatusNamesItsHead(t *testing.T) {
	w := newFollowingWorld(t, "", gatedByJenkins)
	pull := w.openPull()
	old := pull.jobAt("code-checks")
	w.pickUp()
	pull.pushChange()
	old.post(" success")
	w.wait(followEvery)
	pull.expectLabel("code-checks-pending")
	pull.jobAt("code-checks").post(" pending", " success")
	pull.expectLabel("code-checks-approved")
	w.equal("comments", len(pull.botComments(wording.KindNoResult)), 0)
}

func TestFailureInJenkinsIsAlsoInTheIBOnlyByItsReports(t *testing.T) {
	w := newFollowingWorld(t, "", `  nightly: {stages: {unittest: make}}
pipeline: default
accept_ib_failures: true
integration_builds: [{branch: main, pipeline: nightly, schedule: "0 3 * * *"}]
`)
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.options.Config.IntegrationBuilds, "admin")
		return err
	}))
	w.settle()
	w.failSort()
	fail := func(pull thread, uploads bool, stages ...string) {
		job := pull.jobAt("el8").begin("required").post("/unittest pending")
		if uploads {
			finding := report.Finding{Headline: "Assertion `sorted' failed"}
			results := report.Results{Counts: report.Counts{Failed: 1}, Failures: []report.Case{{Test: "sort", Status: report.Failed, Finding: finding}}}
			id := pull.queuedRun(1).ID
			w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
				_, err := w.bot.queue.AttachResults(tx, id, "unittest", "", results)
				return err
			}))
		}
		job.post(append(stages, "/unittest error", " success")...)
		w.equal("outcome", pull.queuedRun(1).Outcome, queue.OutcomeFailed)
	}
	bare, reported, partly := w.openStarted(), w.openStarted(), w.openStarted()
	fail(bare, false)
	bare.expectLabel("tests-rejected")
	w.equal("a class in "+bare.result(), strings.Contains(bare.result(), "Against the integration build"), false)

	fail(reported, true)
	reported.expectLabel("tests-approved")
	w.contains(reported.result(), "1 also in the IB")

	fail(partly, true, "/relvals error")
	partly.expectLabel("tests-rejected")
}
