package process

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// daemon forks twice, leaves the session, ignores SIGTERM and prints its ID.
const daemon = `(setsid sh -c 'trap "" TERM; echo $$; echo ready; exec sleep 60' &); sleep 60`

func alive(t *testing.T, printed string) bool {
	t.Helper()
	line, _, _ := strings.Cut(printed, "\n")
	pid := must.Get(strconv.Atoi(line))
	return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestDaemonEndsWithTheCommand(t *testing.T) {
	t.Parallel()
	if exit, output := runScript(t, t.TempDir(), daemon); alive(t, output) || exit.Lingering {
		t.Errorf("the daemon is left after %+v", exit)
	}
}

func TestDaemonEndsWhenTheCallerIsKilled(t *testing.T) {
	const marker = "PLEASETEST_TEST_CALLER"
	if path := os.Getenv(marker); path != "" {
		exit, err := Run(t.Context(), Command{
			Args: []string{"sh", "-c", daemon}, Env: os.Environ(), Output: os.Stdout, Finally: []string{"/bin/sh", "-c", `: >"$0"`, path},
		})
		t.Fatalf("not killed: %+v, %v", exit, err)
	}
	t.Parallel()
	finished := t.TempDir() + "/finished"
	caller := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	caller.Env = append(os.Environ(), marker+"="+finished)
	output, err := caller.StdoutPipe()
	must.OK(t, errors.Join(err, caller.Start()))
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err != nil || !alive(t, pid) {
		t.Fatalf("no daemon: %q, %v", pid, err)
	}
	_ = caller.Process.Kill()
	_, _ = io.Copy(io.Discard, output)
	_ = caller.Wait() // it was killed
	must.Eventually(t, "the last command to run", func() bool {
		_, err := os.Stat(finished)
		return err == nil
	})
	if alive(t, pid) {
		t.Error("the daemon is left")
	}
}
