package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// triaged is the triage of a round that ended in this pass.
type triaged struct {
	runID  int64
	round  int
	report triage.Report
}

// runEnded triages a round that still counts, and returns the fact that follows.
func (p *pass) runEnded(ctx context.Context, l inbox.RunEnded) (labels.Fact, error) {
	fact := labels.RunEnded{Run: l.Run, Round: l.Round, Passed: l.Passed(), Cancelled: l.Cancelled(), FailedFlavours: l.FailedFlavours}
	view := p.state.View(p.policy)
	i := slices.IndexFunc(view.Runs, func(run labels.Run) bool {
		return run.Number == l.Run && run.Round == l.Round && run.Phase == labels.RunStarted && !run.Outdated
	})
	if l.Cancelled() || i < 0 {
		return fact, nil
	}
	run, err := p.queuedRun(ctx, l.Run)
	if err != nil {
		return nil, err
	}
	fact.External, fact.Optional = run.External != nil, p.notes.Following.Runs[l.Run].Optional
	report, err := p.baselines().Triage(ctx, p.policy, run, cmp.Or(view.Runs[i].AskedAt, run.CreatedAt))
	if err != nil {
		return nil, err
	}
	p.triaged = append(p.triaged, triaged{run.ID, run.Round, report})
	verdict := report.Apply(l.Verdict)
	fact.Passed, fact.FailedFlavours = verdict.Passed(), verdict.FailedFlavours
	fact.AlsoInIB = report.Doubt() == triage.NoDoubt
	return fact, nil
}

func (b *Bot) baselines() triage.Baselines {
	return triage.Baselines{Store: b.store, Queue: b.queue, Config: b.config.Load(), Compare: b.compareWithBase}
}

// compareWithBase asks GitHub how a run's base stands to the commit of an integration build.
func (b *Bot) compareWithBase(ctx context.Context, own queue.Checkout, commit string) (ib.Comparison, error) {
	repo := store.Repository{ID: own.Repository.ID, InstallationID: own.Repository.InstallationID, Name: own.Repository.Name}
	history, err := b.clientOf(repo).FirstCommitsBetween(ctx, commit, own.BaseSHA)
	if errors.Is(err, forge.ErrNotFound) {
		// After a rewrite the commit may be gone, or share no history with the base.
		return ib.Comparison{}, nil
	} else if err != nil {
		b.log.Warn("cannot tell whether a run's base contains the commit of an integration build",
			zap.String("repository", repo.Name), zap.String("base", own.BaseSHA), zap.String("commit", commit), zap.Error(err))
		return ib.Comparison{}, err
	}
	compared := ib.Comparison{MergeBase: history.MergeBase, Count: history.Total}
	for _, c := range history.Commits {
		compared.Listed = append(compared.Listed, ib.ListedCommit(c))
	}
	return compared, nil
}

// saveTriage also reads that of the failed runs, as it decides what the status and the check advise.
func (c *commitment) saveTriage() error {
	for _, t := range c.triaged {
		if err := triage.Save(c.tx, t.runID, t.round, t.report); err != nil {
			return err
		}
	}
	return c.loadTriage(slices.DeleteFunc(slices.Clone(c.words.View.Runs), func(run labels.Run) bool { return run.Phase != labels.RunFailed })...)
}

// loadTriage is loadRuns with what was stored when they ended.
func (c *commitment) loadTriage(runs ...labels.Run) (err error) {
	if err := c.loadRuns(runs...); err != nil {
		return err
	}
	for _, run := range runs {
		if c.words.Triage[run.Number], _, err = triage.OfRun(c.tx, c.words.Runs[run.Number].ID); err != nil {
			return err
		}
	}
	return nil
}

// runsWithFailures returns the ended runs in which some job did not pass, and a text that tells their rounds apart.
func (c *commitment) runsWithFailures() (runs []labels.Run, rounds string) {
	for _, run := range c.words.View.Runs {
		ended := run.Phase == labels.RunPassed || run.Phase == labels.RunFailed
		if ended && slices.ContainsFunc(c.words.Runs[run.Number].Jobs, func(job queue.Job) bool { return job.Outcome != queue.OutcomePassed }) {
			runs, rounds = append(runs, run), rounds+fmt.Sprintf("%d.%d ", run.Number, run.Round)
		}
	}
	return runs, rounds
}
