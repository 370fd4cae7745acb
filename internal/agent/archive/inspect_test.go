package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// refuser refuses a text with the word "refused" in it.
type refuser struct{ bytes.Buffer }

var errRefused = errors.New("is refused")

func (r *refuser) Write(p []byte) (int, error) {
	if r.Buffer.Write(p); strings.Contains(r.String(), "refused") {
		return 0, errRefused
	}
	return len(p), nil
}

// packedAs applies formats in turn. All writes go to a buffer, and cannot fail.
func packedAs(content []byte, formats string) []byte {
	for format := range strings.FieldsSeq(formats) {
		var out bytes.Buffer
		var w io.Writer
		var end io.Closer
		switch format {
		case "gz":
			w = gzip.NewWriter(&out)
		case "xz":
			w, _ = xz.NewWriter(&out)
		case "zst":
			w, _ = zstd.NewWriter(&out)
		case "zip":
			members := zip.NewWriter(&out)
			first, _ := members.Create("first")
			_, _ = io.WriteString(first, "ref")
			w, _ = members.Create("second")
			end = members
		case "tar":
			members := tar.NewWriter(&out)
			_ = members.WriteHeader(&tar.Header{Name: "first"})
			_ = members.WriteHeader(&tar.Header{Name: "second", Size: int64(len(content))})
			w = members
		}
		if _, _ = w.Write(content); end == nil {
			end = w.(io.Closer)
		}
		end.Close()
		content = out.Bytes()
	}
	return content
}

func packInspected(t *testing.T, content []byte, limits Limits) error {
	t.Helper()
	root := t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(root, "a.bin"), content, 0o600))
	_, err := packTo(t.Context(), io.Discard, root, Selection{Dir: ".", Patterns: []string{"*"}, Inspector: func() io.Writer { return &refuser{} }}, limits)
	if left, _ := os.ReadDir(root); len(left) != 1 {
		t.Errorf("the search left %v", left)
	}
	return err
}

func TestTheInspectorSeesInsideCompressedFiles(t *testing.T) {
	// The word is only there once the repetition is undone.
	refused := []byte(strings.Repeat("refuse,fused;", 100) + "refused")
	for _, formats := range []string{"zip", "gz", "xz", "gz zst", "gz gz", "gz tar", "zip tar xz", "xz tar zst zip", "zip zip"} {
		packed := packedAs(refused, formats)
		if err := packInspected(t, packed, Limits{}); !errors.Is(err, errRefused) || !strings.Contains(err.Error(), `compressed file "a.bin" is refused`) {
			t.Errorf("%s: %v", formats, err)
		}
		if err := errors.Join(packInspected(t, packedAs([]byte("used"), formats), Limits{}), packInspected(t, packed[:20], Limits{})); err != nil {
			t.Errorf("%s, harmless or cut short: %v", formats, err)
		}
	}
}

func TestWhatCannotBeSearchedIsRefused(t *testing.T) {
	for want, packed := range map[string][]byte{
		"levels":          packedAs([]byte("used"), strings.Repeat("gz ", maxNesting+1)),
		"bytes to search": packedAs(make([]byte, 20000), "gz"),
	} {
		if err := packInspected(t, packed, Limits{Bytes: 10000}); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
