package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// fleet is a world with a server, and a directory that jobs know as $MEET.
type fleet struct {
	*World
	server *Server
	meet   string
}

const (
	fleetHead = `
repositories: [example/project, example/library]
pacing: {per_minute: 60000, per_hour: 1000000}
categories:
  core: {signers: [core-signer], paths: ["**"]}
gpus:
  nvidia_h100: sm_90
pipelines:
  default:
    stages:
`
	cpuStage = "      unit: sh job.sh\n"
	gpuStage = "      kernels: {gpu: true, run: sh job.sh}\n"
	atGate   = `until [ -e "$MEET/gate" ]; do sleep 0.02; done; `
)

// newFleet's configuration ends with stages, and then any other top-level keys.
func newFleet(t *testing.T, stages string, flags ...string) *fleet {
	t.Helper()
	t.Parallel()
	f := &fleet{World: NewWorld(t, storetest.SQLite(t), fleetHead+stages), meet: t.TempDir()}
	for pair := range slices.Chunk(flags, 2) {
		f.Flags[pair[0]] = pair[1]
	}
	f.serve()
	return f
}

// serve starts the server, and again at the same address.
func (f *fleet) serve() {
	command := f.ServeCommand()
	command.Env = []string{"DEPLOY_KEY=open-sesame"}
	f.server = StartServer(f.t, command)
	if address := strings.TrimPrefix(f.server.URL, "http://"); f.Flags["listen"] != address {
		f.Flags["listen"] = address
		f.GitHub.DeliverTo(f.server.URL+"/webhook", nil)
	}
}

func (f *fleet) command(name string, flags ...string) Command {
	command := f.RunnerCommand(f.server, name, append(flags, "--pass-env=MEET")...)
	command.Env = append(command.Env, "MEET="+f.meet)
	return command
}

func (f *fleet) runner(name string, flags ...string) *Process {
	return StartRunner(f.t, f.command(name, flags...))
}

// gpuRunner has an nvidia-smi that lists these cards, and hangs while $MEET has <name>.hangs.
func (f *fleet) gpuRunner(name string, cards []string, flags ...string) *Process {
	script := fmt.Sprintf("#!/bin/sh\n[ -e '%s/%s.hangs' ] && exec sleep 60\n", f.meet, name) +
		"case $1 in --query-gpu=*) ;; *) exit 0;; esac\necho 'index, uuid, name, compute_cap, memory.total [MiB]'\n"
	for i, id := range cards {
		script += fmt.Sprintf("echo '%d, %s, NVIDIA H100 80GB HBM3, 9.0, 81559 MiB'\n", i, id)
	}
	bin := f.t.TempDir()
	must.OK(f.t, os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte(script), 0o700))
	command := f.command(name, flags...)
	command.Env = append(command.Env, "PATH="+bin+":"+os.Getenv("PATH"), "CUDA_VISIBLE_DEVICES="+strings.Join(cards, ","))
	return StartRunner(f.t, command)
}

// sandboxed gives the flags of a runner whose jobs see only $MEET of the test's files.
func (f *fleet) sandboxed() []string {
	if exec.Command("bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "sh", "-c", "command -v slirp4netns").Run() != nil {
		f.t.Skip("needs a working bubblewrap, and slirp4netns")
	}
	return []string{"--no-sandbox=false", "--mount=" + f.meet + ":rw"}
}

// request opens a pull request that brings job.sh, and gives the commands on it.
func (f *fleet) request(script string, commands ...string) *fakegithub.Thread {
	f.t.Helper()
	pull := f.OpenPull("contributor", map[string]string{"job.sh": "set -e\n" + script})
	f.say(pull, commands...)
	return pull
}

func (f *fleet) say(pull *fakegithub.Thread, commands ...string) {
	f.t.Helper()
	for _, command := range commands {
		if reaction := f.Ask(pull, "core-signer", command); reaction != "+1" {
			f.t.Fatalf("%q got %s: %+v", command, reaction, pull.Comments())
		}
	}
}

func (f *fleet) touch(name string) {
	must.OK(f.t, os.WriteFile(filepath.Join(f.meet, name), nil, 0o600))
}

// lines waits for a file of $MEET to have at least n lines.
func (f *fleet) lines(name string, n int) (lines []string) {
	f.t.Helper()
	must.Eventually(f.t, fmt.Sprintf("%d lines in %s", n, name), func() bool {
		text, _ := os.ReadFile(filepath.Join(f.meet, name))
		lines = strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
		return strings.Count(string(text), "\n") >= n
	})
	return lines
}

// logs are all those that the server has stored.
func (f *fleet) logs() (all string) {
	paths, _ := filepath.Glob(filepath.Join(f.Flags["data-dir"], "logs", "*", "*.log"))
	for _, path := range paths {
		text := must.Get(os.ReadFile(path))
		all += string(text)
	}
	return all
}

func (f *fleet) wantPassed(pull *fakegithub.Thread) {
	f.t.Helper()
	if result := f.AwaitComment(pull, "result"); !strings.HasPrefix(result, "+1") {
		f.t.Fatalf("the result is:\n%s\nand the logs:\n%s", result, f.logs())
	}
}

func (f *fleet) runnerList() string {
	return Run(f.t, "runner", "list", "--database", f.Flags["database"]).Stdout()
}

func TestTheJobOfAKilledRunnerEndsAndGoesToAnother(t *testing.T) {
	f := newFleet(t, cpuStage, "job-lease", "3s")
	doomed := f.runner("doomed")
	pull := f.request(`echo $$ >>"$MEET/pids"; [ $PLEASETEST_RUNNER = spare ] || exec sleep 120`, "please test")
	pid := must.Get(strconv.Atoi(f.lines("pids", 1)[0]))
	doomed.Stop(syscall.SIGKILL)
	f.runner("spare")
	f.wantPassed(pull)
	must.Eventually(t, "the orphan to end", func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
}

func TestAHangingProbeDrainsTheCardAndTheJobGoesElsewhere(t *testing.T) {
	f := newFleet(t, gpuStage)
	sick := f.gpuRunner("sick", []string{"GPU-aaaa"}, "--slots=0", "--probe-timeout=10s")
	f.touch("sick.hangs")
	pull := f.request(`echo "$PLEASETEST_RUNNER $CUDA_VISIBLE_DEVICES" >>"$MEET/ran"`, "enable gpu", "please test")
	sick.AwaitOutput("job started")
	f.gpuRunner("well", []string{"GPU-bbbb"}, "--slots=0")
	f.wantPassed(pull)
	want(t, "the runs", strings.Join(f.lines("ran", 1), ";"), "well GPU-bbbb")
	must.Eventually(t, "the drained card to show", func() bool { return strings.Contains(f.runnerList(), "GPU-aaaa: ") })
}

func TestADaemonIsGoneBeforeItsCardIsFreed(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	f := newFleet(t, gpuStage)
	f.gpuRunner("node", []string{"GPU-aaaa"})
	first := f.request(`(setsid sh -c 'trap "" TERM; echo $$ >"$MEET/daemon"; exec sleep 120' >/dev/null 2>&1 &); sleep 120`, "enable gpu", "please test")
	next := f.request("if kill -0 "+f.lines("daemon", 1)[0]+"; then exit 1; fi", "enable gpu", "please test")
	f.say(first, "abort")
	f.wantPassed(next)
}

func TestTwoJobsNeverShareACard(t *testing.T) {
	f := newFleet(t, gpuStage)
	cards := []string{"GPU-aaaa", "GPU-bbbb"}
	f.gpuRunner("one", cards)
	f.gpuRunner("same-host", cards)
	var pulls []*fakegithub.Thread
	for range 4 {
		pulls = append(pulls, f.request(`mkdir "$MEET/$CUDA_VISIBLE_DEVICES"; echo $CUDA_VISIBLE_DEVICES >>"$MEET/used"; `+
			atGate+`rmdir "$MEET/$CUDA_VISIBLE_DEVICES"`, "enable gpu", "please test"))
	}
	want(t, "the cards in use at once", strings.Join(slices.Sorted(slices.Values(f.lines("used", 2))), " "), "GPU-aaaa GPU-bbbb")
	must.Contain(t, f.runnerList(), "another runner on this machine has it")
	f.touch("gate")
	for _, pull := range pulls {
		f.wantPassed(pull)
	}
}

func TestALogIsWholeAfterAServerRestart(t *testing.T) {
	f := newFleet(t, cpuStage)
	f.runner("node")
	pull := f.request(`seq 1 1000; `+atGate+`seq 1001 2000; echo >>"$MEET/ran"`, "please test")
	must.Eventually(t, "the first half", func() bool { return strings.Contains(f.logs(), "\n1000\n") })
	f.server.Stop(syscall.SIGTERM)
	f.touch("gate")
	f.lines("ran", 1)
	f.serve()
	must.Eventually(t, "the log's end", func() bool { return strings.HasSuffix(f.logs(), "Result: passed\n") })
	var whole strings.Builder
	for i := range 2000 {
		fmt.Fprintln(&whole, i+1)
	}
	must.Contain(t, f.logs(), "\n"+whole.String()+"Result: passed\n")
	f.wantPassed(pull)
	want(t, "the runs", len(f.lines("ran", 1)), 1)
}

func TestAOneShotRunnerExitsAfterItsJob(t *testing.T) {
	f := newFleet(t, gpuStage)
	once := f.gpuRunner("once", []string{"GPU-aaaa"}, "--one-shot", "--slots=0", "--flavour=nvidia_h100", "--time-left=100h")
	pull := f.request(`echo "launch: no kernel image is available for execution on the device"; exit 1`, "enable gpu", "please test")
	must.Contain(t, f.AwaitComment(pull, "result"), "no kernel image is available")
	want(t, "the exit code", once.Wait(), 0)
	must.Contain(t, f.runnerList(), "gone since")
}
