package bot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

const failingOnMemory = "comparisons: [{numbers: [memory, \"time *\"], increase: 10%, fail: true}]\n"

func (w *world) passWith(job *protocol.Assignment, numbers map[string]float64) {
	w.Helper()
	w.ok(w.runner.SendResults(w.Context(), job.Lease, report.Results{Numbers: numbers}))
	w.finish(job, "")
	w.settle()
}

func TestAPassedJobMustLeaveANumberThatCanFailTheRun(t *testing.T) {
	for name, baselineBroke := range map[string]bool{"the baseline has it": false, "only an older build has it": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withBaseline+failingOnMemory)
			w.buildSort(sortPasses)
			if baselineBroke {
				w.pushTo(w.repo)
				w.finish(w.startSeries(0), "it does not compile")
				w.settle()
			}
			pull := w.openStarted()
			w.passWith(w.takeJob(), nil)
			w.contains(pull.result(), "**missing**, which **fails the run**")
			w.contains(pull.status(), "a number could not be compared")
			pull.expectCheck("failure")
			pull.say("core-signer", "retest")
			w.passWith(w.takeJob(), map[string]float64{"memory": 100})
			w.contains(pull.lastResult(), "**Tests passed**")
		})
	}
}

func TestAPrivateBaselineHoldsItsThresholdsAndKeepsItsNumbers(t *testing.T) {
	w := newUninstalledWorld(t, building("with: {acme/tools: main}")+failingOnMemory)
	w.createRepo("acme/tools", true)
	w.install()
	w.passWith(w.startSeries(0), map[string]float64{"memory": 765432, "time hidden": 1})
	for want, numbers := range map[string]map[string]float64{
		"900000 against a private build's, which **fails the run**": {"memory": 900000},
		"**missing**, which **fails the run**":                      nil,
		"**Tests passed**":                                          {"memory": 700000},
	} {
		pull := w.openStarted()
		job := w.takeJob()
		w.passWith(job, numbers)
		w.contains(pull.result(), want)
		page := w.visitor().text(fmt.Sprint("/api/v1/runs/", job.Run), http.StatusOK)
		for _, private := range []string{"765432", "time hidden", "main_20"} {
			w.equal("tells "+private, strings.Contains(pull.result()+page, private), false)
		}
	}
}
