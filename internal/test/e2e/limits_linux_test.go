package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (f *fleet) doctor() string {
	return Run(f.t, "doctor", "--config", f.Flags["config"], "--database", f.Flags["database"]).Stdout()
}

// onSmallDisk starts a runner on a tmpfs of 16 MiB that only it has mounted, with a ballast of so many MiB.
func (f *fleet) onSmallDisk(name string, ballastMiB int) (runner *Process, makeRoom func()) {
	dir := f.t.TempDir()
	if exec.Command("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", dir).Run() != nil {
		f.t.Skip("needs the right to mount a tmpfs")
	}
	command := f.command(name, "--work-dir="+filepath.Join(dir, "work"))
	script := fmt.Sprintf(`mount -t tmpfs -o size=16m tmpfs "$0" && head -c %dM /dev/zero >"$0/ballast" && exec "$@"`, ballastMiB)
	command.Under = []string{"unshare", "--mount", "sh", "-c", script, dir}
	runner = Start(f.t, command)
	return runner, func() { must.OK(f.t, os.Remove(fmt.Sprintf("/proc/%d/root%s/ballast", runner.PID(), dir))) }
}

func TestARunnerWithAFullDiskSaysSoAndComesBack(t *testing.T) {
	f := newFleet(t, cpuStage)
	runner, makeRoom := f.onSmallDisk("cramped", 16)
	runner.AwaitOutput("taking no jobs until there is room")
	pull := f.request("true", "please test")
	const why = "the disk of the work directory is full: 0 B free"
	must.Eventually(t, "the runner's report", func() bool { return strings.Contains(f.runnerList(), why) })
	must.Contain(t, f.runnerList(), "disk full")
	_, page := f.server.Get("/queue")
	must.Contain(t, page, why, "disk full")
	must.Contain(t, f.doctor(), "runner cramped takes no jobs: "+why)
	makeRoom()
	f.wantPassed(pull)
}

func TestAJobThatFillsTwoRunnersDisksHasFailed(t *testing.T) {
	f := newFleet(t, cpuStage)
	for _, name := range []string{"one", "two"} {
		runner, _ := f.onSmallDisk(name, 0)
		runner.AwaitOutput("connected")
	}
	pull := f.request(`echo $PLEASETEST_RUNNER >>"$MEET/tries"; head -c 20M /dev/zero >big`, "please test")
	result := f.AwaitComment(pull, "result")
	must.Contain(t, result, "-1", "the job filled the disk of runner ", "the job took 1")
	want(t, "tries", len(f.lines("tries", 2)), 2)
	f.wantPassed(f.request("true", "please test"))
}

func TestTheCommentNamesTheLimitThatAJobHit(t *testing.T) {
	f := newFleet(t, cpuStage)
	if runner := f.runner("small", "--job-memory=64MiB"); strings.Contains(runner.Stderr(), "--job-memory has no effect") {
		must.Contain(t, f.doctor(), "on small, --job-memory has no effect")
		t.Skip("needs cgroups")
	}
	pull := f.request(`echo >>"$MEET/tries"; echo '--- FAIL: TestBig (0.00s)'; dd if=/dev/zero of=/dev/null bs=200M count=1`, "please test")
	must.Contain(t, f.AwaitComment(pull, "result"), "-1", "the job hit its limit of 64 MiB of memory")
	want(t, "tries", len(f.lines("tries", 1)), 1)
}
