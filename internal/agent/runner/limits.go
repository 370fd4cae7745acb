package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

const (
	// limitPause is the time between looks at a job's counters.
	limitPause = 100 * time.Millisecond
	// Below these not even the sandbox would start.
	leastMemory, leastProcesses = 16 << 20, 10
)

// errLimitHit stops a script. What it hit is read afterwards.
var errLimitHit = process.Urgent(errors.New("the job hit a limit"))

func (o Options) checkLimits() (err error) {
	if memory := o.JobLimits.Memory; memory != 0 && memory < leastMemory {
		err = fmt.Errorf("--job-memory must be at least %s", disk.Size(leastMemory))
	}
	if processes := o.JobLimits.Processes; processes != 0 && processes < leastProcesses {
		err = errors.Join(err, fmt.Errorf("--job-processes must be at least %d", leastProcesses))
	}
	return err
}

// describeLimits is empty if none holds.
func (o Options) describeLimits() string {
	var phrases []string
	if o.Cgroups != nil {
		phrases = o.Cgroups.Describe(o.JobLimits)
	}
	if o.JobDisk > 0 {
		phrases = append(phrases, disk.Size(o.JobDisk)+" of disk")
	}
	return strings.Join(phrases, "; ")
}

func (r *Runner) logLimits() {
	if limits := r.options.describeLimits(); limits != "" {
		r.log.Info("each job is limited to " + limits)
	}
	for _, lack := range r.unlimited() {
		r.log.Warn(lack.Problem, zap.String("fix", lack.Fix))
	}
}

// jobLimits are an attempt's. The zero value has none, and has hit none.
type jobLimits struct {
	group *cgroup.Group
	// hit may be read once the script has ended.
	hit cgroup.Hit
}

// runLimited runs the script, and stops it when it hits a limit: it cannot pass then, and may hang.
func (a *attempt) runLimited(ctx context.Context, job sandbox.Job) (exit process.Exit, err error) {
	options, l := a.runner.options, &a.limits
	if job.Process = new(process.Job); options.Cgroups != nil {
		if l.group, err = options.Cgroups.NewGroup(options.JobLimits); err != nil {
			return process.Exit{Code: -1}, errors.New("making the job's cgroup: " + err.Error()) // its ENOSPC is no full disk
		}
		job.Process = l.group.Job()
	}
	a.disk.follow(job.Process)
	engine := a.runner.engineLimits()
	job.Memory, job.Processes = engine.Memory, engine.Processes
	ctx, stop := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	var hits [2]cgroup.Hit
	for i, look := range []func() cgroup.Hit{l.look, func() cgroup.Hit { return a.overDiskLimit(ctx) }} {
		watchers.Go(func() {
			if hits[i] = watchLimit(ctx, look); hits[i].Text != "" {
				stop(errLimitHit)
			}
		})
	}
	exit, err = a.runner.sandbox.Run(ctx, job)
	stop(nil)
	watchers.Wait()
	if l.hit = cmp.Or(hits[0], hits[1], l.look()); l.hit.Text == "" && l.group != nil && !exit.Stopped {
		l.hit = l.group.OuterHit(exit.Code != 0)
	}
	if !a.runner.sandbox.KeepsApart(job) {
		a.disk.written = job.Process.Written
	}
	return exit, err
}

// watchLimit spends at most a tenth of the time in looking.
func watchLimit(ctx context.Context, look func() cgroup.Hit) cgroup.Hit {
	for pause := limitPause; ; {
		if sleep(ctx, pause); ctx.Err() != nil {
			return cgroup.Hit{}
		}
		began := time.Now()
		if hit := look(); hit.Text != "" {
			return hit
		}
		pause = max(limitPause, 9*time.Since(began))
	}
}

func (l *jobLimits) look() (hit cgroup.Hit) {
	if l.group != nil {
		if hit = l.group.Hit(); hit.Text != "" {
			l.group.StopForking()
		}
	}
	return hit
}

func (l *jobLimits) close() {
	if l.group != nil {
		l.group.Close()
		l.group = nil
	}
}

func (a *attempt) overDiskLimit(ctx context.Context) cgroup.Hit {
	limit := a.runner.options.JobDisk
	if limit == 0 || a.disk.weigh(ctx).Bytes <= limit {
		return cgroup.Hit{}
	}
	return cgroup.Hit{Text: "the job hit its limit of " + disk.Size(limit) + " of disk"}
}

// afterLimits fails a job that hit a limit, however its script ended. It needs no card.
func (a *attempt) afterLimits(ctx context.Context, result protocol.Result, found *findings) protocol.Result {
	hit := a.limits.hit
	if hit.Text == "" {
		hit = a.overDiskLimit(ctx)
	}
	if hit.Text == "" || result.Outcome == protocol.OutcomeCancelled {
		return a.explainKill(result)
	}
	a.times.finished = false // its cache may hold files that were cut short
	if hit.Crowded {
		return protocol.HandBack(protocol.ReasonCrowdedOut, hit.Text)
	}
	// As a problem it is shown beside any failed tests, and no integration build excuses it.
	found.collector.AddProblem(hit.Text)
	return protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: result.ExitCode, Detail: hit.Text}
}
