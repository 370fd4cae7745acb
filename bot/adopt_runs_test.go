package bot

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
)

func (t thread) expectTestLabels(want string) {
	t.w.Helper()
	var got []string
	for _, name := range t.View().Labels {
		if strings.HasPrefix(name, "tests-") || strings.HasPrefix(name, "code-checks-") || name == "requires-external" {
			got = append(got, name)
		}
	}
	t.w.equal("labels", strings.Join(got, " "), want)
}

func TestAdoptionTakesTheVerdictFromStatusesFirst(t *testing.T) {
	w := newTakeover(t)
	companion := w.old("main", "src/b.cc")
	finished := func(request, marker, state, labels string) thread {
		pull := w.old("main", "src/a.cc")
		pull.handOverAsCMSBot(request)
		pull.buildAsJenkins("amd64", marker)
		pull.reportAsCMSBot("cms/N/amd64/unittest " + state)
		if strings.Contains(labels, "ib-failure") {
			pull.write("gpu-signer", "ignore tests-rejected with ib-failure")
		}
		pull.labelAsCMSBot("core-approved orp-pending " + labels)
		return pull
	}
	failed := finished("please test", "required", "error", "tests-approved")
	passed := finished(fmt.Sprint("please test with #", companion.Number()), "required", "success", "tests-started")
	optional := finished("please test", "optional", "success", "tests-approved")
	overridden := finished("please test", "required", "error", "tests-approved tests-ib-failure")
	forged := finished("please test", "required", "error", "tests-rejected")
	w.ok(forged.AddLabels("contributor", "tests-approved", "tests-manual-override"))
	byLabel := w.old("checked", "src/a.cc")
	byLabel.labelAsCMSBot("code-checks-approved tests-approved tests-manual-override")
	w.adopt()

	failed.expectTestLabels("tests-rejected")
	passed.expectTestLabels("requires-external tests-approved")
	overridden.expectTestLabels("tests-approved tests-ib-failure")
	w.contains(overridden.status(), "accepted by `gpu-signer` as `ib-failure`")
	forged.expectTestLabels("tests-rejected")
	byLabel.expectTestLabels("code-checks-approved tests-approved tests-manual-override")
	for _, pull := range []thread{failed, passed, optional, overridden, forged, byLabel} {
		w.expectQuiet(pull)
	}

	optional.say("coordinator", "+1")
	optional.expectState("open")
	passed.say("coordinator", "+1")
	passed.expectState("merged")
	w.contains(failed.status(), "Push a fix, or comment `please test`")
	failed.expectReaction(failed.say("core-signer", "retest"), "-1")
	failed.say("core-signer", "ignore tests-rejected with manual-override")
	failed.expectTestLabels("tests-approved tests-manual-override")
}

func TestAdoptedRunsAreFollowedToTheirVerdict(t *testing.T) {
	for name, seen := range map[string]bool{"known from shadow": true, "never seen": false} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.deaf = !seen
			running := w.old("main", "src/a.cc")
			running.handOverAsCMSBot("please test")
			running.buildAsJenkins("amd64", "required")
			running.handOverAsCMSBot("please test for arm64")
			running.buildAsJenkins("arm64", "optional")
			running.labelAsCMSBot("core-approved orp-approved tests-started")

			requested := w.old("main", "src/a.cc")
			requested.handOverAsCMSBot("please test")
			requested.buildAsJenkins("amd64", "required")
			requested.reportAsCMSBot("cms/N/amd64/unittest success")
			requested.handOverAsCMSBot("please test")
			requested.labelAsCMSBot("tests-started")

			aborted := w.old("main", "src/a.cc")
			aborted.handOverAsCMSBot("please test")
			aborted.buildAsJenkins("amd64", "required")
			aborted.reportAsCMSBot("bot/N/jenkins pending")
			aborted.labelAsCMSBot("tests-pending")

			checking := w.old("checked", "src/a.cc")
			checking.reportAsCMSBot("bot/N/jenkins pending", "cms/N/code-checks pending")
			checking.write("core-signer", "please test")
			checking.labelAsCMSBot("code-checks-pending tests-started")
			checked := w.old("checked", "src/a.cc")
			checked.reportAsCMSBot("cms/N/code-checks pending")
			checked.write(formerBot, "-code-checks\n\nLogs")
			w.settle()
			w.adopt()
			w.deaf = false
			w.wait(5 * time.Minute)

			running.expectTestLabels("tests-started")
			requested.expectTestLabels("tests-started")
			aborted.expectTestLabels("tests-pending")
			checking.expectTestLabels("code-checks-pending tests-pending")
			w.equal("unanswered", w.found(checking, cmsbot.Unanswered), "test")
			checked.expectTestLabels("code-checks-rejected tests-pending")
			for _, pull := range []thread{running, requested, aborted, checking, checked} {
				w.expectQuiet(pull)
			}

			running.reportAsCMSBot("cms/N/arm64/unittest error")
			requested.buildAsJenkins("amd64", "required")
			requested.reportAsCMSBot("cms/N/amd64/unittest error")
			checking.write(formerBot, "+code-checks")
			w.wait(5 * time.Minute)
			requested.expectTestLabels("tests-rejected")
			checking.expectTestLabels("code-checks-approved tests-pending")
			w.contains(running.status(), ": failed")
			running.expectState("open")
			running.reportAsCMSBot("cms/N/amd64/unittest success")
			w.wait(5 * time.Minute)
			running.expectState("merged")
			if w.takeJob() != nil {
				t.Error("an adopted run has a job for a runner")
			}
		})
	}
}

func TestAnAdoptedRunLacksTheSettingsThatCameAfterItsRequest(t *testing.T) {
	w := newTakeover(t)
	retargeted, widened := w.ready("orp"), w.ready("orp")
	retargeted.write("core-signer", "test parameters:\n- arch = arm64")
	widened.write("core-signer", "enable slow")
	w.adopt()
	retargeted.say("coordinator", "+1")
	retargeted.expectState("merged")
	widened.say("coordinator", "+1")
	widened.expectState("open")
	w.contains(widened.status(), "`slow`")
}
