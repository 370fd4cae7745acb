package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/dates"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// sharingJobs are a runner's jobs that can write outside their caches. The zero value is ready.
type sharingJobs struct {
	mu   sync.Mutex
	jobs []*sharingJob
}

type sharingJob struct {
	repository, scope, version string
	left                       chan struct{}
}

// enter returns the jobs that came earlier. No job waits for a later one, so none waits for ever.
func (s *sharingJobs) enter(job *sharingJob) (earlier []*sharingJob, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, s.jobs = slices.Clone(s.jobs), append(s.jobs, job)
	return earlier, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.jobs = slices.DeleteFunc(s.jobs, func(other *sharingJob) bool { return other == job })
		close(job.left)
	}
}

// awaitOtherVersions waits for the jobs with other commits that may build in the same tree,
// since what they build would be newer than this job's sources.
func (a *attempt) awaitOtherVersions(ctx context.Context, storage sandbox.Storage, output *spool) (leave func(), err error) {
	if !storage.Shared || len(a.Checkouts) == 0 {
		return func() {}, nil
	}
	job := &sharingJob{a.Checkouts[0].Repository, a.CacheScope, a.version(), make(chan struct{})}
	earlier, leave := a.runner.sharing.enter(job)
	earlier = slices.DeleteFunc(earlier, func(other *sharingJob) bool {
		return other.repository != job.repository || other.version == job.version
	})
	if len(earlier) == 0 {
		return leave, nil
	}
	why := "a job with other commits, as a writable mount holds a build tree; with --cache such jobs can run at once"
	if !dates.HoldsBuildTree(ctx, storage.Mounts) {
		// A pull request's new run cancels the one before, so this wait is short.
		why = "a job of this pull request with other commits, which may build in the same place"
		earlier = slices.DeleteFunc(earlier, func(other *sharingJob) bool {
			return job.scope == "" || other.scope != job.scope || len(a.Checkouts[0].Heads) == 0
		})
	}
	// Most of the time limit is left to the script, so that the wait is not blamed on it.
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(a.TimeLimit)/4, errors.New("a quarter of the time limit has passed"))
	defer cancel()
	for _, other := range earlier {
		output.note("Waiting for %s", why)
		select {
		case <-other.left:
		case <-ctx.Done():
			leave()
			return nil, fmt.Errorf("waiting for %s: %w", why, context.Cause(ctx))
		}
	}
	return leave, nil
}
