package mask

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// filterBytes is how much of a match's start a filter knows.
const filterBytes = 4

// filter tells at little cost which of up to 64 patterns may match at a place.
type filter struct {
	patterns []pattern
	// allows has a pattern's bit set for each byte that can stand so far into a match of it.
	allows [filterBytes][256]uint64
}

// searcher finds patterns in a text.
type searcher []*filter

func newSearcher(patterns []pattern) (s searcher) {
	for some := range slices.Chunk(patterns, 64) {
		f := &filter{patterns: some}
		for i, p := range some {
			f.add(p.steps, 1<<i)
		}
		s = append(s, f)
	}
	return s
}

func (f *filter) add(steps []step, bit uint64) {
	// These are sets of offsets below filterBytes, a bit for each.
	reached := uint(1)
	for i := 0; i < len(steps) && reached != 0; i++ {
		from := reached
		if !steps[i].optional {
			reached = 0
		}
		for range min(steps[i].most, filterBytes) {
			from = f.allow(steps[i].texts, from, bit)
			reached |= from
		}
	}
	// Anything may follow a match that is shorter than the filter.
	for at := bits.TrailingZeros(reached); at < filterBytes; at++ {
		for b := range f.allows[at] {
			f.allows[at][b] |= bit
		}
	}
}

// allow lets each text stand at each of a set of offsets, and returns the set at which they end.
func (f *filter) allow(texts []string, offsets uint, bit uint64) (ends uint) {
	for ; offsets != 0; offsets &= offsets - 1 {
		at := bits.TrailingZeros(offsets)
		for _, text := range texts {
			for i := range min(len(text), filterBytes-at) {
				f.allows[at+i][text[i]] |= bit
			}
			ends |= 1 << (at + len(text))
		}
	}
	return ends & (1<<filterBytes - 1)
}

// next returns the first place from at on where patterns may match, and their bits. They are 0 at the text's end.
func (f *filter) next(text []byte, at int) (int, uint64) {
	for ; at+filterBytes <= len(text); at++ {
		four := text[at : at+filterBytes]
		if possible := f.allows[0][four[0]] & f.allows[1][four[1]] & f.allows[2][four[2]] & f.allows[3][four[3]]; possible != 0 {
			return at, possible
		}
	}
	for ; at < len(text); at++ {
		if possible := f.allows[0][text[at]]; possible != 0 {
			return at, possible
		}
	}
	return at, 0
}

// hit is a match, or if it is open, what more text could make one or a longer one.
type hit struct {
	*pattern
	start, length int
	open          bool
}

// hits yields those in the text as it is, and those that colours interrupt.
func (s searcher) hits(text []byte) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		exact := [][]byte{text}
		// A last ESC looks like the end of a string, but may start a colour inside a secret.
		if before, ok := bytes.CutSuffix(text, []byte{termtext.Escape}); ok {
			exact = append(exact, before)
		}
		for _, text := range exact {
			for h := range s.exactHits(text) {
				if !yield(h) {
					return
				}
			}
		}
		plain := withoutColours(text)
		for h := range s.exactHits(plain.text) {
			if h.length > 0 {
				h.length = plain.original(h.start+h.length-1) + 1 - plain.original(h.start)
			}
			if h.start = plain.original(h.start); !yield(h) {
				return
			}
		}
	}
}

// exactHits yields each pattern's in the order of the text.
func (s searcher) exactHits(text []byte) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		for _, f := range s {
			for at, possible := f.next(text, 0); possible != 0; at, possible = f.next(text, at+1) {
				for ; possible != 0; possible &= possible - 1 {
					p := &f.patterns[bits.TrailingZeros64(possible)]
					if length, open := match(p.steps, text[at:]); (length > 0 || open) && !yield(hit{p, at, length, open}) {
						return
					}
				}
			}
		}
	}
}
