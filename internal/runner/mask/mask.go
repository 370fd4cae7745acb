// Package mask hides secrets in a stream of text.
package mask

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// Replacement stands for each run of hidden bytes.
const Replacement = "***"

// shortestLine keeps lines such as "{" in a JSON key from hiding every brace.
const shortestLine = 4

// shortestPart keeps a word that a secret happens to start with from being hidden.
const shortestPart = 8

// cutMark ends what the reader of reports has cut. Before it, a secret's start is hidden however short.
const cutMark = "…"

// Writer hides secrets however the text is cut into writes. It is not safe for
// concurrent use.
type Writer struct {
	out     io.Writer
	secrets [][]byte
	// held could still become a secret. Its first covered bytes are part of one already.
	held    []byte
	covered int
	// hiding says that the last thing written was a replacement.
	hiding bool
}

// NewWriter hides each secret, and each line of one that has several.
func NewWriter(out io.Writer, secrets ...string) *Writer {
	w := &Writer{out: out}
	for _, form := range forms(secrets) {
		w.secrets = append(w.secrets, []byte(form))
	}
	return w
}

// String hides secrets in a whole text.
func String(text string, secrets ...string) string {
	var out strings.Builder
	w := NewWriter(&out, secrets...)
	_, _ = w.Write([]byte(text)) // a Builder cannot fail
	_ = w.Close()
	return out.String()
}

// Cut is String for text that has been shortened. It also hides the start of a
// secret before an ellipsis or at the end, and its end after an ellipsis.
func Cut(text string, secrets ...string) string {
	if len(secrets) == 0 {
		return text
	}
	// Text that is put on one line has spaces for its tabs.
	for _, secret := range secrets {
		secrets = append(slices.Clip(secrets), strings.ReplaceAll(secret, "\t", " "))
	}
	text = String(text, secrets...)
	all := forms(secrets)
	for _, ellipsis := range []string{cutMark, "..."} {
		pieces := strings.Split(text, ellipsis)
		for i := range pieces {
			shortest := shortestPart
			if ellipsis == cutMark && i < len(pieces)-1 {
				shortest = 1
			}
			pieces[i] = hideStart(pieces[i], all, shortest)
			if i > 0 {
				for _, secret := range all {
					pieces[i] = hideEnd(pieces[i], secret)
				}
			}
		}
		text = strings.Join(pieces, ellipsis)
	}
	return text
}

// hideStart hides the longest start of any secret, since hiding a shorter one would leave the rest of it.
func hideStart(text string, secrets []string, shortest int) string {
	longest := 0
	for _, secret := range secrets {
		for n := min(len(text), len(secret)); n >= max(shortest, longest+1); n-- {
			if strings.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	if longest == 0 {
		return text
	}
	return text[:len(text)-longest] + Replacement
}

func hideEnd(text, secret string) string {
	for n := min(len(text), len(secret)); n >= shortestPart; n-- {
		if rest, found := strings.CutPrefix(text, secret[len(secret)-n:]); found {
			return Replacement + rest
		}
	}
	return text
}

// forms leaves out the space around a secret, which shells and files add and drop.
func forms(secrets []string) []string {
	var all []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret != "" {
			all = append(all, secret)
		}
		for line := range strings.FieldsFuncSeq(secret, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				all = append(all, line)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.secrets) == 0 {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	if err := w.release(w.undecided()); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close writes what was held back. It leaves the underlying writer open.
func (w *Writer) Close() error { return w.release(len(w.held)) }

// undecided is where the longest ending that begins a secret starts.
func (w *Writer) undecided() int {
	first := len(w.held)
	for _, secret := range w.secrets {
		for i := max(0, len(w.held)-len(secret)+1); i < first; i++ {
			if w.held[i] == secret[0] && bytes.HasPrefix(secret, w.held[i:]) {
				first = i
			}
		}
	}
	return first
}

// release writes the first n held bytes.
func (w *Writer) release(n int) error {
	hidden := w.findHidden()
	text := make([]byte, 0, n)
	for i, b := range w.held[:n] {
		if !hidden[i] {
			text = append(text, b)
		} else if !w.hiding {
			text = append(text, Replacement...)
		}
		w.hiding = hidden[i]
	}
	if w.covered = slices.Index(hidden[n:], false); w.covered < 0 {
		w.covered = len(hidden) - n
	}
	w.held = append(w.held[:0], w.held[n:]...)
	if len(text) == 0 {
		return nil
	}
	_, err := w.out.Write(text)
	return err
}

func (w *Writer) findHidden() []bool {
	hidden := make([]bool, len(w.held))
	for i := range w.covered {
		hidden[i] = true
	}
	for _, secret := range w.secrets {
		for from, marked := 0, 0; ; from++ {
			found := bytes.Index(w.held[from:], secret)
			if found < 0 {
				break
			}
			from += found
			for marked = max(marked, from); marked < from+len(secret); marked++ {
				hidden[marked] = true
			}
		}
	}
	return hidden
}
