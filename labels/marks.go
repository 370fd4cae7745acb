package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

func (j *judging) addMark(label string) {
	m := j.Marks[label]
	if m.Flag = m.Flag.add(j.stamp()); m.Flag.isSet() {
		m.Hidden = stamp{}
	}
	j.Marks[label] = m
}

func (j *judging) clearMark(label string) {
	m := j.Marks[label]
	m.Flag = m.Flag.clear(j.stamp())
	j.Marks[label] = m
}

func (j *judging) setTypes() *outcome {
	for _, change := range j.command.Types {
		if !change.Remove {
			j.replaceExclusiveTypes(change.Label)
			j.addMark(change.Label)
			continue
		}
		j.clearMark(change.Label)
		if m := j.Marks[change.Label]; !m.Flag.isSet() {
			m.Hidden = m.Flag.Cleared
			j.Marks[change.Label] = m
		}
	}
	return done()
}

func (j *judging) replaceExclusiveTypes(label string) {
	if !slices.ContainsFunc(j.policy.Types, func(t config.TypeLabel) bool { return t.Exclusive && t.Label == label }) {
		return
	}
	for _, t := range j.policy.Types {
		if t.Exclusive && t.Label != label {
			j.clearMark(t.Label)
		}
	}
}

func (j *judging) urgent() *outcome {
	j.addMark(labelUrgent)
	return done()
}

func (j *judging) backport() *outcome {
	found, stop := j.lookUp([]ref{ref(j.command.Original)})
	if stop != nil {
		return stop
	}
	j.remember(found)
	asks := append(slices.Clone(j.Backport.Asks), backportAsk{Stamp: j.stamp(), Original: found[0].Ref})
	slices.SortStableFunc(asks, func(a, b backportAsk) int { return a.Stamp.compare(b.Stamp) })
	// Only comments that name the same original can stand in for the newest one.
	newest := asks[len(asks)-1]
	if !newest.Stamp.before(j.Backport.Stamp) {
		asks = without(asks, func(ask backportAsk) bool { return ask.Original != newest.Original })
		j.Backport = backport{Stamp: newest.Stamp, Asks: asks[max(0, len(asks)-maxSetters):]}
	}
	return done()
}

// original returns the pull request of which this one is a backport.
func (r *reading) original() (ref, bool) {
	if len(r.Backport.Asks) == 0 {
		return ref{}, false
	}
	return r.Backport.Asks[len(r.Backport.Asks)-1].Original, true
}
