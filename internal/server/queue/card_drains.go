package queue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// topicCardDrains is notified when a card's drain starts or ends.
const topicCardDrains = "card-drains"

// ProblemDrained is the Problem of a drained card that has no other. The reason is kept apart, as it may be private.
const ProblemDrained = "drained"

// CardDrain keeps jobs off some cards of a runner.
type CardDrain struct {
	ci.Machine
	Flavour string `json:"flavour"`
	Reason  string `json:"reason"`
	// Evidence is the run whose page shows it, or 0. Only those who may see that run are shown the reason.
	Evidence int64 `json:"evidence,omitempty"`
	// By is the pull request whose investigation asked, or zero for an admin.
	By    store.ThreadID `json:"-"`
	Since time.Time      `json:"since"`
}

// CardDrains lists the drained cards, one in each.
func (q *Queue) CardDrains(tx *store.Tx) ([]CardDrain, error) { return cardDrains(tx) }

func cardDrains(tx *store.Tx) ([]CardDrain, error) {
	rows, err := tx.CardDrains()
	return lists.Map(rows, func(row store.CardDrain) CardDrain {
		return CardDrain{
			Machine: ci.Machine{Runner: row.Runner, Cards: []string{row.Card}}, Flavour: row.Flavour, Reason: row.Reason,
			Evidence: row.RunID, By: store.ThreadID{RepositoryID: row.RepositoryID, Number: row.Number}, Since: row.Since,
		}
	}), err
}

// DrainCards gives the cards no more jobs, even after a restart. Those that they have finish. A zero Since means now.
// A card that is drained already stays as it is, except that an admin's reason replaces the old one.
func (q *Queue) DrainCards(tx *store.Tx, d CardDrain) error {
	if d.IsZero() || len(d.Cards) == 0 {
		return errors.New("a drain of cards must name a runner and a card")
	}
	drains, err := cardDrains(tx)
	if err != nil {
		return err
	}
	for _, card := range d.Cards {
		row := store.CardDrain{
			Runner: d.Runner, Card: card, Flavour: flavourKey(d.Flavour), Reason: drainReason(d.Reason),
			RunID: d.Evidence, RepositoryID: d.By.RepositoryID, Number: d.By.Number, Since: cmp.Or(d.Since, tx.Now()),
		}
		if old, drained := drainOf(drains, d.Runner, card); drained && d.By != (store.ThreadID{}) {
			continue
		} else if drained {
			row.Runner = old.Runner
		}
		if err := tx.SetCardDrain(row); err != nil {
			return err
		}
		q.log.Info("a card is drained", zap.String("runner", d.Runner), zap.String("card", card), zap.String("flavour", row.Flavour),
			zap.String("reason", row.Reason), zap.Int64("run", d.Evidence))
	}
	return recountCards(tx, d.Machine)
}

// UndrainCards gives the cards jobs again. If none is drained, the error wraps store.ErrNotFound.
func (q *Queue) UndrainCards(tx *store.Tx, m ci.Machine) error {
	drains, err := cardDrains(tx)
	if err != nil {
		return err
	}
	if drains = lists.Filter(drains, func(d CardDrain) bool { return d.Overlaps(m) }); len(drains) == 0 {
		return fmt.Errorf("a drained card of %.60q: %w", m.Runner, store.ErrNotFound)
	}
	for _, d := range drains {
		if err := tx.DeleteCardDrain(d.Runner, d.Cards[0]); err != nil {
			return err
		}
		q.log.Info("a card is no longer drained", zap.String("runner", d.Runner), zap.String("card", d.Cards[0]))
	}
	return recountCards(tx, m)
}

func drainReason(text string) string {
	return cmp.Or(safetext.OneLine(text, protocol.MaxDetailBytes), "no reason given")
}

func drainOf(drains []CardDrain, runner, card string) (CardDrain, bool) {
	if i := slices.IndexFunc(drains, func(d CardDrain) bool { return d.Has(runner, card) }); i >= 0 {
		return drains[i], true
	}
	return CardDrain{}, false
}

// markDrained returns a runner's cards, with a Problem for each that is drained.
func markDrained(drains []CardDrain, runner string, cards []protocol.Card) []protocol.Card {
	cards = slices.Clone(cards)
	for i, card := range cards {
		if _, drained := drainOf(drains, runner, card.ID); drained {
			cards[i].Problem = cmp.Or(card.Problem, ProblemDrained)
		}
	}
	return cards
}

func drainsOf(drains []CardDrain, runner string, cards []protocol.Card) []CardDrain {
	return lists.Filter(drains, func(d CardDrain) bool {
		return slices.ContainsFunc(cards, func(card protocol.Card) bool { return d.Has(runner, card.ID) })
	})
}

// withUnlistedDrains adds the drains of cards that no runner lists, as on a cluster, where a runner goes with its job.
func withUnlistedDrains(runners []Runner, drains []CardDrain) []Runner {
	for _, d := range drains {
		if slices.ContainsFunc(runners, func(r Runner) bool { return len(drainsOf([]CardDrain{d}, r.Name, r.Cards)) > 0 }) {
			continue
		}
		i := slices.IndexFunc(runners, func(r Runner) bool { return r.Name == d.Runner })
		if i < 0 {
			i, runners = len(runners), append(runners, Runner{Name: d.Runner})
		}
		runners[i].DrainedCards = append(runners[i].DrainedCards, d)
	}
	return runners
}

// DrainedCardsOf lists the ids of the drained cards that the runners of one name have.
func DrainedCardsOf(runners []Runner, name string) (ids []string) {
	for _, runner := range runners {
		for _, d := range runner.DrainedCards {
			if runner.Name == name {
				ids = append(ids, d.Cards...)
			}
		}
	}
	return ids
}

// withoutDrainedCards makes the drained cards unfit for the rest of this try.
func (c *claimant) withoutDrainedCards() error {
	if c.reported = c.claim.Cards; len(c.reported) == 0 {
		return nil
	}
	drains, err := cardDrains(c.tx)
	c.claim.Cards = markDrained(drains, c.claim.Runner, c.reported)
	return err
}

// recountCards corrects what is stored of the runners that have one of those cards, without waiting for their next
// claims. So whoever drains next, even in this transaction, sees the true capacity.
func recountCards(tx *store.Tx, changed ci.Machine) error {
	tx.Notify(topicCardDrains)
	tx.Notify(topicQueue)
	runners, err := tx.Runners()
	if err != nil {
		return err
	}
	for _, runner := range runners {
		report, err := decode[runnerReport](runner.Report)
		if err == nil && slices.ContainsFunc(report.Cards, func(card protocol.Card) bool { return changed.Has(runner.Name, card.ID) }) {
			err = recountCardsOf(tx, runner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func recountCardsOf(tx *store.Tx, runner store.Runner) error {
	known, stored, err := tx.LockRunner(runner.ID)
	if err != nil {
		return err
	}
	drains, drainsErr := cardDrains(tx)
	report, reportErr := decode[runnerReport](stored)
	had, equipmentErr := decode[equipment](known.Equipment)
	able, abilityErr := decode[ability](known.Ability)
	if err := errors.Join(drainsErr, reportErr, equipmentErr, abilityErr); err != nil || report.Leaving {
		return err
	}
	cards := markDrained(drains, runner.Name, report.Cards)
	_, cpu := had[""]
	// The empty ability is also that of a runner that has used its ticket, so only a claim may add to it.
	if known.Ability != encode(ability{}) {
		able.Cards = kindsOf(runner.Name, healthyCards(cards), report.Simulated)
	}
	return errors.Join(tx.SetRunnerEquipment(runner.ID, encode(equipmentOf(cards, cpu))), tx.SetRunnerAbility(runner.ID, encode(able)))
}
