package adopt_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// failuresToReport is how often the adoption of a thread fails before its report says so.
const failuresToReport = 4

const allApproved = "core-approved fully-signed gpu-approved orp-approved tests-approved"

func TestAdoptionTakesSignaturesThatALaterPushLapses(t *testing.T) {
	harness.OnBothDatabases(t, harness.Adoptable, func(world *harness.World) {
		w := harness.AsTakeover(world)
		pull := w.OldPull("main", "src/a.cc", "kernels/a.cu", "docs/a.md", "ops/a.py")
		signed := pull.Write("core-signer", "+1")
		pull.Write("contributor", "+1")
		pull.Write("writer", "+docs")
		pull.Write("gpu-signer", "-1")
		pull.LabelAsCMSBot("core-approved docs-approved gpu-rejected ops-approved orp-approved tests-approved pending-signatures good-first")
		w.RunUntilIdle()
		w.Adopt()
		pull.ExpectLabels("core-approved docs-approved good-first gpu-rejected ops-approved orp-approved pending-signatures tests-approved")
		expectQuiet(w, pull)
		w.Contains(pull.StatusComment(), "Adopted from cms-bot", "`core` by `core-signer`", "`docs` by `writer`", "`orp` by `(unknown)`", "`ops` by the tests", "rejected by `gpu-signer`")
		w.Equal("taken", found(w, pull, cmsbot.Taken), "core-approved; docs-approved; gpu-rejected; ops-approved; orp-approved; test")
		w.Contains(fmt.Sprint(adoptionOf(w, pull, "").Findings), fmt.Sprint(signed))
		page := w.Serve(must.Get(http.NewRequestWithContext(w.Context(), http.MethodGet, fmt.Sprint("/threads/acme/widgets/", pull.Number()), nil))).Body.String()
		w.Contains(page, "This was adopted from cms-bot", "was taken over", `id="adopted"`)

		pushLater(pull, "docs/a.md")
		w.RunUntilIdle()
		pull.ExpectLabels("core-approved docs-pending good-first gpu-rejected ops-pending orp-pending pending-signatures tests-pending")
		w.OK(pull.DeleteComment("core-signer", signed))
		w.RunUntilIdle()
		w.Contains(strings.Join(pull.View().Labels, " "), "core-pending")
	})
}

func TestAdoptionTakesHoldsAndTheirHolders(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull()
	pull.Write("gpu-signer", "hold")
	pull.Write("gpu-signer", "unhold")
	pull.Write("contributor", "hold")
	pull.Write("holder", "hold")
	pull.Write("former-signer", "hold")
	pull.Write(harness.CMSBot, "Pull request has been put on hold by @gpu-signer, @holder, former-signer\nThey need to `unhold`.")
	pull.Write("contributor", "Pull request has been put on hold by @contributor")
	pull.LabelAsCMSBot("core-approved gpu-approved orp-approved tests-approved hold")
	nameless := w.OldPull("main", "src/b.cc")
	nameless.LabelAsCMSBot("core-approved orp-approved tests-approved hold")
	w.Adopt()
	expectQuiet(w, pull)
	w.Contains(pull.StatusComment(), "On hold by `former-signer`, `holder`, until")

	pull.ExpectReaction(pull.Say("former-signer", "unhold"), "+1")
	pull.ExpectState("open")
	pull.Say("holder", "unhold")
	pull.ExpectState("merged")

	nameless.ExpectReaction(nameless.Say("core-signer", "unhold"), "-1")
	nameless.ExpectState("open")
	nameless.Say("coordinator", "unhold")
	nameless.ExpectState("merged")
}

func TestWithoutCoordinatorsASignerLiftsAnAdoptedHoldOfNobodys(t *testing.T) {
	w := harness.AsTakeover(harness.New(t, strings.Replace(harness.Adoptable, "release_category: orp\n", "", 1)))
	pull := w.OldPull("main", "src/a.cc")
	pull.LabelAsCMSBot("core-approved tests-approved hold")
	w.Adopt()
	pull.Say("contributor", "unhold")
	pull.ExpectState("open")
	pull.Say("core-signer", "unhold")
	pull.ExpectState("merged")
}

func TestAdoptionStartsNothingOnAThreadThatCMSBotNeverSaw(t *testing.T) {
	policy := strings.NewReplacer("test_on_push: false", "test_on_push: true", "writers_test: false", "writers_test: true",
		"precheck: lint}", "precheck: lint, milestone: next}").Replace(harness.Adoptable)
	w := harness.AsTakeover(harness.New(t, policy))
	w.Repo.AddMilestone("next")
	w.Repo.SetCollaborator("contributor", fakegithub.Write)
	large := w.Change("src/c.cc")
	large.Commits = 4
	pulls := []harness.Thread{
		w.OldPull("main", "src/a.cc"), w.OldPull("checked", "src/a.cc"),
		w.Propose(w.Repo, fakegithub.NewPull{Base: "checked", Draft: true, Body: "please test"}),
		w.Propose(w.Repo, fakegithub.NewPull{Change: large}),
	}
	w.Adopt()
	w.Sweep()
	for _, pull := range pulls {
		expectQuiet(w, pull)
	}
	w.Equal("unanswered", found(w, pulls[1], cmsbot.Unanswered), "code-checks")
	pushLater(pulls[1], "src/a.cc")
	w.RunUntilIdle()
	if w.TakeJob() == nil {
		t.Error("a later push started no pre-check")
	}
}

func TestAdoptionTakesSettingsFromThoseEntitled(t *testing.T) {
	w := newTakeover(t)
	original := w.OldPull("main", "src/b.cc")
	change := w.Change("src/a.cc")
	change.Commits = 4
	pull := w.Propose(w.Repo, fakegithub.NewPull{Body: fmt.Sprint("backport of #", original.Number()), Change: change})
	for _, c := range [][2]string{
		{"tracker", "+commit-count"}, {"core-signer", "assign gpu"}, {"core-signer", "assign docs"}, {"core-signer", "unassign docs"},
		{"core-signer", "allow @contributor test rights"}, {"contributor", "enable slow"}, {"core-signer", "ignore warnings"},
		{"core-signer", "test parameters:\n- arch = arm64"}, {"contributor", "type bug"}, {"contributor", "urgent"},
		{"stranger", "enable none"}, {"stranger", "type feature"}, {"stranger", "allow @stranger test rights"},
	} {
		pull.Write(c[0], c[1])
	}
	forged := pull.Write("core-signer", "Thanks")
	pull.LabelAsCMSBot("core-pending gpu-pending orp-pending tests-pending")
	w.Advance(time.Minute)
	w.OK(pull.EditComment("stranger", forged, "allow @stranger test rights"))
	issue := w.OpenIssue("Broken")
	issue.Write("tracker", "assign core")
	issue.Write("core-signer", "+1")
	issue.LabelAsCMSBot("core-approved gpu-pending feature")
	w.Adopt()

	pull.ExpectLabels("allow-contributor backport bug core-pending gpu-pending orp-pending pending-signatures tests-pending urgent")
	issue.ExpectLabels("core-approved feature gpu-pending pending-signatures")
	expectQuiet(w, pull)
	expectQuiet(w, issue)
	w.Equal("not taken", found(w, pull, cmsbot.NotTaken), "allow @stranger test rights; enable none; type feature")
	w.Equal("unanswered", found(w, pull, cmsbot.Unanswered), "allow @stranger test rights")
	pull.ExpectReaction(pull.Say("stranger", "please test"), "-1")
	pull.Say("contributor", "please test")
	w.Contains(pull.StatusComment(), "Optional tests for `R1/arm64`", "Enabled: `slow`", "IGNORED_CHECKS=WARNINGS")
	issue.Say("tracker", "unassign gpu")
	issue.ExpectLabels("core-approved feature fully-signed")
}

func TestAdoptionTakesNoApprovalOfUnreviewedCode(t *testing.T) {
	const nothing = "core-pending gpu-pending orp-pending pending-signatures tests-pending"
	cases := map[string]struct {
		noWebhooks bool
		act        func(harness.Takeover, harness.Thread)
		want, why  string
	}{
		"no evidence": {act: func(harness.Takeover, harness.Thread) {}, want: allApproved},
		"labelled by hand": {act: func(w harness.Takeover, pull harness.Thread) {
			w.OK(pull.RemoveLabel("contributor", "core-approved"))
			w.OK(pull.AddLabels("contributor", "core-approved"))
		}, want: "core-pending gpu-approved orp-approved pending-signatures tests-approved", why: "`contributor` put this label on"},
		"hold taken off by hand": {act: func(w harness.Takeover, pull harness.Thread) {
			w.OK(pull.AddLabels(harness.CMSBot, "hold"))
			w.Advance(time.Second)
			w.OK(pull.RemoveLabel("contributor", "hold"))
		}, want: "core-approved gpu-approved hold orp-approved pending-signatures tests-approved"},
		"push seen": {act: func(w harness.Takeover, pull harness.Thread) {
			pushLater(pull, "src/a.cc")
			w.RunUntilIdle()
		}, want: nothing, why: "was pushed after the last write"},
		"push still in the inbox": {act: func(_ harness.Takeover, pull harness.Thread) { pushLater(pull, "src/a.cc") }, want: nothing, why: "was pushed after the last write"},
		"push that cms-bot saw": {act: func(w harness.Takeover, pull harness.Thread) {
			pushLater(pull, "src/a.cc")
			w.RunUntilIdle()
			pull.LabelAsCMSBot("core-pending gpu-approved orp-pending tests-pending")
		}, want: "core-pending gpu-approved orp-pending pending-signatures tests-pending"},
		"force-push": {noWebhooks: true, act: func(w harness.Takeover, pull harness.Thread) {
			must.Get(pull.ForcePush(w.Change("src/a.cc")))
		}, want: nothing, why: "force-pushed"},
		"squash that cms-bot saw": {noWebhooks: true, act: func(w harness.Takeover, pull harness.Thread) {
			w.Advance(time.Minute)
			must.Get(pull.ForcePush(fakegithub.Change{}))
			pull.ReportAsCMSBot("bot/N/jenkins pending")
		}, want: allApproved},
		"statuses on an earlier commit": {noWebhooks: true, act: func(_ harness.Takeover, pull harness.Thread) {
			pull.ReportAsCMSBot("bot/N/ack success")
			pushLater(pull, "src/a.cc")
			pushLater(pull, "src/a.cc")
			pull.Write(harness.CMSBot, "+1\n\nSummary")
		}, want: nothing, why: "none on the head"},
		"commits that GitHub does not list": {noWebhooks: true, act: func(w harness.Takeover, pull harness.Thread) {
			pushLater(pull, "src/a.cc")
			w.Repo.SetLag(fakegithub.Lag{Diffs: true})
		}, want: nothing, why: "does not list the commits"},
		"head that was force-pushed away and has come back": {noWebhooks: true, act: func(w harness.Takeover, pull harness.Thread) {
			reviewed := must.Get(pull.ForcePush(fakegithub.Change{}))
			pushLater(pull, "src/a.cc")
			// The stand-in cannot rewind a branch, so the head's status is dated before the force-push.
			w.Advance(-time.Minute)
			pull.ReportAsCMSBot("bot/N/ack success")
			pull.LabelAsCMSBot("tests-pending")
			w.Advance(time.Minute)
			pull.LabelAsCMSBot(allApproved)
			w.OK(w.Repo.SetStatus(harness.CMSBot, reviewed, fakegithub.Status{Context: "bot/1/ack", State: "success"}))
		}, want: nothing, why: "none on the head is newer"},
		"new base": {noWebhooks: true, act: func(w harness.Takeover, pull harness.Thread) {
			w.Advance(time.Minute)
			w.OK(pull.Retarget("contributor", "checked"))
		}, want: "code-checks-pending " + nothing, why: "base branch was changed"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.DropWebhooks = c.noWebhooks
			pull := w.ReadyPull()
			c.act(w, pull)
			w.Adopt()
			pull.ExpectLabels(c.want)
			expectQuiet(w, pull)
			w.Contains(fmt.Sprint(adoptionOf(w, pull, "").Findings), c.why)
		})
	}
	t.Run("push during the adoption", func(t *testing.T) {
		w := newTakeover(t)
		w.DropWebhooks = true
		pull := w.ReadyPull()
		w.BeginAdoption()
		pushLater(pull, "src/a.cc")
		w.RunUntilIdle()
		pull.ExpectLabels(nothing)
	})
	t.Run("webhook of an earlier push that comes late", func(t *testing.T) {
		w := newTakeover(t)
		pull := w.ReadyPull()
		w.GitHub.TakeDeliveries()
		pushLater(pull, "src/a.cc")
		late := w.GitHub.TakeDeliveries()
		w.Adopt()
		pull.ExpectLabels(allApproved)
		for _, d := range late {
			w.PostWebhook(d)
		}
		w.RunUntilIdle()
		pull.ExpectLabels(nothing)
	})
}

func TestAdoptionReportsCategoriesThatItDoesNotKnow(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	w.OK(pull.AddLabels(harness.CMSBot, "alca-pending", "db-approved"))
	w.Adopt()
	w.Equal("not taken", found(w, pull, cmsbot.NotTaken), "alca-pending; db-approved")
	pull.Say("coordinator", "+1")
	pull.ExpectState("open")
	w.Contains(pull.StatusComment(), "it waited for `alca`")

	w.Restart(strings.Replace(harness.Adoptable, "categories:", "categories:\n  alca: {signers: [gpu-signer]}", 1))
	w.RunUntilIdle()
	pull.ExpectState("open")
	pull.Say("gpu-signer", "+alca")
	pull.ExpectState("merged")
}

func TestNothingWrittenBeforeAdoptionIsActedOn(t *testing.T) {
	w := newTakeover(t)
	w.Restart(harness.Adoptable + "shadow: true\n")
	pull, retired := w.ReadyPull(), w.OldPull("retired", "src/b.cc")
	var ids []int64
	for _, command := range []string{"please test", "merge", "close", "plese test", "help"} {
		ids = append(ids, pull.Write("coordinator", command))
	}
	pull.Write("stranger", "merge")
	edited := pull.Write("coordinator", "Soon")
	w.Advance(time.Second)
	w.OK(pull.EditComment("coordinator", edited, "merge"))
	w.OK(pull.React(harness.CMSBot, ids[4], "+1"))
	deliveries := w.GitHub.TakeDeliveries()
	for _, d := range deliveries[:len(deliveries)-1] {
		w.PostWebhook(d)
	}
	w.RunUntilIdle()
	w.Restart(harness.Adoptable)
	w.Adopt()
	w.Equal("unanswered", found(w, pull, cmsbot.Unanswered), "close; merge; merge; please test")

	for i, id := range ids {
		w.Advance(time.Second)
		w.OK(pull.EditComment("stranger", id, []string{"merge", "close"}[i%2]))
	}
	w.RunUntilIdle()
	for _, d := range deliveries {
		d.GUID += "-again"
		w.PostWebhook(d)
	}
	w.RunUntilIdle()
	w.Sweep()
	w.Restart(harness.Adoptable)
	w.Wait(2 * time.Hour)
	w.Sweep()
	expectQuiet(w, pull)
	expectQuiet(w, retired)
	pull.ExpectLabels(allApproved)
	w.Contains(pull.StatusComment(), "Comment `merge`, or sign once more")

	pull.Say("stranger", "status")
	pull.ExpectState("open")
	pull.Say("coordinator", "+1")
	pull.ExpectState("merged")
}

func TestUnansweredObjectionsAreTakenAndOtherCommandsListed(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	pull.Write("holder", "hold")
	pull.LabelAsCMSBot("core-approved gpu-approved orp-pending tests-approved hold")
	pull.Write("holder", "unhold")
	pull.Write("core-signer", "hold")
	pull.Write("gpu-signer", "-1")
	pull.Write("coordinator", "+1")
	w.Adopt()
	pull.ExpectLabels("core-approved gpu-rejected hold orp-pending pending-signatures tests-approved")
	w.Contains(pull.StatusComment(), "On hold by `core-signer`, `holder`")
	w.Equal("unanswered", found(w, pull, cmsbot.Unanswered), "+1; unhold")
	expectQuiet(w, pull)
}

func TestCommandsAfterTheMomentOfAdoptionAreNotLost(t *testing.T) {
	for name, noWebhooks := range map[string]bool{"with webhooks": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.DropWebhooks = noWebhooks
			pull := w.ReadyPull("orp")
			w.BeginAdoption()
			mend := w.FailRequests(http.MethodGet, "/events")
			signed := pull.Say("coordinator", "+1")
			w.Equal("state", adoptionOf(w, pull, "").State, api.AdoptionWaiting)
			for range failuresToReport {
				w.Wait(time.Minute)
			}
			w.Equal("state", adoptionOf(w, pull, "").State, api.AdoptionFailing)
			expectQuiet(w, pull)
			mend()
			w.Restart(harness.Adoptable)
			w.Wait(time.Minute)
			pull.ExpectReaction(signed, "+1")
			pull.ExpectState("merged")
		})
	}
}

func TestThreadsClosedAtAdoptionOrOpenedAfterIt(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull()
	pull.Write("coordinator", "merge")
	w.OK(pull.Close("contributor"))
	w.RunUntilIdle()
	w.Equal("open threads", w.Adopt().Numbers, []int{})
	w.Wait(time.Hour)
	pull.Say("stranger", "Why was this closed?")
	expectQuiet(w, pull)
	pull.Say("core-signer", "reopen")
	pull.ExpectState("open")
	pull.ExpectLabels(allApproved)
	pull.Say("coordinator", "merge")
	pull.ExpectState("merged")

	fresh := w.OpenPull()
	fresh.OnlyComment("welcome")
	if strings.Contains(fresh.StatusComment(), "Adopted") {
		t.Error("a new pull request claims to be adopted")
	}
}

func TestObjectionsEditedInAfterCMSBotsLastWriteAreTaken(t *testing.T) {
	w := newTakeover(t)
	pull := w.OldPull("main", "src/a.cc")
	signed, remark := pull.Write("core-signer", "+1"), pull.Write("holder", "Let me look")
	pull.LabelAsCMSBot("core-approved orp-approved tests-approved")
	w.Advance(time.Minute)
	w.OK(pull.EditComment("core-signer", signed, "-1"))
	w.OK(pull.EditComment("holder", remark, "hold"))
	w.Adopt()
	pull.ExpectLabels("core-rejected hold orp-approved pending-signatures tests-approved")
}

func TestACommandWhoseEffectStandsIsNotListedAsUnanswered(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	pull.Write("core-signer", "+1")
	pull.Write("coordinator", "+orp")
	w.Adopt()
	w.Equal("unanswered", found(w, pull, cmsbot.Unanswered), "+orp")
}
