// Package logview shows a log of any size a few lines at a time, as a terminal
// would have left them, and searches it.
package logview

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sort"
	"sync"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/api"
)

const (
	// maxShownBytes and maxSpans bound what one line puts on a page.
	maxShownBytes    = 4 << 10
	maxSpans         = 64
	maxSearchedBytes = 64 << 10
	// markEvery is the distance in bytes between the places from which reading can start.
	markEvery = 64 << 10
	// cachedLogs is how many indexes a Cache keeps.
	cachedLogs = 128
)

// Index knows where the lines of one log start. The log may grow between calls,
// and only what is new is read. Its zero value is ready, and safe for concurrent use.
type Index struct {
	mu    sync.Mutex
	marks []position
	// tail follows the last line feed.
	tail  position
	size  int64
	total int
}

// seek returns a place at or above a line, and the number of lines.
func (x *Index) seek(log *io.SectionReader, line int) (position, int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.marks == nil {
		x.marks = []position{{}}
	}
	// One request may overtake another, which then has less of the log.
	for x.tail.offset > log.Size() {
		if x.tail = x.marks[len(x.marks)-1]; x.tail.offset > log.Size() {
			x.marks = x.marks[:len(x.marks)-1]
		}
	}
	if log.Size() != x.size {
		lines := newScanner(log, x.tail)
		for lines.scan() && lines.ended {
			if x.tail = lines.next; x.tail.offset-x.marks[len(x.marks)-1].offset >= markEvery {
				x.marks = append(x.marks, x.tail)
			}
		}
		if lines.err != nil {
			return position{}, 0, lines.err
		}
		x.size, x.total = log.Size(), lines.next.before
	}
	after := sort.Search(len(x.marks), func(i int) bool { return x.marks[i].before >= line })
	return x.marks[max(after, 1)-1], x.total, nil
}

// Lines returns up to count lines, starting with the one numbered from. If from is 0 they are the last ones.
func (x *Index) Lines(log *io.SectionReader, from, count int) (api.LogLines, error) {
	start, total, err := x.seek(log, from)
	if err == nil && from == 0 {
		from = total - count + 1
		start, total, err = x.seek(log, from)
	}
	window := api.LogLines{Lines: []api.LogLine{}, Total: total, Bytes: log.Size()}
	if err != nil || from > total {
		return window, err
	}
	lines := newScanner(log, start)
	for len(window.Lines) < count && lines.scan() {
		if lines.next.before >= from {
			window.Lines = append(window.Lines, lines.shown.line(lines.next.before))
		}
	}
	return window, lines.err
}

func (s stretch) line(number int) api.LogLine {
	end := min(len(s.text), maxShownBytes)
	for end < len(s.text) && end > maxShownBytes-utf8.UTFMax && !utf8.RuneStart(s.text[end]) {
		end--
	}
	return api.LogLine{Number: number, Spans: s.style.spans(s.text[:end]), Cut: s.length - int64(end)}
}

// Find returns the first line after another that has a text, whatever its case and
// colours, or the last one before it. At either end of the log it starts over.
func Find(ctx context.Context, log *io.SectionReader, text string, from int, backwards bool) (api.LogMatch, error) {
	wanted := appendFolded(nil, []byte(text))
	var first, last, previous, next api.LogMatch
	var folded []byte
	lines := newScanner(log, position{})
	for lines.scan() {
		number := lines.next.before
		if number%4096 == 0 && ctx.Err() != nil {
			return api.LogMatch{}, ctx.Err()
		}
		if folded = appendFolded(folded[:0], lines.shown.text); !bytes.Contains(folded, wanted) {
			continue
		}
		if last = (api.LogMatch{Line: number, Position: last.Position + 1}); first.Line == 0 {
			first = last
		}
		if number < from {
			previous = last
		} else if number > from && next.Line == 0 {
			next = last
		}
	}
	match := cmp.Or(next, first)
	if backwards {
		match = cmp.Or(previous, last)
	}
	match.Total = last.Position
	return match, lines.err
}

// Cache keeps the indexes of the logs that were read last. Its zero value is ready.
type Cache struct {
	mu sync.Mutex
	// recent ends with the latest.
	recent []cached
}

type cached struct {
	key   int64
	index *Index
}

// Index returns that of the log with a key.
func (c *Cache) Index(key int64) *Index {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := cached{key, &Index{}}
	if i := slices.IndexFunc(c.recent, func(e cached) bool { return e.key == key }); i >= 0 {
		entry = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	} else if len(c.recent) == cachedLogs {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, entry)
	return entry.index
}
