package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAnIntegrationBuildIsTriggeredRunAndShown(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, configuration+`
integration_builds:
  - {branch: main, gpus: [nvidia_h100], tag: true, schedule: "30 2 29 2 *", time_zone: Europe/Zurich}
`)
	tip, err := w.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"kernels.sh": `
echo "[ RUN      ] Kernel.Sum"
echo "sum.cu:7: Failure in $PLEASETEST_IB"
echo "[  FAILED  ] Kernel.Sum (1 ms)"
exit 1
`}})
	must.OK(t, err)
	server := w.Serve()
	w.Runner(server, "node", "--simulate-gpu", "nvidia_h100", "--tag", "cuda12")
	tokenFile := filepath.Join(t.TempDir(), "admin.token")
	must.OK(t, os.WriteFile(tokenFile, []byte(w.Token("operator", "--admin")), 0o600))
	remote := func(args ...string) *Process {
		return Run(t, append(args, "--server", server.URL, "--token-file", tokenFile)...)
	}
	local := func(args ...string) *Process { return Run(t, append(args, "--database", database)...) }
	only := func(p *Process) api.IB {
		var builds []api.IB
		must.OK(t, json.Unmarshal([]byte(p.Stdout()), &builds))
		want(t, "builds", len(builds), 1)
		return builds[0]
	}

	for refusal, p := range map[string]*Process{
		"admin's token":                 Run(t, "ib", "trigger", "--server", server.URL),
		"the configuration has: main":   remote("ib", "trigger", "mian"),
		"it is not built for":           local("ib", "trigger", "--arch", "sparc"),
		"there is no integration build": remote("ib", "show", "main/none"),
		"the limit must be":             local("ib", "list", "--limit", "0"),
		"is not a time":                 Run(t, "ib", "next", "--config", w.Flags["config"], "--from", "tomorrow"),
	} {
		want(t, refusal, p.Wait(), 1)
		must.Contain(t, p.Stderr(), refusal)
	}
	next := Run(t, "ib", "next", "--config", w.Flags["config"], "--from", "2026-01-01T00:00:00+01:00", "--count", "1", "--json")
	want(t, "the next build", strings.TrimSpace(next.Stdout()), `{"name":"main_2028-02-29-0230","time":"2028-02-29T01:30:00Z"}`)

	name := only(local("ib", "trigger", "--json")).Name
	must.Eventually(t, "the build to fail", func() bool { return only(remote("ib", "list", "--json")).State == "failed" })
	must.Eventually(t, "the tag", func() bool { return w.Repo.Tag(name) == tip })
	shown := only(remote("ib", "show", name, "--json"))
	want(t, "jobs", len(shown.Jobs), 2)
	want(t, "failed tests", shown.Jobs[1].Failed, 1)
	must.Contain(t, local("ib", "show", name).Stdout(), name+": failed", tip, "Kernel.Sum", "nvidia_h100", "Failure in "+name)
	must.Contain(t, local("ib", "list").Stdout(), name, "trigger", tip[:7])
}

func TestCommandsAskWhichRepositorysBuildIsMeant(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, strings.Replace(configuration, "example/project", "example/project, example/other", 1)+`
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
  - {repository: example/other, branch: main, schedule: "30 2 29 2 *"}
`)
	w.Serve()
	ib := func(args ...string) *Process {
		return Run(t, append(append([]string{"ib"}, args...), "--database", database)...)
	}
	ambiguous := ib("trigger", "main")
	want(t, "without a repository", ambiguous.Wait(), 1)
	must.Contain(t, ambiguous.Stderr(), "--repo", "example/other, example/project")
	must.Contain(t, ib("trigger", "--repo", "example/none").Stderr(), "has no integration build")

	var builds []api.IB
	must.OK(t, json.Unmarshal([]byte(ib("trigger", "main", "--repo", "example/other", "--json").Stdout()), &builds))
	want(t, "builds", len(builds), 1)
	name := builds[0].Name
	must.Contain(t, ib("show", name).Stdout(), name)
	must.Contain(t, ib("show", name, "--repo", "example/project").Stderr(), "there is no integration build")
	want(t, "the other's builds", strings.TrimSpace(ib("list", "--repo", "example/project", "--json").Stdout()), "[]")
	want(t, "the second trigger", ib("trigger", "--repo", "example/project").Wait(), 0)
	must.Contain(t, ib("list").Stdout(), name+" (example/other)", "(example/project)")
	must.Contain(t, Run(t, "ib", "next", "--config", w.Flags["config"], "--count", "2").Stdout(), "0230 (example/other)", "0230 (example/project)")
}
