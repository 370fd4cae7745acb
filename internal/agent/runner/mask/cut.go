package mask

import (
	"bytes"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// shortestPart keeps a word that a secret happens to start with from being hidden.
const shortestPart = 8

// cutMark ends what the reader of reports has cut. Before it, a secret's start is hidden however short.
const cutMark = safetext.Ellipsis

// Cut is String for text that has been shortened. It also hides the start of a
// secret before an ellipsis or at the end, and its end after an ellipsis.
func (s *Secrets) Cut(text string) string {
	if len(s.hidden) == 0 {
		return text
	}
	text = s.String(text)
	for _, ellipsis := range []string{cutMark, "..."} {
		pieces := strings.Split(text, ellipsis)
		for i := range pieces {
			shortest := shortestPart
			if ellipsis == cutMark && i < len(pieces)-1 {
				shortest = 1
			}
			if pieces[i] = s.hideStart([]byte(pieces[i]), shortest); i > 0 {
				pieces[i] = s.hideEnd([]byte(pieces[i]))
			}
		}
		text = strings.Join(pieces, ellipsis)
	}
	return text
}

// hideStart hides the longest start of any secret, since hiding a shorter one would leave the rest of it.
func (s *Secrets) hideStart(text []byte, shortest int) string {
	first := len(text)
	for h := range s.hidden.hits(text) {
		// Almost any letter starts some form in base64.
		if n := len(bytes.TrimSpace(text[h.start:])); h.open && n >= shortest && (!h.base64 || n >= shortestLine) {
			first = min(first, h.start)
		}
	}
	if first == len(text) {
		return string(text)
	}
	return string(text[:first]) + replacement
}

// hideEnd hides the longest end of any secret with which text starts.
func (s *Secrets) hideEnd(text []byte) string {
	longest := 0
	for _, f := range s.hidden {
		for _, p := range f.patterns {
			for i := 0; i < len(p.steps) && len(text) >= shortestPart; i++ {
				if first := p.steps[i]; !first.optional && first.starts[text[0]] {
					length, _ := match(p.steps[i:], text)
					longest = max(longest, length)
				}
			}
		}
	}
	if len(bytes.TrimSpace(text[:longest])) < shortestPart {
		return string(text)
	}
	return replacement + string(text[longest:])
}
