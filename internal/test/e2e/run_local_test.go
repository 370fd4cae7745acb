package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// checkout is someone's clone, on a machine whose cards are hidden. It borrows a fleet's $MEET.
type checkout struct {
	fleet
	dir, tmp   string
	adminToken string
}

func newCheckout(t *testing.T, stages string) *checkout {
	t.Helper()
	t.Parallel()
	c := &checkout{fleet: fleet{World: &World{t: t}, meet: t.TempDir()}, dir: t.TempDir(), tmp: t.TempDir()}
	for name, text := range map[string]string{
		"pleasetest.yaml": fleetHead + stages, ".gitignore": "ignored\n", "edited": "old\n", "deleted": "old\n", "src/kept": "kept\n",
	} {
		c.write(name, text)
	}
	c.git("init", "--quiet", "--initial-branch=main")
	c.git("remote", "add", "origin", "git@github.example:example/project.git")
	c.git("add", ".")
	c.git("commit", "--quiet", "-m", "First")
	return c
}

func (c *checkout) write(name, text string) {
	must.WriteFile(c.t, filepath.Join(c.dir, name), text)
}

func (c *checkout) git(args ...string) {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=a", "-c", "user.email=a@example.org"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("git %v: %v: %s", args, err, output)
	}
}

func (c *checkout) localCommand(flags ...string) Command {
	return Command{
		Dir: filepath.Join(c.dir, "src"), Args: append([]string{"run", "local", "--pass-env=MEET"}, flags...),
		Env: []string{
			"PLEASETEST_NO_SANDBOX=true", "PLEASETEST_LOCK_DIR=" + c.meet, "TMPDIR=" + c.tmp, "MEET=" + c.meet,
			"CUDA_VISIBLE_DEVICES=", "KEY=open-sesame", "PLEASETEST_ADMIN_TOKEN=" + c.adminToken,
		},
	}
}

// local runs to the end, which must leave no file, and returns all the output.
func (c *checkout) local(code int, flags ...string) string {
	c.t.Helper()
	return c.ended(Start(c.t, c.localCommand(flags...)), code)
}

func (c *checkout) ended(p *Process, code int) string {
	c.t.Helper()
	if got := p.Wait(); got != code {
		c.t.Errorf("%s exited with %d, want %d", p, got, code)
	}
	if left, _ := filepath.Glob(filepath.Join(c.tmp, "*")); len(left) > 0 {
		c.t.Errorf("%s left %v", p, left)
	}
	return p.Stdout() + p.Stderr()
}

// digest covers every file, those of the repository too.
func (c *checkout) digest() string {
	sum := sha256.New()
	must.OK(c.t, filepath.WalkDir(c.dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a directory has none
		fmt.Fprintf(sum, "%q %q\n", path, data)
		return err
	}))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func TestRunLocalTestsTheWorkingTreeAndLeavesItAlone(t *testing.T) {
	c := newCheckout(t, `      build: {run: 'mkdir out; echo $BUILD_TYPE >out/built; git log --format=%s', artifacts: [out]}
      unit: {needs: build, tags: [big], run: sh job.sh, secrets: [KEY, OTHER]}
      lint: "false"
secrets: {KEY: {env: ELSEWHERE}, OTHER: {env: HOME}}
parameters: [{keys: build_type, variable: BUILD_TYPE, choices: [Debug, Release]}]
`)
	c.write("edited", "staged\n")
	c.git("add", "edited")
	c.write("edited", "new\n")
	c.write("ignored", "")
	must.OK(t, os.Remove(filepath.Join(c.dir, "deleted")))
	c.write("job.sh", `set -e; test ! -e deleted; test ! -e ignored
printf '\033]0;title\007'; echo $(cat edited out/built) "key=$KEY other=$OTHER"; rm -r edited src`)
	before, kept := c.digest(), filepath.Join(t.TempDir(), "kept")

	output := c.local(0, append(c.sandboxed(), "--stage=unit", "--param=build_type=debug", "--secret=KEY", "--keep="+kept)...)
	must.Contain(t, output, "[build] First\n", "[unit] new Debug key=*** other=\n", "without --secret OTHER", "uncommitted", "Result: passed")
	want(t, "the checkout", c.digest(), before)
	built := must.Get(os.ReadFile(filepath.Join(kept, "build", "project", "out", "built")))
	want(t, "the kept artifact", string(built), "Debug\n")

	for refusal, flag := range map[string]string{
		"did you mean unit?": "--stage=unti", "Debug or Release": "--param=build_type=Fast", "has: nvidia_h100": "--simulate-gpu=voodoo",
		"is not empty": "--keep=" + kept, "$OTHER, which is not set": "--secret=OTHER",
	} {
		must.Contain(t, c.local(1, flag), refusal)
	}
}

func TestRunLocalRetriesAndGivesOnlyThePassingAttemptsArtifacts(t *testing.T) {
	c := newCheckout(t, `      unit: {run: sh job.sh, retries: 2, artifacts: [out]}
      pack: {needs: unit, run: 'echo got $(ls out)'}
`)
	c.write("job.sh", `mkdir out; echo '[ RUN      ] Sort.Big'
if mkdir "$MEET/once" 2>/dev/null; then touch out/bad; echo '[  FAILED  ] Sort.Big (1 ms)'; exit 1; fi
touch out/good; echo '[       OK ] Sort.Big (1 ms)'`)
	kept := filepath.Join(t.TempDir(), "kept")
	output := c.local(0, "--keep="+kept)
	must.Contain(t, output, "[unit] [  FAILED  ] Sort.Big", "[pack] got good\n", "passed on a retry", "failed  Sort.Big\n", "Result: passed")
	must.Contain(t, string(must.Get(os.ReadFile(filepath.Join(kept, "unit.attempt-1.log")))), "FAILED")
}

func TestRunLocalNeverPassesAGPUStageThatDidNotRun(t *testing.T) {
	c := newCheckout(t, `      build: "true"
      kernels: {needs: build, gpu: true, run: 'echo "on $PLEASETEST_GPU_ARCH, $CUDA_VISIBLE_DEVICES"'}
`)
	must.Contain(t, c.local(3), "NOT RUN", "a healthy nvidia_h100 card", "Result: incomplete", "--simulate-gpu")
	must.Contain(t, c.local(0, "--no-gpu"), "left out", "the GPU tests are off")
	must.Contain(t, c.local(0, "--simulate-gpu=nvidia_h100"), "[kernels@nvidia_h100] on sm_90", "passed (simulated card)")

	bin := t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte(`#!/bin/sh
case $1 in --query-gpu=*) ;; *) exit 0;; esac
echo 'index, uuid, name, compute_cap, memory.total [MiB]'; echo '0, GPU-aaaa, NVIDIA H100 80GB HBM3, 9.0, 81559 MiB'
`), 0o700))
	probed := c.localCommand()
	probed.Env = append(probed.Env, "PATH="+bin+":"+os.Getenv("PATH"), "CUDA_VISIBLE_DEVICES=GPU-aaaa")
	must.Contain(t, c.ended(Start(t, probed), 0), "on sm_90, GPU-aaaa")
}

func TestRunLocalFailsByReportsAndTimeLimitsInAShallowClone(t *testing.T) {
	c := newCheckout(t, `      unit: {run: 'printf "1..1\nnot ok 1 - adds\n" >unit.tap', reports: [unit.tap]}
      slow: {run: sleep 120, timeout: 1s}
`)
	c.git("commit", "--quiet", "--allow-empty", "-m", "Second")
	shallow := t.TempDir()
	c.git("clone", "--quiet", "--depth=1", "file://"+c.dir, shallow)
	c.dir = shallow
	must.Contain(t, c.local(1), "--repo: example/")
	must.Contain(t, c.local(1, "--repo=example/project", "--slots=2"), "1 failed", "adds", "timed_out", "Result: failed")
}

func TestInterruptingRunLocalEndsItsJobs(t *testing.T) {
	c := newCheckout(t, "      unit: 'sleep 120 & echo $! >>\"$MEET/pids\"; wait'\n")
	p := Start(t, c.localCommand())
	pid := must.Get(strconv.Atoi(strings.TrimSpace(c.lines("pids", 1)[0])))
	p.Signal(syscall.SIGINT)
	must.Contain(t, c.ended(p, 130), "Result: cancelled")
	must.Eventually(t, "the job's child to end", func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
}

func TestRunLocalBuildsAKeptTreeAgain(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make")
	}
	c := newCheckout(t, `      build: {run: 'make -s; cp -p "$MEET/built" built', artifacts: [built]}
      unit: {needs: build, run: 'test built -nt edited; echo "tested $(cat built)"'}
`)
	c.write("Makefile", "$(MEET)/built: edited\n\tgrep -v broken $< >$@.new && mv $@.new $@\n")
	must.Contain(t, c.local(0), "tested old")
	c.write("edited", "broken\n")
	c.local(1)
	c.write("edited", "new\n")
	must.Contain(t, c.local(0), "tested new")
	c.git("checkout", "--", "edited")
	must.Contain(t, c.local(0), "tested old")
}

func TestRunLocalSeesEditsThatGitWasToldToOverlook(t *testing.T) {
	c := newCheckout(t, `      unit: 'echo "tested $(cat edited)"'
`)
	c.git("update-index", "--assume-unchanged", "edited")
	c.write("edited", "newer\n")
	before := c.digest()
	must.Contain(t, c.local(0), "tested newer")
	want(t, "the checkout", c.digest(), before)
}
