package bot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// buildWith runs a build whose one job passes and fails some tests.
func (w *world) buildWith(passed, failed string) {
	w.Helper()
	w.advance(time.Minute)
	w.askForBuild()
	w.settle()
	job := w.takeJob()
	results := report.Results{Passed: report.NewTestSet(strings.Fields(passed)...)}
	results.Counts = report.Counts{Passed: len(strings.Fields(passed)), Failed: len(strings.Fields(failed))}
	for test := range strings.FieldsSeq(failed) {
		results.Failures = append(results.Failures, report.Case{Test: test, Status: report.Failed, Finding: report.Finding{Headline: "error in " + test}})
	}
	w.ok(w.runner.SendResults(w.Context(), job.Lease, results))
	w.finish(job, failed)
	w.settle()
}

func (w *world) mergeInto(repo *fakegithub.Repo, title, method string) string {
	w.Helper()
	pull := w.propose(repo, fakegithub.NewPull{Title: title})
	w.ok(pull.Merge(fakegithub.AdminLogin, method))
	w.settle()
	return fmt.Sprintf("#%d ", pull.Number())
}

// expectOwnIssues checks the states of the issues that the bot has opened, and returns the last.
func (w *world) expectOwnIssues(want ...string) (last thread) {
	w.Helper()
	var states []string
	for number := 1; w.repo.Thread(number) != nil; number++ {
		if view := w.repo.Thread(number).View(); view.Author == w.github.BotLogin() {
			states, last = append(states, view.State), thread{w.repo.Thread(number), w}
		}
	}
	w.equal("the bot's issues", states, want)
	return last
}

func (w *world) expectAbsent(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

func TestAnIssueFollowsWhatIsNewlyFailing(t *testing.T) {
	onBothDatabases(t, building("open_issue: true"), func(w *world) {
		innocent := w.mergeInto(w.repo, "Earlier", "merge")
		w.buildWith("a b", "ancient")
		w.buildWith("a b", "ancient")
		w.expectOwnIssues()

		first, second := w.mergeInto(w.repo, "Ping @everyone `now`", "squash"), w.mergeInto(w.repo, "Rebased", "rebase")
		w.buildWith("b", "a ancient")
		issue := w.expectOwnIssues("open")
		body := issue.View().Body
		w.contains(body, "`a` in `build`: `error in a`")
		w.contains(body, "acme/widgets"+first+"`` Ping @everyone `now` `` by `contributor`")
		w.contains(body, second)
		w.expectAbsent(body, "ancient", innocent)

		mark := w.mark()
		w.buildWith("b", "a ancient")
		w.equal("edits while nothing changes", w.requests(mark, http.MethodPatch, ""), 0)

		third := w.mergeInto(w.repo, "Later", "merge")
		w.buildWith("", "b added")
		older, newer, _ := strings.Cut(issue.View().Body, "`b` in")
		w.contains(older, "**Not run**")
		w.contains(newer, third)
		w.contains(newer, "`added` in `build`, which has not passed yet")
		w.expectAbsent(newer, first)

		w.buildWith("b added", "")
		w.expectOwnIssues("open")
		w.expectAbsent(issue.View().Body, "`b`", third)
		w.buildWith("a b added", "")
		w.expectOwnIssues("closed")

		issue.say("contributor", "Thanks.")
		w.sweep()
		issue.expectLabels("")
		w.equal("comments", len(issue.Comments()), 1)

		w.askForBuild()
		w.settle()
		w.endJob("undefined reference")
		w.settle()
		body = w.expectOwnIssues("closed", "open").View().Body
		w.contains(body, "`build` fails outside any test: `undefined reference`")
		w.contains(body, "No commit has come in")
	})
}

func TestAnIssueIsNotDoubledAfterADoubtfulTry(t *testing.T) {
	policy := building("open_issue: true")
	onBothDatabases(t, policy, func(w *world) {
		w.buildWith("a", "")
		w.troubled = true
		w.github.FailNext(http.MethodPost, "/issues", fakegithub.Fault{AfterEffect: true})
		w.buildWith("", "a")
		copied := must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "A copy", Body: w.expectOwnIssues("open").View().Body}))
		w.restart(policy)
		w.wait(time.Minute)
		w.expectOwnIssues("open")
		w.buildWith("a", "")
		w.expectOwnIssues("closed")
		w.equal("the copy", copied.View().State, "open")
	})
}

func TestClosingTheIssueForgetsARemovedTest(t *testing.T) {
	w := newWorld(t, building("open_issue: true"))
	w.buildWith("a b", "")
	w.buildWith("b", "a")
	w.buildWith("b", "")
	w.ok(w.expectOwnIssues("open").Close(fakegithub.AdminLogin))
	w.buildWith("", "b")
	w.expectAbsent(w.expectOwnIssues("closed", "open").View().Body, "`a`")
}

func TestAPublicIssueNamesNothingPrivate(t *testing.T) {
	w := newWorld(t, building("open_issue: true, with: {acme/secret: main}"))
	secret := w.createRepo("acme/secret", true)
	w.buildWith("classified", "")
	w.mergeInto(secret, "Hidden plans", "merge")
	public := w.mergeInto(w.repo, "In the open", "merge")
	w.buildWith("", "classified")
	body := w.expectOwnIssues("open").View().Body
	w.contains(body, "`build`: 1 failure")
	w.contains(body, "acme/widgets"+public)
	w.contains(body, "changes to private code")
	w.expectAbsent(body, "secret", "classified", "Hidden", "main_20", "/runs/", secret.Tip("main")[:7])
}
