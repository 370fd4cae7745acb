package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// patience bounds every wait. It is there to end a test that hangs, not to time one.
const patience = 90 * time.Second

// Command is one start of the program.
type Command struct {
	Args []string
	// Env is added to the test's own, from which PLEASETEST_* is dropped.
	Env []string
	// Dir is by default a new, empty directory.
	Dir string
	// Under, if set, is a command that is given the program and its arguments, and becomes it.
	Under []string
}

// Process is the running program. It is stopped when the test ends, and its
// output is shown if the test has failed.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Start starts the program and does not wait for it.
func Start(t testing.TB, command Command) *Process {
	t.Helper()
	args := slices.Concat(command.Under, []string{Binary(t)}, command.Args)
	p := &Process{t: t, cmd: exec.Command(args[0], args[1:]...), exited: make(chan struct{})}
	if p.cmd.Dir = command.Dir; command.Dir == "" {
		p.cmd.Dir = t.TempDir()
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PLEASETEST_") })
	p.cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, command.Env)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	must.OK(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code tells
		close(p.exited)
	}()
	t.Cleanup(p.cleanUp)
	return p
}

// Run runs the program with these arguments to its end.
func Run(t testing.TB, args ...string) *Process {
	t.Helper()
	p := Start(t, Command{Args: args})
	p.Wait()
	return p
}

func (p *Process) cleanUp() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Errorf("%s did not stop on SIGTERM", p)
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
		p.t.Errorf("%s has a data race", p)
	}
	if p.t.Failed() {
		p.t.Logf("%s wrote:\n%s%s", p, p.Stdout(), p.Stderr())
	}
}

func (p *Process) String() string { return "`pleasetest " + strings.Join(p.cmd.Args[1:], " ") + "`" }

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends a signal to this process alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("signalling %s: %v", p, err)
	}
}

// Stop sends a signal, and returns what Wait does.
func (p *Process) Stop(signal syscall.Signal) int {
	p.t.Helper()
	p.Signal(signal)
	return p.Wait()
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.t.Helper()
	must.Eventually(p.t, p.String()+" to exit", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// AwaitOutput waits for either output to match a regular expression, and returns the submatches.
func (p *Process) AwaitOutput(pattern string) (match []string) {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	must.Eventually(p.t, p.String()+" to write "+pattern, func() bool {
		exited := p.hasExited()
		match = expression.FindStringSubmatch(p.Stdout() + p.Stderr())
		return match != nil || exited
	})
	if match == nil {
		p.t.Fatalf("%s exited without writing %s", p, pattern)
	}
	return match
}

// output can be read while the process writes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
