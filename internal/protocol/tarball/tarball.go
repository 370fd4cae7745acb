// Package tarball is the compression of an archive of artifacts, which runners and the server both read and write.
// Inside it is a tar stream.
package tarball

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Format is a compression.
type Format int

// The formats. Gzip is for downloads, and for runners and servers that know no other.
const (
	Zstd Format = iota
	Gzip
)

// Header comes before the tar stream, where other programs pass over it.
type Header struct {
	// Note has at most MaxNote bytes.
	Note []byte `json:"note,omitempty"`
	// Lacks has a sentence for each thing that was named, but is not in the archive. Gzip drops it.
	Lacks []string `json:"lacks,omitempty"`
}

const (
	// In gzip the note is a subfield of the extra field: two bytes of id, two of length, and the data.
	noteID = "PT"
	// MaxNote is the most bytes that Header.Note may have.
	MaxNote = math.MaxUint16 - 4

	// In zstd the header is JSON in a skippable frame: the mark, four bytes of length, and the data.
	headerMark = "\x50\x2a\x4d\x18"
	frameMark  = "\x28\xb5\x2f\xfd"
	maxHeader  = 1 << 20

	window = 1 << 20
	// maxWindow bounds a reader's memory. It admits every level of the zstd program up to 19.
	maxWindow = 8 << 20
	// maxWorkers leave cores to other jobs.
	maxWorkers = 4
)

// FormatOf tells an archive's format by its start.
func FormatOf(archive io.ReaderAt) Format {
	start := make([]byte, len(frameMark))
	_, _ = archive.ReadAt(start, 0) // reading it as gzip tells what is wrong
	if mark := string(start); mark == headerMark || mark == frameMark {
		return Zstd
	}
	return Gzip
}

// NewWriter returns a writer for the tar stream. It must be closed, even after an error.
func NewWriter(w io.Writer, format Format, header Header) (io.WriteCloser, error) {
	if format == Gzip {
		buffered := bufio.NewWriterSize(w, 64<<10)
		compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // only a bad level fails
		if len(header.Note) > 0 {
			compressed.Extra = append(binary.LittleEndian.AppendUint16([]byte(noteID), uint16(len(header.Note))), header.Note...)
		}
		return gzipWriter{compressed, buffered}, nil
	}
	data, _ := json.Marshal(header) // it has only bytes and strings
	if _, err := w.Write(append(binary.LittleEndian.AppendUint32([]byte(headerMark), uint32(len(data))), data...)); err != nil {
		return nil, err
	}
	return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window),
		zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), maxWorkers)))
}

type gzipWriter struct {
	*gzip.Writer
	buffered *bufio.Writer
}

func (w gzipWriter) Close() error {
	if err := w.Writer.Close(); err != nil {
		return err
	}
	return w.buffered.Flush()
}

// NewReader returns the tar stream of an archive of either format.
func NewReader(r io.Reader) (io.ReadCloser, Header, error) {
	in := bufio.NewReaderSize(r, 256<<10)
	start, err := in.Peek(len(frameMark))
	if err != nil {
		return nil, Header{}, cutShort(err)
	}
	if FormatOf(bytes.NewReader(start)) == Gzip {
		plain, err := gzip.NewReader(in)
		if err != nil {
			return nil, Header{}, err
		}
		if extra := plain.Extra; len(extra) >= 4 && bytes.HasPrefix(extra, []byte(noteID)) {
			return plain, Header{Note: extra[4:]}, nil
		}
		return plain, Header{}, nil
	}
	var header Header
	if string(start) == headerMark {
		if header, err = readHeader(in); err != nil {
			return nil, Header{}, cutShort(err)
		}
	}
	plain, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, Header{}, err
	}
	return plain.IOReadCloser(), header, nil
}

func readHeader(in *bufio.Reader) (header Header, err error) {
	var frame struct{ Mark, Length uint32 }
	if err := binary.Read(in, binary.LittleEndian, &frame); err != nil {
		return header, err
	}
	if frame.Length > maxHeader {
		return header, fmt.Errorf("its header has %d bytes, and the limit is %d", frame.Length, maxHeader)
	}
	data := make([]byte, frame.Length)
	if _, err := io.ReadFull(in, data); err != nil {
		return header, err
	}
	// Without a frame after the header, zstd would find an empty stream.
	if _, err := in.Peek(len(frameMark) + 1); err != nil {
		return header, err
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return header, fmt.Errorf("its header: %w", err)
	}
	if len(header.Note) > MaxNote {
		return header, fmt.Errorf("its note has %d bytes, and the limit is %d", len(header.Note), MaxNote)
	}
	return header, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
