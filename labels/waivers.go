package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A `merge` command goes past the blockers that there are when it is given. If GitHub
// then takes a while, any new one stops it, such as a rejection or a withdrawn signature.

// firmBlockers leaves out those that only wait for a read.
func (r *reading) firmBlockers() []Blocker {
	return without(r.obstacles(r.outline()), func(b Blocker) bool { return b.Kind == BlockedByRecheck || b.Why == whyUnread })
}

const failedSuffix = " failed"

func waiverOf(b Blocker) string {
	if b.Failed {
		return string(b.Kind) + " " + b.Subject + failedSuffix
	}
	return string(b.Kind) + " " + b.Subject
}

func (r *reading) waivers() []string { return lists.Map(r.firmBlockers(), waiverOf) }

// waives also lets the waiver of a failure cover waiting for the same thing.
func (m merge) waives(b Blocker) bool {
	return slices.Contains(m.Waived, waiverOf(b)) || slices.Contains(m.Waived, waiverOf(b)+failedSuffix)
}

// unwaivedBlocker finds one that no `merge` command goes past. A refusal or a failure explains more than what is awaited.
func (r *reading) unwaivedBlocker() (Blocker, bool) {
	blockers := r.firmBlockers()
	return lists.Find(append(lists.Filter(blockers, func(b Blocker) bool { return b.Failed }), blockers...), func(b Blocker) bool {
		awaitsCommand := b.Kind == BlockedByAdoption || b.Kind == BlockedByPolicy
		return !r.Merge.Asked.set() || !awaitsCommand && !r.Merge.waives(b)
	})
}

// followWaivers ends each step, after followQueue. A blocker that goes loses its waiver, and so stops the merge if it comes back.
func (st *step) followWaivers() {
	m := &st.Merge
	if m.Asked.set() && (m.TooSoon > 0 || m.Request != "") {
		if b, stopped := st.unwaivedBlocker(); stopped {
			st.cancelMerge(b.Why)
		}
	}
	if !m.Asked.set() {
		m.Waived = nil
	} else if st.contentCurrent() {
		m.Waived = lists.Map(lists.Filter(st.firmBlockers(), m.waives), waiverOf)
	}
}
