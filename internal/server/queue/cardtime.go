package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// busyShareDays is how many days BusyShares looks back, today included.
const busyShareDays = 7

// countCardTime adds what is new in the claim's totals, so a claim that is repeated, late or lost changes no sum.
// On PostgreSQL it locks a row that all runners of a flavour need, so it comes last in its transaction.
func (c *claimant) countCardTime() error {
	if len(c.claim.CardTime) == 0 {
		return nil
	}
	stored, err := c.tx.SessionCardTime(c.runnerID, c.claim.Session)
	if err != nil {
		return err
	}
	counted, err := decode[map[string]protocol.CardTime](stored)
	if err != nil {
		return err
	}
	totals := map[string]protocol.CardTime{}
	for _, card := range c.claim.Cards {
		old, reported := counted[card.Flavour], c.claim.CardTime[card.Flavour]
		totals[card.Flavour] = protocol.CardTime{Present: max(old.Present, reported.Present), Busy: max(old.Busy, min(reported.Busy, reported.Present))}
	}
	if maps.Equal(totals, counted) {
		return nil
	}
	for _, flavour := range slices.Sorted(maps.Keys(totals)) {
		old, total := counted[flavour], totals[flavour]
		if total == old {
			continue
		}
		added := store.CardTime{
			Flavour: flavourKey(flavour),
			Present: time.Duration(total.Present - old.Present).Milliseconds(), Busy: time.Duration(total.Busy - old.Busy).Milliseconds(),
		}
		// The runner counts its drained cards too. One that is still finishing a job is there for as long as that runs.
		if usable, fit := countFit(c.claim.Cards, flavour), countFit(c.reported, flavour); usable < fit {
			added.Present = max(added.Present/fit*usable, added.Busy)
		}
		if err := c.tx.AddCardTime(added); err != nil {
			return err
		}
	}
	// A flavour that the runner has no longer may come back.
	for flavour, old := range counted {
		if _, listed := totals[flavour]; !listed {
			totals[flavour] = old
		}
	}
	return c.tx.SetSessionCardTime(c.runnerID, c.claim.Session, encode(totals))
}

func countFit(cards []protocol.Card, flavour string) (count int64) {
	for _, card := range cards {
		if card.Flavour == flavour && card.Problem == "" {
			count++
		}
	}
	return count
}

// BusyShares is, for each flavour with cards in the last week, the share of their time in which they ran scripts.
func (q *Queue) BusyShares(tx *store.Tx) (map[string]float64, error) {
	times, err := tx.CardTimeSince(tx.Now().AddDate(0, 0, 1-busyShareDays))
	shares := map[string]float64{}
	for _, t := range times {
		if t.Present > 0 {
			shares[t.Flavour] = min(float64(t.Busy)/float64(t.Present), 1)
		}
	}
	return shares, err
}
