package logview

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// colour is 0 for the default, or one more than an index of colourNames.
type colour uint8

var colourNames = [...]string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}

// style is what escape sequences have set so far. As in a terminal, it outlasts the line.
type style struct {
	foreground, background       colour
	bold, dim, italic, underline bool
}

func (s style) String() string {
	var words []string
	add := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	add(s.bold, "bold")
	add(s.dim, "dim")
	add(s.italic, "italic")
	add(s.underline, "underline")
	if s.foreground != 0 {
		words = append(words, "fg-"+colourNames[s.foreground-1])
	}
	if s.background != 0 {
		words = append(words, "bg-"+colourNames[s.background-1])
	}
	return strings.Join(words, " ")
}

// consume applies the sequence with which text starts, and returns what follows it.
func (s *style) consume(text []byte) []byte {
	length, _ := termtext.Sequence(text)
	if length > 2 && text[1] == '[' && text[length-1] == 'm' {
		s.apply(text[2 : length-1])
	}
	return text[length:]
}

// follow applies all the sequences of a text.
func (s *style) follow(text []byte) {
	for at := bytes.IndexByte(text, termtext.Escape); at >= 0; at = bytes.IndexByte(text, termtext.Escape) {
		text = s.consume(text[at:])
	}
}

func (s *style) apply(parameters []byte) {
	codes := make([]int, 1, 16)
	for _, c := range parameters {
		last := &codes[len(codes)-1]
		switch {
		case c >= '0' && c <= '9':
			*last = min(*last*10+int(c-'0'), 1000)
		case c == ':' && *last == 0: // the colour space that "38:2::r:g:b" leaves out
		case c == ';' || c == ':':
			codes = append(codes, 0)
		default:
			return
		}
	}
	for len(codes) > 0 {
		code := codes[0]
		switch codes = codes[1:]; code {
		case 38:
			s.foreground, codes = extendedColour(codes)
		case 48:
			s.background, codes = extendedColour(codes)
		default:
			s.set(code)
		}
	}
}

func (s *style) set(code int) {
	switch {
	case code == 0:
		*s = style{}
	case code == 1:
		s.bold = true
	case code == 2:
		s.dim = true
	case code == 22:
		s.bold, s.dim = false, false
	case code == 3 || code == 23:
		s.italic = code == 3
	case code == 4 || code == 24:
		s.underline = code == 4
	case code == 39:
		s.foreground = 0
	case code == 49:
		s.background = 0
	case code >= 30 && code <= 37, code >= 90 && code <= 97:
		s.foreground = colour(code%10 + 1)
	case code >= 40 && code <= 47, code >= 100 && code <= 107:
		s.background = colour(code%10 + 1)
	}
}

// extendedColour takes the nearest of the eight, since only those are legible in both light and dark.
func extendedColour(codes []int) (_ colour, rest []int) {
	switch {
	case len(codes) >= 4 && codes[0] == 2:
		return nearest(codes[1], codes[2], codes[3]), codes[4:]
	case len(codes) < 2 || codes[0] != 5:
		return 0, nil
	case codes[1] < 16:
		return colour(codes[1]%8 + 1), codes[2:]
	case codes[1] < 232:
		cube := codes[1] - 16
		return nearest(cube/36, cube/6%6, cube%6), codes[2:]
	}
	return 0, codes[2:]
}

// nearest gives the default for a grey.
func nearest(red, green, blue int) colour {
	middle, bits := (max(red, green, blue)+min(red, green, blue))/2, 0
	for i, part := range [...]int{red, green, blue} {
		if part > middle {
			bits |= 1 << i
		}
	}
	if bits == 0 {
		return 0
	}
	return colour(bits + 1)
}

// spans splits a line by style. Past maxSpans the rest joins the last one.
func (s style) spans(text []byte) []api.LogSpan {
	spans := []api.LogSpan{}
	for len(text) > 0 {
		if text[0] == termtext.Escape {
			text = s.consume(text)
			continue
		}
		before, _, _ := bytes.Cut(text, []byte{termtext.Escape})
		text = text[len(before):]
		span := api.LogSpan{Text: strings.Map(legible, string(before)), Style: s.String()}
		if last := len(spans) - 1; last >= 0 && (spans[last].Style == span.Style || len(spans) == maxSpans) {
			spans[last].Text += span.Text
		} else if span.Text != "" {
			spans = append(spans, span)
		}
	}
	return spans
}

// legible drops control characters, and those that would show text in another order than it has.
func legible(r rune) rune {
	if r != '\t' && safetext.IsControl(r) {
		return -1
	}
	return r
}

// appendFolded adds text without its sequences, in lower case.
func appendFolded(to, text []byte) []byte {
	for len(text) > 0 {
		switch c := text[0]; {
		case c == termtext.Escape:
			text = new(style).consume(text)
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(text)
			to, text = utf8.AppendRune(to, unicode.ToLower(r)), text[size:]
		case c >= 'A' && c <= 'Z':
			to, text = append(to, c+'a'-'A'), text[1:]
		default:
			to, text = append(to, c), text[1:]
		}
	}
	return to
}
