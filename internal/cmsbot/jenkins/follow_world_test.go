package jenkins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// lateReportWait is how long a report may follow the end of its build, and precheckWait how long an ambiguous one is kept.
const lateReportWait, precheckWait = 5 * time.Minute, 15 * time.Minute

const (
	reporter = "build-robot"

	// followedPolicy takes the directory for Jenkins, more keys under `jenkins`, and more at the top level.
	followedPolicy = `
repositories: [acme/widgets]
categories:
  core: {signers: [core-signer, build-robot], paths: [src/]}
release: APP_1_0_X
arch: el8
targets: {releases: [APP_1_0_ASAN_X, APP_1_0_X_2026-03-01], archs: [el9]}
gpus: {nvidia_h100: sm_90}
merge: {automatic: true}
pipelines:
  default:
    jenkins: {directory: %q, account: build-robot, timeout: 6h, %s}
%s`
	gatedByJenkins = "precheck: default\nrequire_precheck: true\n"
)

func newFollowingWorld(t *testing.T, jenkinsKeys, keys string, options ...harness.Option) *harness.World {
	t.Helper()
	return harness.New(t, fmt.Sprintf(followedPolicy, t.TempDir(), jenkinsKeys, keys), options...)
}

// pickUp takes the waiting requests as Jenkins does, which lets the next of the same name be left.
func pickUp(w *harness.World) {
	w.Helper()
	directory := w.Options.Config.Repositories[0].Branches[0].Pipeline.Jenkins.Directory
	for _, file := range must.Get(filepath.Glob(filepath.Join(directory, "trigger-*"))) {
		w.OK(os.Remove(file))
	}
	w.Wait(time.Minute)
}

// request has a tester give a command, after Jenkins has picked up the earlier ones.
func request(t harness.Thread, command string) {
	t.W.Helper()
	pickUp(t.W)
	t.Say("core-signer", command)
}

// jenkinsJob posts what cms-bot's jobs do for one run, on the head that there was when it was made.
type jenkinsJob struct {
	harness.Thread
	by, root, sha, url string
}

// jobAt takes the root below the pull request's prefix, such as ASAN/el8.
func jobAt(t harness.Thread, root string) jenkinsJob {
	return jenkinsJob{Thread: t, by: reporter, root: fmt.Sprintf("cms/%d/%s", t.Number(), root), sha: t.View().Head}
}

// post takes pairs such as "/unittest pending", and lets the bot hear of them.
func (j jenkinsJob) post(statuses ...string) jenkinsJob {
	j.W.Helper()
	j.postUndelivered(statuses...)
	j.W.RunUntilIdle()
	return j
}

func (j jenkinsJob) postUndelivered(statuses ...string) {
	j.W.Helper()
	for _, status := range statuses {
		context, state, _ := strings.Cut(status, " ")
		state, description, _ := strings.Cut(state, " ")
		j.W.OK(j.W.Repo.SetStatus(j.by, j.sha, fakegithub.Status{Context: j.root + context, State: state, Description: description, URL: j.url}))
	}
}

func (j jenkinsJob) begin(marker string) jenkinsJob {
	j.W.Helper()
	return j.post("/"+marker+" pending", " pending", "/"+marker+" success OK")
}

// pass plays a whole required run, and waits for its verdict.
func (j jenkinsJob) pass() jenkinsJob {
	j.W.Helper()
	j.begin("required").post("/unittest pending", " success", "/unittest success")
	j.W.Wait(harness.SettleTime)
	return j
}

func expectNoResult(t harness.Thread, why string) {
	t.W.Helper()
	t.W.Contains(t.OnlyComment(wording.KindNoResult).Body, why)
}

func queuedRun(t harness.Thread, sequence int) (run ci.Run) {
	t.W.Helper()
	t.W.ReadStore(func(tx *store.Tx) (err error) {
		run, err = t.W.Queue().Run(tx, ci.ThreadOwner(t.W.Repo.ID(), t.Number(), sequence))
		return err
	})
	return run
}
