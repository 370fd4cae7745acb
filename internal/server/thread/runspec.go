package thread

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/labels"
)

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
	spec.AddFlavours(c.Policy.GPUs, run.Flavours)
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
