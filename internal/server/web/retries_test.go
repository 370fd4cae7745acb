package web_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

var withRetries = strings.Replace(harness.WithBaseline, "build: make", "build: {run: make, retries: 1}", 1)

func passSort(w *harness.World) {
	w.Helper()
	job := w.TakeJob()
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, report.Results{Counts: report.Counts{Passed: 1}, Passed: report.NewTestSet("sort")}))
	w.Finish(job, "")
	w.RunUntilIdle()
}

func TestAPassOnARetryIsShownAsSuch(t *testing.T) {
	harness.OnBothDatabases(t, withRetries, func(w *harness.World) {
		pull := w.OpenStarted()
		w.FailSort()
		passSort(w)
		pull.ExpectLabel("tests-approved")
		w.Wait(time.Minute)
		checks := pull.CheckRuns()
		for _, text := range []string{pull.StatusComment(), pull.ResultComment(), checks[len(checks)-1].Text} {
			unfolded, _, _ := strings.Cut(text, "<details>")
			w.Contains(unfolded, "`build`: passed on a retry", "[Attempt 1]("+harness.PublicURL+"/jobs/1?attempt=1) failed: `sort`")
		}
		visitor := w.Visitor()
		for _, page := range []string{"/runs/1", "/jobs/1"} {
			w.Contains(visitor.Page(page), "on a retry", `<a href="/jobs/1?attempt=1">Attempt 1</a> failed on runner: <code>sort</code>`)
		}
		job := harness.Decode[api.Job](visitor, "jobs/1")
		w.Equal("the job", []any{job.State, job.Retried, job.FailedAttempts[0].Tests}, "[passed [sort] [sort]]")
	})
}

func TestARetryInAnIntegrationBuildIsFlakyHistory(t *testing.T) {
	harness.OnBothDatabases(t, withRetries, func(w *harness.World) {
		w.RequestBuild()
		w.RunUntilIdle()
		w.FailSort()
		passSort(w)
		w.Contains(w.Visitor().Page("/ibs/"+w.AllBuilds()[0].Name), "on a retry", `<a href="/jobs/1?attempt=1">Attempt 1</a> failed`, "<code>sort</code>")
		w.Advance(time.Hour)
		pull := w.OpenStarted()
		w.FailSort()
		w.FailSort()
		pull.ExpectLabel("tests-rejected")
		w.Contains(pull.ResultComment(), "1 flaky")
	})
}
