package thread_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestMergeWaitsForItsCompanion(t *testing.T) {
	t.Parallel()
	for name, repo := range map[string]string{"served": "acme/tools", "not served": "acme/extras", "no App": "vendor/library"} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic+"linkable_owners: [vendor]\n")
			companion, pull := w.Propose(w.CreateRepo(repo, false), fakegithub.NewPull{}), w.OpenPull()
			pull.Say("core-signer", "please test with "+repo+"#1")
			w.EndJob("")
			pull.Say("core-signer", "+1")
			pull.ExpectState("open")
			w.Contains(pull.StatusComment(), companion.View().Head[:7])
			if name == "served" {
				w.Contains(companion.OnlyComment("linked-reminder").Body, "acme/widgets#1")
			}
			w.OK(companion.Merge("maintainer", ""))
			if w.Wait(time.Second); name == "no App" {
				w.Advance(time.Hour)
				w.Sweep()
			}
			pull.ExpectState("merged")
		})
	}
}

func TestBackportHearsOfItsOriginal(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		original, backport := w.OpenPull(), w.OpenPull()
		backport.Say("contributor", "backport of #1")
		backport.ExpectLabels("backport core-pending pending-signatures tests-pending")
		original.Say("core-signer", "merge")
		backport.ExpectLabels("backport-ok core-pending pending-signatures tests-pending")
	})
}

func TestPrivateCompanionLooksLikeNone(t *testing.T) {
	w := harness.New(t, harness.Manual)
	tools := w.CreateRepo("acme/tools", true)
	tools.SetCollaborator("core-signer", fakegithub.Write)
	w.Propose(tools, fakegithub.NewPull{})
	var replies []string
	for _, name := range []string{"acme/tools#1", "acme/tools#2"} {
		pull := w.OpenPull()
		pull.ExpectReaction(pull.Say("core-signer", "please test with "+name), "-1")
		reply, _, _ := strings.Cut(pull.OnlyComment("reply").Body, "<!--")
		replies = append(replies, strings.ReplaceAll(reply, name, ""))
	}
	w.Equal("the reply", replies[0], replies[1])
	w.ExpectNoJob()
}
