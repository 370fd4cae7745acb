package config

import (
	"math"
	"regexp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// LogPatterns add to the lines that are recognised in a job's output. Each is a Go
// regular expression that may match anywhere in a line.
type LogPatterns struct {
	// Failed, Passed and Skipped name a test in their group "test".
	Failed, Passed, Skipped []string
	// Headlines are shown in preference to other errors, and Noise never is.
	Headlines, Noise []string
}

// Comparison says how far some of the numbers that jobs leave may move from the baseline's.
type Comparison struct {
	// increase and decrease are nil where any move that way is fine.
	increase, decrease *threshold
	// Mention are told of a move past a threshold.
	Mention People
	// Fail makes such a move fail the run, and so does a number that the baseline has and a passed job lacks.
	Fail bool

	// names match whole names. Unlike in a path, "*" does not stop at "/".
	names []*regexp.Regexp
}

// threshold is the largest move that is fine.
type threshold struct {
	amount float64
	// percent makes amount a share of the baseline's value.
	percent bool
}

// Comparison returns the first comparison that takes a number of that name, or nil.
func (r *Repository) Comparison(number string) *Comparison {
	comparison, _ := lists.Find(r.Comparisons, func(c *Comparison) bool {
		return slices.ContainsFunc(c.names, func(glob *regexp.Regexp) bool { return glob.MatchString(number) })
	})
	return comparison
}

// SpellsOut tells whether the comparison has a number's whole name, with no "*".
func (c *Comparison) SpellsOut(number string) bool {
	return slices.ContainsFunc(c.names, func(glob *regexp.Regexp) bool { return glob.String() == "^"+regexp.QuoteMeta(number)+"$" })
}

// Exceeded tells whether a value lies past a threshold from the baseline's.
func (c *Comparison) Exceeded(baseline, value float64) bool {
	threshold := c.increase
	if value < baseline {
		threshold = c.decrease
	}
	if threshold == nil {
		return false
	}
	limit := threshold.amount
	if threshold.percent {
		limit *= math.Abs(baseline) / 100
	}
	// Decimal numbers that differ by just the threshold must not pass it by rounding.
	const slack = 1e-12
	return math.Abs(value-baseline) > limit+slack*math.Abs(baseline)
}

// IBFailure is the reason for overriding failures that the integration build has too.
const IBFailure = "ib-failure"
