package baseline_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestResultNamesItsEvidence(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBaseline, func(w *harness.World) {
		w.BreakBaseline()
		upstream := w.Change("src/other.c")
		upstream.Message = "Sort faster, says @someone"
		must.Get(w.Repo.Commit("main", upstream))
		pull := w.OpenStarted()
		from := w.RequestCount()
		w.FailSort()
		w.Contains(pull.ResultComment(),
			"1 also in the IB", "`main_2026-03-02-0900`", "3 h 0 min old", "1 commit came along since", "`Sort faster, says @someone`",
			"#L2)", "ignore tests-rejected with ib-failure", "4321 against 4321",
		)
		w.Equal("reads", w.CountRequests(from, http.MethodGet, ""), 1)
		checks := pull.CheckRuns()
		w.Contains(checks[len(checks)-1].Text, "```text\nsorting 4 items\nAssertion `sorted' failed\n```")
		w.Equal("conclusion", checks[len(checks)-1].Conclusion, "failure")
	})
}

func TestResultDoesNotWaitForTheCommits(t *testing.T) {
	w := harness.New(t, harness.WithBaseline)
	w.BreakBaseline()
	must.Get(w.Repo.Commit("main", w.Change("src/other.c")))
	pull := w.OpenStarted()
	w.FailRequests(http.MethodGet, "/compare/")
	w.FailSort()
	w.Contains(pull.ResultComment(), "the commits between were not listed")
}

func TestWithoutBuildsFailuresAreOnlyListed(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenStarted()
	w.FailSort()
	w.Contains(pull.ResultComment(), "- `sort` in `build`", "Assertion `sorted' failed")
	w.Equal("speaks of builds", strings.Contains(pull.ResultComment(), "ntegration build") || strings.Contains(pull.ResultComment(), "the IB"), false)
}

func TestAutomaticOverrideIsOnRecord(t *testing.T) {
	w := harness.New(t, harness.WithBaseline+"accept_ib_failures: true\noverride_reasons: [by-hand]\n")
	w.BreakBaseline()
	pull := w.OpenStarted()
	from := w.RequestCount()
	w.FailSort()
	w.Equal("reads on the build's own commit", w.CountRequests(from, http.MethodGet, ""), 0)
	pull.ExpectLabels("core-pending pending-signatures tests-approved tests-ib-failure")
	w.Contains(pull.ResultComment(), "+1\n\n**Tests accepted with known failures**", "**Accepted automatically**")
	w.Contains(pull.StatusComment(), "accepted automatically")
	w.ReadStore(func(tx *store.Tx) error {
		entries := must.Get(history.Before(tx, store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.View().Number}, math.MaxInt64, 100))
		w.Equal("last entry", entries[0].Action, history.Accepted)
		return nil
	})
}

func TestPrivateBuildStaysOutOfAPublicResult(t *testing.T) {
	w := harness.NewUninstalled(t, strings.Replace(harness.WithBaseline, "branch: main", "branch: main, with: {acme/tools: main}", 1))
	w.CreateRepo("acme/tools", true)
	w.Install()
	w.BreakBaseline()
	pull := w.OpenStarted()
	w.FailSort()
	w.Contains(pull.ResultComment(), "1 also in the IB", "4321, **not compared**")
	w.Equal("names or links it", strings.Contains(pull.ResultComment(), "acme/tools") || strings.Contains(pull.ResultComment(), "main_20"), false)
}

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
