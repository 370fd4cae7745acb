package investigate

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// readRange asks GitHub for the suspects in each of the build's repositories, and puts them in the order of time.
// If one repository's way is unknown, so is what any other's change was merged beside, and none is a suspect.
func (b *buildStep) readRange(ctx context.Context, r *culprit.Range) error {
	var good ib.Build
	var goodRun ci.Run
	err := b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if good, err = ib.ByID(tx, r.Good); err == nil {
			goodRun, err = b.Queue.RunWithoutJobs(tx, r.GoodRun)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.OtherPipeline = !good.SameRecipe(b.build) && !goodRun.PipelineFile.Used && !b.run.PipelineFile.Used
	r.OtherRepositories = len(good.Commits) != len(b.run.Checkouts)
	for _, bad := range b.run.Checkouts {
		start := bad
		older, had := good.Commit(bad.Repository.ID)
		if had {
			start.BaseBranch, start.BaseSHA = older.Branch, older.SHA
		}
		r.Start, r.OtherRepositories = append(r.Start, start), r.OtherRepositories || !had || older.Branch != bad.BaseBranch
	}
	r.Unlisted = r.OtherRepositories
	for i := 0; i < len(r.Start) && !r.Unlisted; i++ {
		suspects, complete, err := b.suspectsIn(ctx, b.run.Checkouts[i], r.Start[i].BaseSHA)
		if err != nil {
			return err
		}
		r.Suspects, r.Unlisted = append(r.Suspects, suspects...), !complete
	}
	if r.Unlisted {
		r.Suspects = nil
	}
	slices.SortStableFunc(r.Suspects, func(x, y culprit.Suspect) int { return x.At.Compare(y.At) })
	return nil
}

func (b *buildStep) suspectsIn(ctx context.Context, bad ci.Checkout, goodSHA string) (_ []culprit.Suspect, complete bool, _ error) {
	if goodSHA == bad.BaseSHA {
		return nil, true, nil
	}
	client := b.Repos.GitHub.Repo(bad.Repository.InstallationID, forge.Repository{ID: bad.Repository.ID, FullName: bad.Repository.Name})
	landings, complete, err := client.Landings(ctx, bad.BaseBranch, goodSHA, bad.BaseSHA)
	if forge.IsRefusal(err) || errors.Is(err, forge.ErrSlowDiff) {
		return nil, false, nil
	}
	return lists.Map(landings, func(l forge.Landing) culprit.Suspect {
		s := culprit.Suspect{RepositoryID: bad.Repository.ID, Repository: bad.Repository.Name, SHA: l.SHA, At: l.At, Title: l.Title}
		if pull := l.PullRequest; pull != nil {
			s.PullRequest, s.Title, s.Author = pull.Number, pull.Title, pull.Author
		}
		return s
	}), complete, err
}

// withNeeds returns the bad build's jobs with a key, and all that they need.
func (b *buildStep) withNeeds(key ci.JobKey) (jobs []ci.Job) {
	needed := map[int64]bool{}
	for _, job := range slices.Backward(b.run.Jobs) {
		if job.Unsharded() == key || needed[job.ID] && job.Feeds(key) {
			jobs = append(jobs, job)
			for _, id := range job.Needs {
				needed[id] = true
			}
		}
	}
	slices.Reverse(jobs)
	return jobs
}

// readChanges compares the machines on which the last good commit was built and tested, then and now.
func (b *buildStep) readChanges(tx *store.Tx, g *culprit.Group) (changes []culprit.Change, _ error) {
	r := b.Ranges[g.Range]
	good, err := b.Queue.RunByID(tx, r.GoodRun)
	if err != nil {
		return nil, store.IgnoreNotFound(err)
	}
	var now []ci.Job
	if r.Last() == 0 {
		now = slices.Clone(b.run.Jobs)
	}
	for _, t := range b.trialsIn(g.Range) {
		if t.Position == 0 {
			now = append(now, b.runs[t.RunID].Jobs...)
		}
	}
	slices.Reverse(now)
	for _, job := range b.withNeeds(g.JobKey) {
		ranIt := func(j ci.Job) bool { return j.Unsharded() == job.Unsharded() && j.AttemptID != 0 }
		then, ranThen := lists.Find(good.Jobs, ranIt)
		if again, ranAgain := lists.Find(now, ranIt); ranThen && ranAgain && job.Shard == 0 {
			for _, d := range triage.MachineDifferences(again, then) {
				changes = append(changes, culprit.Change{JobKey: job.Unsharded(), Fact: d.Fact, Before: d.Baseline, Now: d.Here})
			}
		}
	}
	return changes, nil
}
