package thread_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	ownFile  = "ci/pipelines.yaml"
	withFile = `
repositories: [acme/widgets]
pipeline_file: ` + ownFile + `
merge: {automatic: true, wait_for_companions: false}
categories: {core: {signers: [core-signer], paths: [src/, ci/]}}
integration_builds: [{branch: main, schedule: "0 * * * *"}]
pipeline: default
pipelines:
  default: {stages: {on-server: make}}
  checks: {stages: {lint-on-server: make lint}}
`
	withPrecheck = withFile + "precheck: checks\n"
)

// ownStages is a commit of a file with those stages, of which no two are on neighbouring lines.
func ownStages(names ...string) fakegithub.Change {
	text := "pipelines:\n  checks: {stages: {lint: make lint}}\n  default:\n    stages:\n"
	for _, name := range names {
		text += "      " + name + ":\n        run: make\n"
	}
	return fakegithub.Change{Files: map[string]string{ownFile: text}}
}

func worldWithFile(t *testing.T, policy string, stages ...string) *harness.World {
	w := harness.New(t, policy)
	must.Get(w.Repo.Commit("main", ownStages(stages...)))
	w.Runner = protocol.NewClient(harness.PublicURL, w.NewToken(queue.TokenSpec{Name: "any", Scope: queue.Scope{Untrusted: true}}), w)
	return w
}

// passJobs passes all that wait, which must be of those stages.
func passJobs(w *harness.World, want string) {
	w.Helper()
	var stages []string
	for job := w.TakeJob(); job != nil; job = w.TakeJob() {
		stages = append(stages, job.Stage)
		w.Finish(job, "")
	}
	w.Equal("stages", strings.Join(stages, " "), want)
	w.RunUntilIdle()
}

func TestPipelineFileCostsFewReads(t *testing.T) {
	w := worldWithFile(t, withFile, "build")
	// Each story has two runs and a merge, and finds src/ on the base.
	must.Get(w.Repo.Commit("main", w.Change("src/other.c")))
	readsOfAStory := func(policy, stage string) (total, blobs int) {
		w.Restart(policy)
		from := w.RequestCount()
		pull := w.OpenStarted()
		passJobs(w, stage)
		pull.PushChange()
		w.Wait(time.Minute)
		pull.Say("core-signer", "please test")
		passJobs(w, stage)
		pull.Say("core-signer", "+1")
		pull.ExpectState("merged")
		count := func(route string) int { return w.CountRequests(from, http.MethodGet, route) }
		blobs = count("/git/blobs/{file_sha}")
		return blobs + count("/git/trees/{tree_sha}") + count("/compare/{basehead}"), blobs
	}
	without, blobs := readsOfAStory(strings.Replace(withFile, ownFile, "false", 1), "on-server")
	must.Equal(t, blobs, 0)
	with, blobs := readsOfAStory(withFile, "build")
	must.Equal(t, blobs, 1)
	must.Equal(t, with-without, 2) // the other is its directory
}

func TestOutageDelaysARequestForItsPipelineFile(t *testing.T) {
	w := worldWithFile(t, withFile, "build")
	pull := w.OpenPull()
	// Not even "not found" means that there is no such file: the tree has listed it.
	mend := w.Intercept(http.MethodGet, "/git/blobs/", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.WriteHeader(http.StatusNotFound)
	})
	request := pull.Say("core-signer", "please test")
	w.Wait(time.Hour)
	pull.ExpectReaction(request, "eyes")
	w.ExpectNoJob()
	mend()
	w.Wait(time.Hour)
	passJobs(w, "build")
	pull.ExpectLabel("tests-approved")
}

func TestOutageDelaysThePrecheckAndTheRunBehindIt(t *testing.T) {
	w := worldWithFile(t, withPrecheck, "build")
	mend := w.FailRequests(http.MethodGet, "/git/blobs/")
	pull := w.OpenPull()
	pull.Say("core-signer", "hold")
	w.Wait(time.Minute)
	pull.ExpectLabel("hold")
	w.Contains(pull.StatusComment(), "GitHub did not give `"+ownFile+"`")
	w.ExpectNoJob()
	mend()
	w.Restart(withPrecheck)
	w.Wait(10 * time.Minute)
	w.ExpectAbsent(pull.StatusComment(), "did not give")
	pull.Say("core-signer", "please test")

	// The request waits so long that it moves to the newest base, whose file is another.
	must.Get(w.Repo.Commit("main", ownStages("newer")))
	w.Advance(2 * time.Hour)
	mend = w.FailRequests(http.MethodGet, "/git/blobs/")
	passJobs(w, "lint")
	w.Wait(time.Minute)
	w.ExpectNoJob()
	mend()
	w.Wait(10 * time.Minute)
	passJobs(w, "newer")
	pull.ExpectLabel("tests-approved")
}

func TestOutageDelaysTheMergeForTheNewestPipelineFile(t *testing.T) {
	w := worldWithFile(t, withFile, "build", "docs")
	pull := w.OpenStarted()
	passJobs(w, "build docs")
	must.Get(w.Repo.Commit("main", ownStages("build")))
	mend := w.FailRequests(http.MethodGet, "/git/blobs/")
	pull.Say("core-signer", "+1")
	w.Wait(time.Minute)
	pull.ExpectState("open")
	mend()
	w.Wait(10 * time.Minute)
	pull.ExpectState("merged")
}

func TestCompanionThatChangesThePipelineFileMergesFirst(t *testing.T) {
	w := worldWithFile(t, withFile, "build", "slow")
	companion := w.Open(fakegithub.NewPull{Number: 7, Change: ownStages("build")})
	pull := w.OpenPull()
	pull.Say("core-signer", "please test with #7")
	passJobs(w, "build")
	w.Contains(pull.ResultComment(), "The companion #7 changes `"+ownFile+"`", "drops 1 required stage", "`slow`")
	pull.Say("core-signer", "+1")
	pull.ExpectState("open")
	w.OK(companion.Merge(fakegithub.AdminLogin, "squash"))
	w.RunUntilIdle()
	pull.ExpectState("merged")
}

func TestCompanionThatTakesItsChangeBackClearsNothing(t *testing.T) {
	w := worldWithFile(t, withFile, "build", "slow")
	companion := w.Open(fakegithub.NewPull{Number: 7, Change: ownStages("build")})
	pull := w.OpenPull()
	pull.Say("core-signer", "please test with #7")
	passJobs(w, "build")
	pull.Say("core-signer", "+1")
	must.Get(companion.Push(fakegithub.Change{Files: map[string]string{"src/b.c": "b"}, Restore: []string{ownFile}}))
	w.OK(companion.Merge(fakegithub.AdminLogin, "squash"))
	w.RunUntilIdle()
	pull.ExpectState("open")
	w.Contains(pull.StatusComment(), "does not cover `slow`")
}

func TestStackedPullRequestsChangeTheSameLineOfThePipelineFile(t *testing.T) {
	w := worldWithFile(t, withFile, "build", "first")
	lower := w.Open(fakegithub.NewPull{Number: 7, Change: ownStages("build", "second")})
	upper := w.Open(fakegithub.NewPull{Number: 8, Head: lower.View().Head})
	must.Get(upper.Push(ownStages("build", "third")))
	must.Get(w.Repo.Commit("main", ownStages("compile", "first")))
	w.Wait(time.Minute)
	upper.Say("core-signer", "please test with #7")
	passJobs(w, "compile third")
	lower.Say("core-signer", "please test with #8")
	passJobs(w, "compile third")
}

func TestOversizedPipelineFileIsNotFetched(t *testing.T) {
	w := harness.New(t, withFile)
	large := ownStages("build")
	large.Files[ownFile] += strings.Repeat("#", config.MaxPipelineFileBytes)
	pull := w.Open(fakegithub.NewPull{Change: large})
	pull.Say("core-signer", "please test")
	w.Contains(pull.ResultComment(), ownFile+":1:1: the file is larger than 128 KiB")
	w.Equal("reads", w.CountRequests(0, http.MethodGet, "/git/blobs/{file_sha}"), 0)
}

func TestEmptyPipelineFileIsNotAMissingOne(t *testing.T) {
	w := worldWithFile(t, withPrecheck, "build")
	pull := w.Open(fakegithub.NewPull{Change: fakegithub.Change{Files: map[string]string{ownFile: ""}}})
	pull.Say("core-signer", "please test")
	w.Restart(withPrecheck)
	passJobs(w, "lint")
	w.Contains(pull.ResultComment(), ownFile+":1:1: the file is empty")
}

func TestIntegrationBuildsHaveTheirCommitsPipelineFile(t *testing.T) {
	w := worldWithFile(t, withFile, "build")
	last := func() string {
		builds := w.AllBuilds()
		return string(builds[len(builds)-1].State) + ": " + builds[len(builds)-1].Detail
	}
	w.RunSchedules(0)
	mend := w.FailRequests(http.MethodGet, "/git/blobs/")
	w.RunSchedules(time.Hour)
	w.Contains(last(), "waiting: cannot read "+ownFile)
	mend()
	w.Wait(10 * time.Minute)
	passJobs(w, "build")

	change := ownStages("build")
	change.Files[ownFile] += "        timeout: 2h\n"
	must.Get(w.Repo.Commit("main", change))
	w.RunSchedules(time.Hour)
	w.Contains(last(), "failed: "+ownFile+":7:18: the server limits a timeout")
	w.RunSchedules(time.Hour)
	w.Contains(last(), "nothing has changed")

	// The commit is the same, but the server now allows what it asks for.
	w.ReloadWith(strings.Replace(withFile, ownFile, "{path: "+ownFile+", max_timeout: 2h}", 1))
	w.RunSchedules(time.Hour)
	passJobs(w, "build")
}

func TestAdminsRunsHaveTheirCommitsPipelineFile(t *testing.T) {
	w := worldWithFile(t, withFile, "build", "docs")
	w.Open(fakegithub.NewPull{Number: 7, Change: ownStages("build", "proposed")})
	w.Open(fakegithub.NewPull{Number: 8, Change: ownStages("no name")})
	w.PostAsAdmin("runs", `{"ref": "main"}`)
	passJobs(w, "build docs")
	w.PostAsAdmin("runs", `{"ref": "pull/7", "stages": ["proposed"]}`)
	passJobs(w, "proposed")
	refused := w.PostAsAdmin("runs", `{"ref": "pull/8"}`)
	w.Equal("status", refused.Code, http.StatusBadRequest)
	w.Contains(refused.Body.String(), ownFile+":5:7: ")
}

// The second commit takes the first one back, so the pull request changes the file only once the base has the first.
func TestChangeToThePipelineFileThatShowsLateNeedsItsSignature(t *testing.T) {
	policy := strings.Replace(withFile, "[src/, ci/]}", "[src/]}, ci: {signers: [ci-signer], paths: [ci/]}", 1)
	w := worldWithFile(t, policy, "build")
	lower := w.Open(fakegithub.NewPull{Number: 7, Change: ownStages("build", "slow")})
	upper := w.Open(fakegithub.NewPull{Number: 8, Head: lower.View().Head})
	back := ownStages("build")
	back.Files["src/a.c"] = "a"
	must.Get(upper.Push(back))
	w.Wait(time.Minute)
	upper.Say("core-signer", "please test")
	passJobs(w, "build")
	w.OK(lower.Merge(fakegithub.AdminLogin, "merge"))
	w.Wait(time.Minute)
	upper.Say("core-signer", "+1")
	upper.ExpectState("open")
	w.Contains(upper.StatusComment(), "a person has to sign for that file")
	w.Wait(time.Minute)
	upper.Say("ci-signer", "+1")
	upper.ExpectState("merged")
}
