package thread

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// group is a commit of GitHub's merge queue. It belongs to the thread of its last pull request, and is stored data.
type group struct {
	Commit string `json:"commit"`
	// Base is the commit of the branch that it is built on, and Parent that with all that is Ahead.
	Base   string   `json:"base"`
	Parent string   `json:"parent"`
	Ahead  []member `json:"ahead,omitempty"`
	// Apart keeps its run from starting until the queue is read again. See mayRunTogether.
	Apart bool `json:"apart,omitempty"`
	// Run is its Owner's Sequence, once it has started.
	Run int `json:"run,omitempty"`
	// Passed also stands for a run whose failures the integration build has too, which AlsoInIB marks.
	Passed   bool `json:"passed,omitempty"`
	AlsoInIB bool `json:"also_in_ib,omitempty"`
	// Failure says how its run has failed, which counts once that cannot be the fault of one ahead.
	Failure string `json:"failure,omitempty"`
	// ReadAt is GitHub's time at the last look: the read of the thread once this group and all ahead had passed.
	// Those ahead must have been read since.
	ReadAt time.Time `json:"read_at,omitzero"`
	// Verdict is that of the check that it was last given.
	Verdict wording.Verdict `json:"verdict,omitempty"`
}

type member struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
	// Group is the commit of its own group, if it has one.
	Group string `json:"group,omitempty"`
}

// groupAt returns the group of one entry. There is none while GitHub rebuilds the queue, when a commit
// may hold a pull request that has left it, nor for an entry that shares the commit of a later one.
func groupAt(entries []forge.QueueEntry, place int) group {
	if place < 0 || place >= len(entries) {
		return group{}
	}
	ownGroup := func(i int) string {
		if slices.ContainsFunc(entries[i+1:], func(later forge.QueueEntry) bool { return later.Group == entries[i].Group }) {
			return ""
		}
		return entries[i].Group
	}
	if ownGroup(place) == "" {
		return group{}
	}
	var known []string
	for _, e := range entries[:place+1] {
		switch {
		case e.Number == 0:
			return group{} // GitHub does not name what it holds
		case e.Group == "":
		case known == nil:
			known = []string{e.Base, e.Group}
		case slices.Contains(known, e.Base):
			known = append(known, e.Group)
		default:
			return group{}
		}
	}
	g := group{Commit: entries[place].Group, Base: known[0], Parent: entries[place].Base}
	for i, e := range entries[:place] {
		g.Ahead = append(g.Ahead, member{e.Number, e.Head, ownGroup(i)})
	}
	return g
}

func (r *Reconciliation) groupOwner(run int) ci.Owner {
	return ci.Owner{Origin: ci.OriginMergeGroup, RepositoryID: r.ID.RepositoryID, Number: r.ID.Number, Sequence: run}
}

// pullAhead is a pull request in the group as its own thread has it.
type pullAhead struct {
	member
	id       store.ThreadID
	view     labels.View
	listedAt time.Time
	// unproven says that its own group has yet to pass and get its last look.
	unproven bool
}

func (p pullAhead) isMerged() bool { return p.view.State == labels.Merged && p.view.Head == p.Head }

func (p pullAhead) isCleared() bool { return p.view.Queue.Cleared && p.view.Head == p.Head }

// pullsAhead returns those of a group that have not merged yet.
func (r *Reconciliation) pullsAhead(tx *store.Tx, g group) (pulls []pullAhead, _ error) {
	for _, m := range g.Ahead {
		p := pullAhead{member: m, id: store.ThreadID{RepositoryID: r.ID.RepositoryID, Number: m.Number}}
		thread, err := tx.Thread(p.id)
		if store.IgnoreNotFound(err) != nil {
			return nil, err
		}
		// One whose state cannot be read is not cleared, and fails in its own inbox.
		if state := (labels.State{}); state.UnmarshalJSON([]byte(thread.State)) == nil {
			p.view, p.listedAt = state.View(r.Policy), thread.ListedAt
		}
		own := queueNotesOf(thread).Group
		if p.unproven = m.Group != "" && (own.Commit != m.Group || own.ReadAt.IsZero()); !p.isMerged() {
			pulls = append(pulls, p)
		}
	}
	return pulls, nil
}

// advanceGroup plans the group's run, judges it once it has ended, and has the thread read again after a pass.
func (r *Reconciliation) advanceGroup(ctx context.Context) error {
	g := &r.notes.Queue.Group
	if g.Commit == "" {
		return nil
	}
	view := r.View()
	switch {
	case !view.Queue.In || view.Queue.Leaving || g.Apart:
		return nil
	case g.Run == 0:
		return r.planGroup(ctx, view)
	case !g.Passed && g.Failure == "":
		if err := r.judgeGroup(ctx); err != nil {
			return err
		}
	}
	if g.AlsoInIB && !view.Queue.AcceptsIBFailures {
		g.Passed, g.Failure = false, wording.GroupHasKnownFailures
	}
	// The verdict waits for those ahead. If one of those fails, GitHub builds this group again without it.
	ahead, err := store.Get(ctx, r.deps.Store, func(tx *store.Tx) ([]pullAhead, error) { return r.pullsAhead(tx, *g) })
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(ahead, func(p pullAhead) bool { return p.unproven || !p.isCleared() }):
		g.ReadAt = time.Time{}
	case g.Failure != "":
		r.Apply(labels.GroupFailed{Why: g.Failure})
	case g.Passed && g.ReadAt.IsZero() && !r.notes.Queue.Stale:
		// The green check is the merge, so it gets the same last look, for a veto whose webhook was lost.
		r.Apply(labels.Refresh{})
		if err := r.fetchNeeds(ctx); err != nil || r.need != nil {
			return err
		}
		g.ReadAt = slices.MinFunc([]time.Time{r.ListedAt, r.ReadAt}, time.Time.Compare)
	}
	return nil
}

func (r *Reconciliation) judgeGroup(ctx context.Context) error {
	g := &r.notes.Queue.Group
	run, err := store.Get(ctx, r.deps.Store, func(tx *store.Tx) (ci.Run, error) { return r.deps.Queue.Run(tx, r.groupOwner(g.Run)) })
	if err != nil || !run.Ended() {
		return err
	}
	if !run.Verdict().Cancelled() {
		report, err := r.deps.Baselines.Triage(ctx, r.Policy, run, run.CreatedAt)
		if err != nil {
			return err
		}
		r.triaged = append(r.triaged, triaged{run, report, report})
		passed := report.Apply(run.Verdict()).Passed()
		g.AlsoInIB = !passed && report.Concern() == triage.NoConcern
		g.Passed = passed || g.AlsoInIB
	}
	if !g.Passed {
		g.Failure = wording.GroupRunFailed(run)
	}
	return nil
}

// planGroup sets groupRun once every pull request in the group may merge. Until then none of their code runs.
func (r *Reconciliation) planGroup(ctx context.Context, view labels.View) error {
	g, branch := r.notes.Queue.Group, r.Policy.Branch(view.Base)
	if branch.Pipeline == nil || branch.Pipeline.Jenkins != nil {
		r.Apply(labels.GroupFailed{Why: wording.GroupExternal})
		return nil
	}
	ahead, err := store.Get(ctx, r.deps.Store, func(tx *store.Tx) ([]pullAhead, error) { return r.pullsAhead(tx, g) })
	if err != nil || !view.Queue.Cleared || slices.ContainsFunc(ahead, func(p pullAhead) bool { return !p.isCleared() }) {
		return err
	}
	if sound, err := r.holdsOnlyWhatWasSigned(ctx, g, view); !sound || err != nil {
		return err
	}
	start := groupRequest(g, view, ahead)
	if start.Run.With, err = r.pinCompanions(ctx, g, start.Run.With); err != nil {
		return err
	}
	if !r.Repo.Private && slices.ContainsFunc(start.Run.With, func(o labels.Other) bool { return o.Private }) {
		r.Apply(labels.GroupFailed{Why: wording.GroupHasPrivateCompanion})
		return nil
	}
	if r.Repo.Private && !mayRunTogether(start, view, ahead) {
		r.notes.Queue.Group.Apart = true
		return nil
	}
	for _, with := range branch.With {
		checkout, err := r.deps.Repos.PinBeside(ctx, r.Repo, view.Base, with)
		if _, refused := errors.AsType[*repos.BesideError](err); refused {
			r.Apply(labels.GroupFailed{Why: wording.GroupLacksBeside(with.Repository)})
			return nil
		} else if err != nil {
			return err
		}
		start.Run.Beside = append(start.Run.Beside, checkout)
	}
	if start.Pipeline = branch.Pipeline; r.Policy.PipelineFile.MayReplace(branch.Pipeline) {
		// Each pull request that changes the file has been signed for that, and no companion has a say.
		version, err := repos.ReadPipelineFile(ctx, r.Client(), r.Policy.PipelineFile.Path, g.Commit, nil)
		if err != nil {
			return err
		}
		start.Pipeline, start.File = plan.FromFile(r.Policy.PipelineFile, version, branch.Pipeline)
	}
	r.groupRun = &start
	return nil
}

// mayRunTogether is false if one pull request's code would get a private repository that only another has a right to.
// The group then waits until those ahead have merged. A new submodule is judged only once a job asks for it, so any counts.
func mayRunTogether(start labels.StartRun, view labels.View, ahead []pullAhead) bool {
	if len(ahead) == 0 {
		return true
	}
	for _, companion := range start.Run.With {
		lacks := func(p pullAhead) bool {
			return !slices.ContainsFunc(p.view.Queue.Run.With, func(o labels.Other) bool { return o.RepoID == companion.RepoID })
		}
		if companion.Private && !companion.SameRepository && (lacks(pullAhead{view: view}) || slices.ContainsFunc(ahead, lacks)) {
			return false
		}
	}
	return !slices.Contains(start.Paths, ".gitmodules")
}

// holdsOnlyWhatWasSigned is false for a group that is built on one that has been destroyed, which the next read replaces.
// It fails a pull request that shares commits with one ahead of it and takes their changes back, which showed as no change.
func (r *Reconciliation) holdsOnlyWhatWasSigned(ctx context.Context, g group, view labels.View) (bool, error) {
	client := r.Client().OnBranch(view.Base)
	tip, err := client.BranchTip(ctx, view.Base)
	onBranch := tip == g.Base
	if err == nil && !onBranch {
		onBranch, err = client.IsAncestor(ctx, g.Base, tip)
	}
	if err != nil || !onBranch {
		return false, err
	}
	listed, err := bringsOnlyWhatWasListed(ctx, client, r.ID.Number, mergeWrite{MergeBase: view.MergeBase, Head: view.Head}, g.Parent)
	if err == nil && !listed {
		r.Apply(labels.GroupFailed{Why: wording.GroupUnlisted})
	}
	return listed, err
}

// groupRequest asks for all that the required run of any of the pull requests had. Variables cannot be added up, and are the last one's.
func groupRequest(g group, view labels.View, ahead []pullAhead) labels.StartRun {
	own := view.Queue.Run
	run := labels.Run{Kind: labels.TestRun, Head: g.Commit, Base: view.Base, BaseTip: g.Base, Target: own.Target, Variables: own.Variables}
	var paths []string
	for _, q := range append([]labels.Queue{view.Queue}, lists.Map(ahead, func(p pullAhead) labels.Queue { return p.view.Queue })...) {
		run.Enabled, run.Workflows = union(run.Enabled, q.Run.Enabled), union(run.Workflows, q.Run.Workflows)
		run.GPUs, run.Flavours = union(run.GPUs, q.Run.GPUs), union(run.Flavours, q.Run.Flavours)
		run.With, paths = append(run.With, q.Run.With...), append(paths, q.Paths...)
	}
	slices.Sort(paths)
	return labels.StartRun{Run: run, Paths: slices.Compact(paths)}
}

func union(list, more []string) []string {
	return append(list, lists.Filter(more, func(item string) bool { return !slices.Contains(list, item) })...)
}

// pinCompanions gives each the commit that was tested, on its newest base, or else the merged one. Those in the group are left out.
func (r *Reconciliation) pinCompanions(ctx context.Context, g group, tested []labels.Other) (pinned []labels.Other, _ error) {
	for _, companion := range tested {
		number := companion.Ref.Number
		inGroup := companion.SameRepository && (number == r.ID.Number || slices.ContainsFunc(g.Ahead, func(m member) bool { return m.Number == number }))
		if inGroup || slices.ContainsFunc(pinned, func(o labels.Other) bool { return o.RepoID == companion.RepoID && o.Ref.Number == number }) {
			continue
		}
		fact, err := r.fetchOther(ctx, companion.Ref)
		if err != nil {
			return nil, err
		}
		switch now, _ := fact.(labels.Other); {
		case now.RepoID != companion.RepoID:
		case now.State == labels.Merged:
			companion = now
		case now.Base == companion.Base:
			companion.BaseTip, companion.Private = now.BaseTip, now.Private
		}
		pinned = append(pinned, companion)
	}
	return pinned, nil
}
