package report

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

var errCompressed = errors.New("the file is compressed; leave it as plain text")

// tooLarge spares the reading of a file that knows its size.
func tooLarge(file io.Reader) bool {
	sized, ok := file.(interface{ Stat() (fs.FileInfo, error) })
	if !ok {
		return false
	}
	info, err := sized.Stat()
	return err == nil && info.Size() > MaxReportBytes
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

// decoded drops a byte order mark, and turns UTF-16 into UTF-8.
func decoded(file io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(file, MaxLineBytes)
	peeked, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head := string(peeked)
	wide := func(zero int) bool {
		return len(head) == 4 && head[zero] == 0 && head[zero+2] == 0 && head[1-zero] != 0 && head[3-zero] != 0
	}
	order := unicode.LittleEndian
	switch {
	case strings.HasPrefix(head, "\x1f\x8b"), head == "PK\x03\x04":
		return nil, errCompressed
	case strings.HasPrefix(head, byteOrderMark):
		_, err := in.Discard(len(byteOrderMark))
		return in, err
	case strings.HasPrefix(head, "\xfe\xff"), wide(0):
		order = unicode.BigEndian
	case !strings.HasPrefix(head, "\xff\xfe") && !wide(1):
		return in, nil
	}
	return bufio.NewReaderSize(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(in), MaxLineBytes), nil
}

const byteOrderMark = "\ufeff"

// lineEndBytes is how much of a long line's end is kept. A runner's verdict follows there on output that lacks its newline.
const lineEndBytes = 1 << 10

// eachLine visits every line, without colours, until visit returns an error. What a carriage
// return would overwrite is visited by itself, under the same number. A line of more than
// MaxLineBytes loses its middle.
func eachLine(in *bufio.Reader, visit func(text string, number int) error) error {
	for number := 1; ; {
		chunk, err := in.ReadSlice('\n')
		text := string(chunk)
		if errors.Is(err, bufio.ErrBufferFull) {
			text, err = finishSegment(in, text)
		}
		if text != "" {
			if err := visitSegments(text, number, visit); err != nil {
				return err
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
	room := max(MaxLineBytes-(len(text)-strings.LastIndexByte(text, '\r')-1), 0) + lineEndBytes
	var rest []byte
	for gap := ""; ; {
		_, err := in.Peek(1)
		next, _ := in.Peek(in.Buffered()) // that much is there
		end := bytes.IndexAny(next, "\r\n")
		if end >= 0 {
			next = next[:end+1]
		}
		if rest = append(rest, next...); len(rest) > room {
			rest, gap = append(rest[:0], rest[len(rest)-lineEndBytes:]...), ellipsis
		}
		_, _ = in.Discard(len(next)) // it is buffered
		if end >= 0 || err != nil {
			return text + gap + string(rest), err
		}
	}
}

func visitSegments(line string, number int, visit func(string, int) error) error {
	for segment := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\r") {
		if err := visit(withoutEscapes(segment), number); err != nil {
			return err
		}
	}
	return nil
}
