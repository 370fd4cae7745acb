package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestReportsReachTheServerAndNoBadOnePasses(t *testing.T) {
	f := newFleet(t, `      good: {run: sh job.sh, reports: ["out/**/*.xml"]}
      leaky: {run: sh job.sh, reports: [r.xml], secrets: [KEY]}
      missing: {run: sh job.sh, reports: [r.xml]}
      skipping: {run: sh job.sh, reports: [r.xml], gpu: true}
secrets:
  KEY: {env: DEPLOY_KEY, pull_requests: true}
`)
	f.runner("node", append(f.sandboxed(), "--simulate-gpu=nvidia_h100")...)
	pull := f.request(`suite() { echo "<testsuite><testcase name='sum'>$1</testcase></testsuite>"; }
case $PLEASETEST_STAGE in
good)
	mkdir -p out/unit; suite >out/unit/r.xml
	echo "peak_memory 512.5" >>"$PLEASETEST_NUMBERS"; echo "3 histograms differ" >>"$PLEASETEST_SUMMARY";;
leaky) suite "<failure message='error: bad key $KEY'/>" >r.xml; exit 1;;
skipping) suite "<skipped/>" >r.xml;;
esac
`, "enable gpu", "please test")
	f.AwaitLabel(pull, "tests-rejected")
	comment := f.AwaitComment(pull, "result")
	must.Contain(t, comment, "bad key", "is missing")
	want(t, "sight of the secret", strings.Contains(f.logs()+comment, "open-sesame"), false)

	database := storetest.Open(t, f.Flags["database"], time.Now)
	q := queue.New(queue.Options{Store: database})
	ends, results := map[string]string{}, map[string]report.Results{}
	must.OK(t, database.Read(t.Context(), func(tx *store.Tx) error {
		run, err := q.RunByID(tx, 1)
		for _, job := range run.Jobs {
			ends[job.Stage] = string(job.Outcome) + "; " + job.Detail
			if results[job.Stage], err = q.Results(tx, job.AttemptID); err != nil {
				break
			}
		}
		return err
	}))
	want(t, "the good job", ends["good"], "passed; ")
	want(t, "its tests", results["good"].Counts, report.Counts{Passed: 1})
	want(t, "its number", results["good"].Numbers["peak_memory"], 512.5)
	must.Contain(t, results["good"].Summary, "3 histograms differ")
	want(t, "the leaky job", ends["leaky"], "failed; exit code 1: error: bad key ***")
	want(t, "its failure", results["leaky"].Failures[0].Headline, "error: bad key ***")
	must.Contain(t, ends["missing"], "failed; ", "r.xml is missing")
	must.Contain(t, ends["skipping"], "failed; ", "skipped")
}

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
