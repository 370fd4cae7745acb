package setup

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func planFor(t *testing.T, lines, publicURL string) *Plan {
	t.Helper()
	c := must.Get(config.Parse("file", []byte("repositories: acme/widgets\npipelines: {p: {stages: {s: make}}}\n"+lines)))
	plan := &Plan{Config: c, PublicURL: publicURL}
	must.OK(t, plan.Complete())
	return plan
}

func TestNeedsFollowTheConfiguration(t *testing.T) {
	for lines, want := range map[string]string{
		"":                            "contents:read",
		"style: github":               "contents:read pull_request_review:",
		"categories: {core: [a]}":     "contents:write",
		"cms_bot: builder":            "contents:read statuses:read status:",
		"release_managers: a":         "contents:write",
		"merge: {automatic: true}":    "contents:write",
		"watchers: {acme/team: src/}": "contents:read members:read membership:",
		"integration_builds: [{branch: main, tag: true}]":         "contents:write",
		"integration_builds: [{branch: main, after_merge: true}]": "contents:read push:",
	} {
		c := planFor(t, lines, "").Config
		var beyondTheBasics []string
		for _, need := range append(cmsbot.NeededPermissions(c, c.Repositories)[4:], cmsbot.NeededEvents(c)[4:]...) {
			beyondTheBasics = append(beyondTheBasics, need.Name+":"+need.Level)
		}
		if got := strings.Join(beyondTheBasics, " "); got != want {
			t.Errorf("%q needs %q, want %q", lines, got, want)
		}
	}
}

func TestTheAppOnlyReadsWhileEveryRepositoryIsInShadow(t *testing.T) {
	github := must.Get(forge.NewRegistry("https://github.example/api/v3"))
	const shadowed = "categories: {core: [acme/core]}\ncms_bot: builder\nshadow: true\n"
	plan := planFor(t, shadowed, "")
	const want = "map[contents:read issues:read members:read metadata:read pull_requests:read statuses:read]"
	must.Equal(t, fmt.Sprint(plan.manifest(github, "").Permissions), want)
	plan.Config.Repositories = append(plan.Config.Repositories, planFor(t, "", "").Config.Repositories...)
	if got := plan.manifest(github, "").Permissions; got["issues"] != "write" || got["checks"] != "write" {
		t.Errorf("with one repository out of shadow: %v", got)
	}
}

func TestTheAppIsPrivateUnlessOutsidersSignIn(t *testing.T) {
	github, plan := must.Get(forge.NewRegistry("")), planFor(t, "", "https://ci.example.org")
	must.Equal(t, plan.manifest(github, "").Public, false)
	plan.Outsiders = true
	must.Equal(t, plan.manifest(github, "").Public, true)
}

func TestTheAppIsReadyForAMergeQueue(t *testing.T) {
	manifest := planFor(t, "", "https://ci.example.org").manifest(must.Get(forge.NewRegistry("https://github.example/api/v3")), "")
	must.Equal(t, manifest.Permissions["merge_queues"], "read")
	must.Contain(t, strings.Join(manifest.Events, " "), "merge_group")
}

func TestAnAddressThatGitHubCannotReachMeansPolling(t *testing.T) {
	for address, polls := range map[string]bool{
		"": true, "http://localhost:8080": true, "http://[::1]": true, "https://10.1.2.3": true, "https://ci.internal": true, "https://ci.example.org/": false,
	} {
		if plan := planFor(t, "", address); (plan.Poll != 0) != polls {
			t.Errorf("%q: polls every %s", address, plan.Poll)
		}
	}
}

func TestCredentialsArePrivateAndNeverLost(t *testing.T) {
	plan, app := planFor(t, "", ""), forge.Credentials{PrivateKey: "the key", ClientSecret: "client", WebhookSecret: "hook"}
	dir, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	destination := Destination(filepath.Join(dir, "pleasetest.env"))
	var printed strings.Builder
	must.OK(t, destination.Check())
	must.OK(t, destination.Save(plan, app, &printed))
	for _, name := range []string{"app.pem", "webhook.secret", "client.secret"} {
		if info, err := os.Stat(filepath.Join(dir, SecretsDir, name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}

	app.PrivateKey = "another key"
	err := destination.Save(plan, app, &printed)
	rescued, _ := filepath.Glob(filepath.Join(temporary, "*"))
	if err == nil || len(rescued) != 1 || !strings.Contains(err.Error(), rescued[0]) || printed.Len() > 0 {
		t.Fatalf("saving again: %v; rescued %v; printed %q", err, rescued, &printed)
	}
	for where, want := range map[string]string{dir: "the key\n", rescued[0]: "another key\n"} {
		if got, _ := os.ReadFile(filepath.Join(where, SecretsDir, "app.pem")); string(got) != want {
			t.Errorf("%s has %q, want %q", where, got, want)
		}
	}

	t.Setenv("TMPDIR", filepath.Join(temporary, "absent"))
	if err := destination.Save(plan, app, &printed); err == nil || !strings.Contains(printed.String(), "another key") {
		t.Errorf("with nowhere to write: %v; printed %q", err, &printed)
	}
}

func TestTheFlowOutlastsAWrongStateAndAWrongCode(t *testing.T) {
	github := must.Get(fakegithub.Start(fakegithub.Options{}))
	defer github.Close()
	plan := planFor(t, "", "")
	plan.GitHubURL = github.URL()
	flow, err := Listen(plan, "127.0.0.1:0")
	must.OK(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	go func() {
		_, err := flow.Run(ctx, func(forge.Credentials) error { return nil })
		ended <- err
	}()
	for _, visit := range []struct {
		path   string
		status int
	}{
		{"/", http.StatusForbidden}, {"/registered?code=a&state=b", http.StatusForbidden},
		{"/registered?code=a&state=" + flow.state, http.StatusBadGateway}, {"/?state=" + flow.state, http.StatusOK},
	} {
		response, err := http.Get("http://" + flow.Address() + visit.path)
		must.OK(t, err)
		must.OK(t, response.Body.Close())
		if response.StatusCode != visit.status {
			t.Errorf("%s: %s", visit.path, response.Status)
		}
	}
	stop()
	if err := <-ended; err == nil || len(github.Requests(0)) != 1 {
		t.Errorf("it ended with %v, after the requests %v", err, github.Requests(0))
	}
}
