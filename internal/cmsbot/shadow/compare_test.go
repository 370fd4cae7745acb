package shadow_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	shadowing      = harness.Manual + inShadow
	untestedLabels = "core-pending pending-signatures tests-pending"
)

// openLabelled returns a pull request on which both bots agree.
func openLabelled(w *harness.World) harness.Thread {
	pull := w.OpenPull()
	pull.LabelAsCMSBot(untestedLabels)
	w.RunUntilIdle()
	return pull
}

// passInJenkins reports a required run as cms-bot's jobs do.
func passInJenkins(t harness.Thread) {
	t.W.Advance(time.Second)
	for _, status := range []struct{ context, state string }{{"/required", "pending"}, {"", "pending"}, {"/required", "success"}, {"", "success"}} {
		t.W.OK(t.SetStatus("old-bot", fakegithub.Status{Context: fmt.Sprint("cms/", t.Number(), "/el9", status.context), State: status.state}))
	}
}

func shadowReport(w *harness.World) api.ShadowReport {
	w.Helper()
	return harness.Decode[api.ShadowReport](w.Visitor(), "shadow?repository=acme/widgets")
}

func expectCounts(w *harness.World, want string) {
	w.Helper()
	r := shadowReport(w).Repositories[0]
	w.Equal("counts", fmt.Sprintf("%d agree, %d lag, %d differ, %d unread", r.Agreeing, r.Lagging, r.Differing, r.Unread), want)
}

// expectDifferences takes the labels that the bot would remove and add, and returns its reason for each.
func expectDifferences(t harness.Thread, want string) map[string]string {
	t.W.Helper()
	var got []string
	reasons := map[string]string{}
	for _, pull := range shadowReport(t.W).Items {
		if pull.Number != t.Number() {
			continue
		}
		for _, label := range pull.Remove {
			got, reasons[label.Name] = append(got, "-"+label.Name), label.Why
		}
		for _, label := range pull.Add {
			got, reasons[label.Name] = append(got, "+"+label.Name), label.Why
		}
	}
	t.W.Equal("differences", strings.Join(got, " "), want)
	return reasons
}

func TestShadowTellsLagFromADifference(t *testing.T) {
	harness.OnBothDatabases(t, shadowing, func(w *harness.World) {
		pull := w.OpenPull()
		expectDifferences(pull, "+core-pending +pending-signatures +tests-pending")
		expectCounts(w, "0 agree, 1 lag, 0 differ, 0 unread")
		pull.LabelAsCMSBot(untestedLabels + " wontfix")
		w.RunUntilIdle()
		expectCounts(w, "1 agree, 0 lag, 0 differ, 0 unread")

		pull.Say("core-signer", "hold")
		began := w.Now()
		w.Wait(shadow.Lag)
		pull.Say("core-signer", "urgent")
		w.Restart(shadowing)
		w.Sweep()
		w.Equal("the reason", expectDifferences(pull, "+hold +urgent")["hold"], "On hold by `core-signer`, until `unhold`.")
		expectCounts(w, "0 agree, 0 lag, 1 differ, 0 unread")
		listed := shadowReport(w).Items[0]
		w.Equal("since", []time.Time{listed.Since, listed.Add[0].Since}, []time.Time{began, began})
		w.Equal("whether the second is younger", listed.Add[1].Since.After(began), true)

		w.OK(pull.Close("contributor"))
		w.RunUntilIdle()
		expectCounts(w, "0 agree, 0 lag, 0 differ, 0 unread")
	})
}

func TestShadowSaysWhyItWouldNotHaveALabel(t *testing.T) {
	w := harness.New(t, shadowing)
	const signed = "core-approved fully-signed tests-pending"

	lapsed := openLabelled(w)
	lapsed.Say("core-signer", "+1")
	lapsed.LabelAsCMSBot(signed)
	must.Get(lapsed.Push(w.Change("src/late.cc")))
	w.RunUntilIdle()
	reasons := expectDifferences(lapsed, "-core-approved -fully-signed +core-pending +pending-signatures")
	w.Contains(reasons["core-approved"], "`core` has to sign again: `src/late.cc` changed after `core-signer` signed")
	w.Contains(reasons["fully-signed"], "`core` has to sign again")

	refused := openLabelled(w)
	id := refused.Say("contributor", "hold")
	refused.Say("core-signer", "+1 at 0123abc")
	refused.LabelAsCMSBot("core-approved gpu-pending hold pending-signatures simulation-pending tests-pending")
	w.RunUntilIdle()
	reasons = expectDifferences(refused, "-core-approved -gpu-pending -hold -simulation-pending +core-pending")
	w.Contains(reasons["hold"], "Nobody holds it. The `hold` of `contributor` had no effect: Only a signer")
	w.Contains(reasons["core-approved"], "`core` has not signed. The `approve` of `core-signer` had no effect: That names `0123abc`")
	w.Equal("an assigned category", reasons["gpu-pending"], "That category owns no changed path, and is not assigned.")
	w.Equal("an unknown category", reasons["simulation-pending"], "The configuration has no such category.")
	w.Contains(w.Visitor().Page("/shadow"), fmt.Sprintf(`#issuecomment-%d">See the comment`, id))
}

func TestShadowKeepsTheLabelsThatAreThere(t *testing.T) {
	w := harness.New(t, shadowing)
	pull := openLabelled(w)
	pull.Say("core-signer", "+1")
	pull.LabelAsCMSBot("core-approved fully-signed tests-pending")
	mark := w.RequestCount()
	for _, delivery := range slices.Backward(w.GitHub.TakeDeliveries()) {
		w.PostWebhook(delivery)
		w.RunUntilIdle()
	}
	expectDifferences(pull, "")
	w.Equal("requests for webhooks in the wrong order", w.RequestCount()-mark, 0)

	w.DropWebhooks = true
	pull.LabelAsCMSBot("core-approved fully-signed tests-pending urgent")
	w.RunUntilIdle()
	expectDifferences(pull, "")
	w.Sweep()
	expectDifferences(pull, "-urgent")
}

func TestShadowTakesResultsFromCMSBotAndComparesMerges(t *testing.T) {
	w := harness.New(t, harness.Automatic+inShadow)
	pull := openLabelled(w)
	// cms-bot and Jenkins are done before this bot hears of the request.
	pull.Write("core-signer", "please test")
	passInJenkins(pull)
	pull.LabelAsCMSBot("core-pending pending-signatures tests-approved")
	w.RunUntilIdle()
	w.Wait(harness.SettleTime + harness.FollowEvery)
	expectCounts(w, "1 agree, 0 lag, 0 differ, 0 unread")

	pull.Say("core-signer", "+1")
	pull.LabelAsCMSBot("core-approved fully-signed tests-approved")
	w.Wait(shadow.Lag)
	expectDifferences(pull, "")
	w.Equal("would merge", shadowReport(w).Items[0].WouldMerge, true)
	pull.ExpectState("open")

	unsigned := openLabelled(w)
	w.OK(pull.Merge("old-bot", "merge"))
	w.OK(unsigned.Merge("old-bot", "merge"))
	w.RunUntilIdle()
	report := shadowReport(w)
	w.Equal("merged, and alike", []int{report.Repositories[0].Merged, report.Repositories[0].MergedAlike, len(report.Items)}, []int{2, 1, 1})
	w.Contains(strings.Join(report.Items[0].Blockers, " "), "`core` has not signed.")
	w.Advance(14 * 24 * time.Hour)
	w.Sweep()
	w.Equal("merged long ago", shadowReport(w).Repositories[0].Merged, 0)
	w.Equal("writes", writesSince(w, 0), []string{})
}

func TestShadowTakesThePrecheckFromCMSBotsComment(t *testing.T) {
	w := harness.New(t, harness.Manual+"  lint: {stages: {lint: make lint}}\npipeline: default\nprecheck: lint\n"+inShadow)
	pull := w.OpenPull()
	pull.Say("old-bot", "-code-checks\n\nThe formatter has changes.")
	pull.LabelAsCMSBot("code-checks-rejected " + untestedLabels)
	w.RunUntilIdle()
	expectCounts(w, "1 agree, 0 lag, 0 differ, 0 unread")
}

// proposeSigned makes a pull request that cms-bot has dealt with, before the App is installed.
func proposeSigned(w *harness.World) harness.Thread {
	pull := w.Propose(w.Repo, fakegithub.NewPull{})
	pull.Write("core-signer", "+1")
	pull.LabelAsCMSBot("core-approved fully-signed tests-pending")
	return pull
}

func installLater(w *harness.World) {
	w.Advance(time.Hour)
	w.GitHub.TakeDeliveries()
	w.Install()
}

func TestShadowTakesOlderPullRequestsAsFound(t *testing.T) {
	w := harness.NewUninstalled(t, shadowing)
	quiet, busy := proposeSigned(w), proposeSigned(w)
	w.Advance(time.Hour)
	w.GitHub.TakeDeliveries()
	w.Installation = w.GitHub.Install("acme", fakegithub.InstallOptions{})
	// An event brings this one before any sweep, and its command is judged.
	busy.Say("core-signer", "hold")
	w.Sweep()
	openLabelled(w)
	expectDifferences(quiet, "")
	expectDifferences(busy, "-fully-signed +hold +pending-signatures")
	expectCounts(w, "2 agree, 1 lag, 0 differ, 0 unread")
	w.Equal("as found", shadowReport(w).Repositories[0].AsFound, []int{busy.Number(), quiet.Number()})

	w.Advance(time.Hour)
	w.Sweep()
	mark := w.RequestCount()
	w.Sweep()
	w.Equal("reads of a pull request by an idle sweep", w.CountRequests(mark, http.MethodGet, "{pull_number}"), 0)

	// A real adoption goes by the labels of its own day.
	quiet.LabelAsCMSBot("core-rejected pending-signatures tests-pending")
	w.ReloadWith(harness.Manual + besideCMSBot)
	takeOverWidgets(w)
	quiet.ExpectLabels("core-rejected pending-signatures tests-pending")
	quiet.StatusComment()
}

func TestShadowReadsOlderPullRequestsWithinTheRateLimit(t *testing.T) {
	const limit, pulls = 200, 10
	w := harness.NewUninstalled(t, shadowing, func(w *harness.World) {
		w.GitHub.Close()
		w.GitHub = must.Get(fakegithub.Start(fakegithub.Options{Now: w.Now, RateLimit: limit}))
		w.Repo, w.Options.GitHubURL = w.CreateRepo("acme/widgets", false), w.GitHub.URL()
		for _, login := range w.Options.Config.Logins() {
			w.GitHub.AddUser(login)
		}
	})
	for range pulls {
		proposeSigned(w)
	}
	installLater(w)
	expectCounts(w, "3 agree, 0 lag, 0 differ, 7 unread")
	for range pulls {
		w.Sweep()
	}
	left := w.Bot.Parts().GitHub.Budgets()[w.Installation.ID()].Remaining
	w.Equal(fmt.Sprint("whether ", left, " is half the limit"), left >= limit/2, true)
	w.Equal("whether some wait for the next hour", shadowReport(w).Repositories[0].Unread > 0, true)
	w.Advance(time.Hour)
	w.Sweep()
	w.Sweep()
	expectCounts(w, "10 agree, 0 lag, 0 differ, 0 unread")
}

func TestShadowPagesFollowTheRulesOfAccess(t *testing.T) {
	w := harness.New(t, toolsInShadow, harness.WithSignIn)
	private := w.CreateRepo("acme/tools", true)
	private.SetCollaborator("reader", fakegithub.Read)
	w.Sweep()
	w.Propose(private, fakegithub.NewPull{Title: harness.Markup("hush")})
	w.OpenPull()

	const link = `href="/shadow"`
	for _, stranger := range []harness.Reader{w.Visitor(), {World: w, Browser: w.SignIn("stranger")}} {
		stranger.ExpectWithout("tools", "/shadow", api.Prefix+"shadow")
		stranger.ExpectWithout(link, "/", "/threads/acme/widgets/1")
		w.Equal("a hidden repository", stranger.Text("/api/v1/shadow?repository=acme/tools", http.StatusNotFound),
			stranger.Text("/api/v1/shadow?repository=acme/none", http.StatusNotFound))
	}
	member := harness.Reader{World: w, Browser: w.SignIn("reader")}
	w.Contains(member.Page("/"), link)
	w.Contains(member.Page("/shadow"), "hush&#34;")
	member.ExpectWithout("<odd-element>", "/shadow")
	w.Contains(member.Page("/threads/acme/tools/1"), "<strong>Shadowed</strong>")
	member.ExpectWithout("Shadowed", "/threads/acme/widgets/1")
	w.Contains(member.Text("/shadow?repository=acme/widgets", http.StatusConflict), "is not in shadow")
}
