package runner

import (
	"context"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// sharedSignalWindow is how far apart the runner and a job may get one signal: systemd and Slurm can signal every process at once.
const sharedSignalWindow = 250 * time.Millisecond

// timeToReport is how much of Options.KillWait is kept from the jobs.
const timeToReport = 10 * time.Second

var errShutdown = &handBackError{protocol.ReasonShutdown, "the runner was shut down"}

// shutdown is how far a runner is in stopping.
type shutdown struct {
	// begun ends when the runner is told to stop, and urgent when its jobs may run no longer.
	begun, urgent context.Context
	begin, hurry  context.CancelFunc
	beganAt       atomic.Pointer[time.Time]
	// late closes when jobs must be killed, whatever their grace, so that they are reported before the runner is killed.
	late chan struct{}
}

func newShutdown() *shutdown {
	s := &shutdown{late: make(chan struct{})}
	s.begun, s.begin = context.WithCancel(context.Background())
	s.urgent, s.hurry = context.WithCancel(context.Background())
	return s
}

// follow begins the shutdown when ctx ends. The context that it returns ends when the jobs have had their time.
func (s *shutdown) follow(ctx context.Context, o Options) (jobs context.Context, stop context.CancelFunc) {
	jobs, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() {
		s.beganAt.Store(new(time.Now()))
		s.begin()
		finishWithin := o.FinishWithin
		if o.KillWait > 0 {
			forJobs := o.KillWait - min(timeToReport, o.KillWait/2)
			time.AfterFunc(forJobs, func() { close(s.late) })
			finishWithin = min(finishWithin, forJobs/2)
		}
		sleepUnless(jobs, finishWithin, s.urgent.Done())
		cancel()
	})
	return jobs, func() {
		detach()
		cancel()
	}
}

// HandBackJobs cuts Options.FinishWithin short, now or when the runner is told to stop.
func (r *Runner) HandBackJobs() { r.shutdown.hurry() }

// beginsSoon tells whether the runner is stopping, once a signal that a job got has had time to reach it.
func (s *shutdown) beginsSoon() bool {
	sleep(s.begun, sharedSignalWindow)
	return s.begun.Err() != nil
}

// followShutdown returns the context whose end stops the job. One whose script has not begun has nothing to
// lose, and goes back at once. One whose script has ended gets time to send what that left.
func (a *attempt) followShutdown(jobs context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(jobs))
	go func() {
		defer cancel()
		select {
		case <-a.runner.shutdown.begun.Done():
			if !a.scriptBegan.Load() {
				return
			}
		case <-jobs.Done():
		case <-ctx.Done():
		}
		select {
		case <-jobs.Done():
		case <-ctx.Done():
		}
		if a.scriptEnded.Load() != nil {
			sleep(ctx, a.runner.timing.lastUpload)
		}
	}()
	return ctx, cancel
}

// sharedTheSignal tells whether the signal that stops the runner reached a script that has ended. The script may
// have caught it, so its exit code proves nothing.
func (a *attempt) sharedTheSignal(exit process.Exit) bool {
	// A sandbox shows death by signal N as code 128+N.
	terminated := exit.Signal == syscall.SIGTERM || exit.Code == 128+int(syscall.SIGTERM)
	return (terminated || exit.Signalled) && a.runner.shutdown.beginsSoon()
}

// unlessShutDown hands the job back instead if the runner's signal may be behind its result.
func (a *attempt) unlessShutDown(result protocol.Result) protocol.Result {
	s, ended := a.runner.shutdown, a.scriptEnded.Load()
	switch began := s.beganAt.Load(); {
	case result.Returned, result.Outcome == protocol.OutcomeCancelled:
	case ended != nil && began != nil && began.Sub(*ended).Abs() < sharedSignalWindow,
		// Git, or the sandbox as it started, may have got it.
		!a.scriptBegan.Load() && result.Outcome == protocol.OutcomeInfraError && s.beginsSoon():
		return infraError(errShutdown)
	}
	return result
}
