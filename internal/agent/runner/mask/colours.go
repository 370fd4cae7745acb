package mask

import (
	"bytes"
	"sort"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// longestColours bounds the codes between two characters of a secret, and so what a stream holds back.
const longestColours = 256

// uncoloured is a text without a terminal's codes, which grep, diff and compilers put inside a word.
type uncoloured struct {
	text []byte
	gaps []gap
}

// gap says that so many bytes in all were dropped before the byte at a place.
type gap struct{ before, dropped int }

// withoutColours also drops a code that the end of the text cuts short. It returns no gaps if there is no code.
func withoutColours(text []byte) (u uncoloured) {
	kept, dropped := 0, 0
	for at := 0; ; {
		next := bytes.IndexByte(text[at:], termtext.Escape)
		if next < 0 {
			break
		}
		at += next
		n := coloursLength(text[at:min(len(text), at+longestColours)])
		if n > 0 && n < longestColours {
			u.text, kept, dropped = append(u.text, text[kept:at]...), at+n, dropped+n
			u.gaps = append(u.gaps, gap{len(u.text), dropped})
		}
		at += max(n, 1)
	}
	if len(u.gaps) > 0 {
		u.text = append(u.text, text[kept:]...)
	}
	return u
}

// coloursLength measures the codes with which text starts: colours, strings such as links, and the ESC ( B of tput sgr0.
// Shorter sequences stay, since their one letter may be the first of a secret.
func coloursLength(text []byte) int {
	rest := text
	for len(rest) > 0 && rest[0] == termtext.Escape && (len(rest) == 1 || bytes.ContainsAny(rest[1:2], "[(]PX^_")) {
		length, open := termtext.Sequence(rest)
		if open {
			return len(text)
		}
		rest = rest[length:]
	}
	return len(text) - len(rest)
}

// original returns where the byte at a place was.
func (u uncoloured) original(at int) int {
	if i := sort.Search(len(u.gaps), func(i int) bool { return u.gaps[i].before > at }); i > 0 {
		return at + u.gaps[i-1].dropped
	}
	return at
}
