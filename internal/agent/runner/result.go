package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// stopError is the cause with which a job's context is ended.
type stopError struct {
	outcome protocol.Outcome
	detail  string
}

func (e *stopError) Error() string { return joinDetail(string(e.outcome), e.detail) }

// handBackError hands a job back, whether it is returned or is the cause with which the job's context is ended.
type handBackError struct {
	reason protocol.Reason
	detail string
}

func (e *handBackError) Error() string { return e.detail }

// stopped is the result of a job whose context has ended.
func stopped(ctx context.Context) protocol.Result {
	if stop, ok := errors.AsType[*stopError](context.Cause(ctx)); ok {
		return protocol.Result{Outcome: stop.outcome, Detail: stop.detail}
	}
	return infraError(context.Cause(ctx))
}

func infraError(err error) protocol.Result {
	if back, ok := errors.AsType[*handBackError](err); ok {
		return protocol.HandBack(back.reason, err.Error())
	}
	if disk.IsFull(err) {
		return protocol.HandBack(protocol.ReasonDiskWasFull, err.Error())
	}
	if checkout.IsOutage(err) {
		return protocol.HandBack(protocol.ReasonOutage, err.Error())
	}
	if _, ok := errors.AsType[*checkout.FetchError](err); ok {
		return protocol.HandBack(protocol.ReasonFetchFailed, err.Error())
	}
	if isUnfit(err) {
		return protocol.HandBack(protocol.ReasonUnfitCard, err.Error())
	}
	return protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: err.Error()}
}

func isUnfit(err error) bool {
	_, unfit := errors.AsType[*unfitError](err)
	return unfit
}

// notStarted is the result of a job whose script could not be started.
func notStarted(ctx context.Context, err error) protocol.Result {
	if ctx.Err() != nil {
		result := stopped(ctx)
		if result.Outcome == protocol.OutcomeTimedOut && checkout.IsOutage(err) {
			return infraError(err)
		}
		if !result.Returned {
			result.Detail = joinDetail(result.Detail, "the script had not started")
		}
		return result
	}
	if _, ok := errors.AsType[*checkout.FaultError](err); ok {
		return protocol.Result{Outcome: protocol.OutcomeFailed, Detail: err.Error()}
	}
	failure, ok := errors.AsType[*checkout.ConflictError](err)
	if !ok {
		return infraError(err)
	}
	conflict := protocol.Conflict{Repository: failure.Repository, PullRequest: failure.PullRequest}
	for _, file := range failure.Files[:min(len(failure.Files), protocol.MaxConflictFiles)] {
		conflict.Files = append(conflict.Files, safetext.OneLine(file, protocol.MaxDetailBytes))
	}
	return protocol.Result{Outcome: protocol.OutcomeConflict, Detail: failure.Error(), Conflict: &conflict}
}

// scriptResult puts the reason for a stop first: a script that catches the
// signal and exits 0 has not passed.
func scriptResult(ctx context.Context, exit process.Exit) protocol.Result {
	result := protocol.Result{Outcome: protocol.OutcomeFailed}
	switch {
	case exit.Stopped:
		result = stopped(ctx)
	case exit.Code == 0:
		result.Outcome = protocol.OutcomePassed
	case exit.Signal != 0:
		result.Detail = fmt.Sprintf("ended by signal %d (%s)", int(exit.Signal), exit.Signal)
	default:
		result.Detail = fmt.Sprintf("exit code %d", exit.Code)
	}
	result.ExitCode = exitCode(exit)
	return result
}

func exitCode(exit process.Exit) *int {
	if exit.Code < 0 {
		return nil
	}
	return &exit.Code
}

func joinDetail(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
