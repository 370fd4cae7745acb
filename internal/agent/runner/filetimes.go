package runner

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/dates"
)

// fileTimes is what an attempt knows about the times of its files.
type fileTimes struct {
	sources []checkout.Source
	// inputs and baseline are what it has unpacked.
	inputs, baseline []archive.Contents
	job              *dates.Job
	// release is set while the job has its caches.
	release func()
	// untouched says that the script has not begun, finished that it ended by itself, and lingering that a process of it
	// could not be killed.
	untouched, finished, lingering bool
}

// version names the sources by their pinned commits.
func (a *attempt) version() string {
	var words []string
	for _, spec := range a.Checkouts {
		words = append(words, spec.Repository, spec.BaseSHA)
		for _, head := range spec.Heads {
			words = append(words, head.SHA)
		}
	}
	return strings.Join(words, " ")
}

// setFileTimes takes the job's caches and sets the times of its files. A job that was prepared may have them
// already. returnCaches must follow.
func (a *attempt) setFileTimes(ctx context.Context, output *spool) error {
	if a.times.release != nil {
		return nil
	}
	release, err := a.reserveStorage(ctx, output)
	if err != nil {
		return err
	}
	stage, err := a.takeCache(ctx, output)
	if err != nil {
		release()
		return fmt.Errorf("opening the stage's cache: %w", err)
	}
	a.times.job, err = a.runner.records.Set(ctx, dates.Files{
		Workspace: a.workspace(), Sources: a.times.sources, Inputs: a.times.inputs, Storage: a.storage, Stage: stage, Note: output.note,
		Baseline: a.times.baseline, BaselineDir: filepath.Join(a.dir.home(), baselineDir),
	})
	if err != nil {
		release()
		if a.Cache != nil {
			a.keepCache(ctx, output)
		}
		return fmt.Errorf("setting the times of the files: %w", err)
	}
	a.times.inputs, a.times.baseline = nil, nil
	a.times.release = release
	// Git runs here without a sandbox, so it must not meet what an earlier job has left, such as a hook.
	if err = a.tree.RefreshIndex(ctx); err == nil {
		err = a.placeCache(output)
	}
	a.times.untouched = err == nil
	return err
}

// returnCaches gives back what setFileTimes took, if anything.
func (a *attempt) returnCaches(ctx context.Context, output *spool) {
	release := a.times.release
	if release == nil || a.times.lingering { // a process that lingers may still write to them
		return
	}
	a.times.release = nil
	if a.times.finished || a.times.untouched {
		a.times.job.Finish()
	}
	collected := a.collectCache(output)
	if err := a.times.job.End(ctx, io.NewSectionReader(output.file, 0, maxSpoolBytes)); err != nil {
		a.log.Warn("the dates of the sources were not saved, so the next job builds everything", zap.Error(err))
	}
	release()
	if collected {
		a.keepCache(ctx, output)
	}
}

// reserveStorage gets what the runner itself lets jobs keep.
func (a *attempt) reserveStorage(ctx context.Context, output *spool) (release func(), err error) {
	unhold := a.runner.caches.Hold(a.CacheScope)
	storage, releaseCaches, err := a.runner.sandbox.Reserve(a.sandboxJob("", nil))
	if err != nil {
		unhold()
		return nil, fmt.Errorf("opening the caches: %w", err)
	}
	leave, err := a.awaitOtherVersions(ctx, storage, output)
	if err != nil {
		releaseCaches()
		unhold()
		return nil, err
	}
	a.storage = storage
	return func() { releaseCaches(); leave(); unhold() }, nil
}
