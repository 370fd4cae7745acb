package shadow_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

// toolsInShadow leaves acme/widgets live.
var toolsInShadow = strings.Replace(harness.Manual, "[acme/widgets, acme/tools]", "{acme/widgets: {}, acme/tools: {cms_bot: old-bot, shadow: true}}", 1)

func pendingWrites(w *harness.World) (count int) {
	w.ReadStore(func(tx *store.Tx) error {
		backlog, err := tx.Backlog(store.OutboxLane)
		count = backlog.Items
		return err
	})
	return count
}

func takeOverWidgets(w *harness.World) {
	w.Helper()
	w.Advance(time.Minute)
	answer := w.PostAsAdmin("adoptions/acme/widgets", `{}`)
	w.Equal("adopt: "+answer.Body.String(), answer.Code, http.StatusOK)
	w.RunUntilIdle()
}

func TestShadowDropsPendingWritesAndCancelsJobs(t *testing.T) {
	policy := harness.WithBuild("tag: true")
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		running, waiting := w.OpenStarted(), w.OpenPull()
		job := w.TakeJob()
		w.RequestBuild()
		w.OK(w.Work(w.Claim(store.BuildLane)))
		waiting.Write("core-signer", "please test")
		running.Write("core-signer", "merge")
		w.ReconcileOnly()
		w.Equal("whether writes wait", pendingWrites(w) > 3, true)

		mark := w.RequestCount()
		w.Restart(policy + inShadow)
		w.Equal("pending writes", pendingWrites(w), 0)
		w.ExpectNoJob()
		w.Contains(w.Visitor().Page("/api/v1/runs/1"), "cms-bot is in charge of acme/widgets")
		err := w.Runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)})
		w.Equal("whether the running job was cancelled", errors.Is(err, protocol.ErrLeaseLost), true)
		w.Wait(time.Hour)
		w.Sweep()
		w.Equal("writes", writesSince(w, mark), []string{})
		w.Equal("the tag", w.AllBuilds()[0].Commits[0].Tag, ib.TagRefused)
		w.Equal("compared", shadowReport(w).Repositories[0].Compared, 2)
	})
}

func TestClientRefusesToWriteToAReadOnlyRepository(t *testing.T) {
	w := harness.New(t, toolsInShadow)
	tools := w.CreateRepo("acme/tools", false)
	pull := w.Propose(tools, fakegithub.NewPull{})
	w.RunUntilIdle()
	mark := w.RequestCount()
	client := w.Bot.Parts().GitHub.Repo(w.Installation.ID(), forge.Repository{ID: tools.ID(), FullName: "acme/tools"}).Wary()
	_, commentErr := client.CreateComment(w.Context(), 1, "Hello.")
	_, labelErr := client.RemoveLabel(w.Context(), 1, "hold")
	_, mergeErr := client.Merge(w.Context(), 1, pull.View().Head, "merge")
	for _, err := range []error{commentErr, labelErr, mergeErr, client.SetState(w.Context(), 1, true, false)} {
		refusal, refused := errors.AsType[*forge.RefusedError](err)
		w.Equal("whether it was refused", refused, true)
		w.Contains(refusal.Message, "acme/tools is in shadow")
	}
	// Writes that were queued all the same, here and by a live thread, are given up.
	w.WriteStore(func(tx *store.Tx) error {
		comment := func(from int64, body string) error {
			return tx.EnqueueWrite(store.ThreadID{RepositoryID: from, Number: 1}, store.Write{Kind: "comment", Priority: store.Ordinary, Body: body})
		}
		return errors.Join(comment(tools.ID(), `{"body": "Hello."}`), comment(w.Repo.ID(), fmt.Sprintf(`{"body": "Hello.", "repository_id": %d, "number": 1}`, tools.ID())))
	})
	w.RunUntilIdle()
	w.Equal("pending writes", pendingWrites(w), 0)
	w.Equal("writes", writesSince(w, mark), []string{})
}

func TestLiveRepositoryWritesNothingToAReadOnlyOne(t *testing.T) {
	w := harness.New(t, toolsInShadow+"integration_builds:\n  - {repository: acme/widgets, branch: main, with: {acme/tools: main}, tag: true}\n")
	tools := w.CreateRepo("acme/tools", false)
	w.Propose(tools, fakegithub.NewPull{})
	companion, pull := w.OpenPull(), w.OpenPull()
	pull.Say("core-signer", "please test with acme/tools#1, #1")
	w.EndJob("")
	pull.Say("core-signer", "+1")
	w.RequestBuild()
	w.RunUntilIdle()
	companion.OnlyComment("linked-reminder")
	w.Equal("comments in shadow", len(tools.Thread(1).Comments()), 0)
	build := w.AllBuilds()[0]
	w.Equal("tags", []string{build.Commits[0].Tag, build.Commits[1].Tag, tools.Tag(build.Name)}, []string{ib.TagMade, ib.TagRefused, ""})
	w.Equal("whether the client had to refuse one", strings.Contains(w.Scrape(), "refused_writes_total{"), false)
}

func TestReadOnlyRepositoryHasNoBuildAndNoAdminsRun(t *testing.T) {
	w := harness.New(t, harness.WithBuild(harness.TwiceDaily+", after_merge: true")+inShadow)
	w.RunSchedules(0)
	w.RunSchedules(time.Hour)
	w.Sweep()
	w.Sweep()
	w.Contains(w.ExpectBuilds("02-1100 skipped")[0].Detail, "acme/widgets is in shadow")
	for path, body := range map[string]string{"ibs": `{}`, "runs": `{"repository": "acme/widgets", "ref": "main"}`} {
		answer := w.PostAsAdmin(path, body)
		w.Equal(path, answer.Code, http.StatusConflict)
		w.Contains(answer.Body.String(), "pleasetest adopt acme/widgets")
	}
}

func TestChecksFromBeforeTheShadowStartNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenStarted()
	w.EndJob("it failed")
	w.RunUntilIdle()
	w.ReloadWith(shadowing)
	mark, checks := w.RequestCount(), pull.CheckRuns()
	w.Advance(time.Minute)
	w.OK(w.Repo.Rerun("core-signer", checks[len(checks)-1].ID))
	w.Wait(time.Minute)
	w.OK(w.Repo.RerunAll("core-signer", pull.View().Head))
	pull.Say("core-signer", "retest")
	w.ExpectNoJob()
	w.Equal("writes", writesSince(w, mark), []string{})
}

func TestShadowThatBeginsDuringAReconciliationStopsItsWrites(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	remove := w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if w.Options.Config.Repositories[0].CMSBot == nil {
			w.ReloadWith(shadowing)
		}
		next.ServeHTTP(rw, r)
	})
	defer remove()
	pull.Write("core-signer", "please test")
	w.ReconcileOnly()
	w.Equal("pending writes", pendingWrites(w), 0)
	w.ExpectNoJob()
}

func TestReadOnlyModeLastsUntilAdoptionAndComesBackWithShadow(t *testing.T) {
	w := harness.New(t, shadowing, harness.WithLogs(zap.WarnLevel))
	pull := openLabelled(w)
	pull.Say("core-signer", "merge")
	pull.Say("core-signer", "please test")
	pull.Say("contributor", "help")
	for _, policy := range []string{harness.Manual, harness.Manual + besideCMSBot} {
		w.Logs.TakeAll()
		w.Restart(policy)
		w.Sweep()
		w.Equal("the report's word", shadowReport(w).Repositories[0].Silent, "unadopted")
		w.Contains(w.Visitor().Page("/"), "pleasetest adopt acme/widgets")
		w.Contains(w.Scrape(), "pleasetest_unadopted_repositories 1")
		w.Contains(w.Logs.FilterMessage("writing nothing to a repository").All()[0].ContextMap()["why"].(string), "pleasetest adopt acme/widgets")
	}
	w.Equal("writes before the adoption", writesSince(w, 0), []string{})

	// The adoption goes by what cms-bot has done, whatever the bot has made of the thread in shadow.
	pull.LabelAsCMSBot("core-pending hold pending-signatures tests-pending")
	takeOverWidgets(w)
	w.Wait(time.Hour)
	pull.ExpectState("open")
	pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
	w.ExpectNoJob()
	for _, c := range pull.Comments() {
		w.Equal("whether an old comment was answered", len(c.Reactions) > 0 || c.Author == w.GitHub.BotLogin() && wording.KindOf(c.Body) != wording.KindStatus, false)
	}
	w.Visitor().ExpectWithout("/shadow", "/", "/threads/acme/widgets/1")
	w.Contains(w.Scrape(), "pleasetest_unadopted_repositories 0")
	w.OpenPull().ExpectLabels(untestedLabels)

	mark := w.RequestCount()
	for _, policy := range []string{shadowing, harness.Manual + besideCMSBot} {
		w.ReloadWith(policy)
		pull.Say("core-signer", "+1")
		w.Sweep()
	}
	w.Equal("writes after turning back", writesSince(w, mark), []string{})
	takeOverWidgets(w)
	pull.ExpectReaction(pull.Say("core-signer", "urgent"), "+1")
	pull.OnlyComment(wording.KindStatus)
}

// A cms_bot at the top level can make a repository read-only by mistake.
func TestMergeThatFellDueWhileReadOnlyWaitsWhenCMSBotIsRemoved(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.ReloadWith(harness.Automatic + besideCMSBot)
	pull.Say("core-signer", "+1")
	w.ReloadWith(harness.Automatic)
	w.Wait(time.Hour)
	pull.ExpectLabels("core-approved fully-signed tests-approved")
	pull.ExpectState("open")
	w.ReloadWith(harness.Automatic + besideCMSBot)
	w.Sweep()
	expectDifferences(pull, "")
	w.ReloadWith(harness.Automatic)
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
}

func TestFailedDeliveriesOfAReadOnlyRepositoryAreLeftToTheSweep(t *testing.T) {
	w := harness.New(t, toolsInShadow)
	readOnly, live := w.Propose(w.CreateRepo("acme/tools", false), fakegithub.NewPull{}), w.OpenPull()
	failed := w.FailDeliveries(2, func() {
		readOnly.Write("core-signer", "hold")
		live.Write("core-signer", "hold")
	})
	w.Equal("asked for", harness.GUIDs(w.Redeliver()), []string{failed[1].GUID})

	w.ReloadWith(shadowing)
	w.FailDeliveries(1, w.Installation.Suspend)
	w.Advance(time.Hour)
	w.Equal("asked for while all are read-only", harness.GUIDs(w.Redeliver()), []string{})
}
