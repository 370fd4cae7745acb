package bot_test

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// savedSpool is in the saved configuration, and is replaced before anything is sent.
const savedSpool = "/nonexistent/spool"

// takeoverPolicy has one repository that keeps Jenkins, and one in shadow.
var takeoverPolicy = strings.NewReplacer(
	"repositories: [acme/widgets]", "repositories: {acme/widgets: {}, acme/tools: {shadow: true}}",
	"default: {stages: {build: make}}", "default: {jenkins: {directory: "+savedSpool+"}}",
).Replace(harness.Adoptable) + "pacing: {per_minute: 6000, per_hour: 100000}\n"

// playTakeover leaves adopted facts, a followed run, an unsent request to Jenkins and a comparison.
// Threads are adopted in any order, so nothing may depend on the ids of the bot's comments.
func playTakeover(w *harness.World) (savedState, func(savedState)) {
	old := harness.AsTakeover(w)
	shadowed := w.Propose(w.CreateRepo("acme/tools", false), fakegithub.NewPull{})
	shadowed.LabelAsCMSBot("core-approved")
	ready, held, running, asked := old.ReadyPull("orp"), old.OldPull("main", "src/b.cc"), old.OldPull("main", "src/c.cc"), old.OldPull("main", "src/d.cc")
	held.Write("holder", "hold")
	held.LabelAsCMSBot("core-pending hold")
	running.HandOverAsCMSBot("please test")
	running.BuildAsJenkins("amd64", "required")
	running.LabelAsCMSBot("core-pending tests-started")
	old.Adopt()
	w.Wait(harness.FollowEvery)
	asked.Write("core-signer", "please test")
	w.ReconcileOnly()

	return savedState{}, func(savedState) {
		spool := w.TempDir()
		w.Restart(strings.Replace(takeoverPolicy, savedSpool, spool, 1))
		w.RunUntilIdle()
		w.Equal("requests to Jenkins", len(must.Get(filepath.Glob(filepath.Join(spool, fmt.Sprintf("trigger-tests-*-%d.properties", asked.Number()))))), 1)
		running.ReportAsCMSBot("cms/N/amd64/unittest success")
		w.Wait(harness.SettleTime + harness.FollowEvery)
		running.ExpectLabel("tests-approved")
		held.ExpectLabel("hold")
		held.ExpectReaction(held.Say("holder", "unhold"), "+1")
		ready.Say("coordinator", "+1")
		ready.ExpectState("merged")
		w.Contains(w.Browser().Get("/api/v1/shadow").Body.String(), `"as_found":[1]`)
		w.Equal("comments in shadow", len(shadowed.Comments()), 0)
	}
}
