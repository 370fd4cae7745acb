package tarball

import (
	"bytes"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func compress(format Format, header Header, text string) []byte {
	var packed bytes.Buffer
	w := must.Get(NewWriter(&packed, format, header))
	must.Get(io.WriteString(w, text))
	must.Get(0, w.Close())
	return packed.Bytes()
}

func decompress(packed []byte) (string, Header, error) {
	r, header, err := NewReader(bytes.NewReader(packed))
	if err != nil {
		return "", header, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, 1<<20))
	return string(text), header, err
}

func TestOtherProgramsPassOverTheHeader(t *testing.T) {
	for program, format := range map[string]Format{"zstd": Zstd, "gzip": Gzip} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip("needs " + program)
			}
			packed := compress(format, Header{Note: []byte("note"), Lacks: []string{"nothing"}}, "text")
			must.Equal(t, FormatOf(bytes.NewReader(packed)), format)
			cmd := exec.Command(program, "-d")
			cmd.Stdin = bytes.NewReader(packed)
			must.Equal(t, string(must.Get(cmd.Output())), "text")
		})
	}
}

func TestAnArchiveThatWouldTakeMuchMemoryIsRefused(t *testing.T) {
	// The frame has no checksum and no size, and asks for a window of 1 GiB.
	_, _, err := decompress([]byte(frameMark + "\x00\xa0" + "\x09\x00\x00x"))
	must.FailWith(t, err, zstd.ErrWindowSizeExceeded)
	_, _, err = decompress([]byte(headerMark + "\xff\xff\xff\xff"))
	must.Fail(t, err, "its header has 4294967295 bytes")
	_, _, err = decompress(compress(Zstd, Header{Note: make([]byte, MaxNote+1)}, "text"))
	must.Fail(t, err, "its note has")
}

// FuzzReader checks that whatever can be read survives its conversion to gzip.
func FuzzReader(f *testing.F) {
	for _, format := range []Format{Zstd, Gzip} {
		f.Add(compress(format, Header{Note: []byte("note"), Lacks: []string{"nothing"}}, strings.Repeat("text", 50)))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		if text, header, err := decompress(packed); err == nil {
			again, kept, err := decompress(compress(Gzip, header, text))
			must.OK(t, err)
			must.Equal(t, []string{again, string(kept.Note)}, []string{text, string(header.Note)})
		}
	})
}
