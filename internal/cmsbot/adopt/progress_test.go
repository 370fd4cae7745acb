package adopt_test

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// maxRepairs is how often labels that cms-bot changes are put back.
const maxRepairs = 3

func refusal(w harness.Takeover, client *api.Client, method, path string) string {
	w.Helper()
	_, err := api.Call[api.Adoption](w.Context(), client, method, path, nil)
	refused, ok := errors.AsType[*api.Error](err)
	if !ok {
		w.Fatalf("%s %s: got %v, want a refusal", method, path, err)
	}
	return fmt.Sprint(refused.Status, " ", refused.Message)
}

// countCommits returns a function whose result changes whenever the bot stores anything.
func countCommits(w harness.Takeover) func() int {
	db := must.Get(sql.Open("sqlite", w.Options.Database))
	conn := must.Get(db.Conn(w.Context()))
	w.Cleanup(func() { w.OK(errors.Join(conn.Close(), db.Close())) })
	return func() (version int) {
		w.OK(conn.QueryRowContext(w.Context(), "PRAGMA data_version").Scan(&version))
		return version
	}
}

func TestAdoptionIsRefusedWithTheFix(t *testing.T) {
	w := newTakeover(t)
	w.Contains(refusal(w, api.NewClient(harness.PublicURL, "", w), http.MethodPost, harness.AdoptionPath), "401 this needs an admin's token")
	w.Contains(refusal(w, w.Admin, http.MethodPost, "adoptions/acme/gadgets"), `404 "acme/gadgets" is not served`)
	w.Contains(refusal(w, w.Admin, http.MethodGet, harness.AdoptionPath+"/1"), "409 acme/widgets has not been adopted")
	w.GitHub.FailNext(http.MethodGet, "/issues", fakegithub.Fault{})
	w.Contains(refusal(w, w.Admin, http.MethodPost, harness.AdoptionPath), "502 GitHub did not list the open threads")
	w.GitHub.FailNext(http.MethodGet, "/app/installations", fakegithub.Fault{})
	w.Contains(refusal(w, w.Admin, http.MethodPost, harness.AdoptionPath), "502 GitHub did not list the App's permissions")
	for policy, want := range map[string]string{
		harness.Adoptable + "shadow: true\n":                                       "remove `shadow` from the configuration",
		strings.Replace(harness.Adoptable, harness.CMSBot, "misspelt-bot", 1):      "409 GitHub has no account misspelt-bot",
		strings.Replace(harness.Adoptable, "cms_bot: {account: old-bot}\n", "", 1): "add `cms_bot",
	} {
		w.Restart(policy)
		w.Contains(refusal(w, w.Admin, http.MethodPost, harness.AdoptionPath), want)
	}
}

func TestAdoptionWaitsForTheRightToWriteAndUsesItAtOnce(t *testing.T) {
	uninstalled := harness.NewUninstalled(t, harness.Adoptable)
	uninstalled.Installation = uninstalled.GitHub.Install("acme", harness.ReadOnly())
	w := harness.AsTakeover(uninstalled)
	pull := w.ReadyPull("orp")
	w.RunUntilIdle()
	w.Sweep()
	const lacking = "lacks pull_requests: write, issues: write, checks: write, contents: write"
	w.Contains(refusal(w, w.Admin, http.MethodPost, harness.AdoptionPath), "409 in acme/widgets the App "+lacking)
	listed := must.Get(api.Call[api.Adoption](w.Context(), w.Admin, http.MethodGet, harness.AdoptionPath, nil))
	w.Equal("adopted", listed.AdoptedAt.IsZero(), true)
	w.Contains(strings.Join(listed.Warnings, "\n"), lacking)

	// The token in hand was issued for reading, and has most of its hour left.
	w.Installation.Accept()
	w.ExpectAbsent(strings.Join(w.Adopt().Warnings, "\n"), "lacks")
	pull.OnlyComment(wording.KindStatus)
	pull.ExpectReaction(pull.Say("holder", "hold"), "+1")

	w.Installation = w.GitHub.Install("acme", harness.ReadOnly())
	w.RunUntilIdle()
	w.Sweep()
	repeat := w.BeginAdoption()
	w.Equal("repeated", repeat.Repeated, true)
	w.Contains(strings.Join(repeat.Warnings, "\n"), lacking)
}

func TestADryRunStoresAndWritesNothing(t *testing.T) {
	w := newTakeover(t)
	w.Restart(harness.Adoptable + "shadow: true\n")
	w.DropWebhooks = true
	pull := w.OldPull("main", "docs/a.md")
	pull.Write("writer", "+1")
	pull.LabelAsCMSBot("docs-approved tests-rejected hold")
	pull.Write("coordinator", "merge")
	w.Advance(time.Minute)
	commits, mark := countCommits(w), w.RequestCount()
	before := commits()

	listed := must.Get(api.Call[api.Adoption](w.Context(), w.Admin, http.MethodGet, harness.AdoptionPath, nil))
	preview := adoptionOf(w, pull, "/preview")
	w.Equal("threads", listed.Numbers, []int{pull.Number()})
	w.Equal("adopted", listed.AdoptedAt.IsZero(), true)
	w.Equal("state", preview.State, api.AdoptionPreviewed)
	w.Equal("findings", len(preview.Findings), 4)
	w.Equal("commits", commits(), before)
	for _, r := range w.GitHub.Requests(mark) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.Route, "/access_tokens") {
			t.Errorf("a dry run sent %s %s", r.Method, r.Path)
		}
	}

	w.Restart(harness.Adoptable)
	w.Adopt()
	w.Equal("the real findings", adoptionOf(w, pull, "").Findings, preview.Findings)
	w.Equal("stored", commits() != before, true)
}

func TestRepeatingAnAdoptionChangesNothing(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	first := w.Adopt()
	found := adoptionOf(w, pull, "")
	pushLater(pull, "src/a.cc")
	pull.Say("holder", "hold")
	w.DropWebhooks = true
	w.OK(pull.AddLabels(harness.CMSBot, "core-approved", "orp-approved", "tests-approved"))
	w.OK(pull.RemoveLabel("contributor", "hold"))
	w.RunUntilIdle()
	commits, writes := countCommits(w), len(w.GitHub.BotWrites(0))
	before := commits()

	again := w.Adopt()
	w.Equal("repeated", []bool{first.Repeated, again.Repeated}, []bool{false, true})
	w.Equal("moment", again.AdoptedAt, first.AdoptedAt)
	w.Equal("report", adoptionOf(w, pull, ""), found)
	w.Equal("commits", commits(), before)
	w.Equal("writes", len(w.GitHub.BotWrites(0)), writes)
	w.Sweep()
	pull.ExpectLabels("core-pending gpu-approved hold orp-pending pending-signatures tests-pending")
}

func TestAdoptingAgainAfterARollback(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("core", "orp")
	w.Adopt()
	pull.Say("core-signer", "+1")
	w.Restart(harness.Adoptable + "shadow: true\n")
	pull.Say("gpu-signer", "-1")
	pull.LabelAsCMSBot("core-approved gpu-rejected orp-pending tests-approved")
	pull.Say("coordinator", "merge")
	w.Restart(harness.Adoptable)
	w.Equal("repeated", w.Adopt().Repeated, false)
	pull.ExpectLabels("core-approved gpu-rejected orp-pending pending-signatures tests-approved")
	pull.ExpectState("open")
}

func TestAdoptionOutlastsRateLimitsAndRestarts(t *testing.T) {
	w := newTakeover(t)
	w.DropWebhooks, w.AllowErrors = true, true
	var issues []harness.Thread
	// More than a page.
	for range 103 {
		issue := w.OpenIssue("Broken")
		w.OK(issue.AddLabels(harness.CMSBot, "core-approved", "fully-signed"))
		issues = append(issues, issue)
	}
	w.GitHub.TakeDeliveries()
	w.Equal("threads", len(w.BeginAdoption().Numbers), len(issues))
	w.GitHub.FailNext(http.MethodGet, "/issues/30/events", fakegithub.Fault{
		Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit", Header: http.Header{"Retry-After": {"600"}},
	})
	w.RunUntilIdle()
	last := issues[len(issues)-1]
	w.Equal("state", adoptionOf(w, last, "").State, api.AdoptionWaiting)
	w.Contains(adoptionOf(w, last, "").Why, "rate limit")
	w.Restart(harness.Adoptable)
	w.Wait(11 * time.Minute)
	for _, issue := range issues {
		issue.ExpectLabels("core-approved fully-signed")
		w.Contains(issue.StatusComment(), "Adopted")
	}
}

func TestAdoptionWarnsOfACMSBotThatStillWrites(t *testing.T) {
	w := newTakeover(t)
	pull := w.ReadyPull("orp")
	w.Contains(fmt.Sprint(must.Get(api.Call[api.Adoption](w.Context(), w.Admin, http.MethodGet, harness.AdoptionPath, nil)).Warnings), "old-bot wrote a label on #1")
	w.Advance(2 * time.Hour)
	pull.BuildAsJenkins("arm64", "optional")
	pull.Write(harness.CMSBot, "+code-checks")
	pull.Write(harness.CMSBot, "+1\n\nTested at: "+pull.View().Head)
	w.Equal("warnings", w.Adopt().Warnings, []string{})

	pull.ReportAsCMSBot("bot/N/ack success")
	w.Contains(fmt.Sprint(w.Adopt().Warnings), "wrote a status")
	pull.Write(harness.CMSBot, "This pull request is fully signed.")
	w.Advance(2 * time.Hour)
	w.Contains(fmt.Sprint(w.Adopt().Warnings), "wrote a comment")
}

func TestTheTwoBotsDoNotFightOverLabels(t *testing.T) {
	for name, noWebhooks := range map[string]bool{"with webhooks": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.DropWebhooks = noWebhooks
			pull := w.ReadyPull("orp")
			w.Adopt()
			mark := w.RequestCount()
			for range 8 {
				pull.LabelAsCMSBot("core-approved fully-signed gpu-approved orp-approved tests-approved")
				w.RunUntilIdle()
				w.Sweep()
			}
			w.Equal("repairs", w.CountRequests(mark, http.MethodPost, "/graphql"), maxRepairs)
			pull.ExpectState("open")
			pull.Write("holder", "hold")
			w.Sweep()
			pull.ExpectLabels("core-approved gpu-approved hold orp-pending pending-signatures tests-approved")
		})
	}
}
