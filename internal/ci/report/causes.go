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
	// maxSigned is how many causes are told apart without their noise, which is slow. Later ones are digested as printed.
	maxSigned = 2000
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
	// seen has the identity of each cause, once there are many. signed counts those that were looked up in it.
	seen   map[uint64]bool
	noise  knownNoise
	signed int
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
	case s.seen != nil:
		s.keepIfNew(c)
	case slices.Contains(s.kept, c):
	case len(s.kept) < maxCauses:
		// Most output is a passing test's, so repeats are looked for only once the room is gone.
		s.kept = append(s.kept, c.shortened(maxCauseBytes))
	default:
		first := s.kept
		s.kept, s.seen, s.noise = nil, map[uint64]bool{}, knownNoise{}
		s.merge(append(slices.Clip(first), c))
	}
}

func (s *causeSet) keepIfNew(c Cause) {
	short := c.Digest == "" && len(c.Text) <= maxCauseBytes
	if short && s.noise.has(c.Text) {
		return
	}
	if s.signed++; s.signed > maxSigned {
		s.further, s.sum = s.further+1, s.sum+digest(c.Text+c.Digest)
		return
	}
	signed := signatureOf(c)
	if short {
		s.noise.learn(c.Text, signed)
	}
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
	clone := *s
	clone.kept, clone.seen, clone.noise = slices.Clone(s.kept), maps.Clone(s.seen), maps.Clone(s.noise)
	return clone
}

// list has at most maxCauses, and one more that stands for the rest.
func (s *causeSet) list() []Cause {
	if s.further == 0 {
		return slices.Clone(s.kept)
	}
	return append(slices.Clone(s.kept), Cause{Text: fmt.Sprintf("and %d more", s.further), Digest: hexDigest(s.sum)})
}
