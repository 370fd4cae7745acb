package upkeep_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestARestoreDoesNotRepeatTheWritesThatWerePending(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		closed, held := w.OpenPull(), w.OpenPull()
		closed.Write("core-signer", "close")
		held.Write("core-signer", "hold")
		w.ReconcileOnly()
		restore := w.BackUp()
		w.RunUntilIdle()
		closed.ExpectState("closed")
		w.Advance(time.Minute)
		w.OK(closed.Reopen(fakegithub.AdminLogin))
		w.RunUntilIdle()
		for range 2 {
			restore()
			w.Sweep()
			closed.ExpectState("open")
			held.OnlyComment("hold")
			held.ExpectLabels("core-pending hold pending-signatures tests-pending")
		}
	})
}

func TestARestoreShowsNoOutdatedCheck(t *testing.T) {
	w := harness.New(t, harness.Manual)
	vetoed, lost := w.OpenTested(), w.OpenPull()
	vetoed.Write("core-signer", "+1")
	w.ReconcileOnly()
	restore := w.BackUp()
	w.RunUntilIdle()
	vetoed.Say("core-signer", "hold")
	// The database will not have the run that made this one green.
	lost.Say("core-signer", "+1")
	lost.Say("core-signer", "please test")
	w.EndJob("")
	w.RunUntilIdle()
	lost.ExpectCheck("success")
	before := len(vetoed.CheckRuns())

	restore()
	w.RunUntilIdle()
	for _, run := range vetoed.CheckRuns()[before-1:] {
		w.Equal("a check after the hold is green", run.Conclusion == "success", false)
	}
	lost.ExpectCheck("in_progress")
	w.ExpectAbsent(strings.Join(lost.View().Labels, " "), "tests-approved")
}

func TestARestorePostsNoCommentTwice(t *testing.T) {
	w := harness.New(t, harness.Manual)
	tested := w.OpenStarted()
	w.EndJob("")
	restore := w.BackUp()
	newer := w.OpenPull()
	tested.OnlyComment("result")
	restore()
	w.Sweep()
	tested.OnlyComment("result")
	newer.OnlyComment("welcome")
	newer.Say("core-signer", "hold")
	w.Contains(newer.StatusComment(), "On hold")

	tested.Say("core-signer", "please test")
	w.EndJob("")
	w.RunUntilIdle()
	w.Equal("results", len(tested.BotComments("result")), 2)
}

func TestARestoreEndsLeasesAndSessions(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	private := w.CreateRepo("acme/tools", true)
	private.SetCollaborator("core-signer", fakegithub.Read)
	w.Propose(private, fakegithub.NewPull{})
	w.Sweep()
	reader := w.Browser()
	reader.Header.Set("Cookie", w.SignIn("core-signer").Jar.Cookies(must.Get(url.Parse(harness.PublicURL)))[0].String())
	w.Equal("the signed-in reader's page", reader.Get("/threads/acme/tools/1").Code, http.StatusOK)
	pull := w.OpenStarted()
	job := w.TakeJob()

	w.BackUp()()
	w.Equal("a page that may have turned private", w.Browser().Get("/threads/acme/widgets/1").Code, http.StatusNotFound)
	w.Sweep()
	w.Equal("a page that has not", w.Browser().Get("/threads/acme/widgets/1").Code, http.StatusOK)
	w.Equal("the reader's page", reader.Get("/threads/acme/tools/1").Code, http.StatusNotFound)
	err := w.Runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)})
	w.Equal("the lease is lost", errors.Is(err, protocol.ErrLeaseLost), true)
	w.Tick()
	w.EndJob("")
	w.RunUntilIdle()
	w.Contains(strings.Join(pull.View().Labels, " "), "tests-approved")
}

func TestARestoreStartsAndTagsNoBuildAgain(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild("tag: true, "+harness.TwiceDaily), func(w *harness.World) {
		w.RunSchedules(0)
		w.RequestBuild()
		w.OK(w.Work(w.Claim(store.BuildLane)))
		w.Advance(time.Minute)
		w.RequestBuild()
		restore := w.BackUp()
		w.PushTo(w.Repo)
		w.RunSchedules(time.Hour)
		w.ExpectBuilds("02-1000 running", "02-1001 running", "02-1100 running")

		restore()
		mark := w.RequestCount()
		w.RunSchedules(0)
		w.Equal("the pending tag", w.ExpectBuilds("02-1000 running", "02-1001 skipped")[0].Commits[0].Tag, ib.TagRefused)
		w.Equal("tags", w.CountRequests(mark, http.MethodPost, "/refs"), 0)
		w.RunSchedules(12 * time.Hour)
		w.ExpectBuilds("02-1000 running", "02-1001 skipped", "02-2300 running")
	})
}

func TestARestoreOpensNoSecondIssue(t *testing.T) {
	w := harness.New(t, harness.WithBuild("open_issue: true"))
	w.BuildWith("a", "")
	restore := w.BackUp()
	w.PushTo(w.Repo)
	w.BuildWith("", "a")
	w.ExpectOwnIssues("open")
	restore()
	w.BuildWith("", "a")
	w.ExpectOwnIssues("open")
	w.BuildWith("a", "")
	w.ExpectOwnIssues("closed")
}

func TestARestoreAsksForNoOldDelivery(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.Redeliver()
	restore := w.BackUp()
	// It was stored, though its answer was lost.
	w.PostWebhook(w.FailDeliveries(1, func() { pull.Write("contributor", "One.") })[0])
	restore()
	w.Equal("deliveries asked for", len(w.Redeliver()), 0)
	w.FailDeliveries(1, func() { pull.Write("contributor", "Two.") })
	w.Equal("a later one", len(w.Redeliver()), 1)
}

func TestGreenFromAfterTheBackupIsTakenAwayFirst(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pushed := w.OpenPull()
		restore := w.BackUp()
		pushed.PushChange()
		w.Wait(time.Minute)
		pushed.Say("core-signer", "please test")
		w.EndJob("")
		pushed.Say("core-signer", "+1")
		pushed.ExpectCheck("success")
		opened := w.OpenGreen()
		restore()
		w.FailRequests("POST", "/labels")
		w.FailRequests("PUT", "/labels")
		w.FailRequests("DELETE", "")
		w.Sweep()
		for _, pull := range []harness.Thread{pushed, opened} {
			pull.Write("core-signer", "hold")
			w.Equal("green for", pull.GreenFor(), time.Duration(0))
		}
	})
}

func TestARestoreGivesALoginsRightsToNoFormerOwner(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		restore := w.BackUp()
		w.OK(w.GitHub.RenameUser("gpu-signer", "former-signer"))
		w.Restart(strings.Replace(harness.Manual, "gpu-signer", "core-signer", 1))
		w.Restart(harness.Manual)
		restore()
		w.Advance(time.Minute)
		pull.ExpectReaction(pull.Say("former-signer", "hold"), "-1")
		pull.ExpectReaction(pull.Say("gpu-signer", "hold"), "+1")
	})
}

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
