package queue

import (
	"cmp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// equipment is what a runner has of each flavour, with "" for jobs without a card.
// Like runners have the same, so the database can count a fleet. Its JSON form is stored data.
type equipment map[string]cardCount

// cardCount is the healthy and the unfit cards. It has no keys, so that only flavours are keys in an equipment's text.
type cardCount [2]int

func equipmentOf(cards []protocol.Card, cpu bool) equipment {
	e := equipment{}
	if cpu {
		e[""] = cardCount{}
	}
	for _, card := range cards {
		flavour := strings.ToLower(card.Flavour)
		count := e[flavour]
		if card.Problem == "" {
			count[0]++
		} else {
			count[1]++
		}
		if flavour != "" {
			e[flavour] = count
		}
	}
	return e
}

// Capacity is what the live runners that are not drained have of one flavour. A drained card counts as unfit.
type Capacity struct{ Runners, Cards, UnfitCards int }

// Capacities are by flavour, with "" for jobs without a card.
func (q *Queue) Capacities(tx *store.Tx) (map[string]Capacity, error) {
	groups, err := tx.EquipmentSeenSince(tx.Now().Add(-liveFor))
	if err != nil {
		return nil, err
	}
	capacities := map[string]Capacity{}
	for text, runners := range groups {
		each, err := decode[equipment](text)
		if err != nil {
			return nil, err
		}
		for flavour, cards := range each {
			c := capacities[flavour]
			capacities[flavour] = Capacity{c.Runners + runners, c.Cards + runners*cards[0], c.UnfitCards + runners*cards[1]}
		}
	}
	return capacities, nil
}

// SomeRunners is a page of the runners, the live ones first. If flavour is not nil, they are those that have it.
func (q *Queue) SomeRunners(tx *store.Tx, flavour *string, skip, limit int) ([]Runner, error) {
	key := ""
	if flavour != nil {
		key = encode(*flavour) + ":"
	}
	rows, rowsErr := tx.SomeRunners(key, tx.Now().Add(-liveFor), skip, limit)
	drains, drainsErr := cardDrains(tx)
	return store.Convert(rows, cmp.Or(rowsErr, drainsErr), func(row store.Runner) (Runner, error) { return describeRunner(tx, row, drains) })
}
