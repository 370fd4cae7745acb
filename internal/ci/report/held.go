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
	unlisted  bool
	withdrawn bool
}

// heldCases keeps a log's verdicts in order, from the first failure on, until they are final.
type heldCases struct {
	tally    *tally
	waiting  []*heldCase
	failures []*heldCase
	// tries are the failures by their identity.
	tries map[string][]*heldCase
}

func (h *heldCases) hold(c *heldCase) *heldCase {
	c.Test = strings.Clone(testName(c.Test)) // or it would keep its whole line
	h.waiting = append(h.waiting, c)
	if c.Status.bad() {
		h.failures = append(h.failures, c)
		if c.identity != "" {
			h.tries[c.identity] = append(h.tries[c.identity], c)
		}
	}
	for len(h.waiting) > 0 && (!h.waiting[0].stands() || len(h.waiting) > maxRunning || len(h.failures) > maxHeldFailures) {
		h.releaseFirst()
	}
	return c
}

// stands tells whether c, which may be nil, is a failure that has not been withdrawn.
func (c *heldCase) stands() bool { return c != nil && c.Status.bad() && !c.withdrawn }

func (h *heldCases) releaseFirst() {
	c := h.waiting[0]
	h.waiting[0], h.waiting = nil, h.waiting[1:]
	if c.Status.bad() {
		h.failures[0], h.failures = nil, h.failures[1:]
		if tries := h.tries[c.identity]; len(tries) > 1 && tries[0] == c {
			h.tries[c.identity] = tries[1:]
		} else if len(tries) == 1 && tries[0] == c {
			delete(h.tries, c.identity)
		}
	}
	switch {
	case c.withdrawn:
	case !c.unlisted:
		h.tally.addCase(c.Case)
	default:
		if h.tally.Unlisted = h.tally.Unlisted.or(c.Finding); c.Test != "" && len(h.tally.uncounted) < MaxFailures {
			h.tally.uncounted = append(h.tally.uncounted, c.Case)
		}
	}
	c.Finding, c.inner = Finding{}, nil
}

func (h *heldCases) releaseAll() {
	for len(h.waiting) > 0 {
		h.releaseFirst()
	}
}

// since returns the failures that a source, or anything that it started, printed after a line.
func (h *heldCases) since(source string, line int) (found []*heldCase) {
	for _, c := range slices.Backward(h.failures) {
		if c.at <= line {
			break
		}
		if c.stands() && c.from > line && strings.HasPrefix(c.source, source) {
			found = append(found, c)
		}
	}
	return found
}

// retried withdraws the tries of a test that had failed before its passing try began.
func (h *heldCases) retried(identity string, began int) {
	tries := h.tries[identity]
	for len(tries) > 0 && tries[0].at <= began {
		withdraw(tries[0])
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

func identityOf(parts ...string) string { return strings.Join(parts, "\x00") }
