package triage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/queue"
)

func keysOfBoth[A, B any](a map[string]A, b map[string]B) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// reference is a number of a build. from names that, unless it is the job's baseline.
type reference struct {
	value float64
	from  string
}

// numbers returns the baseline's. A job that failed may have stopped before it measured
// them all, so older builds supply the rest, as far as one that passed. whole says that one did.
func (past precedents) numbers() (numbers map[string]reference, whole bool) {
	numbers = map[string]reference{}
	for i, p := range past {
		for name, value := range p.Results.Numbers {
			if _, found := numbers[name]; found || p.build.Confidential {
				continue
			}
			if numbers[name] = (reference{value: value}); i > 0 {
				numbers[name] = reference{value, p.build.Name}
			}
		}
		if p.Outcome == queue.OutcomePassed {
			return numbers, true
		}
	}
	return numbers, false
}

// lacksNumbers tells whether an older build might supply one of a job's numbers.
func (past precedents) lacksNumbers(job Result) bool {
	numbers, whole := past.numbers()
	return !whole && len(keysOfBoth(job.Results.Numbers, numbers)) > len(numbers)
}

// compareNumbers lists a job's numbers, and those with a threshold that only the baseline has.
func compareNumbers(here map[string]float64, past precedents, e Evidence, decides bool) (numbers []Number) {
	baseline, whole := past.numbers()
	for _, name := range keysOfBoth(here, baseline) {
		rule := e.Policy.Comparison(name)
		n := Number{Name: name, Limited: rule != nil}
		there, known := baseline[name]
		if value, ok := here[name]; ok {
			n.Value = &value
		} else if rule == nil || there.from != "" {
			continue
		}
		if known {
			n.Baseline, n.From = &there.value, there.from
		}
		n.Over = rule != nil && n.Value != nil && known && rule.Exceeded(*n.Baseline, *n.Value)
		// An outage of GitHub must not lift a threshold.
		n.Rejects = rule != nil && rule.Fail && decides && (n.Over || !known && !whole && e.Unconfirmed)
		numbers = append(numbers, n)
	}
	return numbers
}

// differences compares the machines of two GPU jobs.
func differences(here, baseline queue.Job) (found []Difference) {
	if here.Flavour == "" {
		return nil
	}
	if here.Simulated != baseline.Simulated {
		found = append(found, Difference{"simulated", strconv.FormatBool(here.Simulated), strconv.FormatBool(baseline.Simulated)})
	}
	ours, theirs := factsOf(here), factsOf(baseline)
	for _, fact := range keysOfBoth(ours, theirs) {
		if a, b := ours[fact], theirs[fact]; a != b {
			found = append(found, Difference{fact, a, b})
		}
	}
	return found
}

// factsOf describes a job's machine without the ids of its cards, which explain nothing.
func factsOf(job queue.Job) map[string]string {
	facts := map[string]string{}
	var cards []string
	for fact, value := range job.Environment {
		if strings.HasPrefix(fact, "card ") {
			cards = append(cards, value)
		} else {
			facts[fact] = value
		}
	}
	slices.Sort(cards)
	facts["cards"] = strings.Join(cards, "; ")
	return facts
}
