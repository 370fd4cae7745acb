package mask

import "strings"

const (
	// shortestRefused is the shortest value that a file does not hold by chance.
	shortestRefused = 8
	// shortestRefusedLine lets a file share lines such as "[default]" with a secret.
	shortestRefusedLine = 16
)

// isRefused tells whether a part of a value shows by itself that the secret was written.
func isRefused(part, value string) bool {
	if part == value {
		return len(value) >= shortestRefused
	}
	// Every program that reads keys holds the lines around one.
	armour := strings.HasPrefix(part, "-----BEGIN ") || strings.HasPrefix(part, "-----END ")
	return len(part) >= shortestRefusedLine && !armour
}

// FoundError names a secret that a Detector has met.
type FoundError struct{ Name string }

func (e *FoundError) Error() string { return "holds the secret " + e.Name }

// Detector fails with a FoundError once a secret is written to it, however the text
// is cut into writes. It is not safe for concurrent use.
type Detector struct {
	secrets searcher
	// held could still become a secret.
	held []byte
}

// NewDetector looks for the values of 8 bytes or more, and for their longer lines.
func (s *Secrets) NewDetector() *Detector { return &Detector{secrets: s.refused} }

func (d *Detector) Write(p []byte) (int, error) {
	d.held = append(d.held, p...)
	decided := len(d.held)
	for h := range d.secrets.hits(d.held) {
		if h.length > 0 {
			return 0, &FoundError{h.name}
		}
		decided = min(decided, h.start)
	}
	d.held = append(d.held[:0], d.held[decided:]...)
	return len(p), nil
}
