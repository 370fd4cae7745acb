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
// the first two, but not a wait for the probe.
func (a *attempt) execute(work context.Context, output *spool) protocol.Result {
	a.logHeader(output)
	if err := a.check(); err != nil {
		return infraError(err)
	}
	fit, awaitProbe, stopProbe := a.probeCards(work)
	defer stopProbe()
	deadline := time.Now().Add(time.Duration(a.TimeLimit))
	ctx, cancel := a.withTimeLimit(fit, deadline)
	defer cancel()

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

	// A probe can take longer than all else between two jobs, so it runs beside the script on cards that have just
	// worked, and where it is known to be slow.
	slow := a.runner.probing.slowness()
	if slow != "" && len(a.cards) > 0 {
		output.note("The script does not wait for its cards' probe: %s", slow)
	} else if !a.runner.capacity.haveJustPassed(a.Cards) {
		began := time.Now()
		awaitProbe()
		deadline = deadline.Add(time.Since(began))
		ctx, cancel = a.withTimeLimit(fit, deadline)
		defer cancel()
		if ctx.Err() != nil {
			return notStarted(ctx, nil)
		}
	}
	a.stageCache.deadline = deadline.Add(uploadAllowance)
	defer a.limits.close()
	result := a.runScript(ctx, a.scriptDir, found, output)
	if result = a.disk.afterScript(work, result); a.disk.judged {
		a.times.finished = false // its cache may hold files that were cut short
	}
	if slow != "" {
		a.giveCardsBack() // only the result waits for the probe
	}
	if awaitProbe(); isUnfit(context.Cause(fit)) {
		return stopped(fit)
	}
	a.makeWay(work)
	a.limits.close()
	result = a.afterLimits(work, result, found)
	return a.report(work, a.scriptDir, found, result, output)
}

func (a *attempt) withTimeLimit(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, deadline,
		&stopError{protocol.OutcomeTimedOut, fmt.Sprintf("the time limit of %s was reached", time.Duration(a.TimeLimit))})
}

// probeCards probes the job's cards in the background. If one is unfit, the context that it returns ends with that cause.
func (a *attempt) probeCards(ctx context.Context) (_ context.Context, await, giveUp func()) {
	ctx, stop := context.WithCancelCause(ctx)
	var probe sync.WaitGroup
	probe.Go(func() {
		if err := a.runner.checkCards(ctx, a.cards); err != nil {
			stop(err)
		}
	})
	return ctx, probe.Wait, func() {
		stop(nil)
		probe.Wait()
	}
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
	if exposure := a.runner.sandbox.Exposure(a.Image != ""); exposure != "" {
		output.note("%s", exposure)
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
