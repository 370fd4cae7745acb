package report

import (
	"slices"
	"strings"
)

// maxHeldFailures is how many failures of a log can still be withdrawn. Older ones stand.
const maxHeldFailures = 10 * MaxFailures

// heldCase is a verdict of a log that a later line may yet withdraw.
type heldCase struct {
	Case
	// source is what printed it, on the line from. at is the line on which it was held, which may be much later.
	source   string
	from, at int
	// identity is equal for the tries of one test, or empty.
	identity string
	// inner are the failures that the test printed, which a retry withdraws with it.
	inner []*heldCase
	// unlisted marks a line that says that tests failed, from a runner whose tests are not counted.
	unlisted bool
	// explained tells whether such a line says no more than the tests that are counted. It may be nil.
	explained func() bool
	// find makes the Finding of a failure whose text is printed after its verdict. It may be nil.
	find func() Finding
	// scope is the test that printed it, or else its source. In one scope, the failures of a name are one test.
	scope string
	// unfinished marks a test that never ended.
	unfinished bool
	// retried says that it was withdrawn by a later pass, and merged that an earlier failure stands for it.
	withdrawn, retried, merged bool
}

func (c *heldCase) finding() Finding {
	if c.find != nil {
		return c.find()
	}
	return c.Finding
}

func (c *heldCase) key() string { return identityOf(c.scope, c.Test) }

// heldCases keeps a log's verdicts in order, from the first failure on, until they are final.
type heldCases struct {
	tally    *tally
	waiting  []*heldCase
	failures []*heldCase
	// tries are the failures by their identity.
	tries map[string][]*heldCase
	// same are the failures by their key.
	same map[string][]*heldCase
}

func (h *heldCases) hold(c *heldCase) *heldCase {
	c.Test = strings.Clone(testName(c.Test)) // or it would keep its whole line
	h.waiting = append(h.waiting, c)
	if c.Status.bad() {
		h.failures = append(h.failures, c)
		if c.identity != "" {
			h.tries[c.identity] = append(h.tries[c.identity], c)
		}
		h.group(c)
	}
	for len(h.waiting) > 0 && (!h.waiting[0].stands() || len(h.waiting) > maxRunning || len(h.failures) > maxHeldFailures) {
		h.releaseFirst()
	}
	return c
}

func (h *heldCases) group(c *heldCase) {
	if !c.unlisted {
		h.same[c.key()] = append(h.same[c.key()], c)
	}
}

func (h *heldCases) ungroup(c *heldCase) {
	key := c.key()
	switch same, i := h.same[key], slices.Index(h.same[key], c); {
	case i < 0:
	case len(same) == 1:
		delete(h.same, key)
	case i == 0:
		h.same[key] = same[1:]
	default:
		h.same[key] = slices.Delete(same, i, i+1)
	}
}

// rename gives a failure the full name that its runner has printed only later.
func (p *logParser) rename(c *heldCase, name string) {
	if c.find != nil { // or it was released
		p.held.ungroup(c)
		c.Test = name
		p.held.group(c)
	}
}

// merge makes one test of the first failure of a name and the later ones, as when each try has failed.
func (h *heldCases) merge(first *heldCase) {
	for _, c := range h.same[first.key()] {
		if c.withdrawn {
			continue
		}
		h.tally.repeats++
		best, other := first.Finding, c.finding()
		if c.merged = true; !other.NamedOnly && (best.NamedOnly || first.Status == Errored && c.Status == Failed) {
			best, other, first.Status = other, best, c.Status
		}
		first.Finding, first.unfinished = best.with(other.Causes), first.unfinished || c.unfinished
	}
	delete(h.same, first.key())
}

// stands tells whether c, which may be nil, is a failure that has not been withdrawn.
func (c *heldCase) stands() bool { return c != nil && c.Status.bad() && !c.withdrawn }

func (h *heldCases) releaseFirst() {
	c := h.waiting[0]
	h.waiting[0], h.waiting = nil, h.waiting[1:]
	if c.Status.bad() {
		h.failures[0], h.failures = nil, h.failures[1:]
		h.ungroup(c)
		if tries := h.tries[c.identity]; len(tries) > 1 && tries[0] == c {
			h.tries[c.identity] = tries[1:]
		} else if len(tries) == 1 && tries[0] == c {
			delete(h.tries, c.identity)
		}
	}
	switch {
	case c.withdrawn && c.retried && !c.unlisted && len(h.tally.Retried) < maxRetried:
		h.tally.addRetried(c.Test, c.finding())
	case c.withdrawn, c.merged, c.explained != nil && c.explained():
	case !c.Status.bad():
		h.tally.addCase(c.Case)
	case !c.unlisted:
		c.Finding = c.finding()
		h.merge(c)
		h.tally.marks.note(c)
		h.tally.addCase(c.Case)
	default:
		if h.tally.Unlisted = h.tally.Unlisted.or(c.Finding); c.Test != "" && len(h.tally.uncounted) < MaxFailures {
			h.tally.uncounted = append(h.tally.uncounted, c.Case)
		}
	}
	c.Finding, c.inner, c.find, c.explained = Finding{}, nil, nil, nil
}

func (h *heldCases) releaseAll() {
	for len(h.waiting) > 0 {
		h.releaseFirst()
	}
}

// since returns the failures that the sources inside have printed after a line, in order.
func (h *heldCases) since(line int, inside func(source string) bool) (found []*heldCase) {
	for _, c := range slices.Backward(h.failures) {
		if c.at <= line {
			break
		}
		if c.stands() && c.from > line && inside(c.source) {
			found = append(found, c)
		}
	}
	slices.Reverse(found)
	return found
}

// retried withdraws the tries of a test that had failed before its passing try began.
func (h *heldCases) retried(identity string, began int) {
	tries := h.tries[identity]
	for len(tries) > 0 && tries[0].at <= began {
		withdrawRetried(tries[0])
		tries = tries[1:]
	}
	if h.tries[identity] = tries; len(tries) == 0 {
		delete(h.tries, identity)
	}
}

func withdraw(cases ...*heldCase) {
	for _, c := range cases {
		c.withdrawn = true
		for _, inner := range c.inner {
			inner.withdrawn = true
		}
	}
}

// withdrawRetried withdraws failures whose tests have passed since.
func withdrawRetried(cases ...*heldCase) {
	for _, c := range cases {
		c.retried = c.retried || !c.withdrawn
		for _, inner := range c.inner {
			inner.retried = inner.retried || !inner.withdrawn
		}
		withdraw(c)
	}
}

// findingOfAll has the causes of the failures that a test has printed, and the first headline.
func findingOfAll(failures []*heldCase) Finding {
	var all Finding
	var causes causeSet
	for _, c := range failures {
		if !c.unlisted {
			finding := c.finding()
			if causes.merge(finding.Causes); all.Headline == "" && !finding.NamedOnly {
				all = finding
			}
		}
	}
	all.Causes = causes.list()
	return all
}

// withInner adds what findingOfAll gives to a test's own finding, which has that rank.
func withInner(own Finding, rank rank, inner Finding) Finding {
	if inner.Headline == "" || rank == rankConfigured {
		return own.with(inner.Causes)
	}
	return inner.with(own.Causes)
}

// logMarks is what a log says of its failures beyond their cases, by the digests of their names.
type logMarks struct {
	// unfinished never ended. final are of runners whose log alone decides what is a retry.
	unfinished, final []uint64
}

func (m *logMarks) note(c *heldCase) {
	if c.unfinished && len(m.unfinished) < MaxFailures {
		m.unfinished = append(m.unfinished, digest(c.Test))
	}
	if c.find != nil && len(m.final) < maxHeldFailures {
		m.final = append(m.final, digest(c.Test))
	}
}

func identityOf(parts ...string) string { return strings.Join(parts, "\x00") }
