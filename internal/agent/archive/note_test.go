package archive

import (
	"bytes"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTheNoteComesBackAndIsNoEntry(t *testing.T) {
	for _, note := range []string{"", "x", strings.Repeat("x", MaxNote)} {
		var packed bytes.Buffer
		_, err := Pack(t.Context(), &packed, tree(t, "file", "link -> file"), Selection{Dir: ".", Patterns: []string{"*"}, Note: []byte(note)}, Limits{})
		must.OK(t, err)
		into := t.TempDir()
		got, err := Unpack(t.Context(), &packed, into, Limits{})
		must.OK(t, err)
		if string(got.Note) != note || len(describe(t, into)) != 2 || len(got.Files) != 1 || got.Files[0].Sum != crc32.ChecksumIEEE([]byte("file")) {
			t.Errorf("with a note of %d bytes: got one of %d, and %v", len(note), len(got.Note), got.Files)
		}
	}
}
