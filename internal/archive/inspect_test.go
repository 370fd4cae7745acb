package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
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

func TestTheInspectorSeesEachMemberOfAZipFile(t *testing.T) {
	for last, want := range map[string]error{"used": nil, "refused": errRefused} {
		var zipped bytes.Buffer
		members := zip.NewWriter(&zipped)
		for _, content := range []string{"ref", last} {
			member, _ := members.Create("member")
			_, _ = io.WriteString(member, strings.Repeat(content, 100)) // to a buffer
		}
		root := t.TempDir()
		if err := errors.Join(members.Close(), os.WriteFile(filepath.Join(root, "a.whl"), zipped.Bytes(), 0o600),
			os.WriteFile(filepath.Join(root, "a.cut"), zipped.Bytes()[:20], 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := Pack(t.Context(), io.Discard, root, Selection{Dir: ".", Patterns: []string{"a.*"}, Inspector: &refuser{}}, Limits{})
		if !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), `"a.whl" is refused`) {
			t.Errorf("with %s: %v", last, err)
		}
	}
}
