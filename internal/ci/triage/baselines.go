package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// ancestryTimeout is the longest that a result or a job waits for GitHub. A thread's commands wait as long.
	ancestryTimeout = 5 * time.Second
	listedCommits   = 50
	maxSubject      = 200
)

// Baselines chooses the builds that a run is compared with, among those whose commits its base contains.
// It asks GitHub, outside any transaction, only about builds that the outcome rests on.
type Baselines struct {
	Store   *store.Store
	Queue   *queue.Queue
	Config  *config.Config
	Compare ib.Compare
}

// Triage classifies a pull request's run that has ended. If GitHub does not answer, the report is Unconfirmed.
func (s Baselines) Triage(ctx context.Context, policy *config.Repository, run queue.Run, askedAt time.Time) (Report, error) {
	e := Evidence{Policy: policy, Unfinished: run.Outcome != queue.OutcomePassed && run.Outcome != queue.OutcomeFailed}
	// No build runs the pre-check's pipeline.
	e.Compared = run.Kind != queue.KindPrecheck && len(run.Checkouts) > 0 && s.Config.HasBaseline(policy.Name, run.Checkouts[0].BaseBranch)
	var lineage *ib.Lineage
	err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
		e.At, e.Jobs = tx.Now(), make([]Result, len(run.Jobs))
		for i := 0; i < len(run.Jobs) && err == nil; i++ {
			e.Jobs[i], err = loadResult(tx, s.Queue, run.Jobs[i])
		}
		if err == nil && e.Compared {
			lineage, err = ib.LineageOf(tx, s.Config, run.ID, run.RunSpec)
		}
		return err
	})
	if err != nil || !e.Compared {
		return Classify(e), err
	}
	lineage.AskedAt = askedAt
	return s.classify(ctx, e, lineage, run.Checkouts[0])
}

// classify starts over whenever an answer of GitHub's may have changed the lineage.
func (s Baselines) classify(ctx context.Context, e Evidence, lineage *ib.Lineage, own queue.Checkout) (Report, error) {
	l := &loader{queue: s.Queue, repositoryID: own.Repository.ID, jobs: e.Jobs, results: map[int64]Result{}}
	l.numbersRequired = slices.ContainsFunc(e.Policy.Comparisons, func(c *config.Comparison) bool { return c.Fail })
	compare := s.limitedCompare()
	for {
		err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
			if e.Builds, err = l.past(tx, lineage.Builds); err == nil {
				e.Later, err = l.later(tx, lineage.Later)
			}
			return err
		})
		if err != nil {
			return Report{}, err
		}
		r := Classify(e)
		commits := slices.DeleteFunc(r.restsOn(e.Builds), lineage.Confirmed)
		if len(commits) > 0 {
			e.Unconfirmed = lineage.Confirm(ctx, compare, commits[0]) != nil
			continue
		}
		if main := r.Main(); main != nil && main.Commit != own.BaseSHA {
			if compared, err := lineage.Since(ctx, compare, main.Commit); err == nil {
				main.Since = commitsOf(compared)
			}
		}
		return r, nil
	}
}

// limitedCompare shares ancestryTimeout among its requests.
func (s Baselines) limitedCompare() ib.Compare {
	left := ancestryTimeout
	return func(ctx context.Context, own queue.Checkout, commit string) (ib.Comparison, error) {
		ctx, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		defer func(start time.Time) { left -= time.Since(start) }(time.Now())
		return s.Compare(ctx, own, commit)
	}
}

// restsOn returns the commits of the builds that a report depends on. The baselines' come
// first. The others go from the oldest, as comparing that one lists those after it.
func (r *Report) restsOn(builds []Build) (commits []string) {
	for _, b := range r.Baselines {
		commits = append(commits, b.Commit)
	}
	for age, b := range slices.Backward(builds) {
		if slices.ContainsFunc(r.Jobs, func(j Job) bool {
			return age == 0 && j.OlderBaseline ||
				age < flakyWindow && slices.ContainsFunc(j.Failures, func(f Failure) bool { return f.Class == Flaky }) ||
				slices.ContainsFunc(j.Numbers, func(n Number) bool { return n.From == b.Name })
		}) {
			commits = append(commits, b.Commit)
		}
	}
	return commits
}

func commitsOf(compared ib.Comparison) *Commits {
	commits := &Commits{Count: compared.Count}
	for _, c := range compared.Listed[:min(len(compared.Listed), listedCommits)] {
		commits.Listed = append(commits.Listed, Commit{SHA: c.SHA, Subject: fmt.Sprintf("%.*s", maxSubject, c.Title)})
	}
	return commits
}

// ForArtifacts returns the run of the nearest build that fits, or 0. It is the queue's Options.Baseline.
func (s Baselines) ForArtifacts(ctx context.Context, runID int64, run queue.RunSpec, fits func(*store.Tx, int64) (bool, error)) (int64, error) {
	var lineage *ib.Lineage
	err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
		lineage, err = ib.LineageOf(tx, s.Config, runID, run)
		return err
	})
	for compare := s.limitedCompare(); err == nil; {
		var first ib.Finished
		err = s.Store.Read(ctx, func(tx *store.Tx) error {
			for _, b := range lineage.Builds {
				if ok, err := fits(tx, b.RunID); ok || err != nil {
					first = b
					return err
				}
			}
			return nil
		})
		if err != nil || first.RunID == 0 || lineage.Confirmed(first.SHA) {
			return first.RunID, err
		}
		if err = lineage.Confirm(ctx, compare, first.SHA); errors.Is(err, ib.ErrTooManyComparisons) {
			// Another try would get no further.
			err = nil
		}
	}
	return 0, err
}
