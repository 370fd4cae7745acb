package bot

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
)

const (
	shadowing      = manual + inShadow
	untestedLabels = "core-pending pending-signatures tests-pending"
)

// relabel does as cms-bot: it replaces the labels, all in one second.
func (t thread) relabel(names string) {
	t.w.Helper()
	t.w.advance(time.Second)
	want := strings.Fields(names)
	for _, name := range t.View().Labels {
		if !slices.Contains(want, name) {
			t.w.ok(t.RemoveLabel("old-bot", name))
		}
	}
	t.w.ok(t.AddLabels("old-bot", want...))
}

// openLabelled returns a pull request on which both bots agree.
func (w *world) openLabelled() thread {
	pull := w.openPull()
	pull.relabel(untestedLabels)
	w.settle()
	return pull
}

// passInJenkins reports a required run as cms-bot's jobs do.
func (t thread) passInJenkins() {
	t.w.advance(time.Second)
	for _, status := range []struct{ context, state string }{{"/required", "pending"}, {"", "pending"}, {"/required", "success"}, {"", "success"}} {
		t.w.ok(t.SetStatus("old-bot", fakegithub.Status{Context: fmt.Sprint("cms/", t.Number(), "/el9", status.context), State: status.state}))
	}
}

func (w *world) shadowReport() api.ShadowReport {
	w.Helper()
	return decoded[api.ShadowReport](w.visitor(), "shadow?repository=acme/widgets")
}

func (w *world) expectCounts(want string) {
	w.Helper()
	r := w.shadowReport().Repositories[0]
	w.equal("counts", fmt.Sprintf("%d agree, %d lag, %d differ, %d unread", r.Agreeing, r.Lagging, r.Differing, r.Unread), want)
}

// expectDifferences takes the labels that the bot would remove and add, and returns its reason for each.
func (t thread) expectDifferences(want string) map[string]string {
	t.w.Helper()
	var got []string
	reasons := map[string]string{}
	for _, pull := range t.w.shadowReport().Items {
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
	t.w.equal("differences", strings.Join(got, " "), want)
	return reasons
}

func TestShadowTellsLagFromADifference(t *testing.T) {
	onBothDatabases(t, shadowing, func(w *world) {
		pull := w.openPull()
		pull.expectDifferences("+core-pending +pending-signatures +tests-pending")
		w.expectCounts("0 agree, 1 lag, 0 differ, 0 unread")
		pull.relabel(untestedLabels + " wontfix")
		w.settle()
		w.expectCounts("1 agree, 0 lag, 0 differ, 0 unread")

		pull.say("core-signer", "hold")
		began := w.now()
		w.wait(shadow.Lag)
		pull.say("core-signer", "urgent")
		w.restart(shadowing)
		w.sweep()
		w.equal("the reason", pull.expectDifferences("+hold +urgent")["hold"], "On hold by `core-signer`, until `unhold`.")
		w.expectCounts("0 agree, 0 lag, 1 differ, 0 unread")
		listed := w.shadowReport().Items[0]
		w.equal("since", []time.Time{listed.Since, listed.Add[0].Since}, []time.Time{began, began})
		w.equal("whether the second is younger", listed.Add[1].Since.After(began), true)

		w.ok(pull.Close("contributor"))
		w.settle()
		w.expectCounts("0 agree, 0 lag, 0 differ, 0 unread")
	})
}

func TestShadowSaysWhyItWouldNotHaveALabel(t *testing.T) {
	w := newWorld(t, shadowing)
	const signed = "core-approved fully-signed tests-pending"

	lapsed := w.openLabelled()
	lapsed.say("core-signer", "+1")
	lapsed.relabel(signed)
	must(lapsed.Push(w.change("src/late.cc")))
	w.settle()
	reasons := lapsed.expectDifferences("-core-approved -fully-signed +core-pending +pending-signatures")
	w.contains(reasons["core-approved"], "`core` has to sign again: `src/late.cc` changed after `core-signer` signed")
	w.contains(reasons["fully-signed"], "`core` has to sign again")

	refused := w.openLabelled()
	id := refused.say("contributor", "hold")
	refused.say("core-signer", "+1 at 0123abc")
	refused.relabel("core-approved gpu-pending hold pending-signatures simulation-pending tests-pending")
	w.settle()
	reasons = refused.expectDifferences("-core-approved -gpu-pending -hold -simulation-pending +core-pending")
	w.contains(reasons["hold"], "Nobody holds it. The `hold` of `contributor` had no effect: Only a signer")
	w.contains(reasons["core-approved"], "`core` has not signed. The `approve` of `core-signer` had no effect: That names `0123abc`")
	w.equal("an assigned category", reasons["gpu-pending"], "That category owns no changed path, and is not assigned.")
	w.equal("an unknown category", reasons["simulation-pending"], "The configuration has no such category.")
	w.contains(w.visitor().page("/shadow"), fmt.Sprintf(`#issuecomment-%d">See the comment`, id))
}

func TestShadowKeepsTheLabelsThatAreThere(t *testing.T) {
	w := newWorld(t, shadowing)
	pull := w.openLabelled()
	pull.say("core-signer", "+1")
	pull.relabel("core-approved fully-signed tests-pending")
	mark := w.mark()
	for _, delivery := range slices.Backward(w.github.TakeDeliveries()) {
		w.post(delivery)
		w.settle()
	}
	pull.expectDifferences("")
	w.equal("requests for webhooks in the wrong order", w.mark()-mark, 0)

	w.deaf = true
	pull.relabel("core-approved fully-signed tests-pending urgent")
	w.settle()
	pull.expectDifferences("")
	w.sweep()
	pull.expectDifferences("-urgent")
}

func TestShadowTakesResultsFromCMSBotAndComparesMerges(t *testing.T) {
	w := newWorld(t, automatic+inShadow)
	pull := w.openLabelled()
	// cms-bot and Jenkins are done before this bot hears of the request.
	pull.write("core-signer", "please test")
	pull.passInJenkins()
	pull.relabel("core-pending pending-signatures tests-approved")
	w.settle()
	w.wait(settleTime + followEvery)
	w.expectCounts("1 agree, 0 lag, 0 differ, 0 unread")

	pull.say("core-signer", "+1")
	pull.relabel("core-approved fully-signed tests-approved")
	w.wait(shadow.Lag)
	pull.expectDifferences("")
	w.equal("would merge", w.shadowReport().Items[0].WouldMerge, true)
	pull.expectState("open")

	unsigned := w.openLabelled()
	w.ok(pull.Merge("old-bot", "merge"))
	w.ok(unsigned.Merge("old-bot", "merge"))
	w.settle()
	report := w.shadowReport()
	w.equal("merged, and alike", []int{report.Repositories[0].Merged, report.Repositories[0].MergedAlike, len(report.Items)}, []int{2, 1, 1})
	w.contains(strings.Join(report.Items[0].Blockers, " "), "`core` has not signed.")
	w.advance(keepMerged)
	w.sweep()
	w.equal("merged long ago", w.shadowReport().Repositories[0].Merged, 0)
	w.equal("writes", w.writesSince(0), []string{})
}

func TestShadowTakesThePrecheckFromCMSBotsComment(t *testing.T) {
	w := newWorld(t, manual+"  lint: {stages: {lint: make lint}}\npipeline: default\nprecheck: lint\n"+inShadow)
	pull := w.openPull()
	pull.say("old-bot", "-code-checks\n\nThe formatter has changes.")
	pull.relabel("code-checks-rejected " + untestedLabels)
	w.settle()
	w.expectCounts("1 agree, 0 lag, 0 differ, 0 unread")
}

// proposeSigned makes a pull request that cms-bot has dealt with, before the App is installed.
func (w *world) proposeSigned() thread {
	pull := w.propose(w.repo, fakegithub.NewPull{})
	pull.write("core-signer", "+1")
	pull.relabel("core-approved fully-signed tests-pending")
	return pull
}

func (w *world) installLater() {
	w.advance(time.Hour)
	w.github.TakeDeliveries()
	w.install()
}

func TestShadowTakesOlderPullRequestsAsFound(t *testing.T) {
	w := newUninstalledWorld(t, shadowing)
	quiet, busy := w.proposeSigned(), w.proposeSigned()
	w.advance(time.Hour)
	w.github.TakeDeliveries()
	w.installation = w.github.Install("acme", fakegithub.InstallOptions{})
	// An event brings this one before any sweep, and its command is judged.
	busy.say("core-signer", "hold")
	w.sweep()
	w.openLabelled()
	quiet.expectDifferences("")
	busy.expectDifferences("-fully-signed +hold +pending-signatures")
	w.expectCounts("2 agree, 1 lag, 0 differ, 0 unread")
	w.equal("as found", w.shadowReport().Repositories[0].AsFound, []int{busy.Number(), quiet.Number()})

	w.advance(time.Hour)
	w.sweep()
	mark := w.mark()
	w.sweep()
	w.equal("reads of a pull request by an idle sweep", w.requests(mark, http.MethodGet, "{pull_number}"), 0)

	// A real adoption goes by the labels of its own day.
	quiet.relabel("core-rejected pending-signatures tests-pending")
	w.reloadWith(manual + besideCMSBot)
	w.takeOverWidgets()
	quiet.expectLabels("core-rejected pending-signatures tests-pending")
	quiet.status()
}

func TestShadowReadsOlderPullRequestsWithinTheRateLimit(t *testing.T) {
	const limit, pulls = 200, 10
	w := newUninstalledWorld(t, shadowing, func(w *world) {
		w.github.Close()
		w.github = must(fakegithub.Start(fakegithub.Options{Now: w.now, RateLimit: limit}))
		w.repo, w.options.GitHubURL = w.createRepo("acme/widgets", false), w.github.URL()
		for _, login := range w.options.Config.Logins() {
			w.github.AddUser(login)
		}
	})
	for range pulls {
		w.proposeSigned()
	}
	w.installLater()
	w.expectCounts("3 agree, 0 lag, 0 differ, 7 unread")
	for range pulls {
		w.sweep()
	}
	left := w.bot.github.Budgets()[w.installation.ID()].Remaining
	w.equal(fmt.Sprint("whether ", left, " is half the limit"), left >= limit/2, true)
	w.equal("whether some wait for the next hour", w.shadowReport().Repositories[0].Unread > 0, true)
	w.advance(time.Hour)
	w.sweep()
	w.sweep()
	w.expectCounts("10 agree, 0 lag, 0 differ, 0 unread")
}

func TestShadowPagesFollowTheRulesOfAccess(t *testing.T) {
	w := newWorld(t, toolsInShadow, withSignIn)
	private := w.createRepo("acme/tools", true)
	private.SetCollaborator("reader", fakegithub.Read)
	w.sweep()
	w.propose(private, fakegithub.NewPull{Title: markup("hush")})
	w.openPull()

	const link = `href="/shadow"`
	for _, stranger := range []reader{w.visitor(), {w, w.signIn("stranger")}} {
		stranger.expectWithout("tools", "/shadow", api.Prefix+"shadow")
		stranger.expectWithout(link, "/", "/threads/acme/widgets/1")
		w.equal("a hidden repository", stranger.text("/api/v1/shadow?repository=acme/tools", http.StatusNotFound),
			stranger.text("/api/v1/shadow?repository=acme/none", http.StatusNotFound))
	}
	member := reader{w, w.signIn("reader")}
	w.contains(member.page("/"), link)
	w.contains(member.page("/shadow"), "hush&#34;")
	member.expectWithout("<odd-element>", "/shadow")
	w.contains(member.page("/threads/acme/tools/1"), "<strong>Shadowed</strong>")
	member.expectWithout("Shadowed", "/threads/acme/widgets/1")
	w.contains(member.text("/shadow?repository=acme/widgets", http.StatusConflict), "is not in shadow")
}
