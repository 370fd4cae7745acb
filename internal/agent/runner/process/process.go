// Package process runs a command, and ends it and all that it started in bounded
// time. The command is the child of a supervisor, which is this same program
// started again: it adopts daemons, and outlives us to end them if we are killed.
package process

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// The steps of ending a command. With the default grace they add up to less than five seconds.
const (
	// drainWait lets a trailing filter, such as tee, write its last lines.
	drainWait    = 250 * time.Millisecond
	defaultGrace = 3 * time.Second
	afterKill    = time.Second
	// afterUrgentKill is longer, since no grace came first, and a process that held much memory takes a while to go.
	afterUrgentKill = 30 * time.Second
	// finallyLimit bounds Command.Finally, which comes after them.
	finallyLimit = 30 * time.Second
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
	// Grace is the time between SIGTERM and SIGKILL; zero means three seconds. What a command
	// leaves behind when it ends by itself gets no more than that.
	Grace time.Duration
	// Hurry, if it closes, ends the grace early.
	Hurry <-chan struct{}
	// Spared names a program whose processes get no SIGTERM, but only SIGKILL. It works on Linux.
	Spared string
	// Wrapper spares the program itself the SIGTERM, which only its descendants
	// get. It is for one that would take them down at once.
	Wrapper bool
	// ExtraFile, if set, is opened for reading as descriptor 3.
	ExtraFile string
	// Finally, if set, is a program that runs when the others are gone, even if
	// this process has been killed. Its output and result are dropped.
	Finally []string
	// Job is set for a job's script.
	Job *Job
}

// Exit is how a command ended.
type Exit struct {
	// Code is -1 if the command did not exit by itself.
	Code int
	// Signal is the signal that ended it, or zero.
	Signal syscall.Signal
	// Stopped says that the context ended first, whatever the code.
	Stopped bool
	// Signalled says that its supervisor was asked to end, as by a service manager that signals every process.
	Signalled bool
	// Lingering says that something may be left after SIGKILL, as when a process
	// is stuck in a device's driver.
	Lingering bool
}

type urgentError struct{ error }

func (e urgentError) Unwrap() error { return e.error }

// Urgent marks a cause with which to end a command's context, so that the command gets no grace.
func Urgent(cause error) error { return urgentError{cause} }

// Run waits for the command or for the end of ctx. Either way it then ends what
// is left of its process tree. An error means that the command did not start.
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
	if command.Job != nil {
		command.Job.supervisor.Store(int64(c.supervisor))
		defer command.Job.supervisor.Store(0)
	}
	exit, grace, dying := Exit{Code: -1}, cmp.Or(command.Grace, defaultGrace), afterKill
	select {
	case <-c.exited:
		grace = min(grace, defaultGrace)
		await(drainWait, c.drained)
	case <-ctx.Done():
		exit.Stopped = true
		if _, urgent := errors.AsType[urgentError](context.Cause(ctx)); urgent {
			grace, dying = 0, afterUrgentKill
		}
	}
	if exit.Lingering = !c.end(command, grace, dying); !exit.Lingering && command.Job != nil {
		command.Job.Written = c.written
	}
	select {
	case <-c.exited:
	default:
		return exit, nil
	}
	exit.Signalled = c.outcome.Signalled
	switch status := c.outcome.Status; {
	case c.outcome.StartError != 0:
		return exit, fmt.Errorf("starting %s in %q: %w", command.Args[0], command.Dir, c.outcome.StartError)
	case status.Signaled():
		exit.Signal = status.Signal()
	default:
		exit.Code = status.ExitStatus()
	}
	return exit, nil
}

// child is our end of a supervisor.
type child struct {
	supervisor     int
	orders, output *os.File
	// outcome may be read once exited is closed.
	outcome outcome
	// Closed when the command has exited, when nothing holds its output, when
	// its descendants are gone, and when the supervisor is.
	exited, drained, emptied, gone chan struct{}
	// abandoned says that the supervisor was killed. It may be read once gone is closed.
	abandoned bool
	// written is as in Job, and may be read then too.
	written int64
}

func start(command Command) (*child, error) {
	program, err := exec.LookPath(command.Args[0])
	if strings.Contains(command.Args[0], "/") {
		program, err = command.Args[0], nil
	}
	self, selfErr := ownProgram()
	if err := cmp.Or(err, selfErr); err != nil {
		return nil, err
	}
	output, outputEnd, outputErr := os.Pipe()
	reports, reportsEnd, reportsErr := os.Pipe()
	ordersEnd, orders, ordersErr := os.Pipe()
	defer closeAll(outputEnd, reportsEnd, ordersEnd)
	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: []string{},
		ExtraFiles: []*os.File{ordersEnd, reportsEnd, outputEnd},
		// A session of its own keeps a terminal's signals away.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err = cmp.Or(outputErr, reportsErr, ordersErr); err == nil {
		err = supervisor.Start()
	}
	if err != nil {
		closeAll(output, reports, orders)
		return nil, err
	}
	closeAll(ordersEnd)
	c := &child{
		supervisor: supervisor.Process.Pid, orders: orders, output: output,
		exited: make(chan struct{}), drained: make(chan struct{}), emptied: make(chan struct{}), gone: make(chan struct{}),
	}
	go c.follow(supervisor, reports)
	go c.drain(command.Output)
	// If the supervisor does not take this, follow finds no report.
	_ = gob.NewEncoder(orders).Encode(plan{
		Program: program, Args: command.Args, Dir: command.Dir, Env: command.Env,
		Wrapper: command.Wrapper, Spared: command.Spared, Finally: command.Finally, ExtraFile: command.ExtraFile, Job: command.Job,
	})
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (c *child) follow(supervisor *exec.Cmd, reports *os.File) {
	defer reports.Close()
	decoder := gob.NewDecoder(reports)
	var pid int
	if decoder.Decode(&pid) != nil {
		c.outcome.StartError = syscall.ECHILD
	} else if decoder.Decode(&c.outcome) != nil {
		// The supervisor was killed. The command's group is all that we know of.
		if pid > 0 {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
		c.outcome.Status = syscall.WaitStatus(syscall.SIGKILL)
	}
	close(c.exited)
	_ = decoder.Decode(&c.written) // only a job's supervisor sends it
	_, _ = io.Copy(io.Discard, reports)
	close(c.emptied)
	c.abandoned = supervisor.Wait() != nil
	close(c.gone)
}

func (c *child) drain(output io.Writer) {
	defer close(c.drained)
	if _, err := io.Copy(output, c.output); err != nil {
		// A full pipe would block the child for good.
		_, _ = io.Copy(io.Discard, c.output)
	}
}

// end reports whether every process is known to be gone.
func (c *child) end(command Command, grace, limit time.Duration) bool {
	_ = gob.NewEncoder(c.orders).Encode(true) // a supervisor that is gone needs no order
	awaitUnless(command.Hurry, grace, c.emptied, c.drained)
	c.orders.Close()
	if len(command.Finally) > 0 {
		limit += finallyLimit
	}
	clean := await(limit, c.gone) && !c.abandoned
	await(drainWait, c.drained)
	c.output.Close()
	<-c.drained
	return clean
}

// await reports whether all the channels were closed in time.
func await(limit time.Duration, channels ...chan struct{}) bool {
	return awaitUnless(nil, limit, channels...)
}

func awaitUnless(hurry <-chan struct{}, limit time.Duration, channels ...chan struct{}) bool {
	timeout := time.After(limit)
	for _, done := range channels {
		select {
		case <-done:
		case <-hurry:
			return false
		case <-timeout:
			return false
		}
	}
	return true
}
