package jenkins_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// jenkinsWorld is a world whose pipeline is handed to a stand-in for Jenkins.
type jenkinsWorld struct {
	*harness.World
	jenkins           *fakejenkins.Server
	directory, policy string
}

const (
	byFiles = "directory: DIRECTORY"
	byAPI   = "url: 'ADDRESS', user: robot, token: {file: TOKEN}, jobs: {test: tests, abort: abort, precheck: code-checks, ib: ib}"

	nightly = "integration_builds: [{repository: acme/widgets, branch: main, tag: true, schedule: '0 11 * * *', parameters: {DOCKER_IMG: base}}]\n"
)

var jobScript = fakejenkins.Script{Account: "builder", Arch: "el8", Stages: []string{"unittest"}}

func newJenkinsWorld(t *testing.T, way, more string, options ...harness.Option) *jenkinsWorld {
	t.Helper()
	s := &jenkinsWorld{jenkins: fakejenkins.Start(fakejenkins.CMSJobs()...), directory: t.TempDir()}
	t.Cleanup(s.jenkins.Close)
	token := must.WriteFile(t, filepath.Join(t.TempDir(), "token"), fakejenkins.Token+"\n")
	s.policy = strings.NewReplacer("DIRECTORY", s.directory, "ADDRESS", s.jenkins.URL(), "TOKEN", token).Replace(`
repositories: [acme/widgets, acme/tools]
categories:
  core: {signers: [core-signer], paths: [src/]}
release: R1
arch: el8
targets: {archs: [el9], releases: [R2]}
parameters: [{keys: options, variable: OPTIONS, pattern: '.*'}]
pipelines:
  default:
    jenkins: {account: builder, timeout: 2h, results: '` + s.jenkins.ResultsURL() + "', " + way + "}\n" + more)
	s.World = harness.New(t, s.policy, append(options, harness.WithLogs(zap.DebugLevel))...)
	return s
}

// collect names the files that wait, and takes them.
func (s *jenkinsWorld) collect() (names []string) {
	for _, build := range must.Get(s.jenkins.Collect(s.directory)) {
		names = append(names, strings.TrimSpace(build.File+" "+build.Parameters["ARCHITECTURE_FILTER"]))
	}
	return names
}

func (s *jenkinsWorld) expectFiles(want ...string) {
	s.Helper()
	s.Equal("files", s.collect(), want)
	s.Equal("files left behind", must.Get(os.ReadDir(s.directory)), "[]")
}

// expectJobs takes each build's job, and how it ended if it has.
func (s *jenkinsWorld) expectJobs(want ...string) {
	s.Helper()
	var got []string
	for _, b := range s.jenkins.Builds() {
		if b.Cancelled {
			b.Result = "cancelled"
		}
		got = append(got, strings.TrimSuffix(b.Job+":"+b.Result, ":"))
	}
	s.Equal("builds", got, want)
}

func (s *jenkinsWorld) runByID(id int64) (run ci.Run) {
	s.Helper()
	s.ReadStore(func(tx *store.Tx) (err error) {
		run, err = s.Queue().RunByID(tx, id)
		return err
	})
	return run
}

func (s *jenkinsWorld) expectRun(id int64, outcome ci.Outcome, detail string) {
	s.Helper()
	run := s.runByID(id)
	s.Equal("outcome ("+run.Detail+")", run.Outcome, outcome)
	if s.Contains(run.Detail, detail); detail == "" {
		s.Equal("detail", run.Detail, "")
	}
}

func (s *jenkinsWorld) passDeadline() {
	s.Helper()
	s.Advance(2*time.Hour + time.Second)
	s.Tick()
	s.RunUntilIdle()
}

func (s *jenkinsWorld) adminClient() *api.Client {
	return api.NewClient(harness.PublicURL, s.NewToken(queue.TokenSpec{Name: "boss", Role: queue.RoleAdmin}), s)
}

func (s *jenkinsWorld) answerWith(status int) {
	s.jenkins.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) })
}

const testsFile, abortFile = "trigger-tests-acme-widgets-1.properties", "trigger-abort-acme-widgets-1.properties"
