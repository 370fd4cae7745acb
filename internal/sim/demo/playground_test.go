package demo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestScriptsPrintDataFilesAndNeverRunThem(t *testing.T) {
	const shell = "$(touch ran) `touch ran` ;touch ran; %n a[$(touch ran)]"
	dir := t.TempDir()
	must.OK(t, os.CopyFS(dir, project))
	dir = filepath.Join(dir, "project")
	for _, path := range dataFiles {
		content := "version " + shell + "\nlibraries " + shell + "\nEND\ntouch ran\n"
		must.OK(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	}
	for _, script := range []string{"ci/build.sh", "ci/gpu-tests.sh"} {
		cmd := exec.Command("sh", script)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "PLEASETEST_NUMBERS=numbers", "PLEASETEST_GPU_BRAND=amd", "PLEASETEST_GPU_ARCH=gfx942")
		if output, err := cmd.CombinedOutput(); !strings.Contains(string(output), shell) {
			t.Errorf("%s did not print the data as it is: %v\n%s", script, err, output)
		}
		if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
			t.Fatalf("%s ran the data", script)
		}
	}
}

func TestPreparedChangesTouchOnlyTheirLine(t *testing.T) {
	for _, c := range []struct {
		edit          func(string) string
		before, after string
	}{
		{nextVersion, "version 12.8.19\nlibraries a1\n", "version 12.8.20\nlibraries a1\n"},
		{nextVersion, "version next\n", "version next\n"},
		{buildFor("a", "x", true), "ab y\n\na y\n", "ab y\n\na y x\n"},
		{buildFor("a", "x", true), "a  x\n", "a  x\n"},
		{buildFor("a", "x", false), "a x xy\nb x\n", "a xy\nb x\n"},
	} {
		if got := c.edit(c.before); got != c.after {
			t.Errorf("%q became %q, want %q", c.before, got, c.after)
		}
	}
}
