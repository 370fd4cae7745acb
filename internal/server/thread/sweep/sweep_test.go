package sweep_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestSweepFindsWhatNoWebhookBroughtAndThenCostsNothing(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		known := w.OpenPull()
		w.DropWebhooks = true
		known.Say("core-signer", "hold")
		unknown := w.OpenPull()
		unknown.Say("core-signer", "+1 at "+unknown.View().Head)
		// Nothing tells which head this one's writer saw.
		unproven := unknown.Say("core-signer", "please test")
		issue := w.OpenIssue("It breaks")
		w.Advance(48 * time.Hour)
		w.Restart(harness.Manual)
		w.Sweep()
		w.Wait(time.Minute)
		known.ExpectLabels("core-pending hold pending-signatures tests-pending")
		unknown.ExpectLabels("core-approved fully-signed tests-pending")
		unknown.ExpectReaction(unproven, "-1")
		w.Contains(unknown.OnlyComment("reply").Body, "test at "+unknown.View().Head[:7])
		issue.ExpectLabels("pending-assignment")

		// The next sweep meets the bot's own writes.
		w.Sweep()
		mark := w.RequestCount()
		w.Sweep()
		w.Sweep()
		for _, r := range w.GitHub.Requests(mark) {
			if r.Status != http.StatusNotModified {
				w.Errorf("an idle sweep cost %v", r)
			}
		}
	})
}

func TestCommentsFromBeforeTheInstallationAreNeverActedOn(t *testing.T) {
	w := harness.NewUninstalled(t, harness.Manual)
	pull := w.OpenPull()
	old := pull.Say("core-signer", "merge")
	w.Advance(time.Minute)
	w.Install()
	pull.Say("gpu-signer", "hold")
	w.Sweep()
	pull.ExpectReaction(old, "")

	w.Installation.Uninstall()
	w.Wait(time.Minute)
	between := pull.Say("core-signer", "merge")
	w.Advance(time.Minute)
	w.Install()
	pull.ExpectReaction(pull.Say("gpu-signer", "unhold"), "+1")
	w.Sweep()
	pull.ExpectReaction(between, "")
	pull.ExpectState("open")
}

func TestPollingFromOpenToMerge(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		pull := w.OpenPull()
		w.Sweep()
		must.Get(pull.Push(w.Change("src/more.cc")))
		w.Sweep()
		pull.Write("core-signer", "please test")
		w.Sweep()
		w.EndJob("")
		pull.Write("core-signer", "+1")
		w.Sweep()
		pull.ExpectState("merged")
	}, harness.Polling)
}

func TestRenamedRepositoryKeepsItsThreads(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.OK(w.Repo.Rename("gadgets"))
	w.Sweep()
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
	w.Contains(pull.StatusComment(), "/threads/acme/gadgets/1")
}

func TestIdleSweepCostsQuotaOnlyUnderANewToken(t *testing.T) {
	w := harness.New(t, harness.WithBuild("after_merge: true"))
	// On GitHub an ETag holds only for the token that it was given to.
	var asked sync.Map
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, again := asked.LoadOrStore(r.Header.Get("Authorization")+r.URL.String(), true); !again {
			r.Header.Del("If-None-Match")
		}
		next.ServeHTTP(rw, r)
	})
	cost := func() (routes []string) {
		mark := w.RequestCount()
		w.Sweep()
		for _, r := range w.GitHub.Requests(mark) {
			// Calls as the App are no part of an installation's quota.
			if r.Status != http.StatusNotModified && r.Status != http.StatusUnauthorized && !strings.HasPrefix(r.Route, "/app") {
				routes = append(routes, r.Route)
			}
		}
		return routes
	}
	w.OpenPull()
	w.Sweep()
	w.Sweep()
	w.Equal("the cost of an idle sweep", cost(), []string{})
	w.GitHub.RevokeTokens()
	renewal := cost()
	w.Equal("that of the first under a new token", renewal,
		[]string{"/installation/repositories", "/repos/{owner}/{repo}/issues", "/repos/{owner}/{repo}/git/ref/{ref}"})
	w.Equal("that of the next", cost(), []string{})
	t.Logf("quota for an idle sweep: 0, and %d under a new token", len(renewal))
}
