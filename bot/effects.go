package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// carryOut turns the machine's effects into jobs and owed writes, in order.
func (c *commitment) carryOut() error {
	defer func() { c.beforeAdoption = false }()
	for i, effect := range c.effects {
		if c.beforeAdoption = i < c.silentEffects; c.silent() && !isAboutRun(effect) {
			continue
		}
		var err error
		switch e := effect.(type) {
		case labels.Answer:
			err = c.answer(e)
		case labels.Announce:
			err = c.announce(e)
		case labels.StartRun:
			_, err = c.queue.Start(c.tx, c.runSpec(e))
		case labels.CancelRun:
			err = errors.Join(c.abortInJenkins(e), c.queue.Cancel(c.tx, c.owner(e.Run), wording.WithoutMarkup(e.Why)))
		case labels.RetestRun:
			err = c.retest(e)
		case labels.SetOpen:
			err = owe(c.tx, c.id, writeOpen, store.Essential, openWrite{Open: e.Open, PullRequest: c.words.View.PullRequest})
		case labels.SetBase:
			err = owe(c.tx, c.id, writeBase, store.Essential, baseWrite{Branch: e.Branch})
		case labels.SetMilestone:
			err = desire(c.tx, c.id, writeMilestone, store.Ordinary, milestoneWrite{Milestone: e.Milestone})
		default:
			err = fmt.Errorf("no way to carry out %T", effect)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) owner(run int) ci.Owner {
	return ci.ThreadOwner(p.id.RepositoryID, p.id.Number, run)
}

// queuedRun reads the queue's side of one of the thread's runs.
func (p *pass) queuedRun(ctx context.Context, number int) (run queue.Run, err error) {
	err = p.store.Read(ctx, func(tx *store.Tx) (err error) {
		run, err = p.queue.Run(tx, p.owner(number))
		return err
	})
	return run, err
}

// loadRuns reads the queue's side of some runs, as it is at this point of the transaction.
func (c *commitment) loadRuns(runs ...labels.Run) error {
	for _, run := range runs {
		queued, err := c.queue.Run(c.tx, c.owner(run.Number))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		c.words.Runs[run.Number] = queued
	}
	return nil
}

func (c *commitment) retest(e labels.RetestRun) error {
	if err := c.loadTriage(labels.Run{Number: e.Run}); err != nil {
		return err
	}
	rejected := new(c.words.Triage[e.Run]).Apply(c.words.Runs[e.Run].Verdict()).Rejected
	if !c.silent() {
		if err := c.queue.Retest(c.tx, c.owner(e.Run), e.Flavours, rejected...); !errors.Is(err, queue.ErrNothingToRetest) {
			return err
		}
	}
	// The run failed without a job, or none may start. The machine has begun a round, which ends as the last one did.
	return inbox.Enqueue(c.tx, c.id, inbox.KindRunEnded, inbox.RunEnded{Run: e.Run, Round: e.Round})
}

func (c *commitment) answer(a labels.Answer) error {
	if origin := a.Source.Origin; origin == labels.FromComment || origin == labels.FromDescription {
		reaction := reactionWrite{CommentID: a.Source.ID, Content: wording.Reaction(a.Verdict)}
		if err := owe(c.tx, c.id, writeReaction, store.Ordinary, reaction); err != nil {
			return err
		}
	}
	if !a.Reply {
		return nil
	}
	if err := c.loadRuns(c.words.View.Runs...); err != nil {
		return err
	}
	return owe(c.tx, c.id, writeComment, store.Ordinary, newComment(wording.KindReply, c.words.Reply(a)))
}

func newComment(kind, body string) commentWrite {
	return commentWrite{Body: wording.WithKey(body, kind, rand.Text())}
}

func (c *commitment) announce(a labels.Announce) error {
	priority := store.Ordinary
	if a.Run.Number != 0 {
		priority = store.Essential
		if err := c.loadTriage(a.Run); err != nil {
			return err
		}
	}
	comment := newComment(string(a.Topic), c.words.Announcement(a))
	if a.Topic == labels.LinkedReminder {
		repo, err := c.tx.RepositoryNamed(a.On.Repo)
		// The App cannot write where it is not installed, and must not name a private repository elsewhere.
		if errors.Is(err, store.ErrNotFound) || err == nil && c.repo.Private && repo.ID != c.repo.ID {
			return nil
		}
		if err != nil {
			return err
		}
		if silent, err := c.isSilent(repo, a.On.Number); silent || err != nil {
			return err
		}
		comment.RepositoryID, comment.Number = repo.ID, a.On.Number
	}
	return owe(c.tx, c.id, writeComment, priority, comment)
}

func (c *commitment) runSpec(e labels.StartRun) queue.RunSpec {
	run := e.Run
	spec := ci.NewRunSpec(c.owner(run.Number), ci.Kind(run.Kind), e.Pipeline, ci.Checkout{
		Repository: ci.Repository{ID: c.repo.ID, Name: c.repo.Name, InstallationID: c.repo.InstallationID},
		CloneURL:   c.repo.CloneURL, Private: c.repo.Private, BaseBranch: run.Base, BaseSHA: run.BaseTip,
		Heads: []ci.Head{{PullRequest: c.id.Number, SHA: run.Head}},
	})
	spec.ChangedPaths, spec.Target, spec.AskedTarget = e.Paths, run.Target, run.Asked
	spec.Enabled, spec.EnablesNone, spec.GPUs = run.Enabled, run.EnablesNone, run.GPUs
	spec.Workflows, spec.Variables = run.Workflows, run.Variables
	spec.Requester, spec.Urgent, spec.External = run.By.Login, c.words.View.Urgent, c.external(e)
	spec.AddFlavours(c.policy.GPUs, run.Flavours)
	for _, companion := range run.With {
		spec.With = append(spec.With, companion.Ref.String())
		spec.Checkouts = addCompanion(spec.Checkouts, companion)
	}
	return spec
}

// addCompanion merges a companion into its repository's checkout, which it starts if need be.
func addCompanion(checkouts []queue.Checkout, o labels.Other) []queue.Checkout {
	i := slices.IndexFunc(checkouts, func(c queue.Checkout) bool { return c.Repository.ID == o.RepoID })
	if i < 0 {
		i = len(checkouts)
		checkouts = append(checkouts, queue.Checkout{
			Repository: queue.Repository{ID: o.RepoID, Name: o.Ref.Repo, InstallationID: o.InstallationID},
			CloneURL:   o.CloneURL, Private: o.Private, BaseBranch: o.Base, BaseSHA: o.BaseTip,
		})
	}
	// One that was merged is in the base already, perhaps squashed.
	if o.State != labels.Merged || o.Base != checkouts[i].BaseBranch {
		checkouts[i].Heads = append(checkouts[i].Heads, queue.Head{PullRequest: o.Ref.Number, SHA: o.Head})
	}
	return checkouts
}
