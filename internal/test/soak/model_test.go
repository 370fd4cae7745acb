package soak

import (
	"maps"
	"slices"
)

// model is docs/using/merging.md for this configuration: what accepted acts come to, in the order written.
type model struct {
	head   string
	broken bool
	// signatures holds "pending", "approved" or "rejected" for each category that owns a changed file.
	signatures map[string]string
	holds      map[string]bool
	// request is the workflow of the test request that counts for the head, if any.
	request                  string
	assigned, urgent, bugFix bool
	// uncovered is set once the request's run lacks a required stage.
	uncovered bool
}

func newModel() *model { return &model{signatures: map[string]string{}, holds: map[string]bool{}} }

func (m *model) apply(a act) {
	switch a.verb {
	case push:
		m.head, m.request, m.signatures[a.category] = a.head, "", "pending"
		if a.category == "core" {
			m.broken = a.broken
		}
	case approve:
		m.signatures[a.category] = "approved"
	case deleteApproval, removeSigner:
		m.signatures[a.category] = "pending"
	case addStage:
		m.uncovered = true
	case reject, editApproval:
		m.signatures[a.category] = "rejected"
	case hold:
		m.holds[a.by] = true
	case unhold:
		delete(m.holds, a.by)
	case assign, unassign:
		m.assigned = a.verb == assign
	case test, abort:
		m.request = a.workflow
	case urgent:
		m.urgent = true
	case addType, dropType:
		m.bugFix = a.verb == addType
	case merge, status, trespass:
	}
}

func (m *model) owners() []string  { return slices.Sorted(maps.Keys(m.signatures)) }
func (m *model) holders() []string { return slices.Sorted(maps.Keys(m.holds)) }

// fullySigned is false while docs is assigned, for which nobody ever signs.
func (m *model) fullySigned() bool {
	for _, signature := range m.signatures {
		if signature != "approved" {
			return false
		}
	}
	return len(m.holds) == 0 && !m.assigned
}

// tests takes the requests whose runs lost their runners too often to reach a verdict.
func (m *model) tests(givenUp map[string]bool) string {
	switch {
	case m.request == "":
		return "pending"
	case m.broken || givenUp[m.request]:
		return "rejected"
	}
	return "approved"
}

func (m *model) mergeable(givenUp map[string]bool) bool {
	return m.fullySigned() && m.tests(givenUp) == "approved" && !m.uncovered
}

func (m *model) labels(givenUp map[string]bool) []string {
	labels := []string{"tests-" + m.tests(givenUp)}
	for category, signature := range m.signatures {
		labels = append(labels, category+"-"+signature)
	}
	for label, on := range map[string]bool{
		"docs-pending": m.assigned, "hold": len(m.holds) > 0, "urgent": m.urgent, "bug-fix": m.bugFix,
		"fully-signed": m.fullySigned(), "pending-signatures": !m.fullySigned(),
	} {
		if on {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	return labels
}

// mayRefuse tells whether the rules allow a thumbs-down for an act, given those after it.
// raced says that the pull request was merged, perhaps before the bot saw the act.
func mayRefuse(a act, later []act, raced bool) bool {
	followedBy := func(verbs ...verb) bool {
		return slices.ContainsFunc(later, func(l act) bool { return slices.Contains(verbs, l.verb) })
	}
	switch a.verb {
	case approve, reject, test:
		// Unless it names its commit, a lost webhook can leave unknown what its writer saw.
		// A request that waits for GitHub is refused at an abort.
		return raced || !a.named || followedBy(push) || a.verb == test && followedBy(abort)
	case merge:
		return raced || followedBy(push, hold, reject)
	case hold, unhold, assign, unassign:
		return raced
	case abort, trespass:
		return true
	default:
		return false
	}
}
