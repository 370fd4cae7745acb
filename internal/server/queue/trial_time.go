package queue

import (
	"cmp"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// budgetPeriod is the time that a budget is for.
	budgetPeriod = 24 * time.Hour
	// longestTrial is more than one waits and runs under ordinary limits.
	longestTrial = 7 * 24 * time.Hour
)

// TrialBudget is the card time of one flavour that investigations may have in 24 hours, and what they have had.
type TrialBudget struct {
	Limit time.Duration
	// Used is what their jobs have taken, and Reserved what the unfinished ones probably still will.
	Used, Reserved time.Duration
}

// Allows tells whether there is room for more.
func (b TrialBudget) Allows(more time.Duration) bool { return b.Used+b.Reserved+more <= b.Limit }

// TrialBudgets are by flavour, in lower case.
type TrialBudgets struct {
	Flavours map[string]TrialBudget
	least    time.Duration
}

// Of returns the budget of any flavour.
func (b TrialBudgets) Of(flavour string) TrialBudget {
	return cmp.Or(b.Flavours[flavourKey(flavour)], TrialBudget{Limit: b.least})
}

// TrialBudgets has each flavour that is configured, or has had cards.
func (q *Queue) TrialBudgets(tx *store.Tx) (TrialBudgets, error) {
	cfg := q.config()
	budgets := TrialBudgets{Flavours: map[string]TrialBudget{}, least: cfg.Investigations.Budget(0)}
	present, err := presentTime(tx)
	for _, flavour := range cfg.GPUs.Flavours {
		budgets.Flavours[flavourKey(flavour.Name)] = budgets.Of(flavour.Name)
	}
	for flavour, time := range present {
		budgets.Flavours[flavour] = TrialBudget{Limit: cfg.Investigations.Budget(time)}
	}
	if err != nil {
		return budgets, err
	}
	attempts, err := tx.TrialAttemptsSince(tx.Now().Add(-longestTrial))
	reserved := map[int64]store.TrialAttempt{}
	for _, a := range attempts {
		cards, decodeErr := decode[[]string](a.Cards)
		err = cmp.Or(err, decodeErr)
		end := cmp.Or(a.EndedAt, tx.Now())
		used := time.Duration(len(cards)) * max(min(end.Sub(a.StartedAt), end.Sub(tx.Now().Add(-budgetPeriod))), 0)
		b := budgets.Of(a.Flavour)
		b.Used += used
		budgets.Flavours[a.Flavour] = b
		if a.Unfinished {
			a.ExpectedTime = cmp.Or(reserved[a.RunID], a).ExpectedTime - used.Milliseconds()
			reserved[a.RunID] = a
		}
	}
	for _, a := range reserved {
		b := budgets.Of(a.Flavour)
		b.Reserved += time.Duration(max(a.ExpectedTime, 0)) * time.Millisecond
		budgets.Flavours[a.Flavour] = b
	}
	return budgets, err
}

// presentTime is how long each flavour's cards were there in the last 24 hours. Yesterday's is taken as spread evenly.
func presentTime(tx *store.Tx) (map[string]time.Duration, error) {
	now := tx.Now()
	today, todayErr := tx.CardTimeSince(now)
	both, bothErr := tx.CardTimeSince(now.Add(-budgetPeriod))
	passed := float64(now.Sub(now.Truncate(budgetPeriod))) / float64(budgetPeriod)
	present := map[string]time.Duration{}
	for _, t := range both {
		present[t.Flavour] = time.Duration((1-passed)*float64(t.Present)) * time.Millisecond
	}
	for _, t := range today {
		present[t.Flavour] += time.Duration(passed*float64(t.Present)) * time.Millisecond
	}
	return present, cmp.Or(todayErr, bothErr)
}
