package e2e

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAKnownFailureInAReportHidesNoneInTheLog(t *testing.T) {
	f := newFleet(t, `      unit: {run: sh job.sh, reports: [r.xml]}
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"job.sh": `
echo "<testsuite><testcase name='old'><failure message='error: no sum'/></testcase></testsuite>" >r.xml
echo "FAILED a.py::test_old - no sum"
if [ -e broken ]; then echo "[  FAILED  ] Sum.New (1 ms)"; fi
exit 1
`}})
	must.OK(t, err)
	ib := func(verb string) *Process { return Run(t, "ib", verb, "--database", f.Flags["database"]) }
	f.runner("node")
	want(t, "the trigger", ib("trigger").Wait(), 0)
	must.Eventually(t, "the build to fail", func() bool { return strings.Contains(ib("list").Stdout(), "failed") })
	for file, explained := range map[string]bool{"broken": false, "harmless": true} {
		pull := f.OpenPull("core-signer", map[string]string{file: "yes\n"})
		f.Ask(pull, "core-signer", "please test")
		result := f.AwaitComment(pull, "result")
		must.Contain(t, result, "1 also in the IB")
		want(t, "an offer to override "+file, strings.Contains(result, "ignore tests-rejected"), explained)
		want(t, "the log's failure in "+file, strings.Contains(result, "Sum.New"), !explained)
	}
}
