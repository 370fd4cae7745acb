package labels_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

func TestAnUnknownEditorGrantsNothingAndLiftsNoVeto(t *testing.T) {
	for _, c := range []struct{ written, edited, want string }{
		{"+1", "Never mind.", "core-pending"},
		{"+1", "+core", "core-pending"},
		{"+1", "+1\n\nAnd a reason.", "core-approved"},
		{"+1", "-1", "core-rejected"},
		{"+1", "hold", "hold"},
		{"-1", "+1", "core-rejected"},
		{"hold", "unhold", "hold"},
		{"A remark.", "+1", "core-pending"},
	} {
		t.Run(c.written+" to "+c.edited, func(t *testing.T) {
			w := opened(t, cms(t))
			w.editorsUnknown = true
			w.edit(w.say("core-signer", c.written), "core-signer", c.edited)
			w.deliver(labels.Refresh{})
			w.wantLabels(c.want)
		})
	}
}

func TestNobodyCanRestoreAnApprovalThatItsWriterTookBackWithoutAWebhook(t *testing.T) {
	for name, meddle := range map[string]func(*world, labels.Comment){
		"missed edit": func(w *world, c labels.Comment) { w.edit(c, "writer", "+1"); w.deliver(labels.Refresh{}) },
		"edit":        func(w *world, c labels.Comment) { w.deliver(w.edit(c, "writer", "+1")) },
		"deletion":    func(w *world, c labels.Comment) { w.deliver(w.remove(c, "writer")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := opened(t, cms(t))
			meddle(w, w.edit(w.say("core-signer", "+1"), "core-signer", "Never mind."))
			w.wantLabels("core-pending")
		})
	}
}

func TestACommandThatAnotherPutThereIsNotTheWritersForAMissedEdit(t *testing.T) {
	w := opened(t, cms(t))
	c := w.say("core-signer", "I will look at it.")
	w.edit(c, "writer", "+1")
	w.edit(c, "core-signer", "+1\n\nWho wrote that?")
	w.deliver(labels.Refresh{})
	w.wantLabels("core-pending")
}

func TestAMissedCommentIsNotRedatedByItsEdit(t *testing.T) {
	w := opened(t, cms(t))
	c := w.write("core-signer", "+1")
	w.wait(60)
	w.deliver(w.push(author, tree{coreFile: "2"}))
	w.wait(60)
	w.edit(c, "core-signer", "+1\n\nAnd a reason.")
	w.deliver(labels.Refresh{})
	w.wantLabels("core-pending")
}

func TestAMissedChangeEndsAnOverrideOrAMerge(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		change := func(w *world, c labels.Comment) {
			if w.editorsUnknown = true; deleted {
				w.remove(c, c.Author.Login)
			} else {
				w.edit(c, c.Author.Login, "Never mind.")
			}
		}
		w := opened(t, cms(t))
		change(w, w.say("release-manager", "merge"))
		w.wantMerge(false)

		w.say("core-signer", "please test")
		w.finish(false)
		w.wait(60)
		change(w, w.say("core-signer", "ignore tests-rejected with ib-failure"))
		w.wantLabels("tests-approved")
		w.say("core-signer", "+1")
		w.say("coordinator", "+1")
		w.wantLabels("tests-rejected", "fully-signed")
	}
}

func TestOnALongThreadOldApprovalsAreCheckedAndOldCommandsStayDone(t *testing.T) {
	w := opened(t, cms(t))
	request, approval := w.say("core-signer", "please test"), w.say("core-signer", "+1")
	for i := range 70 {
		w.wait(60)
		w.say("core-signer", fmt.Sprint("enable ", []string{"gpu", "none"}[i%2]))
	}
	w.edit(request, "core-signer", "please test\n\nA reason.")
	w.edit(approval, "core-signer", "-1")
	w.deliver(labels.Refresh{})
	w.wantRuns(1)
	w.wantLabels("core-rejected")
}

func TestAnApprovalInTheDescriptionEndsWithItsLine(t *testing.T) {
	w := newWorld(t, cms(t), release, tree{coreFile: "1"})
	w.pr.Author, w.pr.Body = who("core-signer"), "+1\n\nA fix."
	w.deliver(w.event(labels.Opened, "core-signer"))
	for _, step := range [][2]string{{"+1\n\nA small fix.", "core-approved"}, {"A small fix.", "core-pending"}} {
		w.wait(60)
		w.pr.Body = step[0]
		w.deliver(w.event(labels.Changed, "core-signer"))
		w.wantLabels(step[1])
	}
}

func TestASignerIsLookedUpAgainBeforeAMerge(t *testing.T) {
	ready := func() *world {
		w := opened(t, cms(t, "[core-signer, ", `["@cms-sw/core", core-signer, `))
		w.say("member", "+1")
		w.say("coordinator", "+1")
		w.say("core-signer", "please test")
		w.finish(true)
		w.wantMerge(true)
		return w
	}
	w := ready()
	w.teamsDown = true
	w.wantMerge(false)
	w.wantLabels("core-approved")
	if !slices.ContainsFunc(w.view().Blockers, func(b labels.Blocker) bool { return b.Kind == labels.BlockedByRecheck }) {
		t.Errorf("nothing says why it waits: %+v", w.view().Blockers)
	}
	w.teamsDown = false
	w.wait(15)
	w.wantMerge(true)

	w = ready()
	w.teamsEmpty = true
	w.wantMerge(false)
	w.wantLabels("core-pending")
}

func TestAnAutomaticOverrideEndsWithItsRule(t *testing.T) {
	w := opened(t, cms(t, "\npipelines:", "\naccept_ib_failures: true\npipelines:"))
	w.say("core-signer", "please test")
	w.deliver(labels.RunEnded{Run: 1, Round: 1, AlsoInIB: true})
	w.wantLabels("tests-approved")
	w.policy = cms(t)
	w.deliver(labels.Reloaded{})
	w.wantLabels("tests-rejected")
}

func TestAHarmlessReloadDuringTheRecheckStopsNoMerge(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.say("coordinator", "+1")
	w.say("core-signer", "please test")
	// GitHub has yet to answer when the last blocker goes.
	w.apply(labels.Refresh{})
	w.apply(labels.RunEnded{Run: 1, Round: 1, Passed: true})
	w.deliver(labels.Reloaded{}, labels.Tick{})
	w.wantMerge(true)
}
