package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// execute does the job in three phases: it prepares the files, runs the script, and reports. The time limit covers
// the first two.
func (a *attempt) execute(work context.Context, output *spool) protocol.Result {
	a.logHeader(output)
	if err := a.check(); err != nil {
		return infraError(err)
	}
	limit := time.Duration(a.TimeLimit)
	deadline := time.Now().Add(limit)
	ctx, cancel := context.WithDeadlineCause(work, deadline,
		&stopError{protocol.OutcomeTimedOut, fmt.Sprintf("the time limit of %s was reached", limit)})
	defer cancel()
	ctx, awaitProbe := a.probeCards(ctx)
	defer awaitProbe()

	defer a.returnCaches(work, output)
	if err := a.obtainFiles(ctx, output); err != nil || ctx.Err() != nil {
		return notStarted(ctx, err)
	}
	a.trackFiles()
	if err := a.setFileTimes(ctx, output); err != nil {
		return notStarted(ctx, err)
	}
	found, err := a.newFindings(ctx, a.scriptDir)
	if err != nil {
		return notStarted(ctx, err)
	}
	defer found.close()

	// A probe can take longer than all else between two jobs, so on cards that have just worked it runs beside the script.
	if !a.runner.capacity.haveJustPassed(a.Cards) {
		if awaitProbe(); ctx.Err() != nil {
			return notStarted(ctx, nil)
		}
	}
	a.stageCache.deadline = deadline.Add(uploadAllowance)
	result := a.runScript(ctx, a.scriptDir, found, output)
	if result = a.disk.afterScript(work, result); a.disk.judged {
		a.times.finished = false // its cache may hold files that were cut short
	}
	if awaitProbe(); isUnfit(context.Cause(ctx)) {
		return stopped(ctx)
	}
	a.makeWay(work)
	return a.report(work, a.scriptDir, found, result, output)
}

// probeCards probes the job's cards in the background. If one is unfit, the context that it returns ends with that cause.
func (a *attempt) probeCards(ctx context.Context) (_ context.Context, await func()) {
	ctx, stop := context.WithCancelCause(ctx)
	var probe sync.WaitGroup
	probe.Go(func() {
		if err := a.runner.checkCards(ctx, a.cards); err != nil {
			stop(err)
		}
	})
	return ctx, probe.Wait
}

// report sends what the script left. It needs no card.
func (a *attempt) report(ctx context.Context, dir string, found *findings, result protocol.Result, output *spool) protocol.Result {
	result = a.reportResults(ctx, found, result, output)
	return a.keepArtifacts(ctx, dir, result, output)
}

func (a *attempt) logHeader(output *spool) {
	output.note("Stage %s of run %d, on runner %s", strings.TrimSpace(a.Stage+" "+a.Part), a.Run, a.runner.options.Name)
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
