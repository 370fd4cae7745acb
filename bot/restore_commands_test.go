package bot

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestCommandsSinceABackupCountButDoNotActAgain(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		restore := w.backUp()
		pull.say("core-signer", "close")
		w.advance(time.Minute)
		w.ok(pull.Reopen(fakegithub.AdminLogin))
		for _, text := range []string{"hold", "status", "+1", "please test", "assign gpu", "plese test"} {
			pull.say("core-signer", text)
		}
		pull.say("contributor", "merge")
		comments := len(pull.Comments())

		restore()
		w.sweep()
		pull.expectState("open")
		pull.expectLabels("core-approved gpu-pending hold pending-signatures tests-pending")
		w.equal("comments", len(pull.Comments()), comments)

		pull.say("core-signer", "close")
		pull.expectState("closed")
	})
}

func TestAMergeThatWasRefusedIsNotCarriedOutAfterARestore(t *testing.T) {
	for _, beforeBackup := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			w := newWorld(t, manual)
			pull := w.openPull()
			w.github.FailNext("PUT", "/merge", fakegithub.Fault{Status: 405, Message: "Not now."})
			if beforeBackup {
				pull.write("core-signer", "merge")
				w.reconcileOnly()
			}
			restore := w.backUp()
			if !beforeBackup {
				pull.write("core-signer", "merge")
			}
			w.settle()
			restore()
			w.sweep()
			w.equal("merge calls", w.requests(0, "PUT", "/merge"), 1)
		})
	}
}

func TestARestoreDoesNotBringBackAPassThatALaterRunReplaced(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	restore := w.backUp()
	pull.say("core-signer", "please test")
	w.endJob("a test failed")
	pull.say("core-signer", "+1")
	restore()
	w.sweep()
	pull.expectState("open")
	pull.expectLabels("core-approved fully-signed tests-pending")
}

func TestCommandsThatNobodyAnsweredBeforeARestoreAreAnswered(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	restore := w.backUp()
	request, closing := pull.write("core-signer", "please test"), pull.write("core-signer", "close")
	w.github.TakeDeliveries()
	restore()
	w.sweep()
	pull.expectReaction(request, "+1")
	pull.expectLabels("core-pending pending-signatures tests-started")
	pull.expectReaction(closing, "-1")
	pull.expectState("open")
	w.contains(pull.only(wording.KindReply).Body, "write it again")
}

func TestAThreadOpenedAfterARestoreIsWelcomed(t *testing.T) {
	w := newWorld(t, manual)
	w.backUp()()
	w.sweep()
	w.openPull().only("welcome")
}

func TestARestoreLeavesTheRecordOfWhatWasMergedSince(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	pull.say("core-signer", "-1")
	restore := w.backUp()
	pull.say("core-signer", "+1")
	pull.expectState("merged")
	status := pull.only(wording.KindStatus).Body
	restore()
	w.sweep()
	pull.expectLabels("core-approved fully-signed tests-approved")
	w.equal("the status comment", pull.only(wording.KindStatus).Body, status)
}
