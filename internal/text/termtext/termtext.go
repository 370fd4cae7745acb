// Package termtext makes what a job printed safe to show on a terminal.
package termtext

import (
	"io"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	escape = '\x1b'
	// maxSequence bounds what an escape sequence that never ends can swallow.
	maxSequence = 256
	reset       = "\x1b[0m"
)

var (
	// sequence is a whole one: a control sequence, a string such as a title, or a short one.
	sequence = regexp.MustCompile(`^\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-OQ-WYZ\\\x60-~])`)
	// unfinished is one that the next bytes may complete.
	unfinished = regexp.MustCompile(`^\x1b(\[[0-?]*[ -/]*|[\]PX^_][^\a\x1b\n]*\x1b?|[ -/]*)$`)
	colour     = regexp.MustCompile(`^\x1b\[[0-9;:]*m$`)
)

// Writer passes on text, tabs and line ends, and colours if asked to. It drops every
// other control character and escape sequence, however the stream is cut into writes.
type Writer struct {
	out     io.Writer
	colours bool
	// held is the start of a character or of a sequence.
	held              []byte
	coloured, midLine bool
}

// NewWriter returns a Writer, which must be closed.
func NewWriter(out io.Writer, colours bool) *Writer { return &Writer{out: out, colours: colours} }

func (w *Writer) Write(data []byte) (int, error) {
	rest := slices.Concat(w.held, data)
	safe := make([]byte, 0, len(rest))
	for len(rest) > 0 && utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		if r == escape {
			start := rest[:min(len(rest), maxSequence)]
			whole := sequence.Find(start)
			if whole == nil && len(start) < maxSequence && unfinished.Match(start) {
				break
			}
			if w.colours && colour.Match(whole) {
				safe, w.coloured = append(safe, whole...), true
			}
			size = max(size, len(whole))
		} else if r == '\n' || r == '\r' || r == '\t' || !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r) {
			safe, w.midLine = utf8.AppendRune(safe, r), r != '\n'
		}
		rest = rest[size:]
	}
	w.held = rest
	if _, err := w.out.Write(safe); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Close leaves the terminal at the start of a line, in its own colours. The Writer can be used again.
func (w *Writer) Close() error {
	var end string
	if w.coloured {
		end = reset
	}
	if w.midLine {
		end += "\n"
	}
	w.held, w.coloured, w.midLine = nil, false, false
	_, err := io.WriteString(w.out, end)
	return err
}
