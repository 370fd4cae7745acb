package bot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	reporter = "build-robot"
	// settleTime is the default of `settle`.
	settleTime = 2 * time.Minute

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

func newFollowingWorld(t *testing.T, jenkinsKeys, keys string, settings ...setting) *world {
	t.Helper()
	return newWorld(t, fmt.Sprintf(followedPolicy, t.TempDir(), jenkinsKeys, keys), settings...)
}

// pickUp takes the waiting requests as Jenkins does, which lets the next of the same name be left.
func (w *world) pickUp() {
	w.Helper()
	directory := w.options.Config.Repositories[0].Branches[0].Pipeline.Jenkins.Directory
	for _, file := range must(filepath.Glob(filepath.Join(directory, "trigger-*"))) {
		w.ok(os.Remove(file))
	}
	w.wait(jenkinsInterval)
}

// request has a tester give a command, after Jenkins has picked up the earlier ones.
func (t thread) request(command string) {
	t.w.Helper()
	t.w.pickUp()
	t.say("core-signer", command)
}

// jenkinsJob posts what cms-bot's jobs do for one run, on the head that there was when it was made.
type jenkinsJob struct {
	thread
	by, root, sha, url string
}

// jobAt takes the root below the pull request's prefix, such as ASAN/el8.
func (t thread) jobAt(root string) jenkinsJob {
	return jenkinsJob{thread: t, by: reporter, root: fmt.Sprintf("cms/%d/%s", t.Number(), root), sha: t.View().Head}
}

// post takes pairs such as "/unittest pending", and lets the bot hear of them.
func (j jenkinsJob) post(statuses ...string) jenkinsJob {
	j.w.Helper()
	j.postUnheard(statuses...)
	j.w.settle()
	return j
}

func (j jenkinsJob) postUnheard(statuses ...string) {
	j.w.Helper()
	for _, status := range statuses {
		context, state, _ := strings.Cut(status, " ")
		state, description, _ := strings.Cut(state, " ")
		j.w.ok(j.w.repo.SetStatus(j.by, j.sha, fakegithub.Status{Context: j.root + context, State: state, Description: description, URL: j.url}))
	}
}

func (j jenkinsJob) begin(marker string) jenkinsJob {
	j.w.Helper()
	return j.post("/"+marker+" pending", " pending", "/"+marker+" success OK")
}

// pass plays a whole required run, and waits for its verdict.
func (j jenkinsJob) pass() jenkinsJob {
	j.w.Helper()
	j.begin("required").post("/unittest pending", " success", "/unittest success")
	j.w.wait(settleTime)
	return j
}

func (t thread) expectLabel(want string) {
	t.w.Helper()
	if !slices.Contains(t.View().Labels, want) {
		t.w.Fatalf("%s is not among the labels %v", want, t.View().Labels)
	}
}

// expectResults takes the first line of each result comment.
func (t thread) expectResults(want ...string) {
	t.w.Helper()
	var got []string
	for _, c := range t.botComments(string(labels.RunResult)) {
		got = append(got, c.Body[:2])
	}
	t.w.equal("results", got, want)
}

func (t thread) expectNoResult(why string) {
	t.w.Helper()
	t.w.contains(t.only(wording.KindNoResult).Body, why)
}

func (t thread) queuedRun(sequence int) (run queue.Run) {
	t.w.Helper()
	t.w.ok(t.w.bot.store.Read(t.w.Context(), func(tx *store.Tx) (err error) {
		run, err = t.w.bot.queue.Run(tx, ci.ThreadOwner(t.w.repo.ID(), t.Number(), sequence))
		return err
	}))
	return run
}

func (t thread) pushChange() string {
	t.w.Helper()
	t.w.advance(20 * time.Second)
	head := must(t.Push(t.w.change("src/pushed.cc")))
	t.w.settle()
	return head
}
