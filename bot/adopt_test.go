package bot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const allApproved = "core-approved fully-signed gpu-approved orp-approved tests-approved"

func TestAdoptionTakesSignaturesThatALaterPushLapses(t *testing.T) {
	onBothDatabases(t, adoptable, func(world *world) {
		w := asTakeover(world)
		pull := w.old("main", "src/a.cc", "kernels/a.cu", "docs/a.md", "ops/a.py")
		signed := pull.write("core-signer", "+1")
		pull.write("contributor", "+1")
		pull.write("writer", "+docs")
		pull.write("gpu-signer", "-1")
		pull.labelAsCMSBot("core-approved docs-approved gpu-rejected ops-approved orp-approved tests-approved pending-signatures good-first")
		w.settle()
		w.adopt()
		pull.expectLabels("core-approved docs-approved good-first gpu-rejected ops-approved orp-approved pending-signatures tests-approved")
		w.expectQuiet(pull)
		for _, part := range []string{"Adopted from cms-bot", "`core` by `core-signer`", "`docs` by `writer`", "`orp` by `(unknown)`", "`ops` by the tests", "rejected by `gpu-signer`"} {
			w.contains(pull.status(), part)
		}
		w.equal("taken", w.found(pull, cmsbot.Taken), "core-approved; docs-approved; gpu-rejected; ops-approved; orp-approved; test")
		w.contains(fmt.Sprint(w.report(pull, "").Findings), fmt.Sprint(signed))
		page := w.serve(must(http.NewRequestWithContext(w.Context(), http.MethodGet, fmt.Sprint("/threads/acme/widgets/", pull.Number()), nil))).Body.String()
		w.contains(page, "This was adopted from cms-bot")
		w.contains(page, "was taken over")
		w.contains(page, `id="adopted"`)

		pull.pushLater("docs/a.md")
		w.settle()
		pull.expectLabels("core-approved docs-pending good-first gpu-rejected ops-pending orp-pending pending-signatures tests-pending")
		w.ok(pull.DeleteComment("core-signer", signed))
		w.settle()
		w.contains(strings.Join(pull.View().Labels, " "), "core-pending")
	})
}

func TestAdoptionTakesHoldsAndTheirHolders(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready()
	pull.write("gpu-signer", "hold")
	pull.write("gpu-signer", "unhold")
	pull.write("contributor", "hold")
	pull.write("holder", "hold")
	pull.write("former-signer", "hold")
	pull.write(formerBot, "Pull request has been put on hold by @gpu-signer, @holder, former-signer\nThey need to `unhold`.")
	pull.write("contributor", "Pull request has been put on hold by @contributor")
	pull.labelAsCMSBot("core-approved gpu-approved orp-approved tests-approved hold")
	nameless := w.old("main", "src/b.cc")
	nameless.labelAsCMSBot("core-approved orp-approved tests-approved hold")
	w.adopt()
	w.expectQuiet(pull)
	w.contains(pull.status(), "On hold by `former-signer`, `holder`, until")

	pull.expectReaction(pull.say("former-signer", "unhold"), "+1")
	pull.expectState("open")
	pull.say("holder", "unhold")
	pull.expectState("merged")

	nameless.expectReaction(nameless.say("core-signer", "unhold"), "-1")
	nameless.expectState("open")
	nameless.say("coordinator", "unhold")
	nameless.expectState("merged")
}

func TestWithoutCoordinatorsASignerLiftsAnAdoptedHoldOfNobodys(t *testing.T) {
	w := asTakeover(newWorld(t, strings.Replace(adoptable, "release_category: orp\n", "", 1)))
	pull := w.old("main", "src/a.cc")
	pull.labelAsCMSBot("core-approved tests-approved hold")
	w.adopt()
	pull.say("contributor", "unhold")
	pull.expectState("open")
	pull.say("core-signer", "unhold")
	pull.expectState("merged")
}

func TestAdoptionStartsNothingOnAThreadThatCMSBotNeverSaw(t *testing.T) {
	policy := strings.NewReplacer("test_on_push: false", "test_on_push: true", "writers_test: false", "writers_test: true",
		"precheck: lint}", "precheck: lint, milestone: next}").Replace(adoptable)
	w := asTakeover(newWorld(t, policy))
	w.repo.AddMilestone("next")
	w.repo.SetCollaborator("contributor", fakegithub.Write)
	large := w.change("src/c.cc")
	large.Commits = 4
	pulls := []thread{
		w.old("main", "src/a.cc"), w.old("checked", "src/a.cc"),
		w.propose(w.repo, fakegithub.NewPull{Base: "checked", Draft: true, Body: "please test"}),
		w.propose(w.repo, fakegithub.NewPull{Change: large}),
	}
	w.adopt()
	w.sweep()
	for _, pull := range pulls {
		w.expectQuiet(pull)
	}
	w.equal("unanswered", w.found(pulls[1], cmsbot.Unanswered), "code-checks")
	pulls[1].pushLater("src/a.cc")
	w.settle()
	if w.takeJob() == nil {
		t.Error("a later push started no pre-check")
	}
}

func TestAdoptionTakesSettingsFromThoseEntitled(t *testing.T) {
	w := newTakeover(t)
	original := w.old("main", "src/b.cc")
	change := w.change("src/a.cc")
	change.Commits = 4
	pull := w.propose(w.repo, fakegithub.NewPull{Body: fmt.Sprint("backport of #", original.Number()), Change: change})
	for _, c := range [][2]string{
		{"tracker", "+commit-count"}, {"core-signer", "assign gpu"}, {"core-signer", "assign docs"}, {"core-signer", "unassign docs"},
		{"core-signer", "allow @contributor test rights"}, {"contributor", "enable slow"}, {"core-signer", "ignore warnings"},
		{"core-signer", "test parameters:\n- arch = arm64"}, {"contributor", "type bug"}, {"contributor", "urgent"},
		{"stranger", "enable none"}, {"stranger", "type feature"}, {"stranger", "allow @stranger test rights"},
	} {
		pull.write(c[0], c[1])
	}
	forged := pull.write("core-signer", "Thanks")
	pull.labelAsCMSBot("core-pending gpu-pending orp-pending tests-pending")
	w.advance(time.Minute)
	w.ok(pull.EditComment("stranger", forged, "allow @stranger test rights"))
	issue := thread{must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "Broken"})), w.world}
	issue.write("tracker", "assign core")
	issue.write("core-signer", "+1")
	issue.labelAsCMSBot("core-approved gpu-pending feature")
	w.adopt()

	pull.expectLabels("allow-contributor backport bug core-pending gpu-pending orp-pending pending-signatures tests-pending urgent")
	issue.expectLabels("core-approved feature gpu-pending pending-signatures")
	w.expectQuiet(pull)
	w.expectQuiet(issue)
	w.equal("not taken", w.found(pull, cmsbot.NotTaken), "allow @stranger test rights; enable none; type feature")
	w.equal("unanswered", w.found(pull, cmsbot.Unanswered), "allow @stranger test rights")
	pull.expectReaction(pull.say("stranger", "please test"), "-1")
	pull.say("contributor", "please test")
	for _, part := range []string{"Optional tests for `R1/arm64`", "Enabled: `slow`", "IGNORED_CHECKS=WARNINGS"} {
		w.contains(pull.status(), part)
	}
	issue.say("tracker", "unassign gpu")
	issue.expectLabels("core-approved feature fully-signed")
}

func TestAdoptionTakesNoApprovalOfUnreviewedCode(t *testing.T) {
	const nothing = "core-pending gpu-pending orp-pending pending-signatures tests-pending"
	cases := map[string]struct {
		deaf      bool
		act       func(takeover, thread)
		want, why string
	}{
		"no evidence": {act: func(takeover, thread) {}, want: allApproved},
		"labelled by hand": {act: func(w takeover, pull thread) {
			w.ok(pull.RemoveLabel("contributor", "core-approved"))
			w.ok(pull.AddLabels("contributor", "core-approved"))
		}, want: "core-pending gpu-approved orp-approved pending-signatures tests-approved", why: "`contributor` put this label on"},
		"hold taken off by hand": {act: func(w takeover, pull thread) {
			w.ok(pull.AddLabels(formerBot, "hold"))
			w.advance(time.Second)
			w.ok(pull.RemoveLabel("contributor", "hold"))
		}, want: "core-approved gpu-approved hold orp-approved pending-signatures tests-approved"},
		"push seen": {act: func(w takeover, pull thread) {
			pull.pushLater("src/a.cc")
			w.settle()
		}, want: nothing, why: "was pushed after the last write"},
		"push still in the inbox": {act: func(_ takeover, pull thread) { pull.pushLater("src/a.cc") }, want: nothing, why: "was pushed after the last write"},
		"push that cms-bot saw": {act: func(w takeover, pull thread) {
			pull.pushLater("src/a.cc")
			w.settle()
			pull.labelAsCMSBot("core-pending gpu-approved orp-pending tests-pending")
		}, want: "core-pending gpu-approved orp-pending pending-signatures tests-pending"},
		"force-push": {deaf: true, act: func(w takeover, pull thread) {
			must(pull.ForcePush(w.change("src/a.cc")))
		}, want: nothing, why: "force-pushed"},
		"squash that cms-bot saw": {deaf: true, act: func(w takeover, pull thread) {
			w.advance(time.Minute)
			must(pull.ForcePush(fakegithub.Change{}))
			pull.reportAsCMSBot("bot/N/jenkins pending")
		}, want: allApproved},
		"statuses on an earlier commit": {deaf: true, act: func(_ takeover, pull thread) {
			pull.reportAsCMSBot("bot/N/ack success")
			pull.pushLater("src/a.cc")
			pull.pushLater("src/a.cc")
			pull.write(formerBot, "+1\n\nSummary")
		}, want: nothing, why: "none on the head"},
		"head that was force-pushed away and has come back": {deaf: true, act: func(w takeover, pull thread) {
			reviewed := must(pull.ForcePush(fakegithub.Change{}))
			pull.pushLater("src/a.cc")
			// The stand-in cannot rewind a branch, so the head's status is dated before the force-push.
			w.advance(-time.Minute)
			pull.reportAsCMSBot("bot/N/ack success")
			pull.labelAsCMSBot("tests-pending")
			w.advance(time.Minute)
			pull.labelAsCMSBot(allApproved)
			w.ok(w.repo.SetStatus(formerBot, reviewed, fakegithub.Status{Context: "bot/1/ack", State: "success"}))
		}, want: nothing, why: "none on the head is newer"},
		"new base": {deaf: true, act: func(w takeover, pull thread) {
			w.advance(time.Minute)
			w.ok(pull.Retarget("contributor", "checked"))
		}, want: "code-checks-pending " + nothing, why: "base branch was changed"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.deaf = c.deaf
			pull := w.ready()
			c.act(w, pull)
			w.adopt()
			pull.expectLabels(c.want)
			w.expectQuiet(pull)
			w.contains(fmt.Sprint(w.report(pull, "").Findings), c.why)
		})
	}
	t.Run("push during the adoption", func(t *testing.T) {
		w := newTakeover(t)
		w.deaf = true
		pull := w.ready()
		w.begin()
		pull.pushLater("src/a.cc")
		w.settle()
		pull.expectLabels(nothing)
	})
	t.Run("webhook of an earlier push that comes late", func(t *testing.T) {
		w := newTakeover(t)
		pull := w.ready()
		w.github.TakeDeliveries()
		pull.pushLater("src/a.cc")
		late := w.github.TakeDeliveries()
		w.adopt()
		pull.expectLabels(allApproved)
		for _, d := range late {
			w.post(d)
		}
		w.settle()
		pull.expectLabels(nothing)
	})
}

func TestAdoptionReportsCategoriesThatItDoesNotKnow(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	w.ok(pull.AddLabels(formerBot, "alca-pending", "db-approved"))
	w.adopt()
	w.equal("not taken", w.found(pull, cmsbot.NotTaken), "alca-pending; db-approved")
	pull.say("coordinator", "+1")
	pull.expectState("open")
	w.contains(pull.status(), "it waited for `alca`")

	w.restart(strings.Replace(adoptable, "categories:", "categories:\n  alca: {signers: [gpu-signer]}", 1))
	w.settle()
	pull.expectState("open")
	pull.say("gpu-signer", "+alca")
	pull.expectState("merged")
}

func TestNothingWrittenBeforeAdoptionIsActedOn(t *testing.T) {
	w := newTakeover(t)
	w.restart(adoptable + "shadow: true\n")
	pull, retired := w.ready(), w.old("retired", "src/b.cc")
	var ids []int64
	for _, command := range []string{"please test", "merge", "close", "plese test", "help"} {
		ids = append(ids, pull.write("coordinator", command))
	}
	pull.write("stranger", "merge")
	edited := pull.write("coordinator", "Soon")
	w.advance(time.Second)
	w.ok(pull.EditComment("coordinator", edited, "merge"))
	w.ok(pull.React(formerBot, ids[4], "+1"))
	deliveries := w.github.TakeDeliveries()
	for _, d := range deliveries[:len(deliveries)-1] {
		w.post(d)
	}
	w.settle()
	w.restart(adoptable)
	w.adopt()
	w.equal("unanswered", w.found(pull, cmsbot.Unanswered), "close; merge; merge; please test")

	for i, id := range ids {
		w.advance(time.Second)
		w.ok(pull.EditComment("stranger", id, []string{"merge", "close"}[i%2]))
	}
	w.settle()
	for _, d := range deliveries {
		d.GUID += "-again"
		w.post(d)
	}
	w.settle()
	w.sweep()
	w.restart(adoptable)
	w.wait(2 * time.Hour)
	w.sweep()
	w.expectQuiet(pull)
	w.expectQuiet(retired)
	pull.expectLabels(allApproved)
	w.contains(pull.status(), "Comment `merge`, or sign once more")

	pull.say("stranger", "status")
	pull.expectState("open")
	pull.say("coordinator", "+1")
	pull.expectState("merged")
}

func TestUnansweredObjectionsAreTakenAndOtherCommandsListed(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	pull.write("holder", "hold")
	pull.labelAsCMSBot("core-approved gpu-approved orp-pending tests-approved hold")
	pull.write("holder", "unhold")
	pull.write("core-signer", "hold")
	pull.write("gpu-signer", "-1")
	pull.write("coordinator", "+1")
	w.adopt()
	pull.expectLabels("core-approved gpu-rejected hold orp-pending pending-signatures tests-approved")
	w.contains(pull.status(), "On hold by `core-signer`, `holder`")
	w.equal("unanswered", w.found(pull, cmsbot.Unanswered), "+1; unhold")
	w.expectQuiet(pull)
}

func TestCommandsAfterTheMomentOfAdoptionAreNotLost(t *testing.T) {
	for name, deaf := range map[string]bool{"with webhooks": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.deaf = deaf
			pull := w.ready("orp")
			w.begin()
			mend := w.fail(http.MethodGet, "/events")
			signed := pull.say("coordinator", "+1")
			w.equal("state", w.report(pull, "").State, api.AdoptionWaiting)
			for range failuresToReport {
				w.wait(time.Minute)
			}
			w.equal("state", w.report(pull, "").State, api.AdoptionFailing)
			w.expectQuiet(pull)
			mend()
			w.restart(adoptable)
			w.wait(time.Minute)
			pull.expectReaction(signed, "+1")
			pull.expectState("merged")
		})
	}
}

func TestThreadsClosedAtAdoptionOrOpenedAfterIt(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready()
	pull.write("coordinator", "merge")
	w.ok(pull.Close("contributor"))
	w.settle()
	w.equal("open threads", w.adopt().Numbers, []int{})
	w.wait(time.Hour)
	pull.say("stranger", "Why was this closed?")
	w.expectQuiet(pull)
	pull.say("core-signer", "reopen")
	pull.expectState("open")
	pull.expectLabels(allApproved)
	pull.say("coordinator", "merge")
	pull.expectState("merged")

	fresh := w.openPull()
	fresh.only("welcome")
	if strings.Contains(fresh.status(), "Adopted") {
		t.Error("a new pull request claims to be adopted")
	}
}

func TestObjectionsEditedInAfterCMSBotsLastWriteAreTaken(t *testing.T) {
	w := newTakeover(t)
	pull := w.old("main", "src/a.cc")
	signed, remark := pull.write("core-signer", "+1"), pull.write("holder", "Let me look")
	pull.labelAsCMSBot("core-approved orp-approved tests-approved")
	w.advance(time.Minute)
	w.ok(pull.EditComment("core-signer", signed, "-1"))
	w.ok(pull.EditComment("holder", remark, "hold"))
	w.adopt()
	pull.expectLabels("core-rejected hold orp-approved pending-signatures tests-approved")
}

func TestACommandWhoseEffectStandsIsNotListedAsUnanswered(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	pull.write("core-signer", "+1")
	pull.write("coordinator", "+orp")
	w.adopt()
	w.equal("unanswered", w.found(pull, cmsbot.Unanswered), "+orp")
}
