package config

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// Investigations limits the runs that the bot starts to learn whose fault a failure is. The zero value starts none.
type Investigations struct {
	Enabled bool
	// Share of a flavour's card time may go to them in any 24 hours, and at least MinBudget.
	Share     float64
	MinBudget time.Duration
}

// Budget is what they may use in 24 hours of a flavour whose cards were there for that long in all.
func (i Investigations) Budget(present time.Duration) time.Duration {
	return max(i.MinBudget, time.Duration(i.Share*float64(present)))
}

// Repeatable tells whether the bot may run the stage unasked. One with secrets may publish something.
func (s *Stage) Repeatable() bool {
	if s.Investigate != nil {
		return *s.Investigate
	}
	return len(s.Secrets) == 0
}

// MaxRetries bounds a stage's Retries.
const MaxRetries = 5

type rawInvestigations struct {
	Enabled   toggle   `yaml:"enabled,short" doc:"The bot runs what has newly failed again, to learn whose fault it is."`
	Budget    text     `yaml:"budget" doc:"The share of each flavour's card time that this may take in 24 hours, such as 25%."`
	MinBudget duration `yaml:"min_budget" doc:"The card time that it may take of each flavour in 24 hours, whatever that share comes to."`
}

func (l *loader) investigations(raw yamlfile.Value[rawInvestigations]) Investigations {
	i := Investigations{Enabled: raw.V.Enabled.Or(true), Share: 0.25, MinBudget: l.timeLimit(raw.V.MinBudget, 2*time.Hour)}
	if written := raw.V.Budget; written.Set {
		share := parseThreshold(written.V)
		if share == nil || !share.percent || share.amount > 100 {
			l.Add(written.Pos, quote(written.V)+" is not a share", "write it from 0% to 100%, as in 25%")
			return i
		}
		i.Share = share.amount / 100
	}
	return i
}

func (l *loader) retries(n number) int {
	if n.V > MaxRetries {
		l.Add(n.Pos, fmt.Sprintf("%d retries are too many", n.V), fmt.Sprintf("use %d or fewer, or quarantine the test that needs them", MaxRetries))
	}
	return l.atLeast(0, n, 0)
}
