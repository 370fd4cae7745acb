package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const shadowed = `
repositories: [example/project]
categories:
  core: {signers: [core-signer], paths: [src/]}
pipelines:
  default: {stages: {build: make}}
cms_bot: {account: old-bot}
shadow: true
`

func TestShadowReportAndDoctorWithAnAppThatOnlyReads(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, shadowed)
	w.GitHub.ChangeSettings(fakegithub.Manifest{Permissions: fakegithub.Permissions{
		"contents": "read", "issues": "read", "pull_requests": "read", "statuses": "read",
	}})
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull, err := w.Repo.OpenPull(fakegithub.NewPull{
		Author: "contributor", Title: "Fix\x1b[2J it", Change: fakegithub.Change{Files: map[string]string{"src/a.cc": "a\n"}},
	})
	must.OK(t, err)
	must.OK(t, pull.AddLabels("old-bot", "core-approved", "pending-signatures", "tests-pending"))
	var report api.ShadowReport
	must.Eventually(t, "the difference to be reported", func() bool {
		report = api.ShadowReport{}
		must.OK(t, json.Unmarshal([]byte(Run(t, "shadow", "report", "--json", "--server", server.URL).Stdout()), &report))
		return len(report.Items) == 1 && len(report.Items[0].Add) == 1
	})
	must.Contain(t, Run(t, "shadow", "report", Repository, "--database", database).Stdout(),
		"example/project is in shadow", "1 compared, 0 agreeing, 0 differing, 1 perhaps only lag", "example/project#1 Fix [2J it",
		"would remove core-approved: `core` has not signed.", "would add core-pending")
	must.Contain(t, Run(t, "status", "example/project#1", "--server", server.URL).Stdout(), "cms-bot is in charge")
	must.Contain(t, Run(t, "shadow", "report", "example/none", "--server", server.URL).Stderr(), "there is nothing here")

	doctor := func() *Process {
		return Run(t, "doctor", "--poll", "1m", "--config", w.Flags["config"], "--database", database, "--github-url", w.Flags["github-url"],
			"--app-id", w.Flags["app-id"], "--private-key-file", w.Flags["private-key-file"])
	}
	inShadow := doctor()
	want(t, inShadow.Stdout(), inShadow.Wait(), 0)
	must.Contain(t, inShadow.Stdout(), "example/project is in shadow", "lacks issues: write", "before you adopt, add it")
	w.Configure(strings.Replace(shadowed, "shadow: true", "", 1))
	must.Contain(t, doctor().Stdout(), "pleasetest adopt example/project", "FAULT    permissions")
	want(t, "writes", len(w.GitHub.BotWrites(0)), 0)
}
