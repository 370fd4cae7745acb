package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const remoteJenkins = `
repositories: [example/project]
categories:
  core: {signers: [core-signer], paths: [src/]}
release: R1
arch: el8
pacing: {per_minute: 60000, per_hour: 1000000}
pipelines:
  default:
    jenkins: {url: %q, user: robot, token: {file: %q}, jobs: {test: tests}, account: builder, settle: 1s, results: %q}
`

func TestTwoReplicasAskJenkinsOnceForEachRequest(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	jenkins, token := fakejenkins.Start(fakejenkins.CMSJobs()...), filepath.Join(t.TempDir(), "token")
	t.Cleanup(jenkins.Close)
	must.OK(t, os.WriteFile(token, []byte(fakejenkins.Token), 0o600))
	w := NewWorld(t, database, fmt.Sprintf(remoteJenkins, jenkins.URL(), token, jenkins.ResultsURL()))
	first, second := w.Serve(), w.Serve()
	w.GitHub.DeliverTo(first.URL+"/webhook", nil)
	// Jenkins would join a second request to one that still waits, and so hide it.
	jenkins.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		jenkins.StartQueued()
	})
	pulls := make([]*fakegithub.Thread, 6)
	for i := range pulls {
		pulls[i] = w.OpenPull("contributor", aChange)
		must.Get(pulls[i].Comment("core-signer", "please test at "+pulls[i].View().Head))
	}
	must.Eventually(t, "a build for each", func() bool { return len(jenkins.Builds()) >= len(pulls) })
	w.GitHub.DeliverTo(second.URL+"/webhook", nil)
	for _, build := range jenkins.Builds() {
		must.OK(t, jenkins.Answer(w.Repo, build, fakejenkins.Script{Account: "builder", Arch: "el8", Stages: []string{"unittest"}}, "unittest"))
	}
	for _, pull := range pulls {
		w.AwaitLabel(pull, "tests-rejected")
		must.Contain(t, w.AwaitComment(pull, "result"), "Failed Tests")
		want(t, "results", countComments(pull, "result"), 1)
	}

	pull := pulls[0]
	w.Ask(pull, "core-signer", "please test at "+pull.View().Head)
	must.Eventually(t, "one more build", func() bool { return len(jenkins.Builds()) > len(pulls) })
	must.Contain(t, Run(t, "run", "show", "7", "--server", first.URL).Stdout(), "Jenkins: handed over\n", "Deadline: ")
	must.Contain(t, Run(t, "logs", "1", "--server", second.URL).Stderr(), "Jenkins carries it out, and has its log.")
	w.Ask(pull, "core-signer", "abort")
	must.Eventually(t, "the build to be stopped", func() bool { return jenkins.Builds()[len(pulls)].Result == "ABORTED" })
	want(t, "builds", len(jenkins.Builds()), len(pulls)+1)
	want(t, "the token in a log", strings.Contains(first.Stderr()+second.Stderr(), fakejenkins.Token), false)
}
