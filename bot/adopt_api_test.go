package bot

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
)

func (w takeover) refusal(client *api.Client, method, path string) string {
	w.Helper()
	_, err := api.Call[api.Adoption](w.Context(), client, method, path, nil)
	refused, ok := errors.AsType[*api.Error](err)
	if !ok {
		w.Fatalf("%s %s: got %v, want a refusal", method, path, err)
	}
	return fmt.Sprint(refused.Status, " ", refused.Message)
}

// countCommits returns a function whose result changes whenever the bot stores anything.
func (w takeover) countCommits() func() int {
	db := must(sql.Open("sqlite", w.options.Database))
	conn := must(db.Conn(w.Context()))
	w.Cleanup(func() { w.ok(errors.Join(conn.Close(), db.Close())) })
	return func() (version int) {
		w.ok(conn.QueryRowContext(w.Context(), "PRAGMA data_version").Scan(&version))
		return version
	}
}

func TestAdoptionIsRefusedWithTheFix(t *testing.T) {
	w := newTakeover(t)
	w.contains(w.refusal(api.NewClient(publicURL, "", w), http.MethodPost, adoptionPath), "401 this needs an admin's token")
	w.contains(w.refusal(w.admin, http.MethodPost, "adoptions/acme/gadgets"), `404 "acme/gadgets" is not served`)
	w.contains(w.refusal(w.admin, http.MethodGet, adoptionPath+"/1"), "409 acme/widgets has not been adopted")
	w.github.FailNext(http.MethodGet, "/issues", fakegithub.Fault{})
	w.contains(w.refusal(w.admin, http.MethodPost, adoptionPath), "502 GitHub did not list the open threads")
	w.github.FailNext(http.MethodGet, "/app/installations", fakegithub.Fault{})
	w.contains(w.refusal(w.admin, http.MethodPost, adoptionPath), "502 GitHub did not list the App's permissions")
	for policy, want := range map[string]string{
		adoptable + "shadow: true\n":                                       "remove `shadow` from the configuration",
		strings.Replace(adoptable, formerBot, "misspelt-bot", 1):           "409 GitHub has no account misspelt-bot",
		strings.Replace(adoptable, "cms_bot: {account: old-bot}\n", "", 1): "add `cms_bot",
	} {
		w.restart(policy)
		w.contains(w.refusal(w.admin, http.MethodPost, adoptionPath), want)
	}
}

func TestAdoptionWaitsForTheRightToWriteAndUsesItAtOnce(t *testing.T) {
	uninstalled := newUninstalledWorld(t, adoptable)
	uninstalled.installation = uninstalled.github.Install("acme", readOnly())
	w := asTakeover(uninstalled)
	pull := w.ready("orp")
	w.settle()
	w.sweep()
	const lacking = "lacks pull_requests: write, issues: write, checks: write, contents: write"
	w.contains(w.refusal(w.admin, http.MethodPost, adoptionPath), "409 in acme/widgets the App "+lacking)
	listed := must(api.Call[api.Adoption](w.Context(), w.admin, http.MethodGet, adoptionPath, nil))
	w.equal("adopted", listed.AdoptedAt.IsZero(), true)
	w.contains(strings.Join(listed.Warnings, "\n"), lacking)

	// The token in hand was issued for reading, and has most of its hour left.
	w.installation.Accept()
	w.expectAbsent(strings.Join(w.adopt().Warnings, "\n"), "lacks")
	pull.only(wording.KindStatus)
	pull.expectReaction(pull.say("holder", "hold"), "+1")

	w.installation = w.github.Install("acme", readOnly())
	w.settle()
	w.sweep()
	repeat := w.begin()
	w.equal("repeated", repeat.Repeated, true)
	w.contains(strings.Join(repeat.Warnings, "\n"), lacking)
}

func TestADryRunStoresAndWritesNothing(t *testing.T) {
	w := newTakeover(t)
	w.restart(adoptable + "shadow: true\n")
	w.deaf = true
	pull := w.old("main", "docs/a.md")
	pull.write("writer", "+1")
	pull.labelAsCMSBot("docs-approved tests-rejected hold")
	pull.write("coordinator", "merge")
	w.advance(time.Minute)
	commits, mark := w.countCommits(), w.mark()
	before := commits()

	listed := must(api.Call[api.Adoption](w.Context(), w.admin, http.MethodGet, adoptionPath, nil))
	preview := w.report(pull, "/preview")
	w.equal("threads", listed.Numbers, []int{pull.Number()})
	w.equal("adopted", listed.AdoptedAt.IsZero(), true)
	w.equal("state", preview.State, api.AdoptionPreviewed)
	w.equal("findings", len(preview.Findings), 4)
	w.equal("commits", commits(), before)
	for _, r := range w.github.Requests(mark) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.Route, "/access_tokens") {
			t.Errorf("a dry run sent %s %s", r.Method, r.Path)
		}
	}

	w.restart(adoptable)
	w.adopt()
	w.equal("the real findings", w.report(pull, "").Findings, preview.Findings)
	w.equal("stored", commits() != before, true)
}

func TestRepeatingAnAdoptionChangesNothing(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	first := w.adopt()
	found := w.report(pull, "")
	pull.pushLater("src/a.cc")
	pull.say("holder", "hold")
	w.deaf = true
	w.ok(pull.AddLabels(formerBot, "core-approved", "orp-approved", "tests-approved"))
	w.ok(pull.RemoveLabel("contributor", "hold"))
	w.settle()
	commits, writes := w.countCommits(), len(w.github.BotWrites(0))
	before := commits()

	again := w.adopt()
	w.equal("repeated", []bool{first.Repeated, again.Repeated}, []bool{false, true})
	w.equal("moment", again.AdoptedAt, first.AdoptedAt)
	w.equal("report", w.report(pull, ""), found)
	w.equal("commits", commits(), before)
	w.equal("writes", len(w.github.BotWrites(0)), writes)
	w.sweep()
	pull.expectLabels("core-pending gpu-approved hold orp-pending pending-signatures tests-pending")
}

func TestAdoptingAgainAfterTurningBack(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("core", "orp")
	w.adopt()
	pull.say("core-signer", "+1")
	w.restart(adoptable + "shadow: true\n")
	pull.say("gpu-signer", "-1")
	pull.labelAsCMSBot("core-approved gpu-rejected orp-pending tests-approved")
	pull.say("coordinator", "merge")
	w.restart(adoptable)
	w.equal("repeated", w.adopt().Repeated, false)
	pull.expectLabels("core-approved gpu-rejected orp-pending pending-signatures tests-approved")
	pull.expectState("open")
}

func TestAdoptionOutlastsRateLimitsAndRestarts(t *testing.T) {
	w := newTakeover(t)
	w.deaf, w.troubled = true, true
	var issues []thread
	// More than a page.
	for range 103 {
		issue := thread{must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "Broken"})), w.world}
		w.ok(issue.AddLabels(formerBot, "core-approved", "fully-signed"))
		issues = append(issues, issue)
	}
	w.github.TakeDeliveries()
	w.equal("threads", len(w.begin().Numbers), len(issues))
	w.github.FailNext(http.MethodGet, "/issues/30/events", fakegithub.Fault{
		Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit", Header: http.Header{"Retry-After": {"600"}},
	})
	w.settle()
	last := issues[len(issues)-1]
	w.equal("state", w.report(last, "").State, api.AdoptionWaiting)
	w.contains(w.report(last, "").Why, "rate limit")
	w.restart(adoptable)
	w.wait(11 * time.Minute)
	for _, issue := range issues {
		issue.expectLabels("core-approved fully-signed")
		w.contains(issue.status(), "Adopted")
	}
}

func TestAdoptionWarnsOfACMSBotThatStillWrites(t *testing.T) {
	w := newTakeover(t)
	pull := w.ready("orp")
	w.contains(fmt.Sprint(must(api.Call[api.Adoption](w.Context(), w.admin, http.MethodGet, adoptionPath, nil)).Warnings), "old-bot wrote a label on #1")
	w.advance(2 * time.Hour)
	pull.buildAsJenkins("arm64", "optional")
	pull.write(formerBot, "+code-checks")
	pull.write(formerBot, "+1\n\nTested at: "+pull.View().Head)
	w.equal("warnings", w.adopt().Warnings, []string{})

	pull.reportAsCMSBot("bot/N/ack success")
	w.contains(fmt.Sprint(w.adopt().Warnings), "wrote a status")
	pull.write(formerBot, "This pull request is fully signed.")
	w.advance(2 * time.Hour)
	w.contains(fmt.Sprint(w.adopt().Warnings), "wrote a comment")
}

func TestTheTwoBotsDoNotFightOverLabels(t *testing.T) {
	for name, deaf := range map[string]bool{"with webhooks": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			w := newTakeover(t)
			w.deaf = deaf
			pull := w.ready("orp")
			w.adopt()
			mark := w.mark()
			for range 8 {
				pull.labelAsCMSBot("core-approved fully-signed gpu-approved orp-approved tests-approved")
				w.settle()
				w.sweep()
			}
			w.equal("repairs", w.requests(mark, http.MethodPost, "{issue_number}/labels"), maxRepairs)
			pull.expectState("open")
			pull.write("holder", "hold")
			w.sweep()
			pull.expectLabels("core-approved gpu-approved hold orp-pending pending-signatures tests-approved")
		})
	}
}
