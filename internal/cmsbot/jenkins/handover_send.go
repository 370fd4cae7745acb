package jenkins

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// leaveFile is marked as tried between staging and publishing. If the staged
// file of a tried request is gone, it has been published.
func (h *handover) leaveFile(ctx context.Context) (progress, error) {
	directory := Directory(h.settings.Directory)
	key := fmt.Sprintf("%d-%d", h.row.ID, h.row.CreatedAt.UnixMilli())
	if h.notes.TriedAt == h.settings.Directory {
		if staged, err := directory.isStaged(key); err != nil || !staged {
			return progress{sent: true}, err
		}
		// Before the staged file is touched again, its absence must stop meaning that it was sent.
		h.notes.TriedAt = ""
		if err := h.save(ctx, func(*store.Tx, *store.Handover) error { return nil }); err != nil {
			h.notes.TriedAt = h.settings.Directory
			return progress{}, err
		}
	}
	if h.isObsolete() {
		_ = directory.Discard(key) // no collector takes it if it stays
		return h.dropObsolete(), nil
	}
	if err := directory.Stage(key, h.request); err != nil {
		return progress{}, err
	}
	if instead, err := h.clearToSend(ctx, h.settings.Directory); instead != nil || err != nil {
		if h.notes.TriedAt != h.settings.Directory {
			_ = directory.Discard(key) // as above
		}
		return *cmp.Or(instead, &progress{}), err
	}
	if err := directory.Publish(key, h.request); err != nil {
		// Somebody may have emptied the directory, and that is no delivery.
		h.notes.TriedAt = ""
		return progress{}, err
	}
	h.logSent(h.request.File)
	return progress{sent: true}, nil
}

// clearToSend makes the last checks and marks the request as tried, or returns what happens instead.
func (h *handover) clearToSend(ctx context.Context, where string) (*progress, error) {
	instead, err := h.lastCheck(ctx)
	if instead != nil || err != nil {
		return instead, err
	}
	if err = h.markTried(ctx, where); errors.Is(err, queue.ErrRunEnded) {
		return new(h.dropObsolete()), nil
	}
	return nil, err
}

// call starts a job. After a try that got no answer it first looks for the build that this may have started.
func (h *handover) call(ctx context.Context) (progress, error) {
	uncertain := h.notes.TriedAt == h.settings.URL
	if h.isObsolete() && !uncertain {
		return h.dropObsolete(), nil
	}
	client, err := NewClient(h.settings)
	if err != nil {
		return progress{}, err
	}
	if h.row.Abort && h.start.TriedAt == h.settings.URL && h.start.Build.Job != "" {
		// The abort job may be refused, or overlook a build that is still in the queue.
		if err := client.Stop(ctx, h.start.Build); err != nil {
			h.Log.Info("leaving a build to the abort job", zap.Stringer("build", h.start.Build), zap.Error(err))
		}
	}
	job, err := client.Job(ctx, h.request.Purpose.Job(h.settings.Jobs), h.request.Purpose)
	if err != nil {
		return progress{}, err
	}
	if !uncertain {
		h.notes.Since = job.NextBuild
	} else if found, err := client.Find(ctx, job, h.request, h.notes.Since); err != nil {
		return progress{}, err
	} else if found.Job != "" {
		return h.started(found), nil
	}
	if h.isObsolete() {
		return h.dropObsolete(), nil
	}
	if instead, err := h.clearToSend(ctx, h.settings.URL); instead != nil || err != nil {
		return *cmp.Or(instead, &progress{}), err
	}
	if ignored := job.ignores(h.request); len(ignored) > 0 {
		h.Log.Warn("a Jenkins job drops parameters that it does not declare", zap.String("job", job.Name), zap.Strings("parameters", ignored))
	}
	build, err := client.Start(ctx, job, h.request)
	if err != nil {
		return progress{}, err
	}
	return h.started(build), nil
}

func (h *handover) started(build Build) progress {
	h.notes.Build = build
	h.logSent(build.String())
	if h.row.Abort {
		return progress{sent: true, again: abortInterval}
	}
	return progress{sent: true, again: interval}
}

func (h *handover) logSent(as string) {
	h.Log.Info("handed a request to Jenkins", zap.String("repository", h.run.Repository.Name), zap.Int64("run", h.run.ID),
		zap.String("purpose", string(h.request.Purpose)), zap.String("as", as))
}

// stop aborts a run that no job is there to abort. Only the remote API can.
func (h *handover) stop(ctx context.Context) (progress, error) {
	if h.start.TriedAt != h.settings.URL || h.start.Build.Job == "" {
		return progress{}, &Refusal{Reason: "there is no job that aborts it, and its build is not known"}
	}
	client, err := NewClient(h.settings)
	if err != nil {
		return progress{}, err
	}
	build, result, err := client.Look(ctx, h.start.Build)
	if err == nil && result == "" {
		err = client.Stop(ctx, build)
	}
	switch {
	case errors.Is(err, errForgotten):
		err = &Refusal{Reason: err.Error()}
	case mayHaveStartedOthers(result) && h.request.Purpose == Abort:
		err = &Refusal{Reason: endingOf(build, result) + ", and there is no job that aborts what it has started"}
	}
	return progress{sent: true}, err
}

// mayHaveStartedOthers tells the results with which a mere scheduler ends.
func mayHaveStartedOthers(result Result) bool {
	return result == Success || result == Unstable
}

func endingOf(build Build, result Result) string {
	return build.String() + " ended as " + string(result)
}

// watch looks at the build that a request started. An integration build ends by its result, as it posts
// no statuses. A pull request's is watched only until it reports a stage. An abort job is waited for,
// since it would otherwise stop the next request's build too.
func (h *handover) watch(ctx context.Context) (progress, error) {
	done := h.run.Ended() || h.build.ID == 0 && len(h.run.Jobs) > 0
	if h.row.Abort && h.overdue || !h.row.Abort && done || h.notes.TriedAt != h.settings.URL {
		return progress{}, nil
	}
	client, err := NewClient(h.settings)
	if err != nil {
		return progress{}, err
	}
	build, result, err := client.Look(ctx, h.notes.Build)
	if err != nil {
		return progress{}, err
	}
	h.notes.Build = build
	said := endingOf(build, result)
	switch {
	case h.row.Abort && result == "":
		return progress{again: abortInterval}, nil
	case h.row.Abort && mayHaveStartedOthers(result):
		return progress{}, nil
	case h.row.Abort:
		return h.notStopped(said), nil
	case result == "":
		return progress{again: interval, remark: "waiting for " + build.String()}, nil
	case h.build.ID == 0:
		if !mayHaveStartedOthers(result) {
			// It may have posted its verdict first, so the end is left to the reader of the statuses.
			h.notes.Died, h.notes.DiedAt = said, h.Now()
		}
		return progress{remark: said + ", and no stage has been reported"}, nil
	case mayHaveStartedOthers(result) || result == Failure:
		return progress{end: func(tx *store.Tx) error { return EndBuild(tx, h.Queue, h.run.ID, result == Success, said) }}, nil
	}
	return h.endRun(ci.OutcomeCancelled, said), nil
}
