package labels_test

import (
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

// withTeamsDown returns a pull request whose dqm signers are a team that cannot be read.
func withTeamsDown(t *testing.T) *world {
	t.Helper()
	w := opened(t, cms(t, "signers: [multi-signer]", `signers: ["@cms-sw/dqm"]`))
	w.teamsDown = true
	return w
}

func TestAFailedLookUpOnlyDelays(t *testing.T) {
	w := withTeamsDown(t)
	enable, test := w.say("member", "enable threading"), w.say("member", "please test")
	outsider := w.say("guest", "please test")
	w.wantVerdict(w.say("core-signer", "+core"), labels.Done)
	w.wait(3600)
	for _, c := range []labels.Comment{enable, test, outsider} {
		w.wantVerdict(c, labels.Waiting)
	}
	w.wantRuns(0)

	w.teamsDown = false
	w.wait(600)
	w.wantVerdict(test, labels.Done)
	w.wantVerdict(outsider, labels.Refused)
	if runs := w.view().Runs; len(runs) != 1 || len(runs[0].Enabled) != 1 {
		t.Errorf("runs = %+v, want one with threading", runs)
	}
}

func TestADelayedRequestDoesNotRunALaterPush(t *testing.T) {
	w := withTeamsDown(t)
	c := w.say("member", "please test")
	w.wait(1)
	w.push(author, tree{coreFile: "2"})
	w.teamsDown = false
	w.wait(60)
	w.wait(60)
	w.wantVerdict(c, labels.Refused)
	w.wantRuns(0)
}

func TestMergeWaitsOnlyForDelayedCommandsThatCouldStopIt(t *testing.T) {
	for body, merges := range map[string]bool{"+1": true, "hold": false} {
		w := withTeamsDown(t)
		w.say("release-manager", "merge")
		w.say("guest", body)
		w.wantMerge(merges)
	}
}

func TestOnlySoManyCommandsWait(t *testing.T) {
	w := withTeamsDown(t)
	for range 20 {
		w.wantVerdict(w.say("guest", "please test"), labels.Waiting)
	}
	w.wantVerdict(w.say("guest", "please test"), labels.Refused)
}

func TestAnExpiredWaitSchedulesNoTick(t *testing.T) {
	w := withTeamsDown(t)
	earlier := w.write("member", "hold")
	later := w.write("member", "urgent")
	later.ThreadComments = 0
	w.deliver(later)
	w.wait(5)
	w.deliver(earlier)
	for range 20 {
		if w.wait(10); !w.view().WakeAt.After(w.now) {
			t.Fatalf("at %v it asks to be woken at %v", w.now, w.view().WakeAt)
		}
	}
}

func TestAReloadStartsNoRunAndJudgesNothingAgain(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.say("guest", "please test")
	w.policy = cms(t, "[core-signer, ", "[guest, core-signer, ", "require_precheck: false", "require_precheck: true")
	w.deliver(labels.Reloaded{})
	w.deliver(labels.Refresh{})
	w.wantRuns(0)
	w.wantLabels("core-approved", "tests-pending", "code-checks-pending")
}

func TestAReloadDoesNotExtendASignatureToNewFiles(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.deliver(w.push(author, tree{recoFile: "1"}))
	w.wantLabels("core-approved")
	w.policy = cms(t, "paths: [FWCore/Framework, ", "paths: [RecoMuon/MuonSeed, FWCore/Framework, ")
	w.deliver(labels.Reloaded{})
	w.wantLabels("core-pending")
}
