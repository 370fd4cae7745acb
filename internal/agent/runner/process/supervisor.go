package process

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const supervisorName = "pleasetest-supervisor"

// The supervisor's pipes. Orders are a plan, then a value that asks for SIGTERM;
// their end asks for SIGKILL. Reports are the command's process ID, then its
// outcome, then for a job what it wrote; their end says that it has no descendants left.
const (
	ordersFD = 3 + iota
	reportsFD
	outputFD
)

type plan struct {
	Program, Dir, ExtraFile string
	Args, Env, Finally      []string
	Wrapper                 bool
	Spared                  string
	Job                     *Job
}

type outcome struct {
	StartError syscall.Errno
	Status     syscall.WaitStatus
	Signalled  bool
}

// Taking over here makes a supervisor of every program that can call Run, tests
// included. It also keeps to the main thread, whose end is the child's death signal.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		supervise()
		syscall.Exit(0) // os.Exit lingers for a second under the race detector
	}
}

func supervise() {
	// Service managers signal every process at once. Unlike Ignore, this is not inherited.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	for fd := ordersFD; fd <= outputFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	orders, reportPipe := gob.NewDecoder(os.NewFile(ordersFD, "orders")), os.NewFile(reportsFD, "reports")
	reports := gob.NewEncoder(reportPipe)
	var p plan
	if orders.Decode(&p) != nil {
		return
	}
	pid, err := p.start()
	// Reports fail only if nobody is left to read them.
	_ = reports.Encode(pid)
	if err != nil {
		failure := outcome{StartError: syscall.EINVAL}
		errors.As(err, &failure.StartError)
		_ = reports.Encode(failure)
		return
	}
	emptied := make(chan struct{})
	go func() {
		if reap(pid, reports, signals); p.Job != nil {
			_ = reports.Encode(bytesWritten())
		}
		close(emptied)
		reportPipe.Close()
	}()
	var terminate bool
	for orders.Decode(&terminate) == nil {
		signalTree(pid, syscall.SIGTERM, p.Wrapper, p.Spared)
	}
	// A process may fork between being listed and being killed.
	for done := false; !done; done = await(10*time.Millisecond, emptied) {
		signalTree(pid, syscall.SIGKILL, false, "")
	}
	// The order to terminate always comes, unless the runner was killed.
	if p.finish(); !terminate && p.Job != nil {
		for _, dir := range p.Job.Remove {
			_ = os.Remove(dir) // one that other jobs use stays
		}
	}
}

func (p plan) start() (int, error) {
	defer syscall.Close(outputFD)
	attributes, err := adoptOrphans()
	if err != nil {
		return 0, err
	}
	// A new session is a new group too, and has no terminal to prompt on.
	attributes.Setsid = true
	files := []uintptr{0, outputFD, outputFD}
	if p.ExtraFile != "" {
		extra, err := os.Open(p.ExtraFile)
		if err != nil {
			return 0, err
		}
		defer extra.Close()
		files = append(files, extra.Fd())
	}
	if p.Job != nil {
		leave, err := p.Job.enter(attributes)
		defer leave()
		if err != nil {
			return 0, err
		}
	}
	return syscall.ForkExec(p.Program, p.Args, &syscall.ProcAttr{Dir: p.Dir, Env: p.Env, Files: files, Sys: attributes})
}

// reap returns when we have no children, and so no descendants.
func reap(command int, reports *gob.Encoder, signals <-chan os.Signal) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == command {
			_ = reports.Encode(outcome{Status: status, Signalled: len(signals) > 0})
		}
	}
}

func (p plan) finish() {
	if len(p.Finally) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*finallyLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Finally[0], p.Finally[1:]...)
	cmd.Env = p.Env
	_ = cmd.Run() // there is often nothing left for it to remove
}
