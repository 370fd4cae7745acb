package report

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestWhichScriptsRetry(t *testing.T) {
	for script, want := range map[string]bool{
		"go test ./... || go test -count=1 ./...":                 true,
		"cd a && pytest -q ||\n  pytest -q --lf  # || true":       true,
		"./t || { sleep 5; ./t; } || (echo again && ./t)":         true,
		"cd a || exit 1\n./t \\\n -a || ./t -a":                   true,
		"for i in 1 2 3; do ./t && break || sleep 5; done":        true,
		"for i in 1 2; do\n  if ./t; then\n    break\n  fi\ndone": true,
		"until ./t; do sleep 1; done":                             true,
		"retry() { \"$@\" || \"$@\"; }\nretry ./t":                true,
		"make test":                            false,
		"./t || true; ./t":                     false,
		"go test || go test -run Other":        false,
		"./a || true\n./b || ./b":              false,
		"./a || exit 0\n./b || ./b":            false,
		"set +e\n./a\n./b || ./b":              false,
		"for t in a b; do ./$t && break; done": false,
		"# ./t || ./t":                         false,
		"|| ./t":                               false,
	} {
		if got := retriesOf(script).any; got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("for i in 1 2; do a --lf || (a) && break; done # x")
	f.Fuzz(func(t *testing.T, script string) {
		if retriesOf(script + "\n\nx\nmake test || true").any {
			t.Errorf("%q retries although it overlooks a failure", script)
		}
	})
}

func faultOfScript(t *testing.T, script, log string) string {
	t.Helper()
	_, fault := Results{FromLog: true}.CheckLog(newReader(t, Patterns{}).ForScript(script).Collect().AddLog(strings.NewReader(log), true))
	return fault
}

func TestAPassThatNamesNoTestIsARetryOnlyIfTheScriptRetries(t *testing.T) {
	const (
		quiet = "FAILED a.py::test_b - no\n1 failed, 2 passed in 0.1s\n"
		cargo = "running 2 tests\ntest result: "
		brief = "[==========] 2 tests from 1 test suite ran. (0 ms total)\n"
	)
	for name, c := range map[string]struct{ failed, retry, other string }{
		"go":          {goFails, "ok  \tex/a\t0.1s\n", "ok  \tex/b\t0.1s\n"},
		"pytest -q":   {quiet, "3 passed in 0.1s\n", "2 passed, 1 skipped in 0.1s\n"},
		"pytest --lf": {quiet, "1 failed in 0.1s\n1 passed, 2 deselected in 0.1s\n", "1 skipped, 2 deselected in 0.1s\n"},
		"pytest -x":   {"!!! stopping after 1 failures !!!\n" + quiet, "9 passed in 0.1s\n", "2 passed in 0.1s\n"},
		"xdist":       {pytestFails, pytestLog("/p", "2 workers [2 items]", "2 passed"), pytestLog("/q", "", "2 passed")},
		"cargo -q":    {cargo + "FAILED. 1 passed; 1 failed\n", cargo + "ok. 2 passed; 0 failed\n", cargo + "ok. 1 passed; 0 failed; 1 ignored\n"},
		"unittest":    {"FAIL: test_a (m.C.test_a)\nRan 3 tests in 0.1s\nFAILED (failures=1)\n", "Ran 3 tests in 0.1s\nOK\n", "Ran 1 test in 0.1s\nOK\n"},
		"gtest brief": {"[  FAILED  ] A.b (0 ms)\n" + brief, brief, strings.Replace(brief, "2", "3", 1)},
		"catch2":      {failingLogs["catch2"].log, "All tests passed (5 assertions in 3 test cases)\n", "All tests passed (3 assertions in 1 test case)\n"},
		"doctest":     {failingLogs["doctest"].log, "[doctest] test cases: 3 | 3 passed | 0 failed | 0 skipped\n", "[doctest] test cases: 2 | 2 passed | 0 failed | 1 skipped\n"},
		"jest":        {failingLogs["jest"].log, "Tests:       3 passed, 3 total\n", "Tests:       2 passed, 2 total\n"},
		"maven":       {failingLogs["maven"].log, "[INFO] Tests run: 5, Failures: 0, Errors: 0, Skipped: 0\n", "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0\n"},
		"nextest":     {failingLogs["nextest"].log, "     Summary [   0.021s] 3 tests run: 3 passed, 0 skipped\n", "     Summary [   0.021s] 1 test run: 1 passed, 2 skipped\n"},
	} {
		const retrying = "t || t --lf"
		if got := faultOfScript(t, retrying, c.failed+c.retry); got != "" {
			t.Errorf("%s retried: %s", name, got)
		}
		if faultOfScript(t, retrying, c.failed+c.other) == "" || faultOfScript(t, retrying, c.retry+c.failed) == "" {
			t.Errorf("%s passes without a retry", name)
		}
		if got := faultOfScript(t, "t || true; u", c.failed+c.retry); got == "" || name != "gtest brief" && !strings.Contains(got, "use -v") {
			t.Errorf("%s, then other tests: %q", name, got)
		}
	}
}

func TestRetriesThatTheLogShows(t *testing.T) {
	const subtestFails = "--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/bad (0.00s)\nFAIL\nFAIL\tex/a\t0.1s\n"
	subtestPasses := func(name string) string {
		return strings.Replace(goPasses, "\nPASS\n", "\n    --- PASS: TestA/"+name+" (0.00s)\nPASS\n", 1)
	}
	twoFail := pytestLog("/p", "FAILED a.py::a\nFAILED a.py::b", "2 failed, 4 passed")
	oneLeft := pytestLog("/p", "run-last-failure: rerun previous 2 failures\nFAILED a.py::b", "1 failed, 1 passed")
	for log, passes := range map[string]bool{
		subtestFails + subtestPasses("bad"):  true,
		subtestFails + subtestPasses("good"): false,
		twoFail + oneLeft + pytestLog("/p", "run-last-failure: rerun previous 1 failure", "1 passed"): true,
		twoFail + oneLeft: false,
		twoFail + pytestLog("/p", "FAILED a.py::b", "1 failed") + pytestLog("/p", "a.py::b PASSED", "1 passed"): false,
	} {
		if got := faultOfLog(t, log); (got == "") != passes {
			t.Errorf("got %q for:\n%s", got, log)
		}
	}
}

func TestFailuresThatOnlyTheLogHasAreKeptBesideTheReports(t *testing.T) {
	c := newReader(t, Patterns{}).Collect()
	c.AddLog(strings.NewReader(gtestLog("A.known!", "A.retried!")+gtestLog("B.new!")+pytestFails+failingLogs["catch2"].log), false)
	c.AddReport("r", strings.NewReader(`<testsuite name="A"><testcase name="known"><failure/></testcase><testcase name="retried"/></testsuite>`))
	results := c.Results().Clean(nil)
	got := lists.Map(results.Unreported, func(failure Case) string { return failure.Test })
	if strings.Join(got, ", ") != "B.new, a.py::test_b, test cases: N | N passed | N failed" || results.Counts.Failed != 1 {
		t.Errorf("got %q and %+v", got, results.Counts)
	}
}
