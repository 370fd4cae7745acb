package adopt_test

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var withoutCMSBot = strings.Replace(harness.Adoptable, "cms_bot: {account: old-bot}\n", "", 1)

func TestASecondAdoptionKeepsWhatTheBotItselfDecided(t *testing.T) {
	w := newTakeover(t)
	pushed, squashed, retested, unseen := w.ReadyPull("orp"), w.ReadyPull("orp"), w.ReadyPull("orp"), w.ReadyPull("orp")
	pushed.ReportAsCMSBot("bot/N/ack success")
	retested.BuildAsJenkins("amd64", "required")
	retested.ReportAsCMSBot("cms/N/amd64/unittest success")
	w.Adopt()
	pushLater(pushed, "kernels/a.cu")
	must.Get(squashed.ForcePush(fakegithub.Change{}))
	retested.Say("core-signer", "please test")
	w.EndJob("broken")
	w.RunUntilIdle()

	w.ReloadWith(harness.Adoptable + "shadow: true\n")
	pushLater(unseen, "src/a.cc")
	w.RunUntilIdle()
	w.ReloadWith(harness.Adoptable)
	w.Adopt()
	pushed.ExpectLabels("core-approved gpu-pending orp-pending pending-signatures tests-pending")
	squashed.ExpectLabels("core-approved fully-signed gpu-approved orp-pending tests-pending")
	expectTestLabels(retested, "tests-rejected")
	unseen.ExpectLabels("core-pending gpu-pending orp-pending pending-signatures tests-pending")
}

func TestAReplicaThatStillHasShadowLeavesAnAdoptionAlone(t *testing.T) {
	harness.OnBothDatabases(t, harness.Adoptable+"shadow: true\n", func(world *harness.World) {
		w := harness.AsTakeover(world)
		stale := w.AddReplica()
		pull := w.ReadyPull("orp")
		w.RunUntilIdle()
		w.ReloadWith(harness.Adoptable)
		w.BeginAdoption()
		signed := pull.Write("coordinator", "+1")
		w.Deliver()

		w.Contains(stale.Sweep(w.Context()).Error(), "still has it in shadow")
		for _, lane := range []store.LaneKind{store.InboxLane, store.OutboxLane} {
			_, err := stale.Step(w.Context())
			w.Equal("whether it refuses the "+string(lane), err != nil, true)
			w.Advance(time.Minute)
			w.ReconcileOnly()
		}
		w.Wait(time.Minute)
		pull.ExpectReaction(signed, "+1")
		pull.ExpectState("merged")
	})
}

func TestRemovingCMSBotTooEarlyLosesNoSignature(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	w.BeginAdoption()
	w.AllowErrors = true
	w.Restart(withoutCMSBot)
	w.Sweep()
	expectQuiet(w, pull)
	w.Restart(harness.Adoptable)
	w.Wait(time.Minute)
	w.Equal("state", adoptionOf(w, pull, "").State, api.AdoptionDone)
	pull.ExpectLabels("core-approved fully-signed gpu-approved orp-pending tests-approved")
}

func TestCommandsAreNotJudgedAgainWhenCMSBotReturnsToTheConfiguration(t *testing.T) {
	w := newTakeover(t)
	pull := w.OldPull("main", "src/a.cc")
	w.OK(pull.Close("contributor"))
	w.RunUntilIdle()
	w.Adopt()
	w.Restart(withoutCMSBot)
	w.Advance(time.Minute)
	w.OK(pull.Reopen("contributor"))
	pull.Say("core-signer", "please test")
	w.EndJob("")
	w.RunUntilIdle()
	w.Restart(harness.Adoptable)
	w.Sweep()
	w.ExpectNoJob()
	expectTestLabels(pull, "tests-approved")
}

func TestALabelOfCMSBotsAfterTheAdoptionIsLogged(t *testing.T) {
	w := harness.AsTakeover(harness.New(t, harness.Adoptable, harness.WithLogs(zap.WarnLevel)))
	pull := w.ReadyPull("orp")
	w.Adopt()
	warnings := func() int { return w.Logs.FilterMessageSnippet("cms-bot has changed a label").Len() }
	w.Equal("warnings", warnings(), 0)
	w.Advance(time.Minute)
	w.OK(pull.AddLabels(harness.CMSBot, "urgent"))
	w.RunUntilIdle()
	w.Equal("warnings", warnings(), 1)
}
