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

func TestASignOnBeforeJenkinsIsExplainedOnce(t *testing.T) {
	server := fakejenkins.Start(fakejenkins.CMSJobs()...)
	defer server.Close()
	t.Setenv("JENKINS_TEST_TOKEN", fakejenkins.Token)
	t.Setenv("JENKINS_TEST_HEADER", "robot-7f3a")
	const basic, wrong = "user: robot, token: {env: JENKINS_TEST_TOKEN}", "header: {name: X-User, env: JENKINS_TEST_TOKEN}"
	check := func(others fakejenkins.Rejection, keys string) string {
		server.RequireSignOn(fakejenkins.SignOn{Header: "X-User", Value: "robot-7f3a", Others: others})
		e := &checker{config: must.Get(config.Parse("test", fmt.Appendf(nil,
			"repositories: [a/b]\npipelines: {p: {jenkins: {account: builder, url: '%s', jobs: {test: tests, abort: abort}, %s}}}\n", server.URL(), keys)))}
		e.checkJenkins(t.Context(), e.reporter("jenkins"))
		return fmt.Sprint(len(e.findings), " findings: ", e.findings)
	}
	must.Contain(t, check(fakejenkins.Refuse, basic), "1 findings", "it ignores the user and token", `needs the sign-on's "header"`)
	must.Contain(t, check(fakejenkins.Redirect, basic), "1 findings", "302 Found", "/sso/login; ", `needs the sign-on's "header"`)
	must.Contain(t, check(fakejenkins.ShowPage, wrong), "1 findings", "a web page came", `the value of "header"`)
	must.Contain(t, check(fakejenkins.Redirect, "header: {name: X-User, env: JENKINS_TEST_HEADER}"), "finds the Jenkins job abort")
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
