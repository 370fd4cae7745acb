package investigate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// buildStep is one look at the investigation of an integration build.
type buildStep struct {
	step
	culprit.Investigation
	build ib.Build
	run   ci.Run
	// runs are those of its trials, by id.
	runs     map[int64]ci.Run
	siblings []sibling
	// again says that there is more to do at once.
	again bool
}

// move is what follows from the evidence of one group.
type move struct {
	group *culprit.Group
	culprit.Evidence
	plan culprit.Plan
	// trial is the plan's next, unless that has a refusal.
	trial   queue.Trial
	refusal error
}

func (s step) advanceBuild(ctx context.Context, run ci.Run) (err error) {
	b := &buildStep{step: s, run: run, runs: map[int64]ci.Run{}}
	if b.Investigation, err = stateOf[culprit.Investigation](s.row); err != nil {
		return err
	}
	moves, err := b.read(ctx)
	if err != nil {
		return err
	}
	done, err := s.commit(ctx, func(tx *store.Tx) error { return b.commitMoves(tx, moves) })
	if done {
		b.count(moves)
	}
	return err
}

func (b *buildStep) read(ctx context.Context) (moves []*move, _ error) {
	err := b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if b.build, err = ib.ByID(tx, b.run.Owner.IB()); err != nil {
			return err
		}
		trials, trialsErr := b.trialsOf(tx, b.run)
		for _, t := range trials {
			b.runs[t.RunID] = t.run
		}
		b.siblings, err = b.readSiblings(tx)
		return errors.Join(err, trialsErr)
	})
	enabled := b.enabled()
	for i := 0; i < len(b.Ranges) && err == nil; i++ {
		if b.Ranges[i].Start == nil && enabled {
			err = b.readRange(ctx, &b.Ranges[i])
		}
	}
	for i := 0; i < len(b.Groups) && err == nil; i++ {
		g := &b.Groups[i]
		if len(g.Open()) == 0 || enabled && (slices.ContainsFunc(g.Trials, b.isUnfinished) || b.follows(i)) {
			continue
		}
		m := &move{group: g}
		if m.Evidence, err = store.Get(ctx, b.Store, func(tx *store.Tx) (culprit.Evidence, error) { return b.readEvidence(tx, g) }); err != nil {
			break
		}
		if m.plan, moves = m.Plan(), append(moves, m); !enabled {
			m.plan.Stop(culprit.LimitOff, "")
		} else if m.plan.Next != nil {
			err = b.prepare(ctx, m)
		}
	}
	return moves, err
}

// prepare gives a move the trial that its plan asks for. The last position is the build itself, so it has that one's artifacts.
func (b *buildStep) prepare(ctx context.Context, m *move) (err error) {
	next := m.plan.Next
	m.trial = queue.Trial{
		Job: next.Job.ID, Tests: next.Tests, Unsharded: next.Scope > fault.SameShard,
		ExpectedTime: expectedTime(next.Job, b.trialsOfGroup(m.group), next.Scope),
	}
	if next.Position == m.Range.Last() {
		return nil
	}
	m.trial.Checkouts = m.Range.Checkouts(next.Position)
	if b.run.PipelineFile.Path == "" || m.trial.Checkouts[0].BaseSHA == b.run.Checkouts[0].BaseSHA {
		return nil
	}
	m.trial, err = b.withOwnPipeline(ctx, m.trial, func(*config.Repository) *config.Pipeline {
		if d := b.build.Definition(b.Config()); d != nil {
			return d.Pipeline
		}
		return nil
	})
	if errors.Is(err, queue.ErrNoSuchJob) {
		m.refusal, err = err, nil
	}
	return err
}

func (b *buildStep) commitMoves(tx *store.Tx, moves []*move) error {
	for _, run := range b.runs {
		if cancelled, err := b.cancelIfStranded(tx, trial{run: run}); err != nil {
			return err
		} else if cancelled {
			b.again = true
		}
	}
	var found []culprit.Case
	for _, m := range moves {
		if m.plan.Next != nil {
			if err := b.start(tx, m); err != nil {
				return err
			}
		}
		cases, err := b.record(tx, m)
		if err != nil {
			return err
		}
		found = append(found, cases...)
	}
	if len(found) > 0 {
		b.again = true // other groups may have waited for it
		if err := b.announce(tx, found); err != nil {
			return err
		}
	}
	switch {
	case !b.Open():
		return errors.Join(b.cancelTrials(tx, b.run, "the search has ended"), save(tx, b.row, b.Investigation, time.Time{}))
	case b.again:
		return save(tx, b.row, b.Investigation, tx.Now())
	}
	return save(tx, b.row, b.Investigation, tx.Now().Add(recheckEvery))
}

// start queues a move's trial, or has it wait, or stops its plan.
func (b *buildStep) start(tx *store.Tx, m *move) error {
	g, position := m.group, m.plan.Next.Position
	building := func(t culprit.Trial) bool {
		return t.Position == position && b.isUnfinished(t) && len(b.runs[t.RunID].Jobs) > 1
	}
	if slices.ContainsFunc(b.trialsIn(g.Range), building) {
		// Another group is building that commit, and its end will wake this one.
		return nil
	}
	err := m.refusal
	if err == nil {
		_, _, err = b.Queue.CheckTrial(tx, m.trial)
	}
	stage, forbidden := errors.AsType[*queue.NotRepeatableError](err)
	switch _, readOnly := errors.AsType[*gate.Error](err); {
	case forbidden:
		m.plan.Stop(culprit.LimitStage, stage.Stage)
		return nil
	case readOnly:
		m.plan.Stop(culprit.LimitOff, "")
		return nil
	case errors.Is(err, queue.ErrNoSuchJob):
		g.Trials, b.again = append(g.Trials, culprit.Trial{Position: position}), true
		return nil
	case err != nil:
		return err
	}
	if spent, err := b.overBudget(tx, b.run, g.Flavour, m.trial); spent != "" || err != nil {
		m.plan.Stop(culprit.LimitBudget, spent)
		return err
	}
	if m.trial.Placement, err = b.placementOf(tx, m.plan.Next); err != nil {
		return err
	}
	id, err := b.Queue.StartTrial(tx, m.trial)
	if err != nil {
		return err
	}
	g.Trials = append(g.Trials, culprit.Trial{RunID: id, Position: position})
	b.runs[id], err = b.Queue.RunByID(tx, id)
	return err
}

// placementOf returns the first of a request's wishes that a machine can meet.
func (v *Investigator) placementOf(tx *store.Tx, r *culprit.Request) (queue.Placement, error) {
	machines, err := v.Queue.Machines(tx, r.Job.Flavour)
	if err != nil {
		return queue.Placement{}, err
	}
	wishes := []queue.Placement{{On: r.On}, {NotOn: r.Avoid}}
	if r.On.IsZero() {
		wishes = wishes[1:]
	}
	for _, placement := range wishes {
		if served, err := machines.Serve(tx, r.Job.ID, placement); served || err != nil {
			return placement, err
		}
	}
	return queue.Placement{}, nil
}
