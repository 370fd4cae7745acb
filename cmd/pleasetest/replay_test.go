package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestReplayReportsEveryScenarioAndFailsOnOne(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"pleasetest.yaml": string(examples.Minimal),
		"met.yaml":        "steps: [{open: {files: {src/a.c: one}}, expect: {has: core-pending}}]",
		"unmet.yaml":      "steps: [{open: {files: {src/a.c: one}}, expect: {state: merged}}]",
		"existing.db":     "not to be touched",
	} {
		must.OK(t, os.WriteFile(name, []byte(content), 0o600))
	}
	replay := func(args ...string) (stdout, stderr string, err error) {
		return executeWithNotes(append([]string{"replay", "--config", "pleasetest.yaml", "--database", "existing.db"}, args...)...)
	}

	if out, _, err := replay("met.yaml"); err != nil || !strings.HasSuffix(out, "1 passed, 0 failed\n") {
		t.Errorf("a met scenario gave %v:\n%s", err, out)
	}
	out, problems, err := replay("--json", ".")
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if !errors.Is(err, exitFailed) || len(lines) != 2 || !strings.HasPrefix(lines[1], `{"name":"unmet",`) {
		t.Errorf("the directory gave %v:\n%s", err, out)
	}
	must.Equal(t, problems, "unmet.yaml:1: step 0: state: wanted \"merged\", got \"open\"\n")
	content, _ := os.ReadFile("existing.db")
	if left, _ := filepath.Glob("*"); len(left) != 4 || string(content) != "not to be touched" {
		t.Errorf("the replay left %q, and the database holds %q", left, content)
	}
}
