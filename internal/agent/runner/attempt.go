package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner/mask"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// attempt is one assignment, from its claim to its result.
type attempt struct {
	protocol.Assignment
	runner  *Runner
	log     *zap.Logger
	cards   []gpu.Card
	secrets *mask.Secrets
	// reserveErr is why nothing could be reserved for the assignment.
	reserveErr error
	// prepared is what was made for the job while it was queued, if anything.
	prepared *preparation
	// started ends, by markStarted, when the script begins or never will.
	started     context.Context
	markStarted context.CancelFunc
	// disk is nil for a job that is only being prepared.
	disk   *diskUse
	limits jobLimits
	// scriptEnded is set only if the script ended by itself.
	scriptBegan atomic.Bool
	scriptEnded atomic.Pointer[time.Time]
	// jobFiles has all that prepareFiles leaves.
	*jobFiles
}

func (r *Runner) newAttempt(assignment protocol.Assignment) *attempt {
	a := &attempt{Assignment: assignment, runner: r, secrets: mask.New(assignment.Secrets), jobFiles: &jobFiles{}, log: r.log.With(
		zap.Int64("job", assignment.Job), zap.Int64("attempt", assignment.Attempt), zap.String("stage", assignment.Stage))}
	a.started, a.markStarted = context.WithCancel(context.Background())
	if !a.ReportOnly {
		a.cards, a.reserveErr = r.capacity.reserve(assignment.Cards)
	}
	return a
}

// releasesEarly is false of a slot, which stands for the processor that packing needs too, and of a fixed workspace.
func (a *attempt) releasesEarly() bool {
	return a.ReportOnly || len(a.cards) > 0 && a.runner.options.Workspace == ""
}

// giveCardsBack is for when no process of the job is left. It may be repeated.
func (a *attempt) giveCardsBack() {
	a.markStarted()
	if a.releasesEarly() {
		a.runner.capacity.giveBack(a.Attempt, a.Cards)
	}
}

// run carries out the attempt. The end of ctx stops the job, but leaves a little time to report.
func (a *attempt) run(ctx context.Context) {
	a.log.Info("job started", zap.Strings("cards", a.Cards))
	work, stopWork := context.WithCancelCause(context.WithoutCancel(ctx))
	a.disk = a.runner.disk.enter(stopWork)
	defer a.runner.cacheUsers.enter(a)()
	defer a.disk.leave(a.cleanUp)

	ctx, endShutdown := a.followShutdown(ctx)
	defer endShutdown()
	defer stopWork(nil)
	defer context.AfterFunc(ctx, func() { stopWork(errShutdown) })()

	var renewing sync.WaitGroup
	defer renewing.Wait()
	report, stopReport := withGrace(ctx, time.Duration(a.Grace)+a.runner.timing.shutdown)
	defer stopReport()
	renewing.Go(func() { a.keepLease(report, stopWork) })

	// The log gives up before the report does, so that it cannot cost the result.
	upload, stopUpload := withGrace(ctx, time.Duration(a.Grace)+a.runner.timing.shutdown*7/10)
	defer stopUpload()
	result, awaitLog := a.perform(work, upload)
	a.giveCardsBack()
	defer time.AfterFunc(a.runner.timing.delivery, func() { stopUpload(); stopReport() }).Stop()
	if err := awaitLog(); err != nil {
		a.log.Warn("the log was not delivered in full", zap.Error(err))
		result.Detail = joinDetail(result.Detail, protocol.LogIncomplete)
	}
	a.finish(report, result)
}

// cleanUp removes the files last, since that can be slow.
func (a *attempt) cleanUp() {
	// No job may come to clear a fixed workspace while what is in it fills the disk.
	if options := a.runner.options; options.Workspace != "" && !options.SharesWorkspace && a.reserveErr == nil && !a.ReportOnly {
		_ = emptyDirectory(options.Workspace) // the next job tries again, and tells
	}
	if a.releasesEarly() {
		defer a.runner.capacity.forget(a.Attempt)
	} else if a.reserveErr == nil {
		a.runner.capacity.release(a.Cards)
	}
	if a.prepared != nil {
		a.prepared.close()
	}
	a.removeFiles()
}

// perform does the work while its log is uploaded. awaitLog waits for the rest
// of the log to arrive.
func (a *attempt) perform(work, upload context.Context) (result protocol.Result, awaitLog func() error) {
	a.awaitCache(work)
	if err := a.disk.admit(work, a.FilledDisk); err != nil {
		return infraError(err), func() error { return nil }
	}
	output, err := a.createFiles()
	if err != nil {
		return a.disk.afterAll(work, infraError(fmt.Errorf("preparing the workspace: %w", err))), func() error { return nil }
	}
	a.trackFiles()
	uploaded := make(chan error, 1)
	go func() { uploaded <- a.uploadLog(upload, output) }()

	result = a.unlessShutDown(a.execute(work, output))
	if err := output.err(); err != nil && result.Outcome != protocol.OutcomeCancelled && !a.disk.judged {
		// If the disk is too full for the log, the job's result cannot be trusted either.
		result = infraError(fmt.Errorf("writing the log: %w", err))
	}
	result = a.disk.afterAll(work, result)
	result.Detail = a.secrets.String(result.Detail)
	result.Omissions = a.tree.Omissions
	output.note("%s", joinDetail("Result: "+string(result.Outcome), result.Detail))
	output.end()
	return result, func() error {
		defer output.close()
		return <-uploaded
	}
}

func (a *attempt) createFiles() (*spool, error) {
	if err := a.createDir(); err != nil {
		return nil, err
	}
	if fixed := a.runner.options.Workspace; fixed != "" && a.reserveErr == nil {
		if err := emptyDirectory(fixed); err != nil {
			return nil, err
		}
	}
	return newSpool(a.dir.log(), maxSpoolBytes)
}

func (a *attempt) trackFiles() {
	a.disk.track(string(a.dir), a.dir.shortTmp(), a.runner.options.Workspace)
}

// workspace is the host's path of the job's files.
func (a *attempt) workspace() string { return cmp.Or(a.runner.options.Workspace, a.dir.workspace()) }

func (a *attempt) removeFiles() {
	a.network.Close()
	if a.dir == "" {
		return
	}
	if err := a.dir.remove(); err != nil {
		a.log.Warn("the workspace could not be removed", zap.Error(err))
	}
}

// finish delivers the result. The server decides whether it still counts.
func (a *attempt) finish(ctx context.Context, result protocol.Result) {
	result.Detail = safetext.OneLine(result.Detail, protocol.MaxDetailBytes)
	log := a.log.With(zap.String("outcome", string(result.Outcome)), zap.String("detail", result.Detail))
	err := a.retryCall(ctx, "sending the result", func(ctx context.Context) error {
		return a.runner.client.Finish(ctx, a.Lease, result)
	})
	switch {
	case err == nil:
		log.Info("job finished")
	case errors.Is(err, protocol.ErrLeaseLost):
		log.Warn("job dropped: the server has given it up")
	default:
		log.Error("the result was not delivered", zap.Error(err))
	}
}

// retryCall repeats a call until it succeeds, is refused, or ctx ends.
func (a *attempt) retryCall(ctx context.Context, what string, call func(context.Context) error) error {
	return a.retry(ctx, what, protocol.Permanent, func() error {
		bounded, cancel := context.WithTimeout(ctx, a.runner.timing.call)
		defer cancel()
		return call(bounded)
	})
}

func (a *attempt) retry(ctx context.Context, what string, final func(error) bool, try func() error) error {
	retry := a.runner.timing.backoff()
	for {
		err := try()
		if err == nil || final(err) || ctx.Err() != nil {
			return err
		}
		if !retry.failing() {
			a.log.Warn(what+" failed; retrying", zap.Error(err))
		}
		sleep(ctx, retry.next())
	}
}

// The bounds on the time between renewals, which is a third of the lease.
const (
	minRenewEvery = 10 * time.Millisecond
	maxRenewEvery = 10 * time.Second
	// minRenewTimeout keeps a very short lease from timing out every request.
	minRenewTimeout = 2 * time.Second
)

// keepLease renews the lease until ctx ends or the server refuses, and stops the work when the server says so. An
// unreachable server stops nothing: it may only be restarting, and it refuses a late result anyway.
func (a *attempt) keepLease(ctx context.Context, stopWork context.CancelCauseFunc) {
	every := min(max(time.Duration(a.LeaseDuration)/3, minRenewEvery), maxRenewEvery)
	retry := a.runner.timing.backoff()
	for ctx.Err() == nil {
		began := time.Now()
		renewal, err := a.renew(ctx, every)
		switch {
		case protocol.Permanent(err):
			stopWork(&stopError{protocol.OutcomeInfraError, fmt.Sprintf("the lease was not renewed: %v", err)})
			return
		case err != nil:
			if !retry.failing() && ctx.Err() == nil {
				a.log.Warn("renewing the lease failed; retrying", zap.Error(err))
			}
			sleep(ctx, min(retry.next(), every))
		case renewal.Action == protocol.ActionCancel:
			stopWork(&stopError{protocol.OutcomeCancelled, renewal.Reason})
			sleep(ctx, every)
		default:
			retry.reset()
			sleep(ctx, min(a.runner.timing.pace, every)-time.Since(began))
		}
	}
}

func (a *attempt) renew(ctx context.Context, wait time.Duration) (protocol.Renewal, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+max(wait/2, minRenewTimeout))
	defer cancel()
	return a.runner.client.Renew(ctx, a.Lease, protocol.Renew{Wait: protocol.Duration(wait)})
}
