package outbox

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// The shares of the budget that only vetoes may spend, in percent.
const (
	vetoesOfMinute = 20
	vetoesOfHour   = 10
)

// failuresToYield is how often a veto may fail before its tries leave budget for other vetoes.
const failuresToYield = 3

// pacedError stops a sender until the write budget has room again.
type pacedError struct{ until time.Time }

func (e pacedError) Error() string {
	return "the write budget is spent until " + e.until.Format(time.RFC3339)
}

// spend waits only for the first write: a full budget frees one at a time, so room for two might never come.
func (s *Sender) spend(tx *store.Tx, writes int) error {
	if s.outbox.Unpaced {
		return tx.MarkTried(s.write)
	}
	write := s.write
	if write.Kind == store.WriteVeto && write.Tried && s.Claim.Failures >= failuresToYield {
		write.Priority = store.Ordinary
	}
	limits := allowances(s.outbox.Config().Pacing, write)
	for range writes {
		until, err := tx.SpendWrite(s.Repo.InstallationID, limits...)
		if err != nil {
			return err
		}
		if !until.IsZero() {
			return pacedError{until}
		}
		limits = nil
	}
	if err := s.takeMergeSlot(tx); err != nil {
		return err
	}
	return tx.MarkTried(s.write)
}

// allowances keep part of the budget for what matters more. The windows are a
// little long, because a write reaches GitHub some time after it is counted.
func allowances(pacing config.Pacing, write store.Write) []store.Allowance {
	// A budget of one cannot be divided, so there a veto goes first by finding room a second sooner.
	later := time.Second
	if write.Kind == store.WriteVeto {
		later = 0
	}
	return []store.Allowance{
		{Writes: share(pacing.PerMinute, vetoesOfMinute, write), Window: time.Minute + time.Second + later},
		{Writes: share(pacing.PerHour, vetoesOfHour, write), Window: time.Hour + SendTimeout + later},
	}
}

// share is how far a write may fill a limit of which a percentage is kept for vetoes.
func share(limit, percent int, write store.Write) int {
	// A small limit still keeps a write for each of these: a merge's second, which does not wait, and either priority of veto.
	kept := max(limit*percent/100, min(3, (limit+1)/2))
	switch {
	case write.Kind == store.WriteVeto && write.Priority == store.Essential:
		return limit
	case write.Kind == store.WriteVeto:
		return limit - (kept-1)/2
	}
	return (limit - kept) * map[store.Priority]int{store.Essential: 100, store.Ordinary: 85, store.Cosmetic: 55}[write.Priority] / 100
}
