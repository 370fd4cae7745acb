package bot

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/fakegithub"
	"github.com/pleasetest/pleasetest/internal/wording"
)

// installWithout installs the App anew, with some permissions only to read.
func (w *world) installWithout(names ...string) {
	permissions := fakegithub.DefaultPermissions()
	for _, name := range names {
		permissions[name] = "read"
	}
	w.troubled = true
	w.installation = w.github.Install("acme", fakegithub.InstallOptions{Permissions: permissions})
	w.settle()
	w.sweep()
}

func (w *world) expectNoRefusal(from int) {
	w.Helper()
	for _, r := range w.github.Requests(from) {
		if r.Status == http.StatusForbidden {
			w.Errorf("%s %s was sent without its permission", r.Method, r.Path)
		}
	}
}

func TestWritesWaitForTheirPermissionAndNoneIsLost(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.installWithout("pull_requests", "issues", "checks")
		mark := w.mark()
		pull, closed := w.openTested(), w.openPull()
		hold := pull.say("core-signer", "hold")
		closed.say("core-signer", "close")
		w.wait(parkedRetry)
		w.contains(w.expectParked("acme/widgets#1 outbox", "acme/widgets#2 outbox")[0].Error, "lacks pull_requests: write")
		w.expectNoRefusal(mark)

		w.installation.Accept()
		w.settle()
		w.expectParked()
		pull.expectReaction(hold, "+1")
		pull.expectLabels("core-pending hold pending-signatures tests-approved")
		pull.expectCheck("in_progress")
		pull.only("result")
		w.contains(pull.status(), "core-signer")
		closed.expectState("closed")
		for _, label := range w.repo.Labels() {
			w.equal("a description of "+label.Name, label.Description != "", true)
		}
	})
}

func TestAnIssueWaitsForItsOwnPermissionWhileTheServerPolls(t *testing.T) {
	w := newWorld(t, manual, polling)
	w.installWithout("issues")
	issue, pull := thread{must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It is slow"})), w}, w.openPull()
	assign, hold := issue.write("core-signer", "assign core"), pull.write("core-signer", "hold")
	w.sweep()
	pull.expectReaction(hold, "+1")
	w.contains(w.expectParked("acme/widgets#1 outbox")[0].Error, "lacks issues: write")

	w.installation.Accept()
	w.wait(parkedRetry)
	w.expectParked()
	issue.expectReaction(assign, "+1")
}

func TestAWithdrawnPermissionLosesNoWrite(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.troubled = true
	w.installation.Withdraw("pull_requests", "issues")
	hold := pull.say("core-signer", "hold")
	w.expectParked("acme/widgets#1 outbox")
	w.installation.Accept()
	w.settle()
	pull.expectReaction(hold, "+1")
}

func TestACheckWaitsForItsPermissionAndHoldsUpNothing(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.installWithout("checks")
		pull := w.openPull()
		pull.expectReaction(pull.say("core-signer", "-1"), "+1")
		pull.only(wording.KindStatus)
		pull.expectCheck("none")
		w.expectParked()
		mark := w.mark()
		w.advance(10 * time.Minute)
		w.sweep()
		w.equal("requests for a token", w.requests(mark, http.MethodPost, "/access_tokens"), 0)

		w.installation.Accept()
		w.sweep()
		pull.expectCheck("failure")
		w.equal("check runs", len(pull.CheckRuns()), 1)
	})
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
