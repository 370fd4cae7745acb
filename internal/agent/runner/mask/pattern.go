package mask

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxBlanks bounds the indentation inside a secret, and so what a stream holds back.
const maxBlanks = 128

// choice is a set of texts, of which any may stand in one place.
type choice struct {
	texts  []string
	starts [256]bool
}

func newChoice(texts []string) *choice {
	slices.Sort(texts)
	c := &choice{texts: slices.Compact(texts)}
	for _, text := range c.texts {
		c.starts[text[0]] = true
	}
	return c
}

var anyBlank = sync.OnceValue(func() *choice { return newChoice(blankSpellings()) })

// step matches up to most texts of its choice in a row, and at least one unless it is optional.
type step struct {
	*choice
	optional bool
	most     int32
}

// pattern matches one value, or its base64, in all its spellings.
type pattern struct {
	// name is the secret's.
	name   string
	steps  []step
	base64 bool
}

// compiler shares each character's choice among the patterns.
type compiler map[string]*choice

// oneOf matches any spelling of any of the characters.
func (c compiler) oneOf(characters string) step {
	if c[characters] == nil {
		var texts []string
		for character := range strings.SplitSeq(characters, "") {
			texts = append(texts, spellings(character)...)
		}
		c[characters] = newChoice(texts)
	}
	return step{choice: c[characters], most: 1}
}

func (c compiler) plain(value string) (steps []step) {
	for value != "" {
		_, n := utf8.DecodeRuneInString(value)
		if run := len(value) - len(strings.TrimLeft(value, blanks)); run > 0 {
			steps, n = append(steps, step{choice: anyBlank(), most: int32(run + maxBlanks)}), run
		} else {
			steps = append(steps, c.oneOf(value[:n]))
		}
		value = value[n:]
	}
	return steps
}

// base64 matches a value that starts offset bytes into a group of three, wrapped at
// any width. The digits at its ends also depend on the text around it, and are optional.
func (c compiler) base64(value string, offset int) (steps []step) {
	encode := func(after string) string {
		return base64.StdEncoding.EncodeToString(append(make([]byte, offset), value+after...))
	}
	first, end := (offset*8+5)/6, (offset+len(value))*8/6
	digits := encode("")
	if offset > 0 {
		steps = append(steps, edge(sharingBits(digits[first-1], 1<<(6-2*offset), 1<<(2*offset))))
	}
	for i := first; i < end; i++ {
		if i > first {
			steps = append(steps, step{choice: anyBlank(), optional: true, most: maxBlanks})
		}
		steps = append(steps, c.oneOf(digits[i:i+1]+urlAlphabet.Replace(digits[i:i+1])))
	}
	// echo adds a newline.
	tails := []string{encode("\n")[end:]}
	if spare := (offset + len(value)) % 3; spare > 0 {
		tails = append(sharingBits(digits[end], 1, 1<<(6-2*spare)), tails[0], digits[end:])
	}
	return append(steps, edge(tails))
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

var urlAlphabet = strings.NewReplacer("+", "-", "/", "_")

// sharingBits lists the count digits that a digit becomes as the bits that are zero in it take every value.
func sharingBits(digit byte, stride, count int) (digits []string) {
	for i := range count {
		at := strings.IndexByte(alphabet, digit) + i*stride
		digits = append(digits, alphabet[at:at+1])
	}
	return digits
}

func edge(texts []string) step {
	for _, text := range texts {
		texts = append(texts, urlAlphabet.Replace(text))
	}
	return step{choice: newChoice(texts), optional: true, most: 1}
}

// match returns the length of the longest match with which text starts, or 0.
// open says that the text ended where more of it could change that.
func match(steps []step, text []byte) (length int, open bool) {
	// Spellings differ in length, and one can start another, so a step may end in several places.
	var buffers [2][8]int
	places, next := append(buffers[0][:0], 0), buffers[1][:0]
	for _, s := range steps {
		if next = next[:0]; s.optional {
			next = append(next, places...)
		}
		from := places
		for n := int32(0); n < s.most && len(from) > 0; n++ {
			known := len(next)
			for _, at := range from {
				var ranOut bool
				next, ranOut = s.advance(text, at, next)
				open = open || ranOut
			}
			from = next[known:]
		}
		if len(next) == 0 {
			return 0, open
		}
		places, next = next, places
	}
	return slices.Max(places), open
}

// advance adds to ends the places at which a text of the choice that starts at at ends.
func (c *choice) advance(text []byte, at int, ends []int) (_ []int, ranOut bool) {
	rest := text[at:]
	if len(rest) == 0 || !c.starts[rest[0]] {
		return ends, len(rest) == 0
	}
	for _, spelled := range c.texts {
		if spelled[0] > rest[0] {
			break
		}
		n := min(len(spelled), len(rest))
		switch {
		case spelled[0] != rest[0] || string(rest[:n]) != spelled[:n]:
		case n < len(spelled):
			ranOut = true
		case !slices.Contains(ends, at+n):
			ends = append(ends, at+n)
		}
	}
	return ends, ranOut
}
