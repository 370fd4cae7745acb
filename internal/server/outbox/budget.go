package outbox

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// The shares of a budget that only vetoes may spend, in percent.
const (
	vetoesOfMinute = 20
	vetoesOfHour   = 10
)

// How far each priority may fill the rest, in percent. One budget is soon spent, so it keeps more for what matters most.
var (
	fillsOfTwo = map[store.Priority]int{store.Essential: 100, store.Ordinary: 95, store.Cosmetic: 85, store.Bulk: 70}
	fillsOfOne = map[store.Priority]int{store.Essential: 100, store.Ordinary: 85, store.Cosmetic: 55, store.Bulk: 25}
)

// How much of one of two budgets the writes that come by the hundred may take together, in percent.
const (
	bulkShare       = 25
	bulkVetoesShare = 55
)

// leftOfRequests is how much of GitHub's hourly limit on requests each priority leaves to reads and to vetoes, in percent.
var leftOfRequests = map[store.Priority]int{store.Essential: 1, store.Ordinary: 2, store.Cosmetic: 5, store.Bulk: 20}

// mostWrites is as good as no limit, and leaves room to work out percentages.
const mostWrites = 10_000_000

// failuresToYield is how often a veto may fail before its tries leave budget for other vetoes.
const failuresToYield = 3

// bulkPause is the least wait of a bulk write. Without it hundreds of threads would wake for each write's worth of room.
const bulkPause = 30 * time.Second

// pacedError stops a sender until the write budget has room again.
type pacedError struct{ until time.Time }

func (e pacedError) Error() string {
	return "the write budget is spent until " + e.until.Format(time.RFC3339)
}

// contentPacedError is a pacedError after which there may still be room for other writes.
type contentPacedError struct{ pacedError }

func (e contentPacedError) Unwrap() error { return e.pacedError }

// cost is what a call counts as.
type cost struct {
	content, other int
	// room is for how many writes a budget must have room.
	room int
}

var (
	contentCost = cost{content: 1, room: 1}
	otherCost   = cost{other: 1, room: 1}
	// A merge waits only for one write: a full budget frees one at a time, so room for two might never come.
	mergeCost = cost{content: 1, other: 1, room: 1}
	// Nothing says that GitHub counts a batch of two mutations once.
	swapCost = cost{other: 2, room: 2}
)

// spend counts a call against the budgets and marks the write as tried, or returns a pacedError.
func (s *Sender) spend(tx *store.Tx, c cost) error {
	if s.outbox.Unpaced {
		return tx.MarkTried(s.write)
	}
	write, installation := s.write, s.Repo.InstallationID
	if write.Kind == store.WriteVeto && write.Tried && s.Claim.Failures >= failuresToYield {
		write.Priority = store.Ordinary
	}
	tx.LockWrites(installation)
	if err := s.checkRoom(tx, write, c); err != nil {
		return err
	}
	for budget, writes := range map[store.Tally]int{store.ContentWrites: c.content, store.OtherWrites: c.other} {
		tallies := []store.Tally{store.AllWrites, budget}
		if comesInBulk(write) {
			tallies = append(tallies, bulkTallies[budget])
		}
		for range writes {
			if err := tx.CountWrite(installation, tallies...); err != nil {
				return err
			}
		}
	}
	if err := s.takeMergeSlot(tx); err != nil {
		return err
	}
	return tx.MarkTried(s.write)
}

func (s *Sender) checkRoom(tx *store.Tx, write store.Write, c cost) error {
	if wait := s.waitForRequests(write); wait > 0 {
		return pacedError{retryAt(tx, write, tx.Now().Add(wait))}
	}
	pacing := s.outbox.Config().Pacing
	fallenUntil, err := tx.OneBudgetUntil(s.Repo.InstallationID)
	if err != nil {
		return err
	}
	check := func(budget store.Tally, rate config.Rate) error {
		until, err := s.roomAt(tx, allowances(budget, rate, write), c.room)
		if err != nil || until.IsZero() {
			return err
		}
		if until = retryAt(tx, write, until); budget == store.ContentWrites {
			return contentPacedError{pacedError{until}}
		}
		return pacedError{until}
	}
	// What was sent before a fall-back may fill the one budget, reserve and all. A person's veto does not wait for that.
	urgent := write.Kind == store.WriteVeto && write.Priority == store.Essential
	if pacing.OneBudget() || fallenUntil.After(tx.Now()) && !urgent {
		return check(store.AllWrites, pacing.Content())
	}
	if c.content > 0 {
		if err := check(store.ContentWrites, pacing.Content()); err != nil || c.other == 0 {
			return err
		}
	}
	return check(store.OtherWrites, pacing.Other)
}

func retryAt(tx *store.Tx, write store.Write, roomAt time.Time) time.Time {
	if soonest := tx.Now().Add(bulkPause); write.Priority == store.Bulk && roomAt.Before(soonest) {
		return soonest
	}
	return roomAt
}

// roomAt is when there is room for some writes, or the zero time if there is now.
func (s *Sender) roomAt(tx *store.Tx, limits []store.Allowance, writes int) (time.Time, error) {
	for i, limit := range limits {
		if limit.Writes < writes && writes > 1 {
			return tx.Now().Add(limit.Window), nil
		}
		limits[i].Writes -= writes - 1
	}
	return tx.RoomAt(s.Repo.InstallationID, limits...)
}

// waitForRequests goes by GitHub's own count of requests, which has the reads and the other replicas in it.
func (s *Sender) waitForRequests(write store.Write) time.Duration {
	requests := s.Client.Budget()
	now, left := s.outbox.Now(), leftOfRequests[write.Priority]
	switch {
	case write.Kind == store.WriteVeto:
		return 0
	case requests.Remaining*100 < requests.Limit*left:
		return min(requests.Reset.Sub(now), time.Hour)
	case write.Priority == store.Bulk:
		// What they took early in a busy hour would be missing at its end.
		return requests.Ahead(100-left, now)
	}
	return 0
}

var bulkTallies = map[store.Tally]store.Tally{store.ContentWrites: store.BulkContentWrites, store.OtherWrites: store.BulkOtherWrites}

func comesInBulk(write store.Write) bool {
	return write.Priority == store.Bulk || write.Kind == store.WriteVeto && write.Priority != store.Essential
}

// allowances keep part of a budget for what matters more. The windows are a
// little long, because a write reaches GitHub some time after it is counted.
func allowances(budget store.Tally, rate config.Rate, write store.Write) []store.Allowance {
	rate = config.Rate{PerMinute: min(rate.PerMinute, mostWrites), PerHour: min(rate.PerHour, mostWrites)}
	// A budget of one cannot be divided, so there a veto goes first by finding room a second sooner.
	later, ofBulk := time.Second, bulkShare
	if write.Kind == store.WriteVeto {
		later, ofBulk = 0, bulkVetoesShare
	}
	fills := fillsOfTwo
	if budget == store.AllWrites {
		fills = fillsOfOne
	}
	minute, hour := time.Minute+time.Second+later, time.Hour+SendTimeout+later
	limits := []store.Allowance{
		{Tally: budget, Writes: share(rate.PerMinute, vetoesOfMinute, write, fills), Window: minute},
		{Tally: budget, Writes: share(rate.PerHour, vetoesOfHour, write, fills), Window: hour},
	}
	if bulk, counted := bulkTallies[budget]; counted && comesInBulk(write) {
		limits = append(limits,
			store.Allowance{Tally: bulk, Writes: rate.PerMinute * ofBulk / 100, Window: minute},
			store.Allowance{Tally: bulk, Writes: rate.PerHour * ofBulk / 100, Window: hour})
	}
	return limits
}

// share is how far a write may fill a limit of which a percentage is kept for vetoes.
func share(limit, percent int, write store.Write, fills map[store.Priority]int) int {
	// A small limit still keeps a write for each of these: a merge's second, which does not wait, and either priority of veto.
	kept := max(limit*percent/100, min(3, (limit+1)/2))
	switch {
	case write.Kind == store.WriteVeto && write.Priority == store.Essential:
		return limit
	case write.Kind == store.WriteVeto:
		return limit - (kept-1)/2
	}
	return (limit - kept) * fills[write.Priority] / 100
}
