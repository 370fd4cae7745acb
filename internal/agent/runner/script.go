package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// sandboxStart is about how long a script takes to reach its first instruction.
const sandboxStart = 50 * time.Millisecond

// pathsInside are the paths that the script sees.
func (a *attempt) pathsInside() (workspace, home string) {
	return a.runner.sandbox.Paths(sandbox.Job{HostWorkspace: a.workspace(), Home: a.dir.home(), Image: a.Image})
}

func (a *attempt) sandboxJob(dir string, output io.Writer) sandbox.Job {
	job := sandbox.Job{
		HostWorkspace: a.workspace(), Home: a.dir.home(), Tmp: a.dir.tmp(), Dir: dir,
		Shell: a.runner.shell, Script: checkLinks(a.outsideLinks) + a.Script, Env: a.environment(), Devices: gpu.Devices(a.realCards()),
		Image: a.Image, CacheScope: a.CacheScope, Version: a.version(), Storage: a.storage, Output: output,
		Grace: time.Duration(a.Grace), Hurry: a.runner.shutdown.late, Spared: a.runner.allocation.spared(), Network: a.network,
	}
	if a.Cache != nil {
		job.OwnCaches = a.Cache.Paths
	}
	for _, card := range a.realCards() {
		if card.Brand == gpu.NVIDIA {
			job.NVIDIACards = append(job.NVIDIACards, card.ID)
		}
	}
	return job
}

func (a *attempt) runScript(ctx context.Context, dir string, found *findings, output *spool) protocol.Result {
	reading, endReading := found.follow(output.lineCount())
	masked := a.secrets.NewWriter(io.MultiWriter(a.runner.disk, output, reading))
	a.times.untouched = false
	endScript := a.runner.capacity.beginScript(a.Cards)
	time.AfterFunc(sandboxStart, a.markStarted)
	a.scriptBegan.Store(true)
	leaveSteps := a.runner.allocation.stopStepsWith(ctx, a.log)
	exit, err := a.runLimited(ctx, a.sandboxJob(dir, masked))
	leaveSteps()
	shared := !exit.Stopped && (a.sharedTheSignal(exit) || a.runner.allocation.isEnding(a.log))
	if exit.Stopped = exit.Stopped || shared; !exit.Stopped {
		a.scriptEnded.Store(new(time.Now()))
	}
	endScript(err == nil && exit.Code == 0 && !exit.Stopped)
	_ = masked.Close() // neither writer fails
	endReading()
	// A sandbox shows death by signal N as code 128+N.
	a.times.finished, a.times.lingering = !exit.Stopped && exit.Code >= 0 && exit.Code < 128, exit.Lingering
	if exit.Lingering {
		output.note("A process of this job could not be killed")
		a.runner.capacity.retire(a.Cards, fmt.Sprintf("a process of job %d could not be killed; restart the runner once it is gone", a.Job))
	}
	if a.limits.hit.Text != "" && ctx.Err() == nil {
		return protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: exitCode(exit)} // afterLimits says why
	}
	if errors.Is(err, network.ErrLost) {
		return infraError(err)
	}
	if err != nil {
		return notStarted(ctx, err)
	}
	if shared {
		return infraError(errShutdown)
	}
	return scriptResult(ctx, exit)
}
