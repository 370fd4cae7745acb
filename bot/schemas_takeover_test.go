package bot

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// savedSpool is in the saved configuration, and is replaced before anything is sent.
const savedSpool = "/nonexistent/spool"

// takeoverPolicy has one repository that keeps Jenkins, and one in shadow.
var takeoverPolicy = strings.NewReplacer(
	"repositories: [acme/widgets]", "repositories: {acme/widgets: {}, acme/tools: {shadow: true}}",
	"default: {stages: {build: make}}", "default: {jenkins: {directory: "+savedSpool+"}}",
).Replace(adoptable) + "pacing: {per_minute: 6000, per_hour: 100000}\n"

// playTakeover leaves adopted facts, a followed run, an unsent request to Jenkins and a comparison.
// Threads are adopted in any order, so nothing may depend on the ids of the bot's comments.
func (w *world) playTakeover() (keepsake, func(keepsake)) {
	old := asTakeover(w)
	shadowed := w.propose(w.createRepo("acme/tools", false), fakegithub.NewPull{})
	shadowed.labelAsCMSBot("core-approved")
	ready, held, running, asked := old.ready("orp"), old.old("main", "src/b.cc"), old.old("main", "src/c.cc"), old.old("main", "src/d.cc")
	held.write("holder", "hold")
	held.labelAsCMSBot("core-pending hold")
	running.handOverAsCMSBot("please test")
	running.buildAsJenkins("amd64", "required")
	running.labelAsCMSBot("core-pending tests-started")
	old.adopt()
	w.wait(followEvery)
	asked.write("core-signer", "please test")
	w.reconcileOnly()

	return keepsake{}, func(keepsake) {
		spool := w.TempDir()
		w.restart(strings.Replace(takeoverPolicy, savedSpool, spool, 1))
		w.settle()
		w.equal("requests to Jenkins", len(must(filepath.Glob(filepath.Join(spool, fmt.Sprintf("trigger-tests-*-%d.properties", asked.Number()))))), 1)
		running.reportAsCMSBot("cms/N/amd64/unittest success")
		w.wait(settleTime + followEvery)
		running.expectLabel("tests-approved")
		held.expectLabel("hold")
		held.expectReaction(held.say("holder", "unhold"), "+1")
		ready.say("coordinator", "+1")
		ready.expectState("merged")
		w.contains(w.browser().get("/api/v1/shadow").Body.String(), `"as_found":[1]`)
		w.equal("comments in shadow", len(shadowed.Comments()), 0)
	}
}
