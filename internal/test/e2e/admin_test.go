package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAPausedFlavourAndADrainedRunnerHoldJobsBack(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, configuration)
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	w.Runner(server, "node", "--simulate-gpu", "nvidia_h100", "--tag", "cuda12")
	tokenFile := filepath.Join(t.TempDir(), "admin.token")
	must.OK(t, os.WriteFile(tokenFile, []byte(w.Token("operator", "--admin")+"\r\n"), 0o600))
	// One way goes through the server, and the other straight to its database.
	remote := func(args ...string) *Process {
		return Run(t, append(args, "--server", server.URL, "--token-file", tokenFile)...)
	}
	local := func(args ...string) *Process { return Run(t, append(args, "--database", database)...) }

	for refusal, p := range map[string]*Process{
		"admin's token":      Run(t, "flavour", "pause", "nvidia_h100", "--reason", "x", "--server", server.URL),
		"has: ":              remote("flavour", "pause", "nvidia_h1OO", "--reason", "x"),
		"give a reason":      local("flavour", "pause", "nvidia_h100"),
		"is not paused":      remote("flavour", "resume", "nvidia_h100"),
		"there is no runner": local("runner", "drain", "nobody"),
	} {
		want(t, refusal, p.Wait(), 1)
		must.Contain(t, p.Stderr(), refusal)
	}

	pull := w.OpenPull("contributor", map[string]string{"kernels.sh": "true"})
	want(t, "draining", remote("runner", "drain", "node", "--reason", "new fans").Wait(), 0)
	w.Ask(pull, "core-signer", "enable gpu")
	w.Ask(pull, "core-signer", "please test")
	want(t, "pausing", local("flavour", "pause", "NVIDIA_H100", "--reason", "driver upgrade @all").Wait(), 0)
	must.Eventually(t, "the reason to show", func() bool {
		return strings.Contains(w.AwaitComment(pull, "status"), "paused**: `driver upgrade @all`")
	})
	must.Contain(t, remote("flavour", "list").Stdout(), "driver upgrade")
	must.Contain(t, local("runner", "list").Stdout(), "node", "drained: new fans", "1 nvidia_h100")
	var runners []queue.Runner
	must.OK(t, json.Unmarshal([]byte(remote("runner", "list", "--json").Stdout()), &runners))
	want(t, "the jobs of a drained runner", len(runners[0].Jobs), 0)

	want(t, "draining a card", remote("runner", "drain", "node", "--card", "simulated-0", "--reason", "ECC errors").Wait(), 0)
	must.Contain(t, local("runner", "list").Stdout(), "card simulated-0 is drained: ECC errors")
	undrain := local("runner", "drain", "node", "--undo")
	want(t, "undraining", undrain.Wait(), 0)
	must.Contain(t, undrain.Stderr(), "stay drained until --undo --card ID: simulated-0")
	for refusal, p := range map[string]*Process{
		"it has: simulated-0":                 remote("runner", "drain", "node", "--card", "MIG-GPU-a/1/0"),
		"--card is empty":                     local("runner", "drain", "node", "--card", ""),
		"that card of the runner":             local("runner", "drain", "node", "--card", "1", "--undo"),
		"these of its cards are: simulated-0": remote("runner", "drain", "node", "--undo"),
	} {
		want(t, refusal, p.Wait(), 1)
		must.Contain(t, p.Stderr(), refusal)
	}
	want(t, "undraining the card", local("runner", "drain", "node", "--card", "simulated-0", "--undo").Wait(), 0)
	want(t, "resuming", local("flavour", "resume", "nvidia_h100").Wait(), 0)
	w.AwaitLabel(pull, "tests-approved")
}

func TestAnOperatorDiscardsAWriteThatAlwaysFails(t *testing.T) {
	w := newSQLiteWorld(t)
	database := w.Flags["database"]
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	w.AwaitComment(pull, "status")
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/reactions") {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
	must.Get(pull.Comment("core-signer", "hold"))
	server.AwaitOutput("work failed")
	shown := Run(t, "parked", "show", "example/project#1", "--database", database).Stdout()
	id := regexp.MustCompile(`(write-\d+) +outbox +reaction +\S+ +.*502`).FindStringSubmatch(shown)
	if id == nil {
		t.Fatalf("the failing write is not in:\n%s", shown)
	}
	must.Contain(t, Run(t, "parked", "discard", "example/project#1", "event-0", "--database", database).Stderr(), "nothing with the ID")
	// It is refused during a try.
	must.Eventually(t, "the discard", func() bool {
		return Run(t, "parked", "discard", "example/project#1", id[1], "--database", database).Wait() == 0
	})
	w.AwaitLabel(pull, "hold")
	server.AwaitOutput("after a discard.*" + id[1])
}
