package forge

import (
	"errors"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// openStack opens two pull requests in a stack, on a branch of their own.
func (w *world) openStack(t *testing.T, trunk string) (lower, upper *fakegithub.Thread) {
	must.OK(t, w.remote.CreateBranch(trunk, ""))
	lower = must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Lower", Base: trunk, Change: files("lower.c", "int a;\n")}))
	upper = must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Upper", Base: lower.Branch(), Change: files("upper.c", "int b;\n")}))
	must.OK(t, w.remote.Stack(lower, upper))
	return lower, upper
}

// mergeLaterCalls are TestContract's for stacks and merge queues.
func (w *world) mergeLaterCalls(t *testing.T) []namedCall {
	ctx, repo := t.Context(), w.repo
	w.installation.Grant("merge_queues")
	lower, upper := w.openStack(t, "stacked")
	var progress MergeProgress
	var queue MergeQueue
	return []namedCall{
		{"Repo.PullRequest", func() error { return errOf(repo.PullRequest(ctx, upper.Number())) }},
		{"Repo.OpenBelow", func() error { return errOf(repo.OpenBelow(ctx, upper.Number())) }},
		{"Repo.MergeAsync", func() error {
			return keep(&progress)(repo.MergeAsync(ctx, lower.Number(), lower.View().Head, "squash"))
		}},
		{"Repo.PollMerge", func() error { return errOf(repo.PollMerge(ctx, lower.Number(), progress.Request)) }},
		{"Repo.Enqueue", func() error {
			w.remote.RequireMergeQueue("stacked", fakegithub.QueueOptions{MinEntries: 2})
			return errOf(repo.Enqueue(ctx, upper.Number(), upper.View().Head))
		}},
		{"Repo.Enqueue", func() error { return errOf(repo.Enqueue(ctx, upper.Number(), upper.View().Head)) }},
		{"Repo.HasMergeQueue", func() error { return errOf(repo.HasMergeQueue(ctx, "stacked")) }},
		{"Repo.MergeGroups", func() error { return errOf(repo.MergeGroups(ctx)) }},
		{"Repo.MergeQueueOf", func() error { return keep(&queue)(repo.MergeQueueOf(ctx, upper.Number())) }},
		{"Repo.Dequeue", func() error { return repo.Dequeue(ctx, queue.PullRequestID) }},
	}
}

func TestAMergeInTheBackgroundTakesAllBelowAlong(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	lower, upper := w.openStack(t, "stacked")
	refused, _ := errors.AsType[*RefusedError](errOf(w.repo.Merge(ctx, lower.Number(), lower.View().Head, "merge")))
	must.Equal(t, refused.IsAboutStack(), true)
	must.Equal(t, must.Get(w.repo.OpenBelow(ctx, upper.Number())), []int{lower.Number()})
	must.Equal(t, must.Get(w.repo.PullRequest(ctx, upper.Number())).StackBase, "stacked")

	w.remote.DelayAsyncMerges(1)
	begun := must.Get(w.repo.MergeAsync(ctx, upper.Number(), upper.View().Head, "merge"))
	must.Equal(t, kindOf(w.repo.MergeAsync(ctx, upper.Number(), upper.View().Head, "merge")), "head moved")
	must.Equal(t, must.Get(w.repo.PollMerge(ctx, upper.Number(), begun.Request)), begun)
	must.Equal(t, must.Get(w.repo.PollMerge(ctx, upper.Number(), begun.Request)), MergeProgress{Merged: true})
	must.Equal(t, lower.View().State, "merged")
}

func TestARefusedMergeInTheBackgroundHasGitHubsReason(t *testing.T) {
	w := newWorld(t)
	begun := must.Get(w.repo.Enqueue(t.Context(), w.number, w.pull.View().Head))
	must.Contain(t, errOf(w.repo.PollMerge(t.Context(), w.number, begun.Request)).Error(), "has no merge queue")
	must.OK(t, w.pull.Close("contributor"))
	must.Contain(t, errOf(w.repo.Enqueue(t.Context(), w.number, w.pull.View().Head)).Error(), "Pull request is closed")
}

func TestAGroupsBranchNamesItsPullRequest(t *testing.T) {
	for ref, want := range map[string]int{
		"refs/heads/gh-readonly-queue/main/pr-12-0a1b":                 12,
		"refs/heads/gh-readonly-queue/release/pr-3-ab/pr-12-0a1b":      12,
		"refs/heads/gh-readonly-queue/main/pr-0-0a1b":                  0,
		"refs/heads/gh-readonly-queue/main/pr-99999999999999999999-0a": 0,
		"refs/heads/feature/gh-readonly-queue/main/pr-12-0a1b":         0,
		"": 0,
	} {
		must.Equal(t, numberInGroupRef(ref), want)
	}
}
