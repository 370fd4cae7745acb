package bot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/letters"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
	"github.com/pleasetest/pleasetest/internal/triage"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// commitsTimeout is the longest that a result waits for the commits since its baseline.
	commitsTimeout = 5 * time.Second
	listedCommits  = 50
	maxSubject     = 200
)

// triaged is the triage of a round that ended in this pass.
type triaged struct {
	runID  int64
	round  int
	report triage.Report
}

// runEnded triages a round that still counts, and returns the fact that follows.
func (p *pass) runEnded(ctx context.Context, l letters.RunEnded) (labels.Fact, error) {
	fact := labels.RunEnded{Run: l.Run, Round: l.Round, Passed: l.Passed, Cancelled: l.Cancelled, FailedFlavours: l.FailedFlavours}
	counts := slices.ContainsFunc(p.state.View(p.policy).Runs, func(run labels.Run) bool {
		return run.Number == l.Run && run.Round == l.Round && run.Phase == labels.RunStarted && !run.Outdated
	})
	if l.Cancelled || !counts {
		return fact, nil
	}
	var run queue.Run
	var evidence triage.Evidence
	err := p.store.Read(ctx, func(tx *store.Tx) (err error) {
		if run, err = p.queue.Run(tx, p.owner(l.Run)); err == nil {
			evidence, err = triage.Load(tx, p.queue, p.config.Load(), p.policy, run)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	fact.External, fact.Optional = run.External != nil, p.notes.Following.Runs[l.Run].Optional
	report := triage.Classify(evidence)
	if baseline := report.Main(); baseline != nil && baseline.Commit != run.Checkouts[0].BaseSHA {
		baseline.Since = p.commitsBetween(ctx, baseline.Commit, run.Checkouts[0].BaseSHA)
	}
	p.triaged = append(p.triaged, triaged{run.ID, run.Round, report})
	for _, job := range report.Rejected() {
		fact.Passed = false
		if job.Flavour != "" && !slices.Contains(fact.FailedFlavours, job.Flavour) {
			fact.FailedFlavours = append(fact.FailedFlavours, job.Flavour)
		}
	}
	fact.AlsoInIB = report.Doubt() == triage.NoDoubt
	return fact, nil
}

// commitsBetween returns nil if GitHub does not answer at once: the result matters more.
func (p *pass) commitsBetween(ctx context.Context, older, newer string) *triage.Commits {
	ctx, cancel := context.WithTimeout(ctx, commitsTimeout)
	defer cancel()
	history, err := p.client().FirstCommitsBetween(ctx, older, newer)
	if err != nil {
		p.log.Warn("a result goes without the commits since its integration build",
			zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number), zap.Error(err))
		return nil
	}
	commits := &triage.Commits{Count: history.Total}
	for _, c := range history.Commits[:min(len(history.Commits), listedCommits)] {
		commits.Listed = append(commits.Listed, triage.Commit{SHA: c.SHA, Subject: fmt.Sprintf("%.*s", maxSubject, c.Title)})
	}
	return commits
}

func (c *commitment) saveTriage() error {
	for _, t := range c.triaged {
		if err := triage.Save(c.tx, t.runID, t.round, t.report); err != nil {
			return err
		}
	}
	return nil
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
