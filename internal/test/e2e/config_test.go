package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestConfigCheckExitCodes(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pleasetest.yaml")
	missing := Run(t, "config", "check", path)
	want(t, "the exit code for a missing file", missing.Wait(), 1)
	must.Contain(t, missing.Stderr(), path)

	must.OK(t, os.WriteFile(path, []byte(configuration), 0o600))
	good := Run(t, "config", "check", path)
	want(t, "the exit code for a good file", good.Wait(), 0)
	must.Contain(t, good.Stdout(), "is valid")

	must.OK(t, os.WriteFile(path, []byte(configuration+"tester: [a]\nstyle: gitlab\n"), 0o600))
	bad := Run(t, "config", "check", path)
	want(t, "the exit code for a bad file", bad.Wait(), 1)
	must.Contain(t, bad.Stderr(), path+":13:", `did you mean "testers"`, path+":14:")
}
