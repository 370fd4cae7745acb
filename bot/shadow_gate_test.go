package bot

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// toolsInShadow leaves acme/widgets live.
var toolsInShadow = strings.Replace(manual, "[acme/widgets, acme/tools]", "{acme/widgets: {}, acme/tools: {cms_bot: old-bot, shadow: true}}", 1)

func (w *world) reloadWith(policy string) {
	w.Helper()
	w.ok(w.bot.Reload(w.Context(), parse(policy)))
}

func (w *world) owedWrites() (count int) {
	w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
		backlog, err := tx.Backlog(store.OutboxLane)
		count = backlog.Items
		return err
	}))
	return count
}

func (w *world) takeOverWidgets() {
	w.Helper()
	w.advance(time.Minute)
	answer := w.postAsAdmin("adoptions/acme/widgets", `{}`)
	w.equal("adopt: "+answer.Body.String(), answer.Code, http.StatusOK)
	w.settle()
}

func TestShadowDropsWhatIsOwedAndCancelsJobs(t *testing.T) {
	policy := building("tag: true")
	onBothDatabases(t, policy, func(w *world) {
		running, waiting := w.openStarted(), w.openPull()
		job := w.takeJob()
		w.askForBuild()
		claim, _, err := w.bot.claimDue(w.Context(), store.BuildLane)
		w.ok(errors.Join(err, w.bot.work(w.Context(), *claim)))
		waiting.write("core-signer", "please test")
		running.write("core-signer", "merge")
		w.reconcileOnly()
		w.equal("whether writes wait", w.owedWrites() > 3, true)

		mark := w.mark()
		w.restart(policy + inShadow)
		w.equal("owed", w.owedWrites(), 0)
		w.equal("whether a job waits", w.takeJob() != nil, false)
		w.contains(w.visitor().page("/api/v1/runs/1"), "cms-bot is in charge of acme/widgets")
		err = w.runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)})
		w.equal("whether the running job was recalled", errors.Is(err, protocol.ErrLeaseLost), true)
		w.wait(time.Hour)
		w.sweep()
		w.equal("writes", w.writesSince(mark), []string{})
		w.equal("the tag", w.allBuilds()[0].Commits[0].Tag, ib.TagRefused)
		w.equal("compared", w.shadowReport().Repositories[0].Compared, 2)
	})
}

func TestClientRefusesToWriteToASilentRepository(t *testing.T) {
	w := newWorld(t, toolsInShadow)
	tools := w.createRepo("acme/tools", false)
	pull := w.propose(tools, fakegithub.NewPull{})
	w.settle()
	mark := w.mark()
	client := w.bot.clientOf(store.Repository{ID: tools.ID(), InstallationID: w.installation.ID(), Name: "acme/tools"}).Wary()
	_, commentErr := client.CreateComment(w.Context(), 1, "Hello.")
	_, labelErr := client.RemoveLabel(w.Context(), 1, "hold")
	_, mergeErr := client.Merge(w.Context(), 1, pull.View().Head, "merge")
	for _, err := range []error{commentErr, labelErr, mergeErr, client.SetState(w.Context(), 1, true, false)} {
		refusal, refused := errors.AsType[*forge.RefusedError](err)
		w.equal("whether it was refused", refused, true)
		w.contains(refusal.Message, "acme/tools is in shadow")
	}
	// Writes that came to be owed all the same, here and by a live thread, are given up.
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		return errors.Join(
			owe(tx, store.ThreadID{RepositoryID: tools.ID(), Number: 1}, writeComment, store.Ordinary, commentWrite{Body: "Hello."}),
			owe(tx, store.ThreadID{RepositoryID: w.repo.ID(), Number: 1}, writeComment, store.Ordinary, commentWrite{Body: "Hello.", RepositoryID: tools.ID(), Number: 1}))
	}))
	w.settle()
	w.equal("owed", w.owedWrites(), 0)
	w.equal("writes", w.writesSince(mark), []string{})
}

func TestLiveRepositoryOwesASilentOneNothing(t *testing.T) {
	w := newWorld(t, toolsInShadow+"integration_builds:\n  - {repository: acme/widgets, branch: main, with: {acme/tools: main}, tag: true}\n")
	tools := w.createRepo("acme/tools", false)
	w.propose(tools, fakegithub.NewPull{})
	companion, pull := w.openPull(), w.openPull()
	pull.say("core-signer", "please test with acme/tools#1, #1")
	w.endJob("")
	pull.say("core-signer", "+1")
	w.askForBuild()
	w.settle()
	companion.only("linked-reminder")
	w.equal("comments in shadow", len(tools.Thread(1).Comments()), 0)
	build := w.allBuilds()[0]
	w.equal("tags", []string{build.Commits[0].Tag, build.Commits[1].Tag, tools.Tag(build.Name)}, []string{ib.TagMade, ib.TagRefused, ""})
	w.equal("whether the client had to refuse one", strings.Contains(w.scrape(), "refused_writes_total{"), false)
}

func TestSilentRepositoryHasNoBuildAndNoAdminsRun(t *testing.T) {
	w := newWorld(t, building(twiceDaily+", after_merge: true")+inShadow)
	w.passSlots(0)
	w.passSlots(time.Hour)
	w.sweep()
	w.sweep()
	w.contains(w.expectBuilds("02-1100 skipped")[0].Detail, "acme/widgets is in shadow")
	for path, body := range map[string]string{"ibs": `{}`, "runs": `{"repository": "acme/widgets", "ref": "main"}`} {
		answer := w.postAsAdmin(path, body)
		w.equal(path, answer.Code, http.StatusConflict)
		w.contains(answer.Body.String(), "pleasetest adopt acme/widgets")
	}
}

func TestChecksFromBeforeTheShadowStartNothing(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openStarted()
	w.endJob("it failed")
	w.settle()
	w.reloadWith(shadowing)
	mark, checks := w.mark(), pull.CheckRuns()
	w.advance(time.Minute)
	w.ok(w.repo.Rerun("core-signer", checks[len(checks)-1].ID))
	w.wait(time.Minute)
	w.ok(w.repo.RerunAll("core-signer", pull.View().Head))
	pull.say("core-signer", "retest")
	w.equal("whether a job waits", w.takeJob() != nil, false)
	w.equal("writes", w.writesSince(mark), []string{})
}

func TestShadowThatBeginsDuringAPassSilencesIt(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	remove := w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.bot.config.Load().Repositories[0].CMSBot == nil {
			w.reloadWith(shadowing)
		}
		next.ServeHTTP(rw, r)
	})
	defer remove()
	pull.write("core-signer", "please test")
	w.reconcileOnly()
	w.equal("owed", w.owedWrites(), 0)
	w.equal("whether a job waits", w.takeJob() != nil, false)
}

func TestSilenceLastsUntilAdoptionAndComesBackWithShadow(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	w := newWorld(t, shadowing, func(w *world) { w.options.Logger = zap.New(core) })
	pull := w.openLabelled()
	pull.say("core-signer", "merge")
	pull.say("core-signer", "please test")
	pull.say("contributor", "help")
	for _, policy := range []string{manual, manual + besideCMSBot} {
		logs.TakeAll()
		w.restart(policy)
		w.sweep()
		w.equal("the report's word", w.shadowReport().Repositories[0].Silent, "unadopted")
		w.contains(w.visitor().page("/"), "pleasetest adopt acme/widgets")
		w.contains(w.scrape(), "pleasetest_unadopted_repositories 1")
		w.contains(logs.FilterMessage("writing nothing to a repository").All()[0].ContextMap()["why"].(string), "pleasetest adopt acme/widgets")
	}
	w.equal("writes before the adoption", w.writesSince(0), []string{})

	// The adoption goes by what cms-bot has done, whatever the bot has made of the thread in shadow.
	pull.relabel("core-pending hold pending-signatures tests-pending")
	w.takeOverWidgets()
	w.wait(time.Hour)
	pull.expectState("open")
	pull.expectLabels("core-pending hold pending-signatures tests-pending")
	w.equal("whether a job waits", w.takeJob() != nil, false)
	for _, c := range pull.Comments() {
		w.equal("whether an old comment was answered", len(c.Reactions) > 0 || c.Author == w.github.BotLogin() && wording.KindOf(c.Body) != wording.KindStatus, false)
	}
	w.visitor().expectWithout("/shadow", "/", "/threads/acme/widgets/1")
	w.contains(w.scrape(), "pleasetest_unadopted_repositories 0")
	w.openPull().expectLabels(untestedLabels)

	mark := w.mark()
	for _, policy := range []string{shadowing, manual + besideCMSBot} {
		w.reloadWith(policy)
		pull.say("core-signer", "+1")
		w.sweep()
	}
	w.equal("writes after turning back", w.writesSince(mark), []string{})
	w.takeOverWidgets()
	pull.expectReaction(pull.say("core-signer", "urgent"), "+1")
	pull.only(wording.KindStatus)
}

// A cms_bot at the top level can silence a repository by mistake.
func TestMergeThatFellDueInSilenceWaitsWhenCMSBotIsRemoved(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.reloadWith(automatic + besideCMSBot)
	pull.say("core-signer", "+1")
	w.reloadWith(automatic)
	w.wait(time.Hour)
	pull.expectLabels("core-approved fully-signed tests-approved")
	pull.expectState("open")
	w.reloadWith(automatic + besideCMSBot)
	w.sweep()
	pull.expectDifferences("")
	w.reloadWith(automatic)
	pull.say("core-signer", "+1")
	pull.expectState("merged")
}

func TestFailedDeliveriesOfASilentRepositoryAreLeftToTheSweep(t *testing.T) {
	w := newWorld(t, toolsInShadow)
	silent, live := w.propose(w.createRepo("acme/tools", false), fakegithub.NewPull{}), w.openPull()
	failed := w.failDeliveries(2, func() {
		silent.write("core-signer", "hold")
		live.write("core-signer", "hold")
	})
	w.equal("asked for", guidsOf(w.askAgain()), []string{failed[1].GUID})

	w.reloadWith(shadowing)
	w.failDeliveries(1, w.installation.Suspend)
	w.advance(time.Hour)
	w.equal("asked for while all are silent", guidsOf(w.askAgain()), []string{})
}
