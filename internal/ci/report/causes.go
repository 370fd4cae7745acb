package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// Limits on the causes of one failure. What is past one is still compared, by a digest.
const (
	maxCauses     = 100
	maxCauseBytes = 4000
	// maxFurtherCauses are told apart without their noise, which is slow. Later ones are digested as printed.
	maxFurtherCauses = 100_000
	// fewCauses are kept without looking for repeats, since most output is a passing test's.
	fewCauses = 8
)

// Cause is one thing that failed: an assertion or an error, with its details and its place.
// Its JSON form is stored data.
type Cause struct {
	// Text has the lines as they were printed, so that secrets can be masked in it.
	Text string `json:"text,omitempty"`
	// Digest is compared in the place of a Text that was not kept whole.
	Digest string `json:"digest,omitempty"`
}

func hexDigest(d uint64) string { return strconv.FormatUint(d, 16) }

// shortened returns a cause with at most that much text.
func (c Cause) shortened(bytes int) Cause {
	if len(c.Text) <= bytes {
		return c
	}
	if c.Digest == "" {
		c.Digest = signatureOf(c).digest()
	}
	if c.Text = safetext.Cut(c.Text, bytes); bytes == 0 {
		c.Text = ""
	}
	return c
}

// causeSet holds each cause once, however many threads or ranks printed it.
type causeSet struct {
	kept []Cause
	// seen has the identity of each cause, once there are more than a few.
	seen map[uint64]bool
	// further counts the causes past maxCauses, and sum adds up their digests, so that their order does not matter.
	further int
	sum     uint64
}

// add takes a whole cause, such as a runner's word for how a test ended.
func (s *causeSet) add(text string) {
	if text = strings.TrimSpace(termtext.Plain(text)); text != "" {
		s.keep(Cause{Text: text})
	}
}

// merge takes causes that were found elsewhere.
func (s *causeSet) merge(causes []Cause) {
	for _, c := range causes {
		s.keep(c)
	}
}

func (s *causeSet) keep(c Cause) {
	switch {
	case slices.Contains(s.kept, c):
	case s.seen == nil && len(s.kept) < fewCauses:
		s.kept = append(s.kept, c.shortened(maxCauseBytes))
	case s.seen == nil:
		first := s.kept
		s.kept, s.seen = nil, map[uint64]bool{}
		s.merge(append(slices.Clip(first), c))
	case s.further >= maxFurtherCauses:
		s.sum += digest(c.Text + c.Digest)
	default:
		s.keepIfNew(c)
	}
}

func (s *causeSet) keepIfNew(c Cause) {
	signed := signatureOf(c)
	identity := signed.identity()
	if s.seen[identity] {
		return
	}
	if s.seen[identity] = true; len(s.kept) < maxCauses {
		s.kept = append(s.kept, c.shortened(maxCauseBytes))
	} else {
		s.further, s.sum = s.further+1, s.sum+digest(signed.digest())
	}
}

func (s *causeSet) clone() causeSet {
	return causeSet{slices.Clone(s.kept), maps.Clone(s.seen), s.further, s.sum}
}

// list has at most maxCauses, and one more that stands for the rest.
func (s *causeSet) list() []Cause {
	if s.further == 0 {
		return slices.Clone(s.kept)
	}
	return append(slices.Clone(s.kept), Cause{Text: fmt.Sprintf("and %d more", s.further), Digest: hexDigest(s.sum)})
}
