package bot

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestMergeWaitsForItsCompanion(t *testing.T) {
	t.Parallel()
	for name, repo := range map[string]string{"served": "acme/tools", "not served": "acme/extras", "no App": "vendor/library"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, automatic+"linkable_owners: [vendor]\n")
			companion, pull := w.propose(w.createRepo(repo, false), fakegithub.NewPull{}), w.openPull()
			pull.say("core-signer", "please test with "+repo+"#1")
			w.endJob("")
			pull.say("core-signer", "+1")
			pull.expectState("open")
			w.contains(pull.status(), companion.View().Head[:7])
			if name == "served" {
				w.contains(companion.only("linked-reminder").Body, "acme/widgets#1")
			}
			w.ok(companion.Merge("maintainer", ""))
			if w.wait(time.Second); name == "no App" {
				w.advance(watchEvery)
				w.sweep()
			}
			pull.expectState("merged")
		})
	}
}

func TestBackportHearsOfItsOriginal(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		original, backport := w.openPull(), w.openPull()
		backport.say("contributor", "backport of #1")
		backport.expectLabels("backport core-pending pending-signatures tests-pending")
		original.say("core-signer", "merge")
		backport.expectLabels("backport-ok core-pending pending-signatures tests-pending")
	})
}

func TestPrivateCompanionLooksLikeNone(t *testing.T) {
	w := newWorld(t, manual)
	tools := w.createRepo("acme/tools", true)
	tools.SetCollaborator("core-signer", fakegithub.Write)
	w.propose(tools, fakegithub.NewPull{})
	var replies []string
	for _, name := range []string{"acme/tools#1", "acme/tools#2"} {
		pull := w.openPull()
		pull.expectReaction(pull.say("core-signer", "please test with "+name), "-1")
		reply, _, _ := strings.Cut(pull.only("reply").Body, "<!--")
		replies = append(replies, strings.ReplaceAll(reply, name, ""))
	}
	w.equal("the reply", replies[0], replies[1])
	w.equal("a job waits", w.takeJob() != nil, false)
}
