package doctor

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestJenkinsIsChecked(t *testing.T) {
	server, directory := fakejenkins.Start(fakejenkins.CMSJobs()...), t.TempDir()
	defer server.Close()
	t.Setenv("JENKINS_TEST_TOKEN", fakejenkins.Token)
	remote := "url: '" + server.URL() + "', user: robot, token: {env: JENKINS_TEST_TOKEN}, jobs: "
	for keys, want := range map[string][]string{
		"directory: " + directory:                                   {"ok pipeline p can leave its files"},
		"directory: " + directory + "/missing":                      {"fault pipeline p cannot leave its files"},
		remote + "{test: tests, abort: gone}":                       {"ok pipeline p finds the Jenkins job tests", "fault pipeline p: Jenkins answered 404"},
		remote + "{test: code-checks}":                              {"fault pipeline p: the Jenkins job code-checks has no parameter PULL_REQUESTS"},
		strings.Replace(remote, "_TOKEN", "_NONE", 1) + "{test: t}": {"fault pipeline p: the Jenkins token cannot be read"},
	} {
		cfg := must.Get(config.Parse("test", []byte("repositories: [a/b, a/c]\npipelines: {p: {jenkins: {account: builder, "+keys+"}}}\n")))
		e := &checker{config: cfg}
		e.checkJenkins(t.Context(), e.reporter("jenkins"))
		if len(e.findings) != len(want) {
			t.Fatalf("%s: %v", keys, e.findings)
		}
		for i, f := range e.findings {
			if got := fmt.Sprint(f.Status, " ", f.Detail); !strings.HasPrefix(got, want[i]) {
				t.Errorf("got %q, want %q", got, want[i])
			}
		}
	}
	if left, _ := os.ReadDir(directory); len(left) > 0 || len(server.Builds()) > 0 {
		t.Errorf("it left %v and started %v", left, server.Builds())
	}
}

func TestNoRunnerIsNeededOnlyIfJenkinsHasEveryPipeline(t *testing.T) {
	const policy = "repositories: [a/b]\npipeline: default\npipelines: {default: {jenkins: {account: builder, directory: /spool}}, own: {stages: {lint: make}}}\n"
	for more, needed := range map[string]bool{"": false, "precheck: own": true, "integration_builds: [{branch: main, pipeline: own}]": true} {
		cfg := must.Get(config.Parse("test", []byte(policy+more)))
		e := &checker{config: cfg}
		e.Database = storetest.SQLite(t)
		e.checkRunners(t.Context(), e.reporter("runners"))
		if excused := strings.Contains(fmt.Sprint(e.findings), "none is needed, as Jenkins"); excused == needed {
			t.Errorf("with %q: %v", more, e.findings)
		}
	}
}
