package bot

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// backUp copies the database. The function that it returns follows the steps of a restore, and may be called again.
func (w *world) backUp() (restore func()) {
	w.Helper()
	live, backup := w.options.Database, filepath.Join(w.TempDir(), "backup")
	if store.IsFile(live) {
		w.ok(store.Backup(w.Context(), live, backup, false))
	} else {
		saveDatabase(w, backup)
	}
	return func() {
		w.Helper()
		w.ok(w.bot.Close())
		w.advance(time.Minute)
		if store.IsFile(live) {
			w.ok(errors.Join(os.Remove(live), os.WriteFile(live, must(os.ReadFile(backup)), 0o600)))
		} else {
			w.options.Database = storetest.Postgres(w.T)
			loadDatabase(w, backup, w.options.Database)
		}
		w.bot = must(New(w.Context(), w.options))
		w.advance(time.Second)
	}
}

func TestARestoreDoesNotRepeatTheWritesThatWereOwed(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		closed, held := w.openPull(), w.openPull()
		closed.write("core-signer", "close")
		held.write("core-signer", "hold")
		w.reconcileOnly()
		restore := w.backUp()
		w.settle()
		closed.expectState("closed")
		w.advance(time.Minute)
		w.ok(closed.Reopen(fakegithub.AdminLogin))
		w.settle()
		for range 2 {
			restore()
			w.sweep()
			closed.expectState("open")
			held.only("hold")
			held.expectLabels("core-pending hold pending-signatures tests-pending")
		}
	})
}

func TestARestoreShowsNoOutdatedCheck(t *testing.T) {
	w := newWorld(t, manual)
	vetoed, lost := w.openTested(), w.openPull()
	vetoed.write("core-signer", "+1")
	w.reconcileOnly()
	restore := w.backUp()
	w.settle()
	vetoed.say("core-signer", "hold")
	// The database will not have the run that made this one green.
	lost.say("core-signer", "+1")
	lost.say("core-signer", "please test")
	w.endJob("")
	w.settle()
	lost.expectCheck("success")
	before := len(vetoed.CheckRuns())

	restore()
	w.settle()
	for _, run := range vetoed.CheckRuns()[before-1:] {
		w.equal("a check after the hold is green", run.Conclusion == "success", false)
	}
	lost.expectCheck("in_progress")
	w.expectAbsent(strings.Join(lost.View().Labels, " "), "tests-approved")
}

func TestARestorePostsNoCommentTwice(t *testing.T) {
	w := newWorld(t, manual)
	tested := w.openPull()
	tested.say("core-signer", "please test")
	w.endJob("")
	restore := w.backUp()
	newer := w.openPull()
	tested.only("result")
	restore()
	w.sweep()
	tested.only("result")
	newer.only("welcome")
	newer.say("core-signer", "hold")
	w.contains(newer.status(), "On hold")

	tested.say("core-signer", "please test")
	w.endJob("")
	w.settle()
	w.equal("results", len(tested.botComments("result")), 2)
}

func TestARestoreEndsLeasesAndSessions(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	private := w.createRepo("acme/tools", true)
	private.SetCollaborator("core-signer", fakegithub.Read)
	w.propose(private, fakegithub.NewPull{})
	w.sweep()
	reader := w.browser()
	reader.header.Set("Cookie", w.signIn("core-signer").jar.Cookies(must(url.Parse(publicURL)))[0].String())
	w.equal("the signed-in reader's page", reader.get("/threads/acme/tools/1").Code, http.StatusOK)
	pull := w.openPull()
	pull.say("core-signer", "please test")
	job := w.takeJob()

	w.backUp()()
	w.equal("a page that may have turned private", w.browser().get("/threads/acme/widgets/1").Code, http.StatusNotFound)
	w.sweep()
	w.equal("a page that has not", w.browser().get("/threads/acme/widgets/1").Code, http.StatusOK)
	w.equal("the reader's page", reader.get("/threads/acme/tools/1").Code, http.StatusNotFound)
	err := w.runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)})
	w.equal("the lease is lost", errors.Is(err, protocol.ErrLeaseLost), true)
	w.ok(w.bot.queue.Tick(w.Context()))
	w.endJob("")
	w.settle()
	w.contains(strings.Join(pull.View().Labels, " "), "tests-approved")
}

func TestARestoreAsksJenkinsForNothingAgain(t *testing.T) {
	s := newSite(t, byFiles, "")
	s.openPull().write("core-signer", "please test")
	s.reconcileOnly()
	restore := s.backUp()
	s.settle()
	s.expectFiles(testsFile)
	restore()
	s.sweep()
	s.expectFiles()
	s.expectRun(1, "", "the database was restored")
	s.equal("warnings", s.logs.FilterMessageSnippet("not sending what was owed").Len(), 1)
}

func TestARestoreStartsAndTagsNoBuildAgain(t *testing.T) {
	onBothDatabases(t, building("tag: true, "+twiceDaily), func(w *world) {
		w.passSlots(0)
		w.askForBuild()
		claim, _, err := w.bot.claimDue(w.Context(), store.BuildLane)
		w.ok(errors.Join(err, w.bot.work(w.Context(), *claim)))
		w.advance(time.Minute)
		w.askForBuild()
		restore := w.backUp()
		w.pushTo(w.repo)
		w.passSlots(time.Hour)
		w.expectBuilds("02-1000 running", "02-1001 running", "02-1100 running")

		restore()
		mark := w.mark()
		w.passSlots(0)
		w.equal("the owed tag", w.expectBuilds("02-1000 running", "02-1001 skipped")[0].Commits[0].Tag, ib.TagRefused)
		w.equal("tags", w.requests(mark, http.MethodPost, "/refs"), 0)
		w.passSlots(12 * time.Hour)
		w.expectBuilds("02-1000 running", "02-1001 skipped", "02-2300 running")
	})
}

func TestARestoreOpensNoSecondIssue(t *testing.T) {
	w := newWorld(t, building("open_issue: true"))
	w.buildWith("a", "")
	restore := w.backUp()
	w.pushTo(w.repo)
	w.buildWith("", "a")
	w.expectOwnIssues("open")
	restore()
	w.buildWith("", "a")
	w.expectOwnIssues("open")
	w.buildWith("a", "")
	w.expectOwnIssues("closed")
}

func TestARestoreAsksForNoOldDelivery(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.askAgain()
	restore := w.backUp()
	// It was stored, though its answer was lost.
	w.post(w.failDeliveries(1, func() { pull.write("contributor", "One.") })[0])
	restore()
	w.equal("deliveries asked for", len(w.askAgain()), 0)
	w.failDeliveries(1, func() { pull.write("contributor", "Two.") })
	w.equal("a later one", len(w.askAgain()), 1)
}

func TestGreenFromAfterTheBackupIsTakenAwayFirst(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pushed := w.openPull()
		restore := w.backUp()
		pushed.pushChange()
		w.wait(time.Minute)
		pushed.say("core-signer", "please test")
		w.endJob("")
		pushed.say("core-signer", "+1")
		pushed.expectCheck("success")
		opened := w.openGreen()
		restore()
		w.fail("POST", "/labels")
		w.fail("PUT", "/labels")
		w.fail("DELETE", "")
		w.sweep()
		for _, pull := range []thread{pushed, opened} {
			pull.write("core-signer", "hold")
			w.equal("green for", pull.greenFor(), time.Duration(0))
		}
	})
}

func TestARestoreGivesALoginsRightsToNoFormerOwner(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		restore := w.backUp()
		w.ok(w.github.RenameUser("gpu-signer", "former-signer"))
		w.restart(strings.Replace(manual, "gpu-signer", "core-signer", 1))
		w.restart(manual)
		restore()
		w.advance(time.Minute)
		pull.expectReaction(pull.say("former-signer", "hold"), "-1")
		pull.expectReaction(pull.say("gpu-signer", "hold"), "+1")
	})
}
