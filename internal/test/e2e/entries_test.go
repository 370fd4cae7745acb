package e2e

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAKnownCaseOfACtestEntryHidesNoSecond(t *testing.T) {
	f := newFleet(t, `      unit: {run: sh job.sh}
accept_ib_failures: true
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"line": "21", "zeros": "0", "job.sh": `
check() {
  echo "[ RUN      ] Crc.$1"
  if [ $2 = 0 ]; then echo "[       OK ] Crc.$1 ($$ ms)"; return; fi
  printf '%s\n' "$PWD/crc_test.cc:$(cat line): Failure" "Expected: (sum) == (0), actual: $2 vs 0" "[  FAILED  ] Crc.$1 ($$ ms)"
}
echo "1/1 Test #1: crc_test ....***Failed    0.$$ sec"
check Extend 41
check Zeros "$(cat zeros)"
exit 8
`}})
	must.OK(t, err)
	f.runner("node")
	f.runBuild(t, "failed")

	moved := f.OpenPull("core-signer", map[string]string{"line": "24"})
	f.Ask(moved, "core-signer", "please test")
	must.Contain(t, f.AwaitComment(moved, "result"), "(IB): 2 also in the IB.")
	f.AwaitLabel(moved, "tests-ib-failure")

	second := f.OpenPull("core-signer", map[string]string{"zeros": "7"})
	f.Ask(second, "core-signer", "please test")
	result := f.AwaitComment(second, "result")
	must.Contain(t, result, "2 new, 1 also in the IB", "**New**\n\n- `Crc.Zeros` of `crc_test`", "| Here | In the IB |")
	want(t, "an offer to override", strings.Contains(result, "ignore tests-rejected"), false)
	f.AwaitLabel(second, "tests-rejected")
}
