package nettest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Need skips the test without bubblewrap, slirp4netns or one of these programs.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range append(programs, "bwrap", "slirp4netns") {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on the PATH", program)
		}
	}
}

// Run runs a test on a host of its own, as root and as an ordinary user. It fails if a line that starts with
// "closed" arrives at Port.
func Run(t *testing.T, layout Layout, test func()) {
	t.Helper()
	if Inside() {
		// When all tests are run again on one host, that was not made for this one.
		if top, _, _ := strings.Cut(t.Name(), "/"); strings.Contains(flag.Lookup("test.run").Value.String(), top) {
			must.OK(t, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)) // as a runner is
			test()
		}
		return
	}
	Need(t)
	t.Parallel()
	host := NewHost(t, layout)
	for _, user := range []uint32{0, Nobody} {
		output := host.Rerun(t, user, "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
		must.Equal(t, strings.Contains(output, "--- PASS: "+t.Name()+" "), true)
	}
	host.mu.Lock()
	defer host.mu.Unlock()
	for _, line := range host.heard {
		if strings.HasPrefix(line, "closed") {
			t.Errorf("a listener got %q", line)
		}
	}
}

// Processes are the living children of a process that keep a job's network.
func Processes(parent int) (found map[string]int) {
	found = map[string]int{}
	for _, path := range must.Get(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path)
		command, _ := os.ReadFile(filepath.Dir(path) + "/cmdline")
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, name := range []string{"slirp4netns", "pleasetest-network"} {
			if program, _, _ := strings.Cut(string(command), "\x00"); filepath.Base(program) == name && len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
				found[name] = must.Get(strconv.Atoi(filepath.Base(filepath.Dir(path))))
			}
		}
	}
	return found
}

// KillSlirp kills the one that this process has started.
func KillSlirp() error {
	pid, found := Processes(os.Getpid())["slirp4netns"]
	if !found {
		return os.ErrProcessDone
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}
