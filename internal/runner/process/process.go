// Package process runs a child in a process group of its own, and ends that
// whole group in bounded time.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// The steps of ending a group. They add up to less than five seconds.
const (
	// settle lets a trailing filter, such as tee, write its last lines.
	settle       = 250 * time.Millisecond
	defaultGrace = 3 * time.Second
	afterKill    = 500 * time.Millisecond
)

// Command is a program to run. Its standard input is empty.
type Command struct {
	// Args start with the program.
	Args []string
	Dir  string
	// Env is the whole environment; nothing is inherited.
	Env []string
	// Output gets standard output and error, in the order written. It must not
	// block, and is not used once Run has returned.
	Output io.Writer
	// Grace is the time between SIGTERM and SIGKILL; zero means three seconds.
	Grace time.Duration
}

// Exit is how a command ended.
type Exit struct {
	// Code is -1 if the command did not exit by itself.
	Code int
	// Signal is the signal that ended it, or zero.
	Signal syscall.Signal
	// Stopped says that the context ended first, whatever the code.
	Stopped bool
}

// Run waits for the command or for the end of ctx. Either way it then ends what
// is left of the group. An error means that the command did not start.
func Run(ctx context.Context, command Command) (Exit, error) {
	select {
	case <-ctx.Done():
		return Exit{Code: -1, Stopped: true}, nil
	default:
	}
	c, err := start(command)
	if err != nil {
		return Exit{Code: -1}, fmt.Errorf("starting %s: %w", command.Args[0], err)
	}
	exit := Exit{Code: -1}
	select {
	case <-c.exited:
		c.awaitQuiet(settle)
	case <-ctx.Done():
		exit.Stopped = true
	}
	grace := command.Grace
	if grace == 0 {
		grace = defaultGrace
	}
	c.end(grace)
	select {
	case <-c.exited:
		exit.Code, exit.Signal = c.status()
	default:
		// Stuck in the kernel, as on a hung device. It is reaped if it ever returns.
	}
	return exit, nil
}

type child struct {
	cmd     *exec.Cmd
	output  *os.File
	exited  chan struct{}
	drained chan struct{}
}

func start(command Command) (*child, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Dir = command.Dir
	cmd.Env = append([]string{}, command.Env...) // a nil Env would inherit ours
	cmd.Stdout, cmd.Stderr = writer, writer
	// A new session is a new group too, and has no terminal to prompt on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		reader.Close()
		return nil, err
	}
	c := &child{cmd: cmd, output: reader, exited: make(chan struct{}), drained: make(chan struct{})}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // status reads the result
	}()
	go func() {
		defer close(c.drained)
		if _, err := io.Copy(command.Output, reader); err != nil {
			// A full pipe would block the child for good.
			_, _ = io.Copy(io.Discard, reader)
		}
	}()
	return c, nil
}

func (c *child) end(grace time.Duration) {
	c.signalGroup(syscall.SIGTERM)
	c.awaitQuiet(grace)
	c.signalGroup(syscall.SIGKILL)
	c.awaitQuiet(afterKill)
	// A process that left the group may still hold the pipe.
	c.output.Close()
	<-c.drained
}

func (c *child) signalGroup(signal syscall.Signal) {
	_ = syscall.Kill(-c.cmd.Process.Pid, signal) // an empty group is the goal
}

// awaitQuiet waits until the child has exited and nothing holds its output.
func (c *child) awaitQuiet(limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for _, done := range []chan struct{}{c.exited, c.drained} {
		select {
		case <-done:
		case <-timer.C:
			return
		}
	}
}

func (c *child) status() (int, syscall.Signal) {
	state := c.cmd.ProcessState
	if state == nil {
		return -1, 0
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -1, status.Signal()
	}
	return state.ExitCode(), 0
}
