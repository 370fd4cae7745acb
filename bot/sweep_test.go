package bot

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestSweepFindsWhatNoWebhookBroughtAndThenRests(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		known := w.openPull()
		w.deaf = true
		known.say("core-signer", "hold")
		unknown := w.openPull()
		unknown.say("core-signer", "+1 at "+unknown.View().Head)
		// Nothing tells which head this one's writer saw.
		unproven := unknown.say("core-signer", "please test")
		issue := thread{must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It breaks"})), w}
		w.advance(48 * time.Hour)
		w.restart(manual)
		w.sweep()
		w.wait(time.Minute)
		known.expectLabels("core-pending hold pending-signatures tests-pending")
		unknown.expectLabels("core-approved fully-signed tests-pending")
		unknown.expectReaction(unproven, "-1")
		w.contains(unknown.only("reply").Body, "test at "+unknown.View().Head[:7])
		issue.expectLabels("pending-assignment")

		// The next sweep meets the bot's own writes.
		w.sweep()
		mark := w.mark()
		w.sweep()
		w.sweep()
		for _, r := range w.github.Requests(mark) {
			if r.Status != http.StatusNotModified {
				w.Errorf("an idle sweep cost %v", r)
			}
		}
	})
}

func TestCommentsFromBeforeTheInstallationAreNeverActedOn(t *testing.T) {
	w := newUninstalledWorld(t, manual)
	pull := w.openPull()
	old := pull.say("core-signer", "merge")
	w.advance(time.Minute)
	w.install()
	pull.say("gpu-signer", "hold")
	w.sweep()
	pull.expectReaction(old, "")

	w.installation.Uninstall()
	w.wait(time.Minute)
	between := pull.say("core-signer", "merge")
	w.advance(time.Minute)
	w.install()
	pull.expectReaction(pull.say("gpu-signer", "unhold"), "+1")
	w.sweep()
	pull.expectReaction(between, "")
	pull.expectState("open")
}

func TestPollingFromOpenToMerge(t *testing.T) {
	onBothDatabases(t, automatic, func(w *world) {
		pull := w.openPull()
		w.sweep()
		must(pull.Push(w.change("src/more.cc")))
		w.sweep()
		pull.write("core-signer", "please test")
		w.sweep()
		w.endJob("")
		pull.write("core-signer", "+1")
		w.sweep()
		pull.expectState("merged")
	}, polling)
}

func TestRenamedRepositoryKeepsItsThreads(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.ok(w.repo.Rename("gadgets"))
	w.sweep()
	pull.say("core-signer", "+1")
	pull.expectState("merged")
	w.contains(pull.status(), "/threads/acme/gadgets/1")
}

func TestNewConfigurationRedrawsAndJudgesNothingAgain(t *testing.T) {
	t.Parallel()
	changed := strings.Replace(manual, "[kernels/]", "[src/]", 1) + "testers: [contributor]\nrules: {test_on_push: true}\n"
	for name, apply := range map[string]func(*world){
		"reload":  func(w *world) { w.ok(w.bot.Reload(w.Context(), parse(changed))) },
		"restart": func(w *world) { w.restart(changed) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, manual, func(w *world) {
				pull := w.openPull()
				refused := pull.say("contributor", "please test")
				apply(w)
				w.settle()
				pull.expectLabels("core-pending gpu-pending pending-signatures tests-pending")
				w.sweep()
				pull.expectReaction(refused, "-1")
				w.equal("a job waits", w.takeJob() != nil, false)
				w.restart(changed)
				w.equal("work after a restart with the same file", must(w.bot.Step(w.Context())), false)
			})
		})
	}
}

func TestBadFileKeepsTheLastGoodConfiguration(t *testing.T) {
	w := newWorld(t, manual)
	path := filepath.Join(t.TempDir(), "pleasetest.yaml")
	w.ok(os.WriteFile(path, []byte("categoris: {}\n"), 0o600))
	w.equal("refused", w.bot.ReloadFile(t.Context(), path) != nil, true)
	w.contains(w.serve(httptest.NewRequest(http.MethodGet, "/metrics", nil)).Body.String(), "pleasetest_config_reload_failed 1")
	w.openPull().expectLabels("core-pending pending-signatures tests-pending")
}

func TestIdleSweepCostsQuotaOnlyUnderANewToken(t *testing.T) {
	w := newWorld(t, building("after_merge: true"))
	// On GitHub an ETag holds only for the token that it was given to.
	var asked sync.Map
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, again := asked.LoadOrStore(r.Header.Get("Authorization")+r.URL.String(), true); !again {
			r.Header.Del("If-None-Match")
		}
		next.ServeHTTP(rw, r)
	})
	cost := func() (routes []string) {
		mark := w.mark()
		w.sweep()
		for _, r := range w.github.Requests(mark) {
			// Calls as the App are no part of an installation's quota.
			if r.Status != http.StatusNotModified && r.Status != http.StatusUnauthorized && !strings.HasPrefix(r.Route, "/app") {
				routes = append(routes, r.Route)
			}
		}
		return routes
	}
	w.openPull()
	w.sweep()
	w.sweep()
	w.equal("the cost of an idle sweep", cost(), []string{})
	w.github.RevokeTokens()
	renewal := cost()
	w.equal("that of the first under a new token", renewal,
		[]string{"/installation/repositories", "/repos/{owner}/{repo}/issues", "/repos/{owner}/{repo}/git/ref/{ref}"})
	w.equal("that of the next", cost(), []string{})
	t.Logf("quota for an idle sweep: 0, and %d under a new token", len(renewal))
}
