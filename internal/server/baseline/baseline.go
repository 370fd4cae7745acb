// Package baseline chooses the integration builds that a run is compared with, and walks each
// test's history through them. It reads the database and GitHub; the rules are in ci/triage.
package baseline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	listedCommits = 50
	maxSubject    = 200
)

// Baselines chooses among the builds whose commits a run's base contains.
// It asks GitHub, outside any transaction, only about builds that the outcome rests on.
type Baselines struct {
	Store   *store.Store
	Queue   *queue.Queue
	Config  func() *config.Config
	Compare Compare
	// Quarantines returns those that bear on a job. Without it there are none.
	Quarantines func(tx *store.Tx, repositoryID int64, job triage.Result) (triage.Quarantines, error)

	mu sync.Mutex
	// inUse is the last answer to which files are needed.
	inUse *inUse
}

// Triage classifies a pull request's run that has ended. If GitHub does not answer, the report is Unconfirmed.
func (s *Baselines) Triage(ctx context.Context, policy *config.Repository, run ci.Run, askedAt time.Time) (triage.Report, error) {
	cfg, h := s.Config(), newHistory(s.Queue)
	e := triage.Evidence{Policy: policy, Unfinished: !run.Outcome.Complete(), Quarantines: map[int64]triage.Quarantines{}}
	// No build runs the pre-check's pipeline.
	e.Compared = run.Kind != ci.KindPrecheck && len(run.Checkouts) > 0 && cfg.HasBaseline(policy.Name, run.Checkouts[0].BaseBranch)
	var l *lineage
	err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
		e.At, e.Jobs = tx.Now(), make([]triage.Result, len(run.Jobs))
		for i := 0; i < len(run.Jobs) && err == nil; i++ {
			if e.Jobs[i], err = s.Queue.Result(tx, run.Jobs[i]); err == nil && s.Quarantines != nil && !run.Unasked() {
				e.Quarantines[run.Jobs[i].ID], err = s.Quarantines(tx, run.Repository.ID, e.Jobs[i])
			}
		}
		if err == nil && e.Compared {
			l, err = lineageOf(tx, cfg, run.ID, run.RunSpec)
		}
		return err
	})
	if err != nil || !e.Compared {
		return triage.Classify(e), err
	}
	l.askedAt = askedAt
	return s.classify(ctx, e, h, l)
}

// classify starts over whenever an answer of GitHub's may have changed the lineage.
func (s *Baselines) classify(ctx context.Context, e triage.Evidence, h *history, l *lineage) (triage.Report, error) {
	numbersRequired := slices.ContainsFunc(e.Policy.Comparisons, func(c *config.Comparison) bool { return c.Fail })
	compare := s.Compare.withinTimeout()
	for {
		err := s.Store.Read(ctx, func(tx *store.Tx) (err error) {
			if e.Builds, err = h.past(tx, l, e.Jobs, numbersRequired); err == nil {
				e.Later, err = h.later(tx, l, e.Jobs)
			}
			return err
		})
		if err != nil {
			return triage.Report{}, err
		}
		r := triage.Classify(e)
		commits := slices.DeleteFunc(r.RestsOn(e.Builds), l.confirmed)
		if len(commits) > 0 {
			e.Unconfirmed = l.confirm(ctx, compare, commits[0]) != nil
			continue
		}
		if main := r.Main(); main != nil && main.Commit != l.own.BaseSHA {
			if compared, err := l.since(ctx, compare, main.Commit); err == nil {
				main.Since = commitsOf(compared)
			}
		}
		return r, nil
	}
}

func commitsOf(compared forge.History) *triage.Commits {
	commits := &triage.Commits{Count: compared.Total}
	for _, c := range compared.Commits[:min(len(compared.Commits), listedCommits)] {
		commits.Listed = append(commits.Listed, triage.Commit{SHA: c.SHA, Subject: fmt.Sprintf("%.*s", maxSubject, c.Title)})
	}
	return commits
}

// Artifacts returns those of the nearest build that has all that a job needs, or nil.
func (s *Baselines) Artifacts(ctx context.Context, need queue.BaselineNeed) (*protocol.Baseline, error) {
	l, err := store.Get(ctx, s.Store, func(tx *store.Tx) (*lineage, error) { return lineageOf(tx, s.Config(), need.RunID, need.Run) })
	for compare := s.Compare.withinTimeout(); err == nil; {
		var offer *protocol.Baseline
		var commit string
		err = s.Store.Read(ctx, func(tx *store.Tx) (err error) {
			for i := 0; i < len(l.candidates) && offer == nil && err == nil; i++ {
				commit = l.candidates[i].SHA
				offer, err = s.Queue.OfferBaseline(tx, need, l.candidates[i].RunID)
			}
			return err
		})
		if err != nil || offer == nil || l.confirmed(commit) {
			return offer, err
		}
		if err = l.confirm(ctx, compare, commit); errors.Is(err, errTooManyComparisons) {
			// Another try would get no further.
			err = nil
		}
	}
	return nil, err
}

// Candidates lists the runs of the builds before a run's base, nearest first. GitHub has not confirmed that order.
func (s *Baselines) Candidates(tx *store.Tx, runID int64, run ci.RunSpec) ([]int64, error) {
	l, err := lineageOf(tx, s.Config(), runID, run)
	return lists.Map(l.candidates, func(b store.FinishedIB) int64 { return b.RunID }), err
}

// SaveTriage stores the triage of a round, so that later builds do not change what was said of it.
func SaveTriage(tx *store.Tx, runID int64, round int, r triage.Report) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tx.SaveTriage(runID, round, string(text))
}

// TriageOf returns the triage of a run's present round, with what its investigation has found.
// It is empty until its thread has heard of the end.
func TriageOf(tx *store.Tx, runID int64) (triage.Report, error) {
	r, err := storedTriage(tx, runID)
	if err != nil || !r.Investigated {
		return r, err
	}
	var found triage.Investigation
	row, err := tx.Investigation(runID)
	if err == nil {
		err = json.Unmarshal([]byte(row.State), &found)
	}
	return r.With(found), err
}

func storedTriage(tx *store.Tx, runID int64) (r triage.Report, err error) {
	text, err := tx.Triage(runID)
	if err != nil {
		return r, store.IgnoreNotFound(err)
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("the triage of run %d: %w", runID, err)
	}
	return r, nil
}
