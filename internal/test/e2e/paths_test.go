package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestPatternThatMatchesNoFileIsReported(t *testing.T) {
	n := newNewcomer(t)
	const text = "repositories: [" + Repository + `]
categories:
  core: {signers: [maintainer], paths: [.github/, makefile]}
pipelines: {default: {stages: {test: make test}}}
`
	file := filepath.Join(n.dir, "pleasetest.yaml")
	must.OK(t, os.WriteFile(file, []byte(text), 0o644))
	const cause = `; letter case matters, and there is "Makefile"` + "\n"
	const warning = `:3:51: warning: "makefile" matches no file in the checkout of ` + Repository + cause
	want(t, "warnings with no checkout", n.run(0, "config", "check").Stderr(), "")
	want(t, "warnings with --checkout", n.run(0, "config", "check", "--checkout", n.checkout).Stderr(), "pleasetest.yaml"+warning)
	inside := Start(t, Command{Args: []string{"config", "check", file}, Dir: filepath.Join(n.checkout, ".github")})
	want(t, "the exit status", inside.Wait(), 0)
	want(t, "warnings inside the checkout", inside.Stderr(), file+warning)
	must.Contain(t, n.run(1, "config", "check", "--checkout", t.TempDir()).Stderr(), "is not a git checkout")

	n.register("--org", "example")
	n.GitHub.Install("example", fakegithub.InstallOptions{})
	must.Contain(t, n.run(0, "doctor").Stdout(), `pleasetest.yaml:3: "makefile" matches no file in `+Repository+" at trunk", `there is "Makefile"`)
	must.OK(t, os.WriteFile(file, []byte(strings.Replace(text, "makefile", "Makefile", 1)), 0o644))
	must.Contain(t, n.run(0, "doctor").Stdout(), "every pattern matches a file in "+Repository+" at trunk")
}
