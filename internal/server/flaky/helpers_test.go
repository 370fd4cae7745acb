package flaky_test

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	day  = 24 * time.Hour
	lead = "core-signer"
	// The clock starts on 2026-03-02.
	ask = "quarantine `Sort.Large` until 2026-04-01 because it races on MI300"

	race  = "Expected: the items are sorted"
	other = "Expected: no item is lost"
)

// Investigations are off, so that a test ends every job that starts.
var policy = harness.WithBuild("") + "investigations: false\n"

// ending is how a job of ctest with one GoogleTest program goes.
type ending struct {
	// sort and scan are why those tests fail, if they do.
	sort, scan string
	// after is printed last.
	after    string
	exitCode int
	outcome  string
	change   func(*report.Results)
}

var passes, races = ending{}, ending{sort: race}

func (e ending) log() string {
	const start = "Test project /build\n    Start 1: unit\n"
	if e.sort+e.scan == "" {
		return start + "1/1 Test #1: unit ...   Passed    0.50 sec\n\n100% tests passed, 0 tests failed out of 1\n"
	}
	tests := [][2]string{{"Sort.Large", e.sort}, {"Scan.Sums", e.scan}}
	var body, failed strings.Builder
	for _, test := range tests {
		if test[1] == "" {
			fmt.Fprintf(&body, "[ RUN      ] %s\n[       OK ] %[1]s (1 ms)\n", test[0])
			continue
		}
		fmt.Fprintf(&body, "[ RUN      ] %s\nunit.cc:7: Failure\n%s\n[  FAILED  ] %[1]s (1 ms)\n", test[0], test[1])
		fmt.Fprintf(&failed, "[  FAILED  ] %s\n", test[0])
	}
	count := strings.Count(failed.String(), "\n")
	return start + "1/1 Test #1: unit ...***Failed    0.50 sec\n[==========] Running 2 tests from 2 test suites.\n" + body.String() +
		fmt.Sprintf("[==========] 2 tests from 2 test suites ran. (2 ms total)\n[  PASSED  ] %d tests.\n[  FAILED  ] %d tests, listed below:\n", 2-count, count) +
		failed.String() + "\n0% tests passed, 1 tests failed out of 1\n\nThe following tests FAILED:\n\t  1 - unit (Failed)\nErrors while running CTest\n" + e.after
}

func (e ending) finish(w *harness.World, job *protocol.Assignment) {
	w.Helper()
	if job == nil {
		w.Fatal("no job waits")
		return
	}
	results := must.Get(report.NewReader(report.Patterns{})).Collect().AddLog(strings.NewReader(e.log()), e.sort+e.scan != "")
	if e.change != nil {
		e.change(&results)
	}
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, results))
	result := protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}
	if e.sort+e.scan != "" {
		result = protocol.Result{Outcome: cmp.Or(protocol.Outcome(e.outcome), protocol.OutcomeFailed), ExitCode: new(cmp.Or(e.exitCode, 8))}
	}
	w.OK(w.Runner.Finish(w.Context(), job.Lease, result))
	w.RunUntilIdle()
}

// build runs an integration build of the same commit for each ending. Any job after the first passes.
func build(w *harness.World, endings ...ending) {
	w.Helper()
	for _, e := range endings {
		w.Advance(time.Minute)
		w.RequestBuild()
		w.RunUntilIdle()
		e.finish(w, w.TakeJob())
		for job := w.TakeJob(); job != nil; job = w.TakeJob() {
			w.Finish(job, "")
			w.RunUntilIdle()
		}
	}
}

// quarantined has Sort.Large flake, and returns the issue on which it is then quarantined.
func quarantined(w *harness.World) (issue harness.Thread, comment int64) {
	w.Helper()
	build(w, races, passes)
	issue = w.OpenIssue("Sort.Large is flaky")
	comment = issue.Say(lead, ask)
	issue.ExpectReaction(comment, "+1")
	return issue, comment
}

func tested(w *harness.World, e ending) harness.Thread {
	w.Helper()
	pull := w.OpenStarted()
	e.finish(w, w.TakeJob())
	return pull
}

// ranking is each test on the page, with its runs and its flakes.
func ranking(r harness.Reader) (tests []string) {
	for _, t := range harness.Decode[api.FlakyTests](r, "flaky").Items {
		tests = append(tests, fmt.Sprint(t.Test, " ", t.Runs, " ", t.Flakes))
	}
	return tests
}

func lastReply(thread harness.Thread) string {
	replies := thread.BotComments("reply")
	return replies[len(replies)-1].Body
}
