package investigate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// ownDrains lists the cards that investigations have drained. An admin's drain says nothing of a card's health.
func (v *Investigator) ownDrains(tx *store.Tx) ([]queue.CardDrain, error) {
	drains, err := v.Queue.CardDrains(tx)
	return lists.Filter(drains, func(d queue.CardDrain) bool { return d.By != store.ThreadID{} }), err
}

// foundBad tells whether an investigation has drained one of a machine's cards.
func (v *Investigator) foundBad(tx *store.Tx, machine ci.Machine) (bool, error) {
	drains, err := v.ownDrains(tx)
	return slices.ContainsFunc(drains, func(d queue.CardDrain) bool { return d.Overlaps(machine) }), err
}

// drain takes a bad machine's cards out of service, within the limits that keep a fleet at work.
func (v *Investigator) drain(tx *store.Tx, run ci.Run, job triage.JobInvestigation) (triage.Drain, error) {
	machines, machinesErr := v.Queue.Machines(tx, job.Flavour)
	drains, drainsErr := v.ownDrains(tx)
	if err := errors.Join(machinesErr, drainsErr); err != nil {
		return "", err
	}
	pull := store.ThreadID{RepositoryID: run.Repository.ID, Number: run.Owner.Thread()}
	flavour := fault.Flavour{Serving: machines.Cards(job.Flavour)}
	for _, d := range drains {
		if d.Overlaps(job.Machine) {
			return triage.Drained, nil
		}
		if strings.EqualFold(d.Flavour, job.Flavour) {
			flavour.Drained++
		}
		flavour.DrainedByPull = flavour.DrainedByPull || d.By == pull
	}
	if kept := flavour.MayDrain(len(job.Machine.Cards)); kept != triage.Drained {
		return kept, nil
	}
	proof, _ := lists.Find(job.Proofs, func(p triage.Proof) bool { return p.Class == triage.Machine })
	reason := fmt.Sprintf("a test failed all %d runs on this card, %d of them of merged code, and passed all %d on other cards",
		proof.With.Failed+proof.Without.Failed, proof.Without.Failed, proof.With.Passed+proof.Without.Passed)
	return triage.Drained, v.Queue.DrainCards(tx, queue.CardDrain{Machine: job.Machine, Flavour: job.Flavour, Reason: reason, Evidence: run.ID, By: pull})
}
