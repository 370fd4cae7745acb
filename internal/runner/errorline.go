package runner

import (
	"regexp"
	"slices"
	"strings"
)

const (
	tailBytes         = 32 << 10
	maxErrorLineBytes = 300
)

var (
	errorLike = regexp.MustCompile(`(?i)error|exception|fatal|\bfail|panic|assertion|not found|no such file|denied|segmentation fault|no kernel image|out of memory`)
	// noCause are flags, counts of nothing, and a build tool's word that something before it failed.
	noCause   = regexp.MustCompile(`(?i)-W(no-)?error|\b(0|no) (tests? )?(errors?|fail\w*)|^g?make(\[\d+\])?: \*\*\*.*Error \d+|^ninja: build stopped`)
	colouring = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
)

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.text = append(t.text, p...); len(t.text) > 2*tailBytes {
		t.text = t.text[:copy(t.text, t.text[len(t.text)-tailBytes:])]
	}
	return len(p), nil
}

// errorLine is the last line that looks like the cause of a failure, if any does.
func (t *tail) errorLine() string {
	text := colouring.ReplaceAllString(string(t.text), "")
	for _, line := range slices.Backward(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })) {
		if errorLike.MatchString(noCause.ReplaceAllString(line, "")) {
			return oneLine(strings.TrimSpace(line), maxErrorLineBytes)
		}
	}
	return ""
}
