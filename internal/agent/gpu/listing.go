package gpu

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// maxCards is above any machine's count, partitions included.
const maxCards = 256

const notInRuntime = "rocminfo does not list it, so jobs could not use it"

// observation is what the vendors' programs reported of one physical card. Empty fields were not reported.
type observation struct {
	index                    int
	uuid, bus, node          string // each identifies it; node is AMD's topology node
	name, deviceID, revision string
	architecture             string
	memoryMiB                int
	minor                    string // the N of /dev/nvidiaN
	problem                  string
	partitioned              bool // MIG is on
	instances                []instance
	slices                   []slice
}

// listing is what one or several outputs reported.
type listing struct {
	cards []observation
	facts map[string]string
	// understood says that the output had a known shape, even if with no card.
	understood bool
	// complete says that a card that is not listed cannot be used.
	complete bool
	// fault is a problem of every card; problems are the rest.
	fault    string
	problems []string
	// lost counts the cards that the driver has but cannot reach.
	lost int
	// slow names a program that took long. persistent says that NVIDIA's persistence mode is on for every card.
	slow       string
	persistent bool
}

func (l *listing) note(fact, value string) {
	if value = knownValue(value); value == "" || l.facts[fact] != "" {
		return
	}
	if l.facts == nil {
		l.facts = map[string]string{}
	}
	l.facts[fact] = value
}

func (l *listing) add(card observation) {
	l.understood = true
	if len(l.cards) < maxCards {
		l.cards = append(l.cards, card)
	} else {
		l.fault = fmt.Sprintf("more than %d cards are listed", maxCards)
	}
}

func (l *listing) count(uuid string) (n int) {
	for _, card := range l.cards {
		if card.uuid == uuid {
			n++
		}
	}
	return n
}

// merge adds another output. Values that are already known are kept.
func (l *listing) merge(other listing) {
	for fact, value := range other.facts {
		l.note(fact, value)
	}
	l.fault, l.slow = cmp.Or(l.fault, other.fault), cmp.Or(l.slow, other.slow)
	l.lost, l.persistent = max(l.lost, other.lost), l.persistent || other.persistent
	l.problems = append(l.problems, other.problems...)
	taken := make([]bool, len(l.cards))
	rest := l.mergeMatching(other.cards, taken, observation.sameIdentity)
	rest = l.mergeMatching(rest, taken, observation.sharesBus)
	for _, card := range l.mergeMatching(rest, taken, observation.mayBe) {
		for slices.ContainsFunc(l.cards, func(known observation) bool { return known.index == card.index }) {
			card.index++
		}
		if l.complete {
			card.problem = cmp.Or(card.problem, notInRuntime)
		}
		l.add(card)
	}
	l.understood, l.complete = l.understood || other.understood, l.complete || other.complete
}

// mergeMatching pairs each card with the first free one that matches, and returns the others.
func (l *listing) mergeMatching(cards []observation, taken []bool, matches func(a, b observation) bool) (rest []observation) {
next:
	for _, card := range cards {
		for i := range taken {
			if !taken[i] && matches(l.cards[i], card) {
				taken[i] = true
				l.cards[i].fillFrom(card)
				continue next
			}
		}
		rest = append(rest, card)
	}
	return rest
}

// sameIdentity goes by the best identifier that both have.
func (s observation) sameIdentity(other observation) bool {
	same, _ := s.compare(other)
	return same
}

// sharesBus is for AMD's programs, which can give one card different UUIDs and node numbers.
func (s observation) sharesBus(other observation) bool {
	return s.bus != "" && withoutDomain(s.bus) == withoutDomain(other.bus)
}

// withoutDomain returns the part of a PCI address that rocminfo reports too.
func withoutDomain(bus string) string {
	_, rest, _ := strings.Cut(bus, ":")
	return rest
}

// mayBe is for outputs that share no identifier, whose cards pair off in order.
func (s observation) mayBe(other observation) bool {
	_, known := s.compare(other)
	return !known && (s.deviceID == "" || other.deviceID == "" || s.deviceID == other.deviceID)
}

func (s observation) compare(other observation) (same, known bool) {
	for _, pair := range [][2]string{{s.uuid, other.uuid}, {s.node, other.node}, {withoutDomain(s.bus), withoutDomain(other.bus)}} {
		if pair[0] != "" && pair[1] != "" {
			return pair[0] == pair[1], true
		}
	}
	return false, false
}

func (s *observation) fillFrom(other observation) {
	s.uuid, s.node = cmp.Or(s.uuid, other.uuid), cmp.Or(s.node, other.node)
	s.bus = max(s.bus, other.bus) // the one with a domain
	s.name, s.deviceID = cmp.Or(s.name, other.name), cmp.Or(s.deviceID, other.deviceID)
	s.revision, s.architecture = cmp.Or(s.revision, other.revision), cmp.Or(s.architecture, other.architecture)
	s.memoryMiB, s.minor = cmp.Or(s.memoryMiB, other.memoryMiB), cmp.Or(s.minor, other.minor)
	s.problem, s.partitioned = cmp.Or(s.problem, other.problem), s.partitioned || other.partitioned
	if len(s.instances) == 0 {
		s.instances = other.instances
	}
	if len(s.slices) == 0 {
		s.slices = other.slices
	}
}

var (
	missingPattern = regexp.MustCompile(`(?i)^(\[.*\]|n/?a|none|unknown.*|not (supported|found)|err!|gpu is lost|.*requires reset.*)$`)
	numberPattern  = regexp.MustCompile(`^\d{1,18}`)
	busPattern     = regexp.MustCompile(`(?i)[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`)
	uuidPattern    = regexp.MustCompile(`^(GPU|MIG)-[\w/-]{3,80}$`)
	hexPattern     = regexp.MustCompile(`^[0-9a-f]{1,16}$`)
)

// brief makes a program's text short and printable, with one space between words.
func brief(text string) string {
	return safetext.Cut(strings.Join(strings.Fields(safetext.Printable(text)), " "), 300)
}

// knownValue returns a value, or "" for placeholders such as N/A.
func knownValue(value string) string {
	if value = brief(value); missingPattern.MatchString(value) {
		return ""
	}
	return value
}

// number reads the digits that a value starts with.
func number(value string) int {
	n, _ := strconv.Atoi(digits(value))
	return n
}

func digits(value string) string { return numberPattern.FindString(strings.TrimSpace(value)) }

func busAddress(value string) string { return strings.ToLower(busPattern.FindString(value)) }

func uuidOf(value string) string { return uuidPattern.FindString(strings.TrimSpace(value)) }

// hexDigits reads such as 0x74A1, and drops leading zeros. Zero counts as not reported.
func hexDigits(value string) string {
	return strings.TrimLeft(hexPattern.FindString(strings.TrimPrefix(strings.ToLower(knownValue(value)), "0x")), "0")
}
