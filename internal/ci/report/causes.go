package report

import (
	"slices"
	"strings"
)

// Cause is one thing that failed: an assertion or an error, with its details and its place.
// Its JSON form is stored data.
type Cause struct {
	// Text has the lines as they were printed.
	Text string `json:"text,omitempty"`
	// Digest is compared in the place of a Text that was too long to keep whole.
	Digest string `json:"digest,omitempty"`
}

// causeList gathers the causes in some output.
type causeList struct {
	// stated says that the lines are a failure's own text, and not just what the test printed.
	stated bool
	// ofJob says that the lines are a whole job's, outside its tests.
	ofJob bool
	found []Cause
}

// read takes the next line, which has that rank.
func (l *causeList) read(_, text string, rank rank) {
	if rank > rankNone && len(l.found) < 10 {
		l.add(text)
	}
}

// add takes a whole cause, such as a runner's word for how a test ended.
func (l *causeList) add(text string) {
	l.found = append(l.found, Cause{Text: strings.TrimSpace(text)})
}

// merge takes causes that were found elsewhere.
func (l *causeList) merge(causes []Cause) { l.found = append(l.found, causes...) }

func (l *causeList) list() []Cause { return slices.Clone(l.found) }
