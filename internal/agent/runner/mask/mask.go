// Package mask hides secrets in text, and finds them in files. It knows a value
// as it is, as shells, JSON, URLs and XML escape it, in base64, and partly in colour.
package mask

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
)

// replacement stands for each run of hidden bytes.
const replacement = "***"

// shortestLine keeps lines such as "{" in a JSON key from hiding every brace. It
// is also the shortest value whose base64 would not turn up by chance.
const shortestLine = 4

// maxEncodedLines is the longest value whose lines are each looked for in base64. A line
// of a file of passwords is encoded by itself; one of a key is not, and each slows the search.
const maxEncodedLines = 16

// Secrets are those of one job. They are safe for concurrent use.
type Secrets struct {
	// hidden are masked in text, and refused are what a Detector looks for.
	hidden, refused searcher
}

// New takes the values by their names.
func New(secrets map[string]string) *Secrets {
	var hidden, refused []pattern
	c := compiler{}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		// Shells and files add and drop the space around a value.
		value := strings.TrimSpace(secrets[name])
		all := parts(value)
		for _, part := range all {
			encoded := len(part) >= shortestLine && (part == value || len(all) <= maxEncodedLines+1)
			patterns := []pattern{{name: name, steps: c.plain(part)}}
			for offset := 0; encoded && offset < 3; offset++ {
				patterns = append(patterns, pattern{name: name, steps: c.base64(part, offset), base64: true})
			}
			if hidden = append(hidden, patterns...); isRefused(part, value) {
				refused = append(refused, patterns...)
			}
		}
	}
	return &Secrets{hidden: newSearcher(hidden), refused: newSearcher(refused)}
}

// parts are a value, and each line of one that has several.
func parts(value string) []string {
	if value == "" {
		return nil
	}
	all := []string{value}
	for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine {
			all = append(all, line)
		}
		// The reader of reports takes a leading # for a harness's, and drops it.
		if bare := strings.TrimLeft(line, "# \t"); len(bare) >= shortestPart {
			all = append(all, bare)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// String hides the secrets in a whole text.
func (s *Secrets) String(text string) string {
	var out strings.Builder
	w := s.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a Builder cannot fail
	_ = w.Close()
	return out.String()
}

// Writer hides secrets however the text is cut into writes. It is not safe for
// concurrent use.
type Writer struct {
	out     io.Writer
	secrets searcher
	// held could still become a secret. Its first covered bytes are part of one already.
	held    []byte
	covered int
	// hiding says that the last thing written was a replacement.
	hiding bool
	// masked is kept only to be used again.
	masked []byte
}

// NewWriter returns a Writer that passes the text on to out.
func (s *Secrets) NewWriter(out io.Writer) *Writer { return &Writer{out: out, secrets: s.hidden} }

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.secrets) == 0 {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	if err := w.release(false); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close writes what was held back. It leaves the underlying writer open.
func (w *Writer) Close() error { return w.release(true) }

// release writes the held bytes that no later text can make part of a secret.
func (w *Writer) release(ended bool) error {
	decided := len(w.held)
	found := []hit{{length: w.covered}}
	for h := range w.secrets.hits(w.held) {
		if h.open && !ended {
			decided = min(decided, h.start)
		} else if h.length > 0 {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b hit) int { return cmp.Compare(a.start, b.start) })
	w.masked = w.masked[:0]
	done := 0
	for _, h := range found {
		if h.length > 0 && (h.start < decided || h.pattern == nil) {
			w.show(done, h.start)
			if !w.hiding {
				w.masked, w.hiding = append(w.masked, replacement...), true
			}
			done = max(done, h.start+h.length)
		}
	}
	w.show(done, decided)
	w.held, w.covered = append(w.held[:0], w.held[decided:]...), max(0, done-decided)
	if len(w.masked) == 0 {
		return nil
	}
	_, err := w.out.Write(w.masked)
	return err
}

func (w *Writer) show(from, to int) {
	if from < to {
		w.masked, w.hiding = append(w.masked, w.held[from:to]...), false
	}
}
