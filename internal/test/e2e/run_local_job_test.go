package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// jobID finds a job of the fleet's first run.
func (f *fleet) jobID(name string) string {
	f.t.Helper()
	run := must.Get(api.Call[api.Run](f.t.Context(), api.NewClient(f.server.URL, "", nil), http.MethodGet, "runs/1", nil))
	for _, job := range run.Jobs {
		if job.Name() == name {
			return fmt.Sprint(job.ID)
		}
	}
	f.t.Fatalf("there is no job %s in %+v", name, run.Jobs)
	return ""
}

func TestRunLocalRepeatsAJobOfTheServer(t *testing.T) {
	f := newFleet(t, `      build: {matrix: {CXX: [gcc, clang]}, run: 'echo "$CXX $RANDOM$RANDOM" >built', artifacts: [built]}
      unit: {needs: build, matrix: {CXX: [gcc, clang]}, shards: 2, env: {STYLE: strict}, secrets: [KEY], run: sh job.sh}
      kernels: {gpu: true, run: 'echo "on $PLEASETEST_FLAVOUR"'}
secrets: {KEY: {env: DEPLOY_KEY, pull_requests: true}}
`)
	f.runner("one")
	f.request(`echo "facts: $(cat built) $(git rev-parse HEAD) $STYLE $PLEASETEST_SHARD $PLEASETEST_JOB $PLEASETEST_PULL_REQUEST"
echo "key=$KEY"; test "$CXX$PLEASETEST_SHARD" != clang1`, "enable gpu", "please test")
	must.Eventually(t, "the jobs of unit", func() bool { return strings.Count(f.logs(), "Result: ") == 6 })
	c := &checkout{fleet: *f, dir: t.TempDir(), tmp: t.TempDir()}
	c.write("src/not-a-checkout", "")
	server, job := "--server="+f.server.URL, "--job="+f.jobID("unit (CXX=clang) 2/2")
	must.Contain(t, c.local(1, server, job), "needs an admin's token")
	c.adminToken = f.Token("operator", "--admin")

	facts := regexp.MustCompile(`facts: clang \d+ \w{40} strict 1 .*\n`).FindString(f.logs())
	if facts == "" {
		t.Fatalf("the job did not run:\n%s", f.logs())
	}
	must.Contain(t, c.local(1, append(f.sandboxed(), server, job)...), facts, "key=\n", "without --secret KEY", "unit (CXX=clang) 2/2")
	must.Contain(t, c.local(1, server, job, "--secret=KEY"), "key=***\n", "There is no sandbox")
	output, code := c.pipe("cat built; run-stage", append(f.sandboxed(), server, job, "--shell")...)
	must.Contain(t, output, facts)
	want(t, "the shell's exit code", code, 1)

	queued := "--job=" + f.jobID("kernels on nvidia_h100")
	must.Contain(t, c.local(3, server, queued), "the job needs 1 of nvidia_h100, and there are 0")
	must.Contain(t, c.local(0, server, queued, "--simulate-gpu=nvidia_h100"), "on nvidia_h100\n")
	must.Contain(t, c.local(1, server, "--job=999"), "job 999")
	must.Contain(t, c.local(1, server, job, "--stage=unit"), "does not go with --stage")

	must.OK(t, os.RemoveAll(filepath.Join(f.Flags["data-dir"], "artifacts")))
	must.Contain(t, c.local(1, server, job), "no longer has the artifacts of build")
}

// pipe gives `run local` some input, and returns its standard output.
func (c *checkout) pipe(input string, flags ...string) (string, int) {
	c.t.Helper()
	cmd := c.exec(flags...)
	var notes strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &notes
	output, _ := cmd.Output() // the exit code tells
	c.t.Log(notes.String())
	return string(output), cmd.ProcessState.ExitCode()
}

func (c *checkout) exec(flags ...string) *exec.Cmd {
	command := c.localCommand(flags...)
	cmd := exec.CommandContext(c.t.Context(), Binary(c.t), command.Args...)
	cmd.Dir, cmd.Env = command.Dir, append(os.Environ(), command.Env...)
	return cmd
}

const shellStages = `      build: {matrix: {CXX: [gcc, clang]}, run: 'echo $CXX >built', artifacts: [built]}
      unit: {needs: build, matrix: {CXX: [gcc, clang]}, shards: 2, timeout: 1s, reports: [none.xml], run: 'cat; echo "script in $(cat built)"; exit 4'}
`

func TestShellTakesPipedInput(t *testing.T) {
	c := newCheckout(t, shellStages)
	output, code := c.pipe("cd /\nsleep 1.1\nrun-stage\necho $? >/dev/stderr\nexit 7\n", "--stage=unit", "--cell=CXX=clang", "--shell")
	want(t, "the output", output, "script in clang\n4\n")
	want(t, "the exit code", code, 7)
	output, code = c.pipe("pwd", append(c.sandboxed(), "--stage=unit", "--shell")...)
	want(t, "the output", output, "/workspace/project\n")
	want(t, "the exit code", code, 0)
	must.Contain(t, c.local(1, "--shell"), "--shell needs --job, or one --stage")
	must.Contain(t, c.local(1, "--cell=CXX=icc"), "has no cell with CXX=icc")
	must.Contain(t, c.local(1, "--cell=CC=gcc"), "has CC in its matrix")
}

func TestShellHasATerminalOfItsOwn(t *testing.T) {
	c := newCheckout(t, shellStages)
	cmd := c.exec(append(c.sandboxed(), "--stage=build", "--shell")...)
	terminal := must.Get(pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97}))
	defer terminal.Close()
	before := must.Get(term.GetState(int(terminal.Fd())))
	var screen output
	go func() { _, _ = io.Copy(&screen, terminal) }() // it ends with the terminal
	defer func() { t.Log(screen.String()) }()
	typeIn := func(keys, then string) {
		t.Helper()
		seen := len(screen.String())
		must.Get(terminal.WriteString(keys))
		must.Eventually(t, then, func() bool { return strings.Contains(screen.String()[seen:], then) })
	}
	const prompt = "[build] /workspace/project $ "
	must.Eventually(t, "the prompt", func() bool { return strings.Contains(screen.String(), prompt) })
	typeIn("stty size\n", "31 97")
	typeIn("sh -c 'echo $((6*7)); exec sleep 600'\n", "42")
	typeIn("\x1a", "Stopped")
	typeIn("kill -9 %1; sh -c 'echo $((7*7)); exec sleep 600'\n", "49")
	typeIn("\x03", prompt)
	// The sandbox's own terminals count from 0, and it has no other.
	typeIn("echo $(tty) $(ls /dev/pts)\n", "/dev/pts/0 0 ptmx")
	typeIn("exit 5\n", "Result: ")
	_ = cmd.Wait() // the exit code tells
	want(t, "the exit code", cmd.ProcessState.ExitCode(), 5)
	if after := must.Get(term.GetState(int(terminal.Fd()))); *after != *before {
		t.Error("the terminal is not as it was")
	}
}
