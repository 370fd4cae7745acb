package e2e

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func newSQLiteWorld(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	return NewWorld(t, storetest.SQLite(t), configuration)
}

func TestEveryFlagCanBeAVariable(t *testing.T) {
	w := newSQLiteWorld(t)
	w.Flags["public-url"], w.Flags["log-json"] = "https://ci.example.org", "true"
	w.Flags["listen"] = "the flag wins"
	command := Command{Args: []string{"serve", "--listen", "127.0.0.1:0"}}
	for name, value := range w.Flags {
		command.Env = append(command.Env, "PLEASETEST_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	server := StartServer(t, command)
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	must.Contain(t, w.AwaitComment(w.OpenPull("contributor", aChange), "status"), "https://ci.example.org/")
	must.Contain(t, server.Stderr(), `"msg":"listening"`)
	must.Get(os.Stat(w.Flags["database"]))
}

func TestNoStartWithoutAWebhookSecret(t *testing.T) {
	w := newSQLiteWorld(t)
	must.OK(t, os.WriteFile(w.Flags["webhook-secret-file"], []byte(" \r\n"), 0o600))
	blank := Start(t, w.ServeCommand())
	want(t, "the exit code with a blank file", blank.Wait(), 1)
	must.Contain(t, blank.Stderr(), "is empty", "webhook secret")

	delete(w.Flags, "webhook-secret-file")
	none := Start(t, w.ServeCommand())
	want(t, "the exit code with no file", none.Wait(), 1)
	must.Contain(t, none.Stderr(), "--webhook-secret-file")
}

func TestSIGTERMStopsCleanlyAndLosesNothing(t *testing.T) {
	w := newSQLiteWorld(t)
	first := w.Serve()
	stopDelivering := w.GitHub.DeliverTo(first.URL+"/webhook", nil)
	// This runner takes no job of ours, but has a long poll open.
	w.Runner(first, "waiting", "--slots", "0", "--simulate-gpu", "nvidia_h100")
	pull := w.OpenPull("contributor", aChange)
	want(t, "the request", w.Ask(pull, "core-signer", "please test"), "+1")
	stopDelivering()
	want(t, "the exit code", first.Stop(syscall.SIGTERM), 0)
	must.Contain(t, first.Stderr(), "stopped")
	if strings.Contains(first.Stderr(), "\tERROR\t") {
		t.Error("the server logged an error")
	}

	w.Runner(w.Serve(), "cpu")
	w.AwaitLabel(pull, "tests-approved")
}

func TestDeliveriesAreKeptWhileGitHubIsDown(t *testing.T) {
	w := newSQLiteWorld(t)
	recovered := w.GitHub.Intercept(func(answer http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(answer, "down", http.StatusServiceUnavailable)
	})
	server := w.Serve()
	status, _ := server.Get("/readyz")
	want(t, "/readyz", status, http.StatusOK)
	pull := w.OpenPull("contributor", aChange)
	must.Get(pull.Comment("core-signer", "hold"))
	for _, delivery := range w.GitHub.TakeDeliveries() {
		must.OK(t, delivery.Send(t.Context(), server.URL+"/webhook"))
	}
	server.AwaitOutput("work failed and will be tried again")
	want(t, "labels while GitHub is down", len(pull.View().Labels), 0)

	recovered()
	w.AwaitLabel(pull, "hold")
	must.Contain(t, w.AwaitComment(pull, "hold"), "core-signer")
}

func TestPollingNeedsNoWebhook(t *testing.T) {
	w := newSQLiteWorld(t)
	delete(w.Flags, "webhook-secret-file")
	w.Flags["poll"] = (200 * time.Millisecond).String()
	server := w.Serve()
	w.Runner(server, "cpu")
	pull := w.OpenPull("contributor", aChange)
	w.AwaitLabel(pull, "tests-pending")
	want(t, "the request", w.Ask(pull, "core-signer", "please test"), "+1")
	w.AwaitLabel(pull, "tests-approved")

	if err := w.GitHub.TakeDeliveries()[0].Send(t.Context(), server.URL+"/webhook"); err == nil {
		t.Error("a server without a secret accepted a webhook")
	}
}

func TestSIGHUPReloadsAGoodFileAndSurvivesABadOne(t *testing.T) {
	w := newSQLiteWorld(t)
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	want(t, "a hold before the reload", w.Ask(pull, "newcomer", "hold"), "-1")

	w.Configure(configuration + "hold_managers: [newcomer]\n")
	server.Signal(syscall.SIGHUP)
	server.AwaitOutput("reloaded the configuration")
	want(t, "a hold after the reload", w.Ask(pull, "newcomer", "hold"), "+1")
	_, metrics := server.Get("/metrics")
	must.Contain(t, metrics, "\npleasetest_config_reload_failed 0\n")

	w.Configure(configuration + "hold_mangers: []\n")
	server.Signal(syscall.SIGHUP)
	server.AwaitOutput(`keeping the last good configuration.*pleasetest\.yaml:13:1.*hold_mangers`)
	want(t, "an unhold after the bad file", w.Ask(pull, "newcomer", "unhold"), "+1")
	_, metrics = server.Get("/metrics")
	must.Contain(t, metrics, "\npleasetest_config_reload_failed 1\n")
}
