package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/dates"
)

// fileTimes is what an attempt knows about the times of its files.
type fileTimes struct {
	// inputs and baseline are what it has unpacked.
	inputs, baseline []archive.Contents
	job              *dates.Job
	// finished says that the script ended by itself, and lingering that a process of it could not be killed.
	finished, lingering bool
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

// setFileTimes takes the job's caches and sets the times of its files. end gives the caches back.
func (a *attempt) setFileTimes(ctx context.Context, output *spool) (end func(), err error) {
	sources, err := checkout.Sources(ctx, a.workspace(), a.Checkouts)
	if err != nil {
		return nil, err
	}
	storage, releaseCaches, err := a.runner.sandbox.Reserve(a.sandboxJob("", nil))
	if err != nil {
		return nil, fmt.Errorf("opening the caches: %w", err)
	}
	leave, err := a.awaitOtherVersions(ctx, storage, output)
	if err != nil {
		releaseCaches()
		return nil, err
	}
	release := func() { releaseCaches(); leave() }
	a.storage = storage
	a.times.job, err = a.runner.records.Set(ctx, dates.Files{
		Workspace: a.workspace(), Sources: sources, Inputs: a.times.inputs, Storage: storage, Note: output.note,
		Baseline: a.times.baseline, BaselineDir: filepath.Join(a.dir.home(), baselineDir),
	})
	if err != nil {
		release()
		return nil, fmt.Errorf("setting the times of the files: %w", err)
	}
	a.times.inputs, a.times.baseline = nil, nil
	end = func() {
		if a.times.lingering {
			return // it may still write to them
		}
		if err := a.times.job.End(ctx, a.times.finished); err != nil {
			a.log.Warn("the dates of the sources were not saved, so the next job builds everything", zap.Error(err))
		}
		release()
	}
	if err := checkout.RefreshIndex(ctx, a.workspace(), a.Checkouts); err != nil {
		end()
		return nil, err
	}
	return end, nil
}
