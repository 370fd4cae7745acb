package triage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

func keysOfBoth[A, B any](a map[string]A, b map[string]B) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// reference is a number of a build. from names that, unless it is the job's baseline.
type reference struct {
	value        float64
	from         string
	confidential bool
}

// numbers returns the baseline's. A job that failed may have stopped before it measured
// them all, so older builds supply the rest, as far as one that passed. whole says that one did.
func (past pastResults) numbers() (numbers map[string]reference, whole bool) {
	numbers = map[string]reference{}
	for i, p := range past {
		for name, value := range p.Results.Numbers {
			if _, found := numbers[name]; found {
				continue
			}
			there := reference{value: value, confidential: p.build.Confidential}
			if i > 0 {
				there.from = p.build.Name
			}
			numbers[name] = there
		}
		if p.Outcome == ci.OutcomePassed {
			return numbers, true
		}
	}
	return numbers, false
}

// lacksNumbers tells whether an older build might supply one of a job's numbers or, if some are required, one that it left out.
func (past pastResults) lacksNumbers(job Result, required bool) bool {
	numbers, whole := past.numbers()
	return !whole && (required && job.Outcome == ci.OutcomePassed || len(keysOfBoth(job.Results.Numbers, numbers)) > len(numbers))
}

// compareNumbers lists a job's numbers, and those with a threshold that only the baseline has.
func compareNumbers(job Result, past pastResults, e Evidence, decides bool) (numbers []Number) {
	here, passed := job.Results.Numbers, job.Outcome == ci.OutcomePassed
	baseline, whole := past.numbers()
	for _, name := range keysOfBoth(here, baseline) {
		rule := e.Policy.Comparison(name)
		n := Number{Name: name, Limited: rule != nil}
		there, known := baseline[name]
		if value, ok := here[name]; ok {
			n.Value = &value
		} else if !there.isMissed(name, rule, passed) {
			continue
		}
		if known {
			n.From, n.Confidential = there.from, there.confidential
		}
		if known && !there.confidential {
			n.Baseline = &there.value
		}
		n.Over = rule != nil && n.Value != nil && known && rule.Exceeded(there.value, *n.Value)
		// Neither a number that is left out nor an outage of GitHub may lift a threshold.
		n.Rejects = rule != nil && rule.Fail && decides && (n.Over || n.Value == nil && passed || !known && !whole && e.Unconfirmed)
		numbers = append(numbers, n)
	}
	return numbers
}

// isMissed tells whether it counts that a job lacks this number. A failed job may stop where its baseline did,
// and a name that only a confidential build gives may be that of private code, which the job does not have.
func (r reference) isMissed(name string, rule *config.Comparison, passed bool) bool {
	return rule != nil && (r.from == "" || passed && rule.Fail) && (!r.confidential || rule.SpellsOut(name))
}

// differences compares the machines of two GPU jobs.
func differences(here, baseline ci.Job) []Difference {
	if !here.UsesGPU() {
		return nil
	}
	return MachineDifferences(here, baseline)
}

// MachineDifferences compares the machines of any two jobs.
func MachineDifferences(here, baseline ci.Job) (found []Difference) {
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
func factsOf(job ci.Job) map[string]string {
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
