package queue

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Placement keeps a job on one machine, or off one. Its JSON form is stored data.
type Placement struct {
	On    ci.Machine `json:"on,omitzero"`
	NotOn ci.Machine `json:"not_on,omitzero"`
}

func (p Placement) isSet() bool { return !p.On.IsZero() || !p.NotOn.IsZero() }

// allows takes an empty card for the runner itself. Like runners are counted together, under no name, and may be anywhere.
func (p Placement) allows(runner, card string) bool {
	has := func(m ci.Machine) bool { return card == "" && m.Runner == runner || m.Has(runner, card) }
	return runner == "" || (p.On.IsZero() || has(p.On)) && !has(p.NotOn)
}

// PlacementOf returns that of a stored job.
func PlacementOf(job store.Job) (Placement, error) {
	c, err := decode[class](job.Class)
	return c.Placement, err
}

// Machines are the runners at work, each with the cards that it has in service.
// One that a launcher started is not among them, as it takes only one job.
type Machines []machine

type machine struct {
	ability
	live bool
}

// missedFor is how long a runner counts as there after others were last heard from. A restart, of it or of the server, does not strand a job.
const missedFor = 5 * time.Minute

// Machines reads those of a flavour or, for "", those that take jobs without a card.
func (q *Queue) Machines(tx *store.Tx, flavour string) (Machines, error) {
	rows, err := tx.LastingRunners(encode(flavourKey(flavour))+":", missedFor)
	drains, drainsErr := q.CardDrains(tx)
	return store.Convert(rows, errors.Join(err, drainsErr), func(row store.LastingRunner) (machine, error) {
		a, abilityErr := decode[ability](row.Ability)
		report, reportErr := decode[runnerReport](row.Report)
		a.runner, a.Cards = row.Name, kindsOf(row.Name, healthyCards(markDrained(drains, row.Name, report.Cards)), report.Simulated)
		return machine{a, tx.Now().Sub(row.SeenAt) <= liveFor}, errors.Join(abilityErr, reportErr)
	})
}

// Cards counts those of a flavour whose runners are live.
func (m Machines) Cards(flavour string) (count int) {
	for _, a := range m {
		count += len(lists.Filter(a.Cards, func(k cardKind) bool { return a.live && k.Flavour == flavourKey(flavour) }))
	}
	return count
}

// Serve tells whether one of them could take a job under a placement.
func (m Machines) Serve(tx *store.Tx, jobID int64, placement Placement) (bool, error) {
	c, err := classOfJob(tx, jobID)
	c.Placement = placement
	return m.serve(c), err
}

// Strand tells whether a job's own placement rules them all out.
func (m Machines) Strand(tx *store.Tx, jobID int64) (bool, error) {
	c, err := classOfJob(tx, jobID)
	return c.isSet() && !m.serve(c), err
}

func (m Machines) serve(c class) bool {
	return slices.ContainsFunc(m, func(a machine) bool { return a.serves(c) })
}

func classOfJob(tx *store.Tx, jobID int64) (class, error) {
	row, err := tx.JobByID(jobID)
	if err != nil {
		return class{}, err
	}
	return decode[class](row.Class)
}

// place changes the placement of a job that runners take.
func (j *job) place(placement Placement) error {
	c, err := decode[class](j.Class)
	if err == nil && (c.isSet() || placement.isSet()) {
		c.Placement = placement
		j.Class = encode(c)
	}
	return err
}

// Redo starts a new round with some failed jobs, each off the machine that failed it, and the jobs skipped because
// of them. It returns ErrNothingToRetest if it would have to repeat a stage that may not be.
// The round is then counted all the same, as the thread has begun it.
func (q *Queue) Redo(tx *store.Tx, owner ci.Owner, failedOn map[int64]ci.Machine) error {
	p, err := q.lockOwned(tx, owner)
	if err != nil {
		return err
	}
	ended := p.run
	if err := p.newRound(func(j *job) bool { return !failedOn[j.ID].IsZero() }); err != nil {
		return err
	}
	for _, j := range p.jobs {
		if j.is(ci.StateWaiting) && j.stored.AttemptID != 0 && !j.spec.repeatable() {
			ended.Round++
			return cmp.Or(tx.SaveRun(ended), ErrNothingToRetest)
		}
		if machine, redone := failedOn[j.ID]; redone {
			err = errors.Join(err, j.place(Placement{NotOn: machine}))
		}
	}
	return errors.Join(err, p.save())
}
