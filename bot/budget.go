package bot

import (
	"context"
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

// reserve takes writes from the installation's budget.
func (s *sender) reserve(ctx context.Context, writes int) error {
	return s.holding(ctx, func(tx *store.Tx) error { return s.spend(tx, writes) })
}

// holding commits some work with the renewal of the claim that precedes a write.
func (s *sender) holding(ctx context.Context, work func(*store.Tx) error) error {
	s.renewedAt = time.Now()
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Renew(s.claim, s.lease()); err != nil {
			return err
		}
		return work(tx)
	})
}

// spend waits only for the first write: a full budget frees one at a time, so room for two might never come.
func (s *sender) spend(tx *store.Tx, writes int) error {
	if s.options.Unpaced {
		return tx.MarkTried(s.owed)
	}
	write := s.owed
	if write.Kind == writeVeto && write.Tried && s.claim.Failures >= failuresToYield {
		write.Priority = store.Ordinary
	}
	limits := allowances(s.config.Load().Pacing, write)
	for range writes {
		until, err := tx.SpendWrite(s.repo.InstallationID, limits...)
		if err != nil {
			return err
		}
		if !until.IsZero() {
			return errPaced{until}
		}
		limits = nil
	}
	if err := s.awaitMergeTurn(tx); err != nil {
		return err
	}
	return tx.MarkTried(s.owed)
}

// allowances keep part of the budget for what matters more. The windows are a
// little long, because a write reaches GitHub some time after it is counted.
func allowances(pacing config.Pacing, write store.Write) []store.Allowance {
	// A budget of one cannot be divided, so there a veto goes first by finding room a second sooner.
	later := time.Second
	if write.Kind == writeVeto {
		later = 0
	}
	return []store.Allowance{
		{Writes: share(pacing.PerMinute, vetoesOfMinute, write), Window: time.Minute + time.Second + later},
		{Writes: share(pacing.PerHour, vetoesOfHour, write), Window: time.Hour + sendTimeout + later},
	}
}

// share is how far a write may fill a limit of which a percentage is kept for vetoes.
func share(limit, percent int, write store.Write) int {
	// A small limit still keeps a write for each of these: a merge's second, which does not wait, and either priority of veto.
	kept := max(limit*percent/100, min(3, (limit+1)/2))
	switch {
	case write.Kind == writeVeto && write.Priority == store.Essential:
		return limit
	case write.Kind == writeVeto:
		return limit - (kept-1)/2
	}
	return (limit - kept) * map[store.Priority]int{store.Essential: 100, store.Ordinary: 85, store.Cosmetic: 55}[write.Priority] / 100
}
