package labels_test

import (
	"regexp"
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

// storeAsTheFirstRelease takes out of the state what that did not store.
func (w *world) storeAsTheFirstRelease() {
	newer := regexp.MustCompile(`,"(owned":true|owners":\[[^\]]*\]|recheck":\{[^}]*\})`)
	w.state = decode(w.tb, newer.ReplaceAll(encode(w.tb, w.state), nil))
}

func TestAPolicyThatChangesWithTheUpgradeClearsNothing(t *testing.T) {
	for word, want := range map[string]string{"Not yet.": "core-approved", "-1": "core-rejected"} {
		t.Run(word, func(t *testing.T) {
			w := opened(t, cms(t, "\ncategories:\n", "\ncategories:\n  extra: {signers: [extra-signer], paths: [FWCore/Framework]}\n"))
			w.say("extra-signer", word)
			w.say("core-signer", "+1")
			w.say("coordinator", "+1")
			w.say("core-signer", "please test")
			w.finish(true)
			w.storeAsTheFirstRelease()
			w.policy = cms(t)
			w.deliver(labels.Reloaded{}, labels.Tick{})
			w.wantLabels(want)
			w.wantMerge(false)
		})
	}
}

func TestAnUpgradeAloneStopsNoMerge(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.say("coordinator", "+1")
	w.say("core-signer", "please test")
	w.finish(true)
	w.storeAsTheFirstRelease()
	w.deliver(labels.Reloaded{}, labels.Tick{})
	w.wantMerge(true)
}

func TestARestoreKeepsTheHoldOfSomeoneWhoHasLostTheRight(t *testing.T) {
	w := opened(t, cms(t))
	hold := w.write("former-signer", "hold")
	w.reactions = map[labels.Source]labels.Verdict{{Origin: labels.FromComment, ID: hold.ID}: labels.Done}
	w.wait(60)
	w.deliver(labels.Restored{At: w.now})
	w.wantLabels("hold")
}

func TestTheLastBlockerGoingFindsAMissedDismissal(t *testing.T) {
	w := newWorld(t, minimal(t), "main", tree{"src/a.c": "1"})
	w.deliver(w.event(labels.Opened, author))
	w.wait(60)
	w.deliver(w.review("maintainer", labels.ReviewApproved))
	w.say("maintainer", "please test")
	w.reviews[0].State = labels.ReviewDismissed
	w.finish(true)
	w.wantLabels("core-pending", "tests-approved")
}

func TestARequestThatWaitedLongDoesNotMergeOnItsOldBase(t *testing.T) {
	for name, c := range map[string]struct {
		answer labels.Fact
		base   string
		runs   int
	}{
		"renewed":    {labels.BaseTip{Branch: "master", Commit: "moved"}, "moved", 2},
		"unanswered": {labels.LookupFailed{Reason: "timed out"}, "tip", 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cms(t), "master", tree{coreFile: "1"})
			w.deliver(w.event(labels.Opened, author))
			w.wait(60)
			w.say("core-signer", "+1")
			w.say("coordinator", "+1")
			w.say("core-signer", "please test")
			w.wait(30 * 24 * 3600)
			w.tip = "moved"
			w.apply(labels.RunEnded{Run: 1, Round: 1, Passed: true})
			w.apply(labels.Jobs{Run: 1, Covered: w.jobs(1)})
			w.deliver(c.answer)
			if got := effectsOf[labels.StartRun](w)[1].Run.BaseTip; got != c.base {
				t.Errorf("it started on %s, want %s", got, c.base)
			}
			w.finish(true)
			w.wantRuns(c.runs)
		})
	}
}
