package bot

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/labels"
)

// newWorldWithout installs an App that has some permissions only to read.
func newWorldWithout(t *testing.T, names ...string) *world {
	w := newUninstalledWorld(t, manual)
	w.installation = w.github.Install("acme", fakegithub.InstallOptions{})
	w.lower(names...)
	w.settle()
	w.sweep()
	return w
}

func (w *world) lower(permissions ...string) {
	w.troubled = true
	w.installation.Lower(permissions...)
}

// grant lets the time pass in which what was kept must leave.
func (w *world) grant() {
	w.installation.Accept()
	w.wait(lastBackoff)
	w.wait(time.Minute)
	w.troubled = false
	w.wait(lastBackoff)
}

func (w *world) expectDefinitions() {
	w.Helper()
	described := slices.DeleteFunc(w.repo.Labels(), func(l fakegithub.Label) bool { return l.Description == "" })
	w.equal("described labels", len(described), len(labels.Definitions(w.options.Config.Repository("acme/widgets"))))
}

func TestWritesWaitForTheirPermissionAndNoneIsLost(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues", "checks")
	pull := w.openTested()
	hold := pull.say("core-signer", "hold")
	for range 10 {
		w.openPull()
	}
	w.keepFailing()
	mark := w.mark()
	w.wait(lastBackoff)
	w.equal("requests of a round of tries", w.mark()-mark, 1)
	w.equal("requests for a token", w.requests(mark, http.MethodPost, "/access_tokens"), 1)
	refused := slices.DeleteFunc(w.github.Requests(0), func(r fakegithub.Request) bool { return r.Status != http.StatusForbidden })
	w.equal("refusals, which only a write before the first token meets", len(refused), 1)
	w.expectParked()

	w.grant()
	pull.expectReaction(hold, "+1")
	pull.expectLabels("core-pending hold pending-signatures tests-approved")
	pull.expectCheck("in_progress")
	pull.only("result")
	w.contains(pull.status(), "On hold")
	w.expectDefinitions()
}

func TestAWaitForAPermissionDoesNotSpin(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues")
	w.openPull()
	w.keepFailing()
	w.advance(lastBackoff - time.Second)
	worked, err := w.bot.Step(w.Context())
	w.ok(err)
	w.equal("a try before its time", worked, false)
	w.advance(time.Second)
	_, err = w.bot.Step(w.Context())
	w.contains(fmt.Sprint(err), "the App's installation lacks")
}

func TestAnIssueWaitsForItsOwnPermission(t *testing.T) {
	w := newWorldWithout(t, "issues")
	issue, pull := thread{must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It is slow"})), w}, w.openPull()
	assign := issue.say("core-signer", "assign core")
	pull.expectReaction(pull.say("core-signer", "hold"), "+1")
	issue.expectReaction(assign, "")
	w.grant()
	issue.expectReaction(assign, "+1")
}

func TestAHoldTakesTheGreenCheckBackWhileOtherWritesWait(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openTested()
		pull.say("core-signer", "+1")
		pull.expectCheck("success")
		w.lower("pull_requests", "issues")
		pull.say("core-signer", "urgent")
		w.keepFailing()
		hold := pull.say("core-signer", "hold")
		pull.expectCheck("in_progress")
		pull.expectReaction(hold, "")
		w.grant()
		pull.expectReaction(hold, "+1")
	})
}

func TestACloseOrAMergeNeverWaitsForAPermission(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues", "checks", "contents")
	closing, merging := w.openPull(), w.openTested()
	closing.say("core-signer", "close")
	merging.say("core-signer", "+1")
	merging.say("core-signer", "merge")
	w.wait(72 * time.Hour)
	w.grant()
	closing.expectState("open")
	w.contains(closing.only(wording.KindReply).Body, "I could not close this")
	merging.expectState("open")
	told := func(c fakegithub.Comment) bool { return strings.Contains(c.Body, "Resource not accessible") }
	w.equal("a comment on the refused merge", slices.ContainsFunc(merging.Comments(), told), true)
}

func TestLabelDefinitionsOutliveAWithdrawnPermission(t *testing.T) {
	w := newUninstalledWorld(t, manual)
	w.installation = w.github.Install("acme", fakegithub.InstallOptions{})
	w.reconcileOnly()
	w.ok(w.bot.Sweep(w.Context()))
	w.lower("pull_requests", "issues")
	w.settle()
	w.equal("tries, under the old token and the new", w.requests(0, http.MethodPost, "/labels"), 2)
	w.grant()
	w.expectDefinitions()
}

func TestACheckWaitsForItsPermissionAndHoldsUpNothing(t *testing.T) {
	w := newWorldWithout(t, "checks")
	pull := w.openPull()
	pull.expectReaction(pull.say("core-signer", "-1"), "+1")
	pull.only(wording.KindStatus)
	pull.expectCheck("none")
	w.grant()
	pull.expectCheck("failure")
	w.equal("check runs", len(pull.CheckRuns()), 1)
}

func TestAWaitForAPermissionDoesNotSlowTheRetryOfAnotherWrite(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues")
	pull := w.openTested()
	pull.say("core-signer", "+1")
	w.keepFailing()
	mend := w.fail("POST", "/check-runs")
	pull.say("core-signer", "hold")
	pull.expectCheck("success")
	mend()
	w.wait(firstBackoff)
	pull.expectCheck("in_progress")
}

func TestAFailedRequestForAWiderTokenHoldsUpNoAllowedWrite(t *testing.T) {
	w := newWorldWithout(t, "checks")
	pull := w.openPull()
	w.advance(lastBackoff)
	w.fail("POST", "/access_tokens")
	pull.say("core-signer", "close")
	pull.expectState("closed")
}

func TestAKeptCheckDoesNotWaitForTheBudgetOfALesserWrite(t *testing.T) {
	w := newWorld(t, manual)
	w.options.Unpaced = false
	w.restart(manual + "pacing: {per_minute: 80, per_hour: 100}\n")
	w.lower("checks")
	pull := w.openPull()
	for len(pull.botComments(wording.KindStatus)) > 0 && pull.Number() < 40 {
		pull = w.openPull()
	}
	w.installation.Accept()
	w.wait(lastBackoff)
	pull.expectCheck("in_progress")
	w.equal("status comments, which the budget holds back", len(pull.botComments(wording.KindStatus)), 0)
}

func TestAClosedPullRequestsLateCheckLeavesAnOpenTwinsAlone(t *testing.T) {
	w := newWorldWithout(t, "checks")
	closed := w.openPull()
	w.ok(closed.Close("contributor"))
	w.settle()
	w.installation.Accept()
	w.advance(time.Minute)
	twin := w.open(fakegithub.NewPull{Head: closed.View().Head})
	twin.expectCheck("in_progress")
	w.wait(lastBackoff)
	twin.expectCheck("in_progress")
}

func TestARefusalThatNoPermissionWouldMendIsGivenUp(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/reactions") {
			next.ServeHTTP(rw, r)
			return
		}
		rw.Header().Set("X-Accepted-GitHub-Permissions", "issues=write")
		http.Error(rw, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
	})
	pull.expectReaction(pull.say("core-signer", "hold"), "")
	w.expectParked()
	pull.only("hold")
}
