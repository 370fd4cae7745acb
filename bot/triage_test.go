package bot

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/history"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

const withBaseline = manual + `
integration_builds:
  - {repository: acme/widgets, branch: main, schedule: "0 3 * * *"}
`

// failSort ends the next job with one failed test.
func (w *world) failSort() {
	w.Helper()
	job := w.takeJob()
	finding := report.Finding{Headline: "Assertion `sorted' failed", Excerpt: "sorting 4 items\nAssertion `sorted' failed", Line: 2}
	w.ok(w.runner.SendResults(w.Context(), job.Lease, report.Results{
		Counts: report.Counts{Failed: 1}, FromLog: true, Numbers: map[string]float64{"memory": 4321},
		Failures: []report.Case{{Test: "sort", Status: report.Failed, Finding: finding}},
	}))
	w.finish(job, "1 test failed")
	w.settle()
}

func (w *world) breakBaseline() {
	w.Helper()
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.options.Config.IntegrationBuilds, "admin")
		return err
	}))
	w.settle()
	w.failSort()
	w.advance(3 * time.Hour)
}

func (w *world) openStarted() thread {
	pull := w.openPull()
	pull.say("core-signer", "please test")
	return pull
}

func (t thread) result() string { return t.only(string(labels.RunResult)).Body }

func TestResultNamesItsEvidence(t *testing.T) {
	onBothDatabases(t, withBaseline, func(w *world) {
		w.breakBaseline()
		upstream := w.change("src/other.c")
		upstream.Message = "Sort faster, says @someone"
		must(w.repo.Commit("main", upstream))
		pull := w.openStarted()
		from := w.mark()
		w.failSort()
		for _, part := range []string{
			"1 also in the IB", "`main_2026-03-02-0900`", "3 h 0 min old", "1 commit came along since", "`Sort faster, says @someone`",
			"#L2)", "ignore tests-rejected with ib-failure", "4321 against 4321",
		} {
			w.contains(pull.result(), part)
		}
		w.equal("reads", w.requests(from, http.MethodGet, ""), 1)
		checks := pull.CheckRuns()
		w.contains(checks[len(checks)-1].Text, "```text\nsorting 4 items\nAssertion `sorted' failed\n```")
		w.equal("conclusion", checks[len(checks)-1].Conclusion, "failure")
	})
}

func TestResultDoesNotWaitForTheCommits(t *testing.T) {
	w := newWorld(t, withBaseline)
	w.breakBaseline()
	must(w.repo.Commit("main", w.change("src/other.c")))
	pull := w.openStarted()
	w.fail(http.MethodGet, "/compare/")
	w.failSort()
	w.contains(pull.result(), "the commits between were not listed")
}

func TestWithoutBuildsFailuresAreOnlyListed(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openStarted()
	w.failSort()
	w.contains(pull.result(), "- `sort` in `build`")
	w.contains(pull.result(), "Assertion `sorted' failed")
	w.equal("speaks of builds", strings.Contains(pull.result(), "ntegration build") || strings.Contains(pull.result(), "the IB"), false)
}

func TestAutomaticOverrideIsOnRecord(t *testing.T) {
	w := newWorld(t, withBaseline+"accept_ib_failures: true\noverride_reasons: [by-hand]\n")
	w.breakBaseline()
	pull := w.openStarted()
	from := w.mark()
	w.failSort()
	w.equal("reads on the build's own commit", w.requests(from, http.MethodGet, ""), 0)
	pull.expectLabels("core-pending pending-signatures tests-approved tests-ib-failure")
	w.contains(pull.result(), "+1\n\n**Tests accepted with known failures**")
	w.contains(pull.result(), "**Accepted automatically**")
	w.contains(pull.status(), "accepted automatically")
	w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
		entries := must(history.Read(tx, store.ThreadID{RepositoryID: w.repo.ID(), Number: pull.View().Number}, 0, 100))
		w.equal("last entry", entries[len(entries)-1].Action, history.Accepted)
		return nil
	}))
}

func TestPrivateBuildStaysOutOfAPublicResult(t *testing.T) {
	w := newUninstalledWorld(t, strings.Replace(withBaseline, "branch: main", "branch: main, with: {acme/tools: main}", 1))
	w.createRepo("acme/tools", true)
	w.install()
	w.breakBaseline()
	pull := w.openStarted()
	w.failSort()
	w.contains(pull.result(), "1 also in the IB")
	w.contains(pull.result(), "4321, **not compared**")
	w.equal("names or links it", strings.Contains(pull.result(), "acme/tools") || strings.Contains(pull.result(), "main_20"), false)
}
