package baseline_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

const failingOnMemory = "comparisons: [{numbers: [memory, \"time *\"], increase: 10%, fail: true}]\n"

func passWith(w *harness.World, job *protocol.Assignment, numbers map[string]float64) {
	w.Helper()
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, report.Results{Numbers: numbers}))
	w.Finish(job, "")
	w.RunUntilIdle()
}

func TestAPassedJobMustLeaveANumberThatCanFailTheRun(t *testing.T) {
	for name, baselineBroke := range map[string]bool{"the baseline has it": false, "only an older build has it": true} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.WithBaseline+failingOnMemory)
			buildSort(w, sortPasses)
			if baselineBroke {
				w.PushTo(w.Repo)
				w.Finish(startSeries(w, 0), "it does not compile")
				w.RunUntilIdle()
			}
			pull := w.OpenStarted()
			passWith(w, w.TakeJob(), nil)
			w.Contains(pull.ResultComment(), "**missing**, which **fails the run**")
			w.Contains(pull.StatusComment(), "a number could not be compared")
			pull.ExpectCheck("failure")
			pull.Say("core-signer", "retest")
			passWith(w, w.TakeJob(), map[string]float64{"memory": 100})
			w.Contains(lastResult(pull), "**Tests passed**")
		})
	}
}

func TestAPrivateBaselineHoldsItsThresholdsAndKeepsItsNumbers(t *testing.T) {
	w := harness.NewUninstalled(t, harness.WithBuild("with: {acme/tools: main}")+failingOnMemory)
	w.CreateRepo("acme/tools", true)
	w.Install()
	passWith(w, startSeries(w, 0), map[string]float64{"memory": 765432, "time hidden": 1})
	for want, numbers := range map[string]map[string]float64{
		"900000 against a private build's, which **fails the run**": {"memory": 900000},
		"**missing**, which **fails the run**":                      nil,
		"**Tests passed**":                                          {"memory": 700000},
	} {
		pull := w.OpenStarted()
		job := w.TakeJob()
		passWith(w, job, numbers)
		w.Contains(pull.ResultComment(), want)
		page := w.Visitor().Text(fmt.Sprint("/api/v1/runs/", job.Run), http.StatusOK)
		for _, private := range []string{"765432", "time hidden", "main_20"} {
			w.Equal("tells "+private, strings.Contains(pull.ResultComment()+page, private), false)
		}
	}
}
