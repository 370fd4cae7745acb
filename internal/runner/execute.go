package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/runner/process"
)

// sharedSignalWindow is how long a job that a signal ended waits to see whether
// the runner got it too: systemd and Slurm signal every process at once.
const sharedSignalWindow = 250 * time.Millisecond

// execute checks out the sources and runs the script, within the time limit.
func (a *attempt) execute(ctx context.Context, output *spool) protocol.Result {
	a.announce(output)
	if err := a.check(); err != nil {
		return infraError(err)
	}
	limit := time.Duration(a.TimeLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		&stopError{protocol.OutcomeTimedOut, fmt.Sprintf("the time limit of %s was reached", limit)})
	defer cancel()

	dir, err := a.runner.cache.Prepare(ctx, a.dir.workspace(), a.Checkouts, output)
	switch {
	case ctx.Err() != nil:
		result := stopped(ctx)
		result.Detail = joinDetail(result.Detail, "the script had not started")
		return result
	case err != nil:
		return checkoutResult(err)
	}
	return a.runScript(ctx, dir, output)
}

func (a *attempt) announce(output *spool) {
	output.note("Stage %s of run %d, on runner %s", a.Stage, a.Run, a.runner.options.Name)
	if a.runner.simulated() {
		output.note("SIMULATED: this runner's GPUs do not exist. Nothing in this job ran on a GPU.")
	}
	for _, card := range a.cards {
		output.note("Card %s: %s", card.ID, card.Flavour)
	}
}

// check refuses an assignment that cannot be run as it stands.
func (a *attempt) check() error {
	if a.misfit != nil {
		return a.misfit
	}
	if a.TimeLimit <= 0 {
		return fmt.Errorf("job %d has no time limit", a.Job)
	}
	for _, spec := range a.Checkouts {
		if err := a.runner.options.checkEncrypted(spec.CloneURL); err != nil && spec.CloneToken != "" {
			return err
		}
	}
	return checkVariables(a.Env)
}

func (a *attempt) runScript(ctx context.Context, dir string, output *spool) protocol.Result {
	if err := os.WriteFile(a.dir.script(), []byte(a.Script), 0o600); err != nil {
		return infraError(err)
	}
	exit, err := process.Run(ctx, process.Command{
		Args:   append(slices.Clone(a.runner.shell), a.dir.script()),
		Dir:    dir,
		Env:    a.environment(),
		Output: output,
	})
	if err != nil {
		return infraError(err)
	}
	if !exit.Stopped && (exit.Signal == syscall.SIGTERM || exit.Code == 128+int(syscall.SIGTERM)) {
		sleep(ctx, sharedSignalWindow)
		exit.Stopped = ctx.Err() != nil
	}
	return scriptResult(ctx, exit)
}
