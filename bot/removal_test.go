package bot

import (
	"testing"
	"time"
)

func (w *world) bringBack() {
	w.Helper()
	w.wait(time.Hour)
	w.installation.AddRepo(w.repo)
	w.settle()
	w.sweep()
}

func TestReturningRepositoryIsRepaired(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openTested()
		before := pull.status()
		id := pull.write("core-signer", "+1")
		w.reconcileOnly()
		w.installation.RemoveRepo(w.repo)
		w.settle()
		pull.expectLabels("core-pending pending-signatures tests-approved")

		w.bringBack()
		pull.expectLabels("core-approved fully-signed tests-approved")
		pull.expectCheck("success")
		w.equal("the status has changed", pull.status() != before, true)
		pull.expectReaction(id, "")
	})
}

func TestRunThatEndsWhileItsRepositoryIsAwayIsReported(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		pull.say("core-signer", "please test")
		job := w.takeJob()
		w.settle()
		w.installation.RemoveRepo(w.repo)
		w.settle()
		w.finish(job, "")
		w.settle()

		w.bringBack()
		pull.expectLabels("core-pending pending-signatures tests-approved")
		pull.only("result")
	})
}

func TestRepairDoesNotMergePastAnUnheardCommand(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openPull()
	pull.say("core-signer", "please test")
	job := w.takeJob()
	pull.say("core-signer", "+1")
	w.installation.RemoveRepo(w.repo)
	w.settle()
	pull.say("core-signer", "assign gpu")
	w.finish(job, "")
	w.settle()

	w.bringBack()
	w.sweep()
	pull.expectLabels("core-approved fully-signed tests-approved")
	pull.expectState("open")
	pull.say("core-signer", "merge")
	pull.expectState("merged")
}

func TestVetoesWrittenWhileARepositoryWasAwayCount(t *testing.T) {
	t.Parallel()
	for name, firstNews := range map[string]func(thread){
		"nothing":  func(thread) {},
		"an event": func(pull thread) { pull.Edit("contributor", "Another title", "") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, manual)
			held, rejected := w.openTested(), w.openTested()
			held.say("core-signer", "+1")
			held.expectCheck("success")
			w.installation.RemoveRepo(w.repo)
			w.settle()
			held.say("gpu-signer", "hold")
			rejected.say("core-signer", "-1")
			rejected.say("core-signer", "+1")
			w.wait(time.Hour)

			w.installation.AddRepo(w.repo)
			w.advance(time.Second)
			firstNews(held)
			w.settle()
			held.expectLabels("core-approved hold pending-signatures tests-approved")
			held.expectCheck("in_progress")
			rejected.expectLabels("core-rejected pending-signatures tests-approved")
		})
	}
}
