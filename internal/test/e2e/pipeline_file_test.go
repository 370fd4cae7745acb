package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestPipelineFileIsCheckedAndTriedBeforeItIsPushed(t *testing.T) {
	n := newNewcomer(t)
	server := must.WriteFile(t, filepath.Join(n.dir, "pleasetest.yaml"), "repositories: ["+Repository+`]
categories: {core: {signers: [maintainer], paths: [.github/]}}
pipeline_file: .pleasetest.yaml
pipelines: {default: {stages: {test: echo stage of the server}}}
`)
	inCheckout := func(code int, args ...string) string {
		t.Helper()
		p := Start(t, Command{Args: args, Dir: n.checkout})
		want(t, "the exit status of "+p.String(), p.Wait(), code)
		return p.Stdout() + p.Stderr()
	}
	check := []string{"config", "check", server}
	local := []string{"run", "local", "--config", server, "--no-sandbox"}
	must.Contain(t, n.run(0, "config", "check").Stderr(), "No pipeline file was checked")
	must.Contain(t, inCheckout(0, check...), "there is no .pleasetest.yaml")
	must.Contain(t, inCheckout(0, local...), "[test] stage of the server")

	const good = "pipelines:\n  default:\n    stages:\n      own: {run: echo stage of the file, when: {paths: makefile}}\n"
	own := must.WriteFile(t, filepath.Join(n.checkout, ".pleasetest.yaml"), good)
	must.Contain(t, inCheckout(0, check...), "has the stages of default", `.pleasetest.yaml:4:56: warning: "makefile" matches no file`)
	must.Contain(t, inCheckout(0, append(local, "--stage", "own")...), "[own] stage of the file")
	must.Contain(t, inCheckout(1, "config", "check", own), "if it is a repository's pipeline file")

	bad := strings.Replace(good, "when: {paths: makefile}", "tags: vault", 1)
	must.WriteFile(t, own, bad)
	const problem = `.pleasetest.yaml:4:48: the server does not allow the tag "vault"`
	must.Contain(t, inCheckout(1, check...), problem)
	must.Contain(t, inCheckout(1, local...), problem)

	must.OK(t, os.Remove(own))
	must.OK(t, os.Symlink("Makefile", own))
	must.Contain(t, inCheckout(1, local...), "symbolic link")

	n.register("--org", "example")
	n.GitHub.Install("example", fakegithub.InstallOptions{})
	must.Get(n.Repo.Commit("trunk", fakegithub.Change{Files: map[string]string{".pleasetest.yaml": good}}))
	must.Contain(t, n.run(0, "doctor").Stdout(), Repository+" at trunk: .pleasetest.yaml is valid")
	must.Get(n.Repo.Commit("trunk", fakegithub.Change{Files: map[string]string{".pleasetest.yaml": bad}}))
	must.Contain(t, n.run(1, "doctor").Stdout(), problem)
}
