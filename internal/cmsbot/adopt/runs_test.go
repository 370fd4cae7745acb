package adopt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func expectTestLabels(t harness.Thread, want string) {
	t.W.Helper()
	var got []string
	for _, name := range t.View().Labels {
		if strings.HasPrefix(name, "tests-") || strings.HasPrefix(name, "code-checks-") || name == "requires-external" {
			got = append(got, name)
		}
	}
	t.W.Equal("labels", strings.Join(got, " "), want)
}

func TestAdoptionTakesTheVerdictFromStatusesFirst(t *testing.T) {
	w := newTakeover(t)
	companion := w.OldPull("main", "src/b.cc")
	finished := func(request, marker, state, labels string) harness.Thread {
		pull := w.OldPull("main", "src/a.cc")
		pull.HandOverAsCMSBot(request)
		pull.BuildAsJenkins("amd64", marker)
		pull.ReportAsCMSBot("cms/N/amd64/unittest " + state)
		if strings.Contains(labels, "ib-failure") {
			pull.Write("gpu-signer", "ignore tests-rejected with ib-failure")
		}
		pull.LabelAsCMSBot("core-approved orp-pending " + labels)
		return pull
	}
	failed := finished("please test", "required", "error", "tests-approved")
	passed := finished(fmt.Sprint("please test with #", companion.Number()), "required", "success", "tests-started")
	optional := finished("please test", "optional", "success", "tests-approved")
	overridden := finished("please test", "required", "error", "tests-approved tests-ib-failure")
	forged := finished("please test", "required", "error", "tests-rejected")
	w.OK(forged.AddLabels("contributor", "tests-approved", "tests-manual-override"))
	byLabel := w.OldPull("checked", "src/a.cc")
	byLabel.LabelAsCMSBot("code-checks-approved tests-approved tests-manual-override")
	w.Adopt()

	expectTestLabels(failed, "tests-rejected")
	expectTestLabels(passed, "requires-external tests-approved")
	expectTestLabels(overridden, "tests-approved tests-ib-failure")
	w.Contains(overridden.StatusComment(), "accepted by `gpu-signer` as `ib-failure`")
	expectTestLabels(forged, "tests-rejected")
	expectTestLabels(byLabel, "code-checks-approved tests-approved tests-manual-override")
	for _, pull := range []harness.Thread{failed, passed, optional, overridden, forged, byLabel} {
		expectQuiet(w, pull)
	}

	optional.Say("coordinator", "+1")
	optional.ExpectState("open")
	passed.Say("coordinator", "+1")
	passed.ExpectState("merged")
	w.Contains(failed.StatusComment(), "Push a fix, or comment `please test`")
	failed.ExpectReaction(failed.Say("core-signer", "retest"), "-1")
	failed.Say("core-signer", "ignore tests-rejected with manual-override")
	expectTestLabels(failed, "tests-approved tests-manual-override")
}

func TestAdoptedRunsAreFollowedToTheirVerdict(t *testing.T) {
	for name, seen := range map[string]bool{"known from shadow": true, "never seen": false} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.DropWebhooks = !seen
			running := w.OldPull("main", "src/a.cc")
			running.HandOverAsCMSBot("please test")
			running.BuildAsJenkins("amd64", "required")
			running.HandOverAsCMSBot("please test for arm64")
			running.BuildAsJenkins("arm64", "optional")
			running.LabelAsCMSBot("core-approved orp-approved tests-started")

			requested := w.OldPull("main", "src/a.cc")
			requested.HandOverAsCMSBot("please test")
			requested.BuildAsJenkins("amd64", "required")
			requested.ReportAsCMSBot("cms/N/amd64/unittest success")
			requested.HandOverAsCMSBot("please test")
			requested.LabelAsCMSBot("tests-started")

			aborted := w.OldPull("main", "src/a.cc")
			aborted.HandOverAsCMSBot("please test")
			aborted.BuildAsJenkins("amd64", "required")
			aborted.ReportAsCMSBot("bot/N/jenkins pending")
			aborted.LabelAsCMSBot("tests-pending")

			checking := w.OldPull("checked", "src/a.cc")
			checking.ReportAsCMSBot("bot/N/jenkins pending", "cms/N/code-checks pending")
			checking.Write("core-signer", "please test")
			checking.LabelAsCMSBot("code-checks-pending tests-started")
			checked := w.OldPull("checked", "src/a.cc")
			checked.ReportAsCMSBot("cms/N/code-checks pending")
			checked.Write(harness.CMSBot, "-code-checks\n\nLogs")
			w.RunUntilIdle()
			w.Adopt()
			w.DropWebhooks = false
			w.Wait(5 * time.Minute)

			expectTestLabels(running, "tests-started")
			expectTestLabels(requested, "tests-started")
			expectTestLabels(aborted, "tests-pending")
			expectTestLabels(checking, "code-checks-pending tests-pending")
			w.Equal("unanswered", found(w, checking, cmsbot.Unanswered), "test")
			expectTestLabels(checked, "code-checks-rejected tests-pending")
			for _, pull := range []harness.Thread{running, requested, aborted, checking, checked} {
				expectQuiet(w, pull)
			}

			running.ReportAsCMSBot("cms/N/arm64/unittest error")
			requested.BuildAsJenkins("amd64", "required")
			requested.ReportAsCMSBot("cms/N/amd64/unittest error")
			checking.Write(harness.CMSBot, "+code-checks")
			w.Wait(5 * time.Minute)
			expectTestLabels(requested, "tests-rejected")
			expectTestLabels(checking, "code-checks-approved tests-pending")
			w.Contains(running.StatusComment(), ": failed")
			running.ExpectState("open")
			running.ReportAsCMSBot("cms/N/amd64/unittest success")
			w.Wait(5 * time.Minute)
			running.ExpectState("merged")
			w.ExpectNoJob()
		})
	}
}

func TestAnAdoptedRunLacksTheSettingsThatCameAfterItsRequest(t *testing.T) {
	w := newTakeover(t)
	retargeted, widened := w.ReadyPull("orp"), w.ReadyPull("orp")
	retargeted.Write("core-signer", "test parameters:\n- arch = arm64")
	widened.Write("core-signer", "enable slow")
	w.Adopt()
	retargeted.Say("coordinator", "+1")
	retargeted.ExpectState("merged")
	widened.Say("coordinator", "+1")
	widened.ExpectState("open")
	w.Contains(widened.StatusComment(), "`slow`")
}

func TestAdoptedPassIsReopenedByAPendingChild(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	pull.HandOverAsCMSBot("please test")
	pull.BuildAsJenkins("amd64", "required")
	pull.ReportAsCMSBot("cms/N/amd64/unittest success")
	w.Advance(time.Hour)
	w.Adopt()
	pull.ExpectLabel("tests-approved")

	pull.ReportAsCMSBot("cms/N/amd64/unittest pending")
	w.GitHub.TakeDeliveries()
	pull.Say("coordinator", "+1")
	pull.ExpectState("open")
	pull.ExpectLabel("tests-started")

	pull.ReportAsCMSBot("cms/N/amd64/unittest error")
	w.RunUntilIdle()
	pull.ExpectResults("-1")
}
