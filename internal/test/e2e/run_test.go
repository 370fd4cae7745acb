package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// asAdmin returns a way to start commands through the server.
func (f *fleet) asAdmin() func(args ...string) *Process {
	token := f.Token("operator", "--admin")
	return func(args ...string) *Process {
		return Start(f.t, Command{Args: args, Env: []string{"PLEASETEST_SERVER=" + f.server.URL, "PLEASETEST_ADMIN_TOKEN=" + token}})
	}
}

func printedJSON[T any](t *testing.T, p *Process, code int) (value T) {
	t.Helper()
	want(t, "the exit code of "+p.String(), p.Wait(), code)
	must.OK(t, json.Unmarshal([]byte(p.Stdout()), &value))
	return value
}

func TestRunStartGivesEverySecretOnlyToMergedCode(t *testing.T) {
	f := newFleet(t, `      build: {run: 'echo "saw $(ls | xargs) key=${#KEY} type=$BUILD_TYPE"', secrets: [KEY]}
      kernels: {needs: build, gpu: true, run: exit 7}
secrets: {KEY: {env: DEPLOY_KEY}}
parameters: [{keys: build_type, variable: BUILD_TYPE, choices: [Debug, Release]}]
`)
	f.runner("node", "--simulate-gpu=nvidia_h100")
	admin := f.asAdmin()
	pull := f.OpenPull("contributor", map[string]string{"job.sh": ""})
	f.AwaitLabel(pull, "tests-pending")
	must.OK(t, f.Repo.CreateAnnotatedTag("v1", "main"))
	must.OK(t, f.Repo.CreateTag("preview", pull.View().Head))
	for ref, saw := range map[string]string{
		"main": "README key=11", "v1": "README key=11",
		fmt.Sprint("pull/", pull.Number()): "README job.sh key=0", pull.View().Head: "README job.sh key=0", "preview": "README job.sh key=0",
	} {
		run := printedJSON[api.Run](t, admin("run", "start", "--ref", ref, "--repo", Repository, "--param", "build_type=debug", "--wait", "--json"), 0)
		want(t, "the origin", run.Origin+" "+run.Requester, "admin operator")
		log := admin("logs", strconv.FormatInt(run.Jobs[0].ID, 10))
		want(t, "reading the log", log.Wait(), 0)
		must.Contain(t, log.Stdout(), "saw "+saw+" type=Debug")
	}
	f.AwaitLabel(pull, "tests-pending")

	start := func(flags ...string) *Process {
		return admin(append([]string{"run", "start", "--ref=main", "--repo=" + Repository}, flags...)...)
	}
	failing := start("--stage=kernels", "--wait")
	want(t, "a failed run's exit code", failing.Wait(), 1)
	must.Contain(t, failing.Stdout(), ": failed", "nvidia_h100")
	for refusal, p := range map[string]*Process{
		"has it been pushed":        start("--ref=nowhere"),
		"is not the name of":        start("--ref=main..v1"),
		"did you mean nvidia_h100?": start("--flavour=nvidia_h10"),
		"Debug or Release":          start("--param=build_type=Fast"),
		"admin's token":             Run(t, "run", "start", "--ref=main", "--server", f.server.URL),
		"with --server":             Run(t, "run", "start", "--ref=main", "--database", f.Flags["database"]),
	} {
		want(t, refusal, p.Wait(), 1)
		must.Contain(t, p.Stderr(), refusal)
	}
	want(t, "the runs", len(printedJSON[[]api.RunSummary](t, admin("run", "list", "--json"), 0)), 6)
	want(t, "the failed runs", len(printedJSON[[]api.RunSummary](t, admin("run", "list", "--state=failed", "--json"), 0)), 1)
}

func TestRunCancelShowsInTheThreadAndInTheBuild(t *testing.T) {
	f := newFleet(t, cpuStage+"integration_builds: [{repository: example/project, branch: main, schedule: 30 2 29 2 *}]\n")
	admin := f.asAdmin()
	pull := f.request("true", "please test")
	f.AwaitLabel(pull, "tests-started")
	want(t, "cancelling", admin("run", "cancel", "1", "--reason", "wrong node").Wait(), 0)
	f.AwaitLabel(pull, "tests-pending")
	_, history := f.server.Get(fmt.Sprintf("%sthreads/%s/%d/history", api.Prefix, Repository, pull.Number()))
	want(t, "the entries in "+history, strings.Count(history, "Cancelled by the admin operator: wrong node"), 1)
	for id, refusal := range map[string]string{"1": "already ended: cancelled", "99": "there is no run"} {
		p := admin("run", "cancel", id)
		want(t, refusal, p.Wait(), 1)
		must.Contain(t, p.Stderr(), refusal)
	}

	want(t, "triggering", admin("ib", "trigger").Wait(), 0)
	must.Eventually(t, "the build's run", func() bool { return admin("run", "show", "2").Wait() == 0 })
	onDatabase := Start(t, Command{Args: []string{"run", "cancel", "2", "--database", f.Flags["database"]}, Env: []string{"USER=root"}})
	want(t, "cancelling on the database", onDatabase.Wait(), 0)
	builds := admin("ib", "list")
	builds.Wait()
	must.Contain(t, builds.Stdout(), "cancelled", "Cancelled by the admin root.")
}

func TestLogsFollowAJobFromTheQueueThroughARestartAndARetry(t *testing.T) {
	f := newFleet(t, cpuStage)
	f.AwaitLabel(f.request(`printf 'before on %s\033[2J\n' $PLEASETEST_RUNNER; `+atGate+`echo after on $PLEASETEST_RUNNER
[ $PLEASETEST_RUNNER = spare ] || exec sleep 120`, "please test"), "tests-started")
	follower := Start(t, Command{Args: []string{"logs", "-f", "1", "--server", f.server.URL}})
	follower.AwaitOutput("queued, no live runner")
	first := f.runner("first")
	follower.AwaitOutput("before on first\n")

	f.server.Stop(syscall.SIGKILL)
	follower.AwaitOutput("Waiting for the server")
	unreached := Run(t, "logs", "-f", "1", "--server", f.server.URL)
	want(t, "the exit code without a server", unreached.Wait(), 1)
	f.serve()
	f.touch("gate")
	follower.AwaitOutput("after on first")
	first.Stop(syscall.SIGTERM)
	f.runner("spare")

	want(t, "the exit code", follower.Wait(), 0)
	for _, line := range []string{"before on first\n", "after on first\n", "before on spare\n", "after on spare\n"} {
		want(t, "the count of "+line, strings.Count(follower.Stdout(), line), 1)
	}
	must.Contain(t, follower.Stderr(), "Attempt 2 follows", "Job 1, unit: passed")
	raw := Run(t, "logs", "1", "--attempt=1", "--raw", "--database", f.Flags["database"], "--data-dir", f.Flags["data-dir"])
	must.Contain(t, raw.Stdout(), "before on first\x1b[2J\n")
}
