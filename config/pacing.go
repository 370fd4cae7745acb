package config

import "github.com/pleasetest/pleasetest/internal/yamlfile"

var (
	// GitHub allows 80 pieces of new content a minute and 500 an hour.
	defaultContentRate = Rate{PerMinute: 70, PerHour: 450}
	// It allows 180 writes of any kind a minute, and 5,000 requests an hour.
	defaultOtherRate = Rate{PerMinute: 120, PerHour: 4000}
)

// Rate is a budget of writes.
type Rate struct{ PerMinute, PerHour int }

// Pacing keeps one installation's writes under GitHub's limits.
type Pacing struct {
	// PerMinute and PerHour are the budget for new content, and for all writes while there is one budget.
	PerMinute int
	PerHour   int
	// Other is the budget for other writes. It is zero if the file sets one budget.
	Other Rate
}

// Content returns PerMinute and PerHour.
func (p Pacing) Content() Rate { return Rate{p.PerMinute, p.PerHour} }

// OneBudget tells whether the file has all writes share one budget.
func (p Pacing) OneBudget() bool { return p.Other == Rate{} }

type rawPacing struct {
	Content   yamlfile.Value[rawRate] `yaml:"content" doc:"The budget for new comments, new issues and merges."`
	Other     yamlfile.Value[rawRate] `yaml:"other" doc:"The budget for labels, reactions, checks, edits and all other writes."`
	PerMinute number                  `yaml:"per_minute" doc:"Writes of all kinds in a minute: one budget in place of those two."`
	PerHour   number                  `yaml:"per_hour" doc:"Writes of all kinds in an hour: one budget in place of those two."`
}

type rawRate struct {
	PerMinute number `yaml:"per_minute" doc:"Writes in a minute."`
	PerHour   number `yaml:"per_hour" doc:"Writes in an hour."`
}

func (l *loader) pacing(raw rawPacing) Pacing {
	if !raw.PerMinute.Set && !raw.PerHour.Set {
		content := l.rate(raw.Content.V, defaultContentRate)
		return Pacing{PerMinute: content.PerMinute, PerHour: content.PerHour, Other: l.rate(raw.Other.V, defaultOtherRate)}
	}
	for _, budget := range []yamlfile.Value[rawRate]{raw.Content, raw.Other} {
		if budget.Set {
			l.Add(budget.Pos, "pacing.per_minute and pacing.per_hour set one budget for all writes, so this one would not count",
				"keep either those, or content and other")
		}
	}
	all := l.rate(rawRate{raw.PerMinute, raw.PerHour}, defaultContentRate)
	return Pacing{PerMinute: all.PerMinute, PerHour: all.PerHour}
}

func (l *loader) rate(raw rawRate, fallback Rate) Rate {
	return Rate{PerMinute: l.atLeast(1, raw.PerMinute, fallback.PerMinute), PerHour: l.atLeast(1, raw.PerHour, fallback.PerHour)}
}
