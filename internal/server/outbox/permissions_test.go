package outbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/labels"
)

// newWorldWithout installs an App that has some permissions only to read.
func newWorldWithout(t *testing.T, names ...string) *harness.World {
	w := harness.NewUninstalled(t, harness.Manual)
	w.Installation = w.GitHub.Install("acme", fakegithub.InstallOptions{})
	lower(w, names...)
	w.RunUntilIdle()
	w.Sweep()
	return w
}

func lower(w *harness.World, permissions ...string) {
	w.AllowErrors = true
	w.Installation.Lower(permissions...)
}

// grant lets the time pass in which what was kept must leave.
func grant(w *harness.World) {
	w.Installation.Accept()
	w.Wait(harness.LastBackoff)
	w.Wait(time.Minute)
	w.AllowErrors = false
	w.Wait(harness.LastBackoff)
}

func expectDefinitions(w *harness.World) {
	w.Helper()
	described := slices.DeleteFunc(w.Repo.Labels(), func(l fakegithub.Label) bool { return l.Description == "" })
	w.Equal("described labels", len(described), len(labels.Definitions(w.Options.Config.Repository("acme/widgets"))))
}

func TestWritesWaitForTheirPermissionAndNoneIsLost(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues", "checks")
	pull := w.OpenTested()
	hold := pull.Say("core-signer", "hold")
	for range 10 {
		w.OpenPull()
	}
	w.WaitUntilParked()
	mark := w.RequestCount()
	w.Wait(harness.LastBackoff)
	w.Equal("requests of a round of tries", w.RequestCount()-mark, 1)
	w.Equal("requests for a token", w.CountRequests(mark, http.MethodPost, "/access_tokens"), 1)
	refused := slices.DeleteFunc(w.GitHub.Requests(0), func(r fakegithub.Request) bool { return r.Status != http.StatusForbidden })
	w.Equal("refusals, which only a write before the first token meets", len(refused), 1)
	w.ExpectParked()

	grant(w)
	pull.ExpectReaction(hold, "+1")
	pull.ExpectLabels("core-pending hold pending-signatures tests-approved")
	pull.ExpectCheck("in_progress")
	pull.OnlyComment("result")
	w.Contains(pull.StatusComment(), "On hold")
	expectDefinitions(w)
}

func TestAWaitForAPermissionDoesNotSpin(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues")
	w.OpenPull()
	w.WaitUntilParked()
	w.Advance(harness.LastBackoff - time.Second)
	worked, err := w.Bot.Step(w.Context())
	w.OK(err)
	w.Equal("a try before its time", worked, false)
	w.Advance(time.Second)
	_, err = w.Bot.Step(w.Context())
	w.Contains(fmt.Sprint(err), "the App's installation lacks")
}

func TestAnIssueWaitsForItsOwnPermission(t *testing.T) {
	w := newWorldWithout(t, "issues")
	issue, pull := w.OpenIssue("It is slow"), w.OpenPull()
	assign := issue.Say("core-signer", "assign core")
	pull.ExpectReaction(pull.Say("core-signer", "hold"), "+1")
	issue.ExpectReaction(assign, "")
	grant(w)
	issue.ExpectReaction(assign, "+1")
}

func TestAHoldTakesTheGreenCheckBackWhileOtherWritesWait(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenGreen()
		lower(w, "pull_requests", "issues")
		pull.Say("core-signer", "urgent")
		w.WaitUntilParked()
		hold := pull.Say("core-signer", "hold")
		pull.ExpectCheck("in_progress")
		pull.ExpectReaction(hold, "")
		grant(w)
		pull.ExpectReaction(hold, "+1")
	})
}

func TestACloseOrAMergeNeverWaitsForAPermission(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues", "checks", "contents")
	closing, merging := w.OpenPull(), w.OpenTested()
	closing.Say("core-signer", "close")
	merging.Say("core-signer", "+1")
	merging.Say("core-signer", "merge")
	w.Wait(72 * time.Hour)
	grant(w)
	closing.ExpectState("open")
	w.Contains(closing.OnlyComment(wording.KindReply).Body, "I could not close this")
	merging.ExpectState("open")
	told := func(c fakegithub.Comment) bool { return strings.Contains(c.Body, "Resource not accessible") }
	w.Equal("a comment on the refused merge", slices.ContainsFunc(merging.Comments(), told), true)
}

func TestLabelDefinitionsOutliveAWithdrawnPermission(t *testing.T) {
	w := harness.NewUninstalled(t, harness.Manual)
	w.Installation = w.GitHub.Install("acme", fakegithub.InstallOptions{})
	w.ReconcileOnly()
	w.OK(w.Bot.Sweep(w.Context()))
	lower(w, "pull_requests", "issues")
	w.RunUntilIdle()
	w.Equal("tries, under the old token and the new", w.CountRequests(0, http.MethodPost, "/labels"), 2)
	grant(w)
	expectDefinitions(w)
}

func TestACheckWaitsForItsPermissionAndHoldsUpNothing(t *testing.T) {
	w := newWorldWithout(t, "checks")
	pull := w.OpenPull()
	pull.ExpectReaction(pull.Say("core-signer", "-1"), "+1")
	pull.OnlyComment(wording.KindStatus)
	pull.ExpectCheck("none")
	grant(w)
	pull.ExpectCheck("failure")
	w.Equal("check runs", len(pull.CheckRuns()), 1)
}

func TestAWaitForAPermissionDoesNotSlowTheRetryOfAnotherWrite(t *testing.T) {
	w := newWorldWithout(t, "pull_requests", "issues")
	pull := w.OpenTested()
	pull.Say("core-signer", "+1")
	w.WaitUntilParked()
	mend := w.FailRequests("POST", "/check-runs")
	pull.Say("core-signer", "hold")
	pull.ExpectCheck("success")
	mend()
	w.Wait(harness.FirstBackoff)
	pull.ExpectCheck("in_progress")
}

func TestAFailedRequestForAWiderTokenHoldsUpNoAllowedWrite(t *testing.T) {
	w := newWorldWithout(t, "checks")
	pull := w.OpenPull()
	w.Advance(harness.LastBackoff)
	w.FailRequests("POST", "/access_tokens")
	pull.Say("core-signer", "close")
	pull.ExpectState("closed")
}

func TestAKeptCheckDoesNotWaitForTheBudgetOfALesserWrite(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.Options.Unpaced = false
	w.Restart(harness.Manual + "pacing: {per_minute: 80, per_hour: 100}\n")
	lower(w, "checks")
	pull := w.OpenPull()
	for len(pull.BotComments(wording.KindStatus)) > 0 && pull.Number() < 40 {
		pull = w.OpenPull()
	}
	w.Installation.Accept()
	w.Wait(harness.LastBackoff)
	pull.ExpectCheck("in_progress")
	w.Equal("status comments, which the budget holds back", len(pull.BotComments(wording.KindStatus)), 0)
}

func TestAClosedPullRequestsLateCheckLeavesAnOpenOneOnItsHeadAlone(t *testing.T) {
	w := newWorldWithout(t, "checks")
	closed := w.OpenPull()
	w.OK(closed.Close("contributor"))
	w.RunUntilIdle()
	w.Installation.Accept()
	w.Advance(time.Minute)
	sameHead := w.Open(fakegithub.NewPull{Head: closed.View().Head})
	sameHead.ExpectCheck("in_progress")
	w.Wait(harness.LastBackoff)
	sameHead.ExpectCheck("in_progress")
}

func TestARefusalThatNoPermissionWouldMendIsGivenUp(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.Intercept(http.MethodPost, "/reactions", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.Header().Set("X-Accepted-GitHub-Permissions", "issues=write")
		http.Error(rw, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
	})
	pull.ExpectReaction(pull.Say("core-signer", "hold"), "")
	w.ExpectParked()
	pull.OnlyComment("hold")
}
