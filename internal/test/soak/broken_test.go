package soak

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// buildWithBrokenOutbox has the compiler read a copy of one file, in which the
// outbox never finds a comment that an earlier try posted.
func buildWithBrokenOutbox(t *testing.T) {
	original := must.Get(filepath.Abs("../../server/outbox/comments.go"))
	source := must.Get(os.ReadFile(original))
	opening := regexp.MustCompile(`(?m)^func \(s \*Sender\) findPosted\(.*\{$`)
	if !opening.Match(source) {
		t.Fatalf("%s has no findPosted to break", original)
	}
	dir := t.TempDir()
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must.OK(t, os.WriteFile(broken, opening.ReplaceAll(source, []byte("$0\nreturn 0, nil")), 0o600))
	replacement := must.Get(json.Marshal(struct{ Replace map[string]string }{map[string]string{original: broken}}))
	must.OK(t, os.WriteFile(overlay, replacement, 0o600))
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+overlay)
}
