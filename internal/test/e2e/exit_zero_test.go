package e2e

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const hidesAFailure = `(echo '[ RUN      ] Sum.adds'; echo 'a.cc:7: Failure'; echo '[  FAILED  ] Sum.adds (0 ms)'; exit 1) || true`

func TestAPullRequestIsToldWhyAScriptThatExited0Failed(t *testing.T) {
	f := newFleet(t, cpuStage)
	f.runner("node")
	pull := f.request(hidesAFailure, "please test")
	f.AwaitLabel(pull, "tests-rejected")
	must.Contain(t, f.AwaitComment(pull, "result"), "Sum.adds", "a.cc:7", "the script exited 0, but", "ignore_log_failures")
}

func TestRunLocalFailsByTheLogUnlessTheStageOptsOut(t *testing.T) {
	c := newCheckout(t, `      strict: sh job.sh
      lenient: {run: sh job.sh, ignore_log_failures: true}
`)
	c.write("job.sh", hidesAFailure)
	must.Contain(t, c.local(1, "--stage=strict"), "its log shows a failed test, Sum.adds", "Result: failed")
	must.Contain(t, c.local(0, "--stage=lenient"), "which does not count", "Result: passed")
}
