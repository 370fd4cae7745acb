package e2e

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAnErrorThatThePassingBuildPrintsTooIsNotTheHeadline(t *testing.T) {
	f := newFleet(t, `      unit: {run: sh job.sh}
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"job.sh": `
echo "ConnectionError: no cache at $PWD/cache (pid $$)"
if [ -e broken ]; then echo "cannot load the mesh"; exit 1; fi
`}})
	must.OK(t, err)
	f.runner("node")
	resultOfABrokenPull := func() string {
		pull := f.OpenPull("core-signer", map[string]string{"broken": "yes\n"})
		f.Ask(pull, "core-signer", "please test")
		return f.AwaitComment(pull, "result")
	}
	must.Contain(t, resultOfABrokenPull(), "ConnectionError")

	f.runBuild(t, "passed")
	result := resultOfABrokenPull()
	must.Contain(t, result, "cannot load the mesh")
	want(t, "the harmless error", strings.Contains(result, "ConnectionError"), false)
}
