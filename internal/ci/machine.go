package ci

import (
	"slices"
	"strings"
	"time"
)

// Machine is where an attempt ran: a runner and, for a GPU job, some of its cards. Its JSON form is stored data.
type Machine struct {
	Runner string   `json:"runner"`
	Cards  []string `json:"cards,omitempty"`
}

// Machine is that of the job's latest attempt.
func (j Job) Machine() Machine { return Machine{j.Runner, j.Cards} }

// CardTime is what the latest attempt of a job that has ended took, added up over its cards.
func (j Job) CardTime() time.Duration {
	if j.StartedAt.IsZero() {
		return 0
	}
	return j.EndedAt.Sub(j.StartedAt) * time.Duration(len(j.Cards))
}

// IsZero tells whether it names none.
func (m Machine) IsZero() bool { return m.Runner == "" }

// Has tells whether a runner's card is one of the machine's. A UUID names a card whichever runner has it, as on a cluster.
func (m Machine) Has(runner, card string) bool {
	isUUID := strings.HasPrefix(card, "GPU-") || strings.HasPrefix(card, "MIG-")
	return (isUUID || m.Runner == runner) && slices.Contains(m.Cards, card)
}

// Overlaps tells whether two attempts had a card in common or, without cards, their runner.
func (m Machine) Overlaps(other Machine) bool {
	if len(m.Cards) == 0 {
		return m.Runner == other.Runner
	}
	return slices.ContainsFunc(other.Cards, func(card string) bool { return m.Has(other.Runner, card) })
}
