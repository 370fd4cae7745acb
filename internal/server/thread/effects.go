package thread

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// carryOut turns the machine's effects into jobs and writes, in order.
func (c *Commit) carryOut() error {
	defer func() { c.beforeAdoption = false }()
	for i, effect := range c.Effects {
		if c.beforeAdoption = i < c.readOnlyEffects; c.ReadOnly() && !isAboutRun(effect) {
			continue
		}
		var err error
		switch e := effect.(type) {
		case labels.Answer:
			err = c.answer(e)
		case labels.Announce:
			err = c.announce(e)
		case labels.StartRun:
			_, err = c.deps.Queue.Start(c.Tx, c.RunSpec(e))
		case labels.CancelRun:
			err = errors.Join(c.abortExternal(e), c.deps.Queue.Cancel(c.Tx, c.Owner(e.Run), wording.WithoutMarkup(e.Why)))
		case labels.RetestRun:
			err = c.retest(e)
		case labels.ReviseResult:
			err = c.reviseResult(e)
		case labels.RedoRun:
			err = c.redo(e)
		case labels.SetQuarantine:
			err = flaky.Set(c.Tx, c.ID, e)
		case labels.WithdrawQuarantine:
			err = flaky.Withdraw(c.Tx, c.ID, e)
		case labels.SetOpen:
			err = outbox.OpenKind.Enqueue(c.Tx, c.ID, store.Essential, outbox.Open{Open: e.Open, PullRequest: c.Wording.View.PullRequest})
		case labels.SetBase:
			err = outbox.BaseKind.Enqueue(c.Tx, c.ID, store.Essential, outbox.Base{Branch: e.Branch})
		case labels.SetMilestone:
			err = outbox.MilestoneKind.Enqueue(c.Tx, c.ID, store.Ordinary, outbox.Milestone{Milestone: e.Milestone})
		case labels.OpenRevert:
			err = outbox.RevertKind.Enqueue(c.Tx, c.ID, store.Essential, outbox.Revert{Why: wording.RevertAskedBy(e.By.Login)})
		default:
			err = fmt.Errorf("no way to carry out %T", effect)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Owner names one of the thread's runs in the queue.
func (r *Reconciliation) Owner(run int) ci.Owner {
	return ci.ThreadOwner(r.ID.RepositoryID, r.ID.Number, run)
}

// queuedRun reads the queue's side of one of the thread's runs.
func (r *Reconciliation) queuedRun(ctx context.Context, number int) (ci.Run, error) {
	return store.Get(ctx, r.deps.Store, func(tx *store.Tx) (ci.Run, error) { return r.deps.Queue.Run(tx, r.Owner(number)) })
}

// LoadRuns reads the queue's side of some runs, as it is at this point of the transaction.
func (c *Commit) LoadRuns(runs ...labels.Run) error {
	for _, run := range runs {
		queued, err := c.deps.Queue.Run(c.Tx, c.Owner(run.Number))
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		c.Wording.Runs[run.Number] = queued
	}
	return nil
}

// abortExternal passes an abort or a closing on to the Executor's system, also for a run that another bot began. It comes before the cancellation.
func (c *Commit) abortExternal(e labels.CancelRun) error {
	if !e.Aborted || c.ReadOnly() {
		return nil
	}
	run, err := c.deps.Queue.Run(c.Tx, c.Owner(e.Run))
	if err != nil {
		return err
	}
	return queue.EnqueueAbort(c.Tx, run)
}

func (c *Commit) retest(e labels.RetestRun) error {
	if err := c.loadTriage(labels.Run{Number: e.Run}); err != nil {
		return err
	}
	rejected := new(c.Wording.Triage[e.Run]).Apply(c.Wording.Runs[e.Run].Verdict()).Rejected
	return c.startRound(e.Run, e.Round, func(owner ci.Owner) error { return c.deps.Queue.Retest(c.Tx, owner, e.Stages, e.Flavours, rejected...) })
}

func (c *Commit) answer(a labels.Answer) error {
	if origin := a.Source.Origin; origin == labels.FromComment || origin == labels.FromDescription {
		reaction := outbox.Reaction{CommentID: a.Source.ID, Content: wording.Reaction(a.Verdict)}
		if err := outbox.ReactionKind.Enqueue(c.Tx, c.ID, store.Ordinary, reaction); err != nil {
			return err
		}
	}
	if !a.Reply {
		return nil
	}
	if err := c.LoadRuns(c.Wording.View.Runs...); err != nil {
		return err
	}
	return outbox.CommentKind.Enqueue(c.Tx, c.ID, store.Ordinary, outbox.NewComment(wording.KindReply, c.Wording.Reply(a)))
}

func (c *Commit) announce(a labels.Announce) error {
	priority := store.Ordinary
	if a.Run.Number != 0 {
		priority = store.Essential
		if err := c.loadTriage(a.Run); err != nil {
			return err
		}
	}
	comment := outbox.NewComment(string(a.Topic), c.Wording.Announcement(a))
	if a.Topic == labels.RunResult {
		c.noteResult(a.Run, comment)
	}
	if a.Topic == labels.LinkedReminder {
		repo, err := c.Tx.RepositoryNamed(a.On.Repo)
		// The App cannot write where it is not installed, and must not name a private repository elsewhere.
		if errors.Is(err, store.ErrNotFound) || err == nil && c.Repo.Private && repo.ID != c.Repo.ID {
			return nil
		}
		if err != nil {
			return err
		}
		if readOnly, err := c.isReadOnly(repo, a.On.Number); readOnly || err != nil {
			return err
		}
		comment.RepositoryID, comment.Number = repo.ID, a.On.Number
	}
	return outbox.CommentKind.Enqueue(c.Tx, c.ID, priority, comment)
}

// RunSpec is what the queue gets of a run that the state machine starts.
func (c *Commit) RunSpec(e labels.StartRun) ci.RunSpec {
	run := e.Run
	spec := ci.NewRunSpec(c.Owner(run.Number), ci.Kind(run.Kind), e.Pipeline, ci.Checkout{
		Repository: ci.Repository{ID: c.Repo.ID, Name: c.Repo.Name, InstallationID: c.Repo.InstallationID},
		CloneURL:   c.Repo.CloneURL, Private: c.Repo.Private, BaseBranch: run.Base, BaseSHA: run.BaseTip,
		Heads: []ci.Head{{PullRequest: c.ID.Number, SHA: run.Head}},
	})
	spec.ChangedPaths, spec.Target, spec.AskedTarget = e.Paths, run.Target, run.Asked
	spec.Enabled, spec.EnablesNone, spec.GPUs = run.Enabled, run.EnablesNone, run.GPUs
	spec.Workflows, spec.Variables = run.Workflows, run.Variables
	spec.Requester, spec.Urgent, spec.External = run.By.Login, c.Wording.View.Urgent, c.executor.External(c, e)
	spec.PipelineFile = e.File
	spec.AddFlavours(c.Policy.GPUs, run.Flavours)
	if run.Kind == labels.PartialRun {
		// A flavour that was enabled for the whole pipeline need not suit these stages.
		spec.Kind, spec.Stages, spec.GPUs = ci.KindTest, run.Stages, nil
	}
	spec.Checkouts = append(spec.Checkouts, run.Beside...)
	for _, companion := range run.With {
		spec.With = append(spec.With, companion.Ref.String())
		spec.Checkouts = addCompanion(spec.Checkouts, companion)
	}
	return spec
}

// addCompanion merges a companion into its repository's checkout, which it starts if need be.
func addCompanion(checkouts []ci.Checkout, o labels.Other) []ci.Checkout {
	i := slices.IndexFunc(checkouts, func(c ci.Checkout) bool { return c.Repository.ID == o.RepoID })
	if i < 0 {
		i = len(checkouts)
		checkouts = append(checkouts, ci.Checkout{
			Repository: ci.Repository{ID: o.RepoID, Name: o.Ref.Repo, InstallationID: o.InstallationID},
			CloneURL:   o.CloneURL, Private: o.Private, BaseBranch: o.Base, BaseSHA: o.BaseTip,
		})
	}
	// One that was merged is in the base already, perhaps squashed.
	if o.State != labels.Merged || o.Base != checkouts[i].BaseBranch {
		checkouts[i].Heads = append(checkouts[i].Heads, ci.Head{PullRequest: o.Ref.Number, SHA: o.Head})
	}
	return checkouts
}
