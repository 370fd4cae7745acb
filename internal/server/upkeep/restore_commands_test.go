package upkeep_test

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestCommandsSinceABackupCountButDoNotActAgain(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		restore := w.BackUp()
		pull.Say("core-signer", "close")
		w.Advance(time.Minute)
		w.OK(pull.Reopen(fakegithub.AdminLogin))
		for _, text := range []string{"hold", "status", "+1", "please test", "assign gpu", "plese test"} {
			pull.Say("core-signer", text)
		}
		pull.Say("contributor", "merge")
		comments := len(pull.Comments())

		restore()
		w.Sweep()
		pull.ExpectState("open")
		pull.ExpectLabels("core-approved gpu-pending hold pending-signatures tests-pending")
		w.Equal("comments", len(pull.Comments()), comments)

		pull.Say("core-signer", "close")
		pull.ExpectState("closed")
	})
}

func TestAMergeThatWasRefusedIsNotCarriedOutAfterARestore(t *testing.T) {
	for _, beforeBackup := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			w.GitHub.FailNext("PUT", "/merge", fakegithub.Fault{Status: 405, Message: "Not now."})
			if beforeBackup {
				pull.Write("core-signer", "merge")
				w.ReconcileOnly()
			}
			restore := w.BackUp()
			if !beforeBackup {
				pull.Write("core-signer", "merge")
			}
			w.RunUntilIdle()
			restore()
			w.Sweep()
			w.Equal("merge calls", w.CountRequests(0, "PUT", "/merge"), 1)
		})
	}
}

func TestARestoreDoesNotBringBackAPassThatALaterRunReplaced(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	restore := w.BackUp()
	pull.Say("core-signer", "please test")
	w.EndJob("a test failed")
	pull.Say("core-signer", "+1")
	restore()
	w.Sweep()
	pull.ExpectState("open")
	pull.ExpectLabels("core-approved fully-signed tests-pending")
}

func TestCommandsThatNobodyAnsweredBeforeARestoreAreAnswered(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	restore := w.BackUp()
	request, closing := pull.Write("core-signer", "please test"), pull.Write("core-signer", "close")
	w.GitHub.TakeDeliveries()
	restore()
	w.Sweep()
	pull.ExpectReaction(request, "+1")
	pull.ExpectLabels("core-pending pending-signatures tests-started")
	pull.ExpectReaction(closing, "-1")
	pull.ExpectState("open")
	w.Contains(pull.OnlyComment(wording.KindReply).Body, "write it again")
}

func TestAThreadOpenedAfterARestoreIsWelcomed(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.BackUp()()
	w.Sweep()
	w.OpenPull().OnlyComment("welcome")
}

func TestARestoreLeavesTheRecordOfWhatWasMergedSince(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	pull.Say("core-signer", "-1")
	restore := w.BackUp()
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
	status := pull.OnlyComment(wording.KindStatus).Body
	restore()
	w.Sweep()
	pull.ExpectLabels("core-approved fully-signed tests-approved")
	w.Equal("the status comment", pull.OnlyComment(wording.KindStatus).Body, status)
}
