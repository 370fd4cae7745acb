package logview

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// position is the start of a line.
type position struct {
	offset int64
	// before counts the lines above it.
	before int
	style  style
}

// scanner reads lines in bounded memory. Only a line feed starts a new one, as in package report.
type scanner struct {
	in *bufio.Reader
	// next is where the following line starts, if ended is set.
	next  position
	ended bool
	// shown is the last stretch of the line between carriage returns that has any text.
	shown, current stretch
	err            error
}

type stretch struct {
	// text is the first maxSearchedBytes of length.
	text   []byte
	length int64
	style  style
}

func newScanner(log *io.SectionReader, from position) *scanner {
	return &scanner{in: bufio.NewReaderSize(io.NewSectionReader(log, from.offset, log.Size()-from.offset), maxSearchedBytes), next: from}
}

// scan reads a line, whose number is then next.before.
func (s *scanner) scan() bool {
	start := s.next.offset
	s.shown = stretch{text: s.shown.text[:0]}
	s.current = stretch{text: s.current.text[:0], style: s.next.style}
	for {
		chunk, err := s.in.ReadSlice('\n')
		s.next.offset += int64(len(chunk))
		if s.ended = err == nil; s.ended {
			chunk = chunk[:len(chunk)-1]
		}
		for at := bytes.IndexByte(chunk, '\r'); at >= 0; at = bytes.IndexByte(chunk, '\r') {
			s.add(chunk[:at])
			s.endStretch()
			chunk = chunk[at+1:]
		}
		s.add(chunk)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if !s.ended && !errors.Is(err, io.EOF) {
			s.err = err
		}
		if s.err != nil || s.next.offset == start {
			return false
		}
		s.endStretch()
		s.next.before++
		return true
	}
}

func (s *scanner) add(text []byte) {
	s.current.length += int64(len(text))
	s.current.text = append(s.current.text, text[:min(len(text), maxSearchedBytes-len(s.current.text))]...)
}

func (s *scanner) endStretch() {
	s.next.style.follow(s.current.text)
	if s.current.length > int64(len(s.current.text)) {
		// What ends its style was not read.
		s.next.style = style{}
	}
	rest := s.current.text
	for len(rest) > 0 && rest[0] == termtext.Escape {
		rest = new(style).consume(rest)
	}
	if len(rest) > 0 {
		s.shown, s.current = s.current, s.shown
	}
	s.current = stretch{text: s.current.text[:0], style: s.next.style}
}
