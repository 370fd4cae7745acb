// Package termtext reads the escape sequences in what a job printed, and makes it safe to show on a terminal.
package termtext

import (
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	// maxSequence bounds what an escape sequence that never ends can swallow.
	maxSequence = 256
	reset       = "\x1b[0m"
)

var colour = regexp.MustCompile(`^\x1b\[[0-9;:]*m$`)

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
		if r == Escape {
			var open bool
			if size, open = Sequence(rest[:min(len(rest), maxSequence)]); open && len(rest) < maxSequence {
				break
			}
			if w.colours && colour.Match(rest[:size]) {
				safe, w.coloured = append(safe, rest[:size]...), true
			}
		} else if r == '\n' || r == '\r' || r == '\t' || !safetext.IsControl(r) {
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
