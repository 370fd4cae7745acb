package triage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/queue"
)

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// compareNumbers lists a job's numbers, and those with a threshold that only the baseline has.
func compareNumbers(here, baseline map[string]float64, policy *config.Repository, decides bool) (numbers []Number) {
	for _, name := range keysOfBoth(here, baseline) {
		rule := policy.Comparison(name)
		n := Number{Name: name, Limited: rule != nil}
		if value, ok := here[name]; ok {
			n.Value = &value
		} else if rule == nil {
			continue
		}
		if value, ok := baseline[name]; ok {
			n.Baseline = &value
		}
		n.Over = rule != nil && n.Value != nil && n.Baseline != nil && rule.Exceeded(*n.Baseline, *n.Value)
		n.Rejects = n.Over && rule.Fail && decides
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
