package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// sharedSignalWindow is how long a job that a signal ended waits to see whether
// the runner got it too: systemd and Slurm signal every process at once.
const sharedSignalWindow = 250 * time.Millisecond

// execute does the job. The time limit covers its files and its script.
func (a *attempt) execute(work context.Context, output *spool) protocol.Result {
	a.logHeader(output)
	if err := a.check(); err != nil {
		return infraError(err)
	}
	if err := a.runner.checkCards(work, a.cards); err != nil {
		return notStarted(work, err)
	}
	limit := time.Duration(a.TimeLimit)
	ctx, cancel := context.WithTimeoutCause(work, limit,
		&stopError{protocol.OutcomeTimedOut, fmt.Sprintf("the time limit of %s was reached", limit)})
	defer cancel()

	dir, err := a.runner.cache.Prepare(ctx, a.workspace(), a.Checkouts, output)
	if err == nil {
		err = a.unpackInputs(ctx, output)
	}
	if err == nil {
		a.baseline, err = a.unpackBaseline(ctx, output)
	}
	if err != nil || ctx.Err() != nil {
		return notStarted(ctx, err)
	}
	releaseCaches, err := a.setFileTimes(ctx, output)
	if err != nil {
		return notStarted(ctx, err)
	}
	defer releaseCaches()
	found, err := a.newFindings(ctx, dir)
	if err != nil {
		return notStarted(ctx, err)
	}
	defer found.close()
	result := a.reportResults(work, found, a.runScript(ctx, dir, found, output), output)
	return a.keepArtifacts(work, dir, result, output)
}

func (a *attempt) logHeader(output *spool) {
	output.note("Stage %s of run %d, on runner %s", a.Stage, a.Run, a.runner.options.Name)
	if a.runner.simulated() {
		output.note("SIMULATED: this runner's GPUs do not exist. Nothing in this job ran on a GPU.")
	}
	for _, card := range a.cards {
		output.note("Card %s: %s", card.ID, strings.TrimSpace(card.Flavour+" "+card.Architecture))
	}
	if len(a.realCards()) > 0 {
		var machine protocol.Claim
		a.runner.capacity.offer(&machine)
		for _, fact := range slices.Sorted(maps.Keys(machine.Environment)) {
			output.note("  %s: %s", fact, machine.Environment[fact])
		}
	}
}

// check refuses an assignment that cannot be run as it stands.
func (a *attempt) check() error {
	if a.reserveErr != nil {
		return a.reserveErr
	}
	if a.TimeLimit <= 0 {
		return fmt.Errorf("job %d has no time limit", a.Job)
	}
	for _, spec := range a.Checkouts {
		if err := a.runner.options.checkEncrypted(spec.CloneURL); err != nil && spec.CloneToken != "" {
			return err
		}
	}
	return errors.Join(checkVariables(a.Env), checkVariables(a.Secrets))
}

// pathsInside are the paths that the script sees.
func (a *attempt) pathsInside() (workspace, home string) {
	return a.runner.sandbox.Paths(sandbox.Job{HostWorkspace: a.workspace(), Home: a.dir.home(), Image: a.Image})
}

func (a *attempt) sandboxJob(dir string, output io.Writer) sandbox.Job {
	job := sandbox.Job{
		HostWorkspace: a.workspace(), Home: a.dir.home(), Tmp: a.dir.tmp(), Dir: dir,
		Shell: a.runner.shell, Script: a.Script, Env: a.environment(), Devices: gpu.Devices(a.realCards()),
		Image: a.Image, CacheScope: a.CacheScope, Version: a.version(), Storage: a.storage, Output: output,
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
	masked := a.secrets.NewWriter(io.MultiWriter(output, reading))
	exit, err := a.runner.sandbox.Run(ctx, a.sandboxJob(dir, masked))
	_ = masked.Close() // neither writer fails
	endReading()
	// A sandbox shows death by signal N as code 128+N.
	a.times.finished, a.times.lingering = !exit.Stopped && exit.Code >= 0 && exit.Code < 128, exit.Lingering
	if exit.Lingering {
		output.note("A process of this job could not be killed")
		a.runner.capacity.retire(a.Cards, fmt.Sprintf("a process of job %d could not be killed; restart the runner once it is gone", a.Job))
	}
	if err != nil {
		return notStarted(ctx, err)
	}
	if !exit.Stopped && (exit.Signal == syscall.SIGTERM || exit.Code == 128+int(syscall.SIGTERM)) {
		sleep(ctx, sharedSignalWindow)
		exit.Stopped = ctx.Err() != nil
	}
	return scriptResult(ctx, exit)
}
