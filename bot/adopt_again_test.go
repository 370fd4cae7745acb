package bot

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

var withoutCMSBot = strings.Replace(adoptable, "cms_bot: {account: old-bot}\n", "", 1)

func TestASecondAdoptionKeepsWhatTheBotItselfDecided(t *testing.T) {
	w := newTakeover(t)
	pushed, squashed, retested, unseen := w.ready("orp"), w.ready("orp"), w.ready("orp"), w.ready("orp")
	pushed.reportAsCMSBot("bot/N/ack success")
	retested.buildAsJenkins("amd64", "required")
	retested.reportAsCMSBot("cms/N/amd64/unittest success")
	w.adopt()
	pushed.pushLater("kernels/a.cu")
	must(squashed.ForcePush(fakegithub.Change{}))
	retested.say("core-signer", "please test")
	w.endJob("broken")
	w.settle()

	w.reloadWith(adoptable + "shadow: true\n")
	unseen.pushLater("src/a.cc")
	w.settle()
	w.reloadWith(adoptable)
	w.adopt()
	pushed.expectLabels("core-approved gpu-pending orp-pending pending-signatures tests-pending")
	squashed.expectLabels("core-approved fully-signed gpu-approved orp-pending tests-pending")
	retested.expectTestLabels("tests-rejected")
	unseen.expectLabels("core-pending gpu-pending orp-pending pending-signatures tests-pending")
}

func TestAReplicaThatStillHasShadowLeavesAnAdoptionAlone(t *testing.T) {
	onBothDatabases(t, adoptable+"shadow: true\n", func(world *world) {
		w := asTakeover(world)
		stale := must(New(w.Context(), w.options))
		defer func() { w.ok(stale.Close()) }()
		pull := w.ready("orp")
		w.settle()
		w.reloadWith(adoptable)
		w.begin()
		signed := pull.write("coordinator", "+1")
		w.deliver()

		w.contains(stale.Sweep(w.Context()).Error(), "still has it in shadow")
		for _, lane := range []store.LaneKind{store.InboxLane, store.OutboxLane} {
			_, err := stale.Step(w.Context())
			w.equal("whether it refuses the "+string(lane), err != nil, true)
			w.advance(time.Minute)
			w.reconcileOnly()
		}
		w.wait(time.Minute)
		pull.expectReaction(signed, "+1")
		pull.expectState("merged")
	})
}

func TestRemovingCMSBotTooEarlyLosesNoSignature(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	w.begin()
	w.troubled = true
	w.restart(withoutCMSBot)
	w.sweep()
	w.expectQuiet(pull)
	w.restart(adoptable)
	w.wait(time.Minute)
	w.equal("state", w.report(pull, "").State, api.AdoptionDone)
	pull.expectLabels("core-approved fully-signed gpu-approved orp-pending tests-approved")
}

func TestCommandsAreNotJudgedAgainWhenCMSBotReturnsToTheConfiguration(t *testing.T) {
	w := newTakeover(t)
	pull := w.old("main", "src/a.cc")
	w.ok(pull.Close("contributor"))
	w.settle()
	w.adopt()
	w.restart(withoutCMSBot)
	w.advance(time.Minute)
	w.ok(pull.Reopen("contributor"))
	pull.say("core-signer", "please test")
	w.endJob("")
	w.settle()
	w.restart(adoptable)
	w.sweep()
	w.equal("whether a job waits", w.takeJob() != nil, false)
	pull.expectTestLabels("tests-approved")
}

func TestALabelOfCMSBotsAfterTheAdoptionIsLogged(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	w := asTakeover(newWorld(t, adoptable, func(w *world) { w.options.Logger = zap.New(core) }))
	pull := w.ready("orp")
	w.adopt()
	warnings := func() int { return logs.FilterMessageSnippet("cms-bot has changed a label").Len() }
	w.equal("warnings", warnings(), 0)
	w.advance(time.Minute)
	w.ok(pull.AddLabels(formerBot, "urgent"))
	w.settle()
	w.equal("warnings", warnings(), 1)
}
