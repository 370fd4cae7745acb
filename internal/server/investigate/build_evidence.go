package investigate

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// sibling is the build of the same name for another architecture, which has the same commits.
type sibling struct {
	build ib.Build
	culprit.Investigation
}

func (b *buildStep) readSiblings(tx *store.Tx) ([]sibling, error) {
	builds, err := ib.Named(tx, b.build.Series.Repository, b.build.Name)
	builds = lists.Filter(builds, func(other ib.Build) bool { return other.ID != b.build.ID })
	return store.Convert(builds, err, func(other ib.Build) (sibling, error) {
		i, err := baseline.InvestigationOf(tx, other.RunID)
		return sibling{other, i}, err
	})
}

// trialsIn lists the trials of all groups with one range.
func (b *buildStep) trialsIn(r int) (trials []culprit.Trial) {
	for _, g := range b.Groups {
		if g.Range == r {
			trials = append(trials, g.Trials...)
		}
	}
	return trials
}

func (b *buildStep) isUnfinished(t culprit.Trial) bool {
	return t.RunID != 0 && !b.runs[t.RunID].Ended()
}

// trialsOfGroup leaves out the commits that do not have the job.
func (b *buildStep) trialsOfGroup(g *culprit.Group) (trials []trial) {
	for _, t := range g.Trials {
		if run, ran := b.runs[t.RunID]; ran {
			trials = append(trials, trial{run: run})
		}
	}
	return trials
}

// sameFailure tells whether two jobs probably fail for one reason.
func sameFailure(key ci.JobKey, f culprit.Failure, other culprit.Case) bool {
	return f.Test == other.Test && (f.Test != "" || key.Stage == other.Group.Stage)
}

// follows tells whether all of a group's tests are being searched in an earlier job or architecture, whose culprit it then only has to confirm.
func (b *buildStep) follows(place int) bool {
	ahead := culprit.Investigation{Ranges: b.Ranges, Groups: b.Groups[:place]}.Cases()
	for _, s := range b.siblings {
		if s.build.RunID < b.build.RunID {
			ahead = append(ahead, s.Cases()...)
		}
	}
	g := b.Groups[place]
	return len(g.Trials) == 0 && !slices.ContainsFunc(g.Open(), func(f culprit.Failure) bool {
		return !slices.ContainsFunc(ahead, func(c culprit.Case) bool { return c.Finding == nil && sameFailure(g.JobKey, f, c) })
	})
}

// hintsFor finds, among a group's suspects, those that have broken its tests in other jobs.
func (b *buildStep) hintsFor(g *culprit.Group) map[string]int {
	cases := b.Cases()
	for _, s := range b.siblings {
		cases = append(cases, s.Cases()...)
	}
	hints, open := map[string]int{}, g.Open()
	for _, c := range cases {
		found, blamed := c.Culprit()
		if blamed && slices.ContainsFunc(open, func(f culprit.Failure) bool { return sameFailure(g.JobKey, f, c) }) {
			hints[c.Test] = 1 + slices.IndexFunc(b.Ranges[g.Range].Suspects, func(s culprit.Suspect) bool { return s.SHA == found.SHA })
		}
	}
	return hints
}

// failedNeed tells whether a trial has failed in a job that others need.
func failedNeed(run ci.Run, needs []ci.Job) bool {
	return slices.ContainsFunc(run.Jobs[:max(len(run.Jobs)-1, 0)], func(job ci.Job) bool {
		isIt := func(need ci.Job) bool { return need.JobKey == job.JobKey }
		return job.Outcome.Conclusive() && job.Outcome != ci.OutcomePassed && !job.Optional && (needs == nil || slices.ContainsFunc(needs, isIt))
	})
}

func (b *buildStep) readEvidence(tx *store.Tx, g *culprit.Group) (e culprit.Evidence, err error) {
	e = culprit.Evidence{Range: b.Ranges[g.Range], Failures: g.Open(), Hints: b.hintsFor(g), InService: map[int64]bool{}}
	shards := lists.Filter(b.run.Jobs, func(job ci.Job) bool { return job.Unsharded() == g.JobKey })
	if e.Shards, err = store.Convert(shards, nil, func(job ci.Job) (triage.Result, error) { return b.Queue.Result(tx, job) }); err != nil {
		return e, err
	}
	machines, err := b.Queue.Machines(tx, g.Flavour)
	for i := 0; i < len(shards) && err == nil; i++ {
		e.InService[shards[i].ID], err = machines.Serve(tx, shards[i].ID, queue.Placement{On: shards[i].Machine()})
	}
	if err != nil {
		return e, err
	}
	// What another group could not build is not built again.
	for _, t := range b.trialsIn(g.Range) {
		if !slices.Contains(g.Trials, t) && failedNeed(b.runs[t.RunID], b.withNeeds(g.JobKey)) {
			e.Runs = append(e.Runs, culprit.Run{Position: t.Position, Unbuilt: true})
		}
	}
	own, err := store.Convert(g.Trials, nil, func(t culprit.Trial) (r culprit.Run, err error) {
		run, ran := b.runs[t.RunID]
		r = culprit.Run{Position: t.Position, NoJob: t.RunID == 0, Tests: run.Tests, Unbuilt: failedNeed(run, nil)}
		if ran {
			r.Result, err = b.Queue.Result(tx, trial{run: run}.job())
		}
		return r, err
	})
	e.Runs = append(e.Runs, own...)
	return e, err
}
