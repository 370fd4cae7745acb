package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A `merge` command goes past the blockers that there are when GitHub is first asked. If the merge
// then takes a while, any new one stops it, such as a rejection or a withdrawn signature.

// firmBlockers leaves out those that only wait for a read.
func (r *reading) firmBlockers() []Blocker {
	return without(r.obstacles(r.outline()), func(b Blocker) bool { return b.Kind == BlockedByRecheck || b.Why == whyUnread })
}

func waiverOf(b Blocker) string {
	if b.Failed {
		return string(b.Kind) + " " + b.Subject + " failed"
	}
	return string(b.Kind) + " " + b.Subject
}

func (r *reading) waivers() []string { return lists.Map(r.firmBlockers(), waiverOf) }

// unwaivedBlocker finds one that no `merge` command goes past. To waive a failure also waives waiting for the same thing.
func (r *reading) unwaivedBlocker() (Blocker, bool) {
	return lists.Find(r.firmBlockers(), func(b Blocker) bool {
		failed := b
		failed.Failed = true
		return !r.Merge.Asked.set() || !slices.Contains(r.Merge.Waived, waiverOf(b)) && !slices.Contains(r.Merge.Waived, waiverOf(failed))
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
		m.Waived = st.waivers()
	}
}
