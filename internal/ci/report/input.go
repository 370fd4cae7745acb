package report

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

var errCompressed = errors.New("the file is compressed; leave it as plain text")

// tooLarge spares the reading of a file that knows its size.
func tooLarge(file io.Reader) bool {
	sized, ok := file.(interface{ Stat() (fs.FileInfo, error) })
	if !ok {
		return false
	}
	info, err := sized.Stat()
	return err == nil && info.Size() > maxReportBytes
}

// limited fails where io.LimitReader would pretend that the file had ended.
type limited struct {
	file io.Reader
	left int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.file.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

// decoded returns a file as UTF-8.
func decoded(file io.Reader) (*bufio.Reader, error) {
	text, err := textfile.NewReader(file)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(text, maxLineBytes)
	head, _ := in.Peek(4) // An error comes again with the next read.
	if hasAnyPrefix(string(head), "\x1f\x8b", "PK\x03\x04") {
		return nil, errCompressed
	}
	return in, nil
}

// lineEndBytes is how much of a long line's end is kept. A runner's verdict follows there on output that lacks its newline.
const lineEndBytes = 1 << 10

// eachLine visits every line, without colours, until visit returns an error. What a carriage
// return would overwrite is visited by itself, under the same number unless the file has no other line ends.
// A line of more than maxLineBytes loses its middle.
func eachLine(in *bufio.Reader, visit func(text string, number int) error) error {
	for number, hasNewline := 1, false; ; {
		chunk, err := in.ReadSlice('\n')
		text := string(chunk)
		if errors.Is(err, bufio.ErrBufferFull) {
			text, err = finishSegment(in, text)
		}
		if hasNewline = hasNewline || strings.HasSuffix(text, "\n"); text != "" {
			for segment := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\r") {
				if err := visit(termtext.Strip(segment), number); err != nil {
					return err
				}
				if !hasNewline {
					number++
				}
			}
		}
		if strings.HasSuffix(text, "\n") {
			number++
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// finishSegment reads on to the next line end of either kind, since a long run of progress lines is no long line.
func finishSegment(in *bufio.Reader, text string) (string, error) {
	room := max(maxLineBytes-(len(text)-strings.LastIndexByte(text, '\r')-1), 0) + lineEndBytes
	var rest []byte
	for gap := ""; ; {
		_, err := in.Peek(1)
		next, _ := in.Peek(in.Buffered()) // that much is there
		end := bytes.IndexAny(next, "\r\n")
		if end >= 0 {
			next = next[:end+1]
		}
		if rest = append(rest, next...); len(rest) > room {
			rest, gap = append(rest[:0], rest[len(rest)-lineEndBytes:]...), safetext.Ellipsis
		}
		_, _ = in.Discard(len(next)) // it is buffered
		if end >= 0 || err != nil {
			return text + gap + string(rest), err
		}
	}
}
