package report

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func consoleLog(tb testing.TB, name string) string {
	tb.Helper()
	return string(must.Get(os.ReadFile(filepath.Join("testdata", "consoles", name+".log"))))
}

func resultsOfLog(t *testing.T, script, log string) Results {
	t.Helper()
	c := newReader(t, Patterns{}).ForScript(script).Collect()
	c.AddLog(strings.NewReader(log), true)
	return c.Results()
}

// wantedLog has a line for each failure: "status name [in outer] | part of its headline | part of a cause | ...".
// The headline - is none.
type wantedLog struct {
	counts           Counts
	failures         []string
	retried, problem string
}

func (want wantedLog) check(t *testing.T, got Results) {
	t.Helper()
	retried := strings.Join(lists.Map(got.Retried, func(c Case) string { return c.Test }), ", ")
	if problem := strings.Join(got.Problems, "; "); got.Counts != want.counts || retried != want.retried || !strings.Contains(problem, want.problem) || want.problem == "" && problem != "" {
		t.Errorf("got %+v, retried %q and the problem %q", got.Counts, retried, problem)
	}
	if len(got.Failures) != len(want.failures) {
		t.Fatalf("got the failures %q", lists.Map(got.Failures, func(c Case) string { return c.Test }))
	}
	for i, c := range got.Failures {
		name, parts := fmt.Sprint(c.Status, " ", c.Test), strings.Split(want.failures[i], " | ")
		if c.Within != "" {
			name += " in " + c.Within
		}
		if name != parts[0] || c.NamedOnly != (parts[1] == "-") || !c.NamedOnly && !strings.Contains(c.Headline, parts[1]) {
			t.Errorf("got %s | %s (named only: %t), want %s", name, c.Headline, c.NamedOnly, want.failures[i])
		}
		causes := strings.Join(lists.Map(c.Causes, func(cause Cause) string { return cause.Text }), "\n")
		if strings.Contains(causes, "harmless") || slices.ContainsFunc(parts[2:], func(part string) bool { return !strings.Contains(causes, part) }) {
			t.Errorf("want %s, and got the causes:\n%s", want.failures[i], causes)
		}
	}
}

const (
	pySetup    = "errored test_scan.py::test_setup | RuntimeError: no device context | no device context"
	pyTeardown = "errored test_scan.py::test_teardown | OSError: pool still in use"
	pyBoth     = "failed test_scan.py::test_both | Failed: wrong size | wrong size | pool still in use"
	pyTotal    = "failed test_scan.py::test_total | assert 41 == 42 | 41 == 42"
	pyKey      = "failed test_scan.py::TestBins::test_key[b - c.d] | KeyError: 'b - c.d'"
	pyStrict   = "failed test_scan.py::test_strict | [XPASS(strict)] rounding"
	pyFlaky    = "test_scan.py::test_flaky"
	noResult   = "no result follows"
	gtestSums  = " | scan.cc:5: Expected equality | of three | wrong size"
)

var (
	unittestWanted = []string{
		"errored test_scan.Device.setUpClass | RuntimeError: no device context",
		"errored test_scan.Scan.test_key | KeyError: 'bins' | line 25",
		"failed test_scan.Scan.test_sizes | 1 not less than 1 | (n=1) | 2 not less than 1",
		"failed test_scan.Scan.test_total | AssertionError: 41 != 8",
		"failed test_scan.Scan.test_mended | UNEXPECTED SUCCESS",
	}
	cargoWanted = []string{
		"failed accepts | did not panic",
		"failed prefix_sum | `left == right` failed: of three | src/lib.rs:7 | left: 41 | right: 8",
		`failed returns | Error: "no device"`,
	}
	litWanted = []string{
		"errored SCAN :: empty.txt | no 'RUN:' line",
		"failed SCAN :: mended.txt | XPASS",
		"failed SCAN :: sum.txt | expected string not found | CHECK: 8 | Exit Code: 1",
	}
	catch2Wanted = []string{
		"failed prefix sum | 41 == 8 | 41 < 7 | 41 == 9 | large / odd | scan.cc:13",
		"failed a name that is so long that it does not fit on one line of the console, and is wrapped | no device",
		"failed Scenario: a vector grows | no room",
	}
	boostWanted = []string{
		"failed scan/prefix_sum | [41 != 8] | of three | [41 != 9]",
		"errored scan/throws | bad size",
	}
	cppUnitWanted = []string{
		"failed Scan::prefixSum | scan.cc:13: equality assertion failed - Expected: 8 | Actual  : 41",
		"errored Scan::throws | no device",
	}
	acutestSum = "failed prefix_sum | Check got == 8... failed | got 41 | got < 7 | Case small"
)

var realConsoles = map[string]wantedLog{
	"pytest/default":     {counts: Counts{3, 4, 2, 2}, failures: []string{pySetup, pyTeardown, pyBoth, pyTotal + " | link reset | test_scan.py:25", pyKey, pyStrict}},
	"pytest/verbose":     {counts: Counts{3, 4, 2, 2}, failures: []string{pyTotal, pyKey, pySetup, pyTeardown, pyBoth, pyStrict}, retried: pyFlaky},
	"pytest/native":      {counts: Counts{3, 4, 2, 2}, failures: []string{pyTotal, pyKey, pySetup, pyTeardown, pyBoth, pyStrict}, retried: pyFlaky},
	"pytest/line":        {counts: Counts{3, 4, 2, 2}, failures: []string{pySetup, pyTeardown, pyBoth, pyTotal + " | test_scan.py:25", pyKey, pyStrict}},
	"pytest/line-7":      {counts: Counts{3, 4, 2, 2}, failures: []string{pySetup, pyTeardown, pyBoth, pyTotal, pyKey, "failed test_scan.py::test_strict | -"}},
	"pytest/xdist":       {counts: Counts{4, 4, 2, 2}, failures: []string{pyTotal, pyTeardown, pyKey, pyBoth, pyStrict, pySetup}, retried: pyFlaky},
	"pytest/passes":      {counts: Counts{1, 0, 0, 2}},
	"pytest/nothing":     {counts: Counts{4, 0, 0, 2}, problem: "4 failed"},
	"pytest/collect":     {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_broken.py | No module named"}},
	"pytest/hang":        {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_dies.py | -"}, problem: noResult},
	"pytest/interrupt":   {counts: Counts{1, 0, 1, 0}, failures: []string{"errored test_dies.py::TestDevice::test_dies | -"}},
	"pytest/crash":       {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_dies.py::test_dies | Fatal Python error: Segm | in die"}, problem: noResult},
	"pytest/crash-q":     {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_dies.py::test_dies | Fatal Python error: Segm"}, problem: noResult},
	"pytest/timeout-q":   {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_dies.py::test_dies | Timeout | in die"}, problem: noResult},
	"pytest/crash-xdist": {counts: Counts{2, 0, 1, 0}, failures: []string{"errored test_dies.py::TestDevice::test_dies | Segmentation fault | in die | worker crashed"}},
	"pytest/timeout":     {counts: Counts{0, 0, 1, 0}, failures: []string{"errored test_dies.py::test_dies | Timeout | in die"}, problem: noResult},

	"unittest/plain":   {counts: Counts{2, 3, 2, 2}, failures: unittestWanted},
	"unittest/verbose": {counts: Counts{2, 3, 2, 2}, failures: unittestWanted},
	"unittest/verbose-3.7": {counts: Counts{2, 3, 3, 2}, failures: slices.Concat(unittestWanted[:2],
		[]string{"errored unittest.loader._FailedTest.nosuch | ImportError"}, unittestWanted[2:4], []string{"failed test_scan.Scan.test_mended | -"})},
	"unittest/crash": {counts: Counts{1, 0, 1, 0}, failures: []string{"errored test_dies.Device.test_dies | -"}},

	"cargo/default":   {counts: Counts{2, 4, 0, 2}, failures: append(cargoWanted[:3:3], "failed src/lib.rs - total (line 1) | right: 9")},
	"cargo/nocapture": {counts: Counts{2, 3, 0, 2}, failures: cargoWanted},
	"cargo/quiet":     {counts: Counts{2, 3, 0, 2}, failures: append(cargoWanted[:2:2], "failed returns | -")},
	"cargo/backtrace": {counts: Counts{0, 1, 0, 0}, failures: cargoWanted[1:2]},
	"cargo/overflow":  {counts: Counts{1, 0, 1, 0}, failures: []string{"errored overflows | stack overflow | SIGABRT"}, problem: noResult},

	"lit/verbose":    {counts: Counts{2, 2, 1, 2}, failures: litWanted, retried: "SCAN :: flaky.txt"},
	"lit/verbose-14": {counts: Counts{2, 2, 1, 2}, failures: litWanted, retried: "SCAN :: flaky.txt"},
	"lit/succinct":   {counts: Counts{2, 2, 1, 2}, failures: litWanted},
	"lit/quiet":      {counts: Counts{0, 1, 1, 0}, failures: []string{"errored SCAN :: empty.txt | -", "failed SCAN :: sum.txt | -"}},

	"bazel/errors": {counts: Counts{3, 3, 1, 0}, retried: "//:flaky, Scan.flaky", failures: []string{
		"failed Scan.sums in //:cases" + gtestSums, "errored Dies.hangs in //:hangs | timed out", "failed //:hangs | timed out | TIMEOUT", "failed //:cases" + gtestSums,
	}},

	"catch2/v3": {counts: Counts{2, 3, 0, 1}, failures: catch2Wanted},
	// Beside real failures, the console does not say which were expected.
	"catch2/v2":       {counts: Counts{2, 5, 0, 0}, failures: append(catch2Wanted[:3:3], "failed known | 1 == 2", "failed must fail | 1 == 3")},
	"catch2/crash":    {counts: Counts{0, 1, 0, 0}, failures: []string{"failed dies | SIGSEGV"}},
	"catch2/expected": {counts: Counts{1, 0, 0, 2}},

	"doctest/default": {counts: Counts{1, 4, 0, 4}, failures: []string{
		"failed prefix sum | CHECK( 41 == 8 ) | 41 <  7 | 41 == 9 | subcase large", "failed throws | no device",
		"failed Scenario: a vector grows | no room", "failed mended | Should have failed",
	}},
	"doctest/crash": {counts: Counts{0, 1, 0, 8}, failures: []string{"failed dies | SIGSEGV"}},

	"boost/default":  {counts: Counts{0, 1, 3, 0}, failures: append(boostWanted[:2:2], "errored scan/with_fixture | no device context", "errored device | no device context | SIGABRT")},
	"boost/verbose":  {counts: Counts{1, 1, 1, 1}, failures: boostWanted},
	"boost/expected": {counts: Counts{1, 0, 0, 1}},
	"boost/killed":   {counts: Counts{0, 0, 1, 0}, failures: []string{"errored scan/killed | -"}},

	"cppunit/text":     {counts: Counts{1, 1, 1, 0}, failures: cppUnitWanted},
	"cppunit/compiler": {counts: Counts{1, 1, 1, 0}, failures: cppUnitWanted},
	"cppunit/passes":   {counts: Counts{3, 0, 0, 0}},
	"cppunit/dies":     {counts: Counts{1, 0, 1, 0}, failures: []string{"errored Scan::prefixSum | -"}},

	"acutest/default": {counts: Counts{2, 1, 1, 0}, failures: []string{acutestSum, "errored dies | SIGSEGV"}},
	"acutest/verbose": {counts: Counts{2, 1, 1, 0}, failures: []string{acutestSum, "errored dies | SIGSEGV"}},
	"acutest/crash":   {counts: Counts{2, 1, 1, 0}, failures: []string{acutestSum, "errored dies | -"}},

	"gtest/fixture": {counts: Counts{0, 1, 1, 1}, failures: []string{"failed Scan.sums" + gtestSums, "errored Device | no device context"}},
	"gtest/ctest-retry": {counts: Counts{3, 7, 3, 0}, retried: "Scan.flaky, flaky", failures: []string{
		"failed Scan.sums in cases" + gtestSums, "failed cases" + gtestSums,
		"errored Dies.segfault in segfault | -", "failed segfault | - | SegFault", "errored Dies.hangs in hangs | -", "failed hangs | - | Timeout",
		"errored missing | Unable to find executable: no_such_program", "failed pattern | - | Required regular expression not found",
		"failed ../../pytest/test_scan.py::test_total in python | assert 41 == 42", "failed python | assert 41 == 42 | link reset",
	}},
	"gtest/ctest-parallel": {counts: Counts{2, 9, 2, 0}, failures: []string{
		"failed Scan.sums in cases" + gtestSums, "failed cases" + gtestSums, "failed pattern | -", "failed Scan.flaky in flaky | first try", "failed flaky | first try",
		"errored Dies.segfault in segfault | -", "failed ../../pytest/test_scan.py::test_total in python | assert 41 == 42", "failed segfault | -",
		"failed python | assert 41 == 42", "errored Dies.hangs in hangs | -", "failed hangs | -",
	}},
	"gtest/ctest-killed": {counts: Counts{0, 0, 2, 0}, failures: []string{"errored Dies.hangs in hangs | -", "errored hangs | -"}, problem: "before the test hangs does"},
}

func TestConsolesOfRealRunners(t *testing.T) {
	for name, want := range realConsoles {
		log := consoleLog(t, name)
		for form, text := range map[string]string{
			"plain":                log,
			"CRLF":                 strings.ReplaceAll(log, "\n", "\r\n"),
			"times":                labelled("2025-10-09T09:00:01.5Z ", log),
			"rank":                 labelled("[1,0]<stdout>: ", log),
			"rank without a space": labelled("[1,0]<stdout>:", "Hello\n"+log),
			"trailing spaces":      strings.ReplaceAll(log, "\n", "  \n"),
			"no-break spaces":      strings.ReplaceAll(log, " ", "\u00a0"),
			"CR":                   strings.ReplaceAll(log, "\n", "\r"),
		} {
			t.Run(name+"/"+form, func(t *testing.T) { want.check(t, resultsOfLog(t, "", text)) })
		}
	}
}

func TestARealFailureFailsTheJobUnlessAPassedTestPrintedIt(t *testing.T) {
	for name, want := range realConsoles {
		log := consoleLog(t, name)
		if fails := len(want.failures) > 0 || want.problem != ""; (faultOfLog(t, log) != "") != fails {
			t.Errorf("%s: got %q", name, faultOfLog(t, log))
		}
		if got := faultOfLog(t, ctestLog(77, "outer", ctestPassed, log)); got != "" {
			t.Errorf("%s in a passed entry: %s", name, got)
		}
	}
	if log := consoleLog(t, "catch2/mended"); !strings.Contains(faultOfLog(t, log), "1 failed") {
		t.Error("a failure that Catch2 does not name passes")
	}
}

func TestTheCasesOfAnEntryAreTestsOfTheirOwn(t *testing.T) {
	for name, want := range realConsoles {
		if len(want.failures) == 0 || hasAnyPrefix(name, "gtest/ctest", "bazel") {
			continue
		}
		log := consoleLog(t, name) + "\n"
		alone := resultsOfLog(t, "", log)
		for form, text := range map[string]string{
			"ctest -V": ctestLog(77, "outer", ctestFailed, log),
			"ctest":    "    Start 7: outer\n1/1 Test #7: outer ...***Failed    0.01 sec\n" + log,
			"SCRAM":    scramLog("outer", log, "had ERRORS"),
		} {
			got := resultsOfLog(t, "", text).Failures
			if len(got) != len(alone.Failures)+1 {
				t.Errorf("%s in %s: got %+v", name, form, got)
				continue
			}
			outer := got[len(got)-1]
			for i, c := range got[:len(got)-1] {
				if c.Test != alone.Failures[i].Test || c.Within != "outer" || slices.ContainsFunc(c.Causes, func(cause Cause) bool { return !slices.Contains(outer.Causes, cause) }) {
					t.Errorf("%s in %s: got %+v in %+v", name, form, c, outer)
				}
			}
		}
	}
}

func TestRetriedTestsCountOnce(t *testing.T) {
	failsWith := func(cause string) string {
		return pytestLog("/p", "collected 2 items\nFAILED a.py::test_b - "+cause, "1 failed, 1 passed")
	}
	const project = "Test project /b\n"
	for name, c := range map[string]struct {
		log  string
		want wantedLog
	}{
		"pytest":      {pytestFails + pytestLog("/p", "collected 2 items", "2 passed"), wantedLog{counts: Counts{Passed: 2}, retried: "a.py::test_b"}},
		"pytest --lf": {pytestFails + pytestLog("/p", "run-last-failure: rerun previous 1 failure", "1 passed"), wantedLog{counts: Counts{Passed: 2}, retried: "a.py::test_b"}},
		"pytest fails again": {failsWith("KeyError: 1") + failsWith("OSError: 2"),
			wantedLog{counts: Counts{1, 1, 0, 0}, failures: []string{"failed a.py::test_b | KeyError: 1 | KeyError: 1 | OSError: 2"}}},
		"pytest mends one of two": {
			pytestLog("/p", "FAILED a.py::a\nFAILED a.py::b", "2 failed, 4 passed") + pytestLog("/p", "run-last-failure: rerun previous 2 failures\nFAILED a.py::b", "1 failed, 1 passed"),
			wantedLog{counts: Counts{5, 1, 0, 0}, failures: []string{"failed a.py::b | -"}, retried: "a.py::a"}},
		"gtest":   {gtestLog("A.a", "A.b!") + gtestLog("A.a", "A.b"), wantedLog{counts: Counts{Passed: 2}, retried: "A.b"}},
		"acutest": {"Test a...  [ OK ]\nTest b...  [ FAILED ]\nTest a...  [ OK ]\nTest b...  [ OK ]\n", wantedLog{counts: Counts{Passed: 2}, retried: "b"}},
		"ctest": {project + ctestLog(1, "a", ctestPassed, "") + ctestLog(2, "b", ctestFailed, gtestLog("B.a", "B.b!")) +
			project + ctestLog(1, "a", ctestPassed, "") + ctestLog(2, "b", ctestPassed, gtestLog("B.a", "B.b")), wantedLog{counts: Counts{Passed: 4}, retried: "B.b, b"}},
		"ctest fails again": {ctestLog(1, "a", ctestFailed, "error: x") + ctestLog(1, "a", "***Timeout", "error: y"),
			wantedLog{counts: Counts{Failed: 1}, failures: []string{"failed a | error: x | error: x | error: y | Timeout"}}},
	} {
		t.Run(name, func(t *testing.T) { c.want.check(t, resultsOfLog(t, "t || t", c.log)) })
	}
}

func TestALongRunIsCountedWhole(t *testing.T) {
	for _, want := range []Counts{{Passed: maxRunning + 1}, {Failed: maxHeldFailures + 1}} {
		var progress, summary strings.Builder
		for i := range want.Passed {
			fmt.Fprintf(&progress, "a.py::t%d PASSED\n", i)
		}
		for i := range want.Failed {
			fmt.Fprintf(&progress, "a.py::t%d FAILED\n", i)
			fmt.Fprintf(&summary, "FAILED a.py::t%d\n", i)
		}
		got := resultsOfLog(t, "", pytestLog("/p", progress.String()+summary.String(), fmt.Sprintf("%d failed, %d passed", want.Failed, want.Passed)))
		if got.Counts != want || (got.Fault(false) == "") != (want.Failed == 0) {
			t.Errorf("got %+v and %q, want %+v", got.Counts, got.Problems, want)
		}
	}
}

func TestOnlyWhatNoTestPrintedIsOutside(t *testing.T) {
	for _, name := range []string{"pytest/default", "pytest/verbose", "pytest/xdist", "unittest/verbose", "cargo/default", "lit/verbose", "bazel/errors", "doctest/default", "cppunit/text", "acutest/default", "gtest/ctest-retry"} {
		for after, want := range map[string]string{"": "", "\n\nSegmentation fault\n": "Segmentation fault"} {
			summary := must.Get(newReader(t, Patterns{}).ReadLog(strings.NewReader(consoleLog(t, name)+after), nil))
			if summary.outside.Headline != want {
				t.Errorf("%s: got %q outside, want %q", name, summary.outside.Headline, want)
			}
		}
	}
}

func TestLinesThatOnlyLookLikeARunnersNameNoTest(t *testing.T) {
	rule := func(character string, n int) string { return strings.Repeat(character, n) + "\n" }
	for _, log := range []string{
		rule("=", 70) + "ERROR: no cache (ignored)\n" + rule("=", 70),
		rule("-", 79) + "Building\n" + rule("-", 79) + "a.cc:1: FAILED:\n",
		"Test connection...      done\nTest setup:\n  FAILED: no cache\nTest name: smoke::all\nstarting\ntest_data (v1.2)\n",
		"A::a : OK\nA::helper\nA::b : OK\n",
		"FAIL: //:a (see attempt_1.log)\nFLAKY: //:a (Summary)\n",
		"Fatal Python error: Aborted\n  File \"/a/test_a.py\", line 1 in test_a\nrestarting\nsetup.py install\n",
		"=== short test summary info ===\nSKIPPED [1] a.py:1: no GPU\nERROR ignored\n",
		"test_a (m.C) ... printing\nERROR\nok\n\nRan 1 test in 0.1s\n\nOK\n",
	} {
		if got := faultOfLog(t, log); got != "" {
			t.Errorf("%s\nfor:\n%s", got, log)
		}
	}
}

func TestATestThatItsReportLostIsNamedFromTheLog(t *testing.T) {
	const passes, fails = `<testsuite name="B"><testcase name="a"/></testsuite>`, `<testsuite name="B"><testcase name="a"><failure/></testcase></testsuite>`
	crash := gtestLog("A.a!", "A.b*")
	for name, c := range map[string]struct{ log, report, want, problem string }{
		"empty":             {crash, "", "A.a@3 A.b@6", "empty"},
		"cut short":         {crash, "<testsuite>", "A.a@3 A.b@6", "cut short"},
		"another program's": {crash, passes, "A.a@3 A.b@6", ""},
		"other failures":    {crash, fails, "B.a@0 A.b@6", ""},
		"passed since":      {crash, `<testsuite name="A"><testcase name="b"/></testsuite>`, "", ""},
		"under other names": {pytestFails, fails, "B.a@1", ""},
	} {
		collector := newReader(t, Patterns{}).Collect()
		collector.AddLog(strings.NewReader(c.log), false)
		collector.AddReport("r", strings.NewReader(c.report))
		collector.AddLostTests()
		r := collector.Results()
		got := strings.Join(lists.Map(r.Failures, func(c Case) string { return fmt.Sprintf("%s@%d", c.Test, c.Line) }), " ")
		if problem := strings.Join(r.Problems, ""); got != c.want || r.FromLog != strings.Contains(got, "A.b") || !strings.Contains(problem, c.problem) {
			t.Errorf("%s: got %q, %q and FromLog %t", name, got, problem, r.FromLog)
		}
	}
}

func TestAReportExcusesNoFailureOfAConsole(t *testing.T) {
	c := newReader(t, Patterns{}).Collect()
	log := c.AddLog(strings.NewReader("FAIL: test_a (m.C)\nRan 1 test in 0.1s\nFAILED (failures=1)\n"), false)
	c.AddReport("r", strings.NewReader(`<testsuite><testcase classname="m.C" name="test_a"/></testsuite>`))
	if _, fault := c.Results().CheckLog(log); !strings.Contains(fault, "m.C.test_a") {
		t.Errorf("got %q", fault)
	}
}

func TestSampleConsoles(t *testing.T) {
	for _, row := range expectedRows(t, filepath.Join("field", "logs")) {
		if !strings.HasSuffix(row[0], ".log") {
			continue
		}
		var failed []string
		s, err := newReader(t, Patterns{}).Read(bytes.NewReader(sample(t, "field", "logs", row[0])), func(c Case) {
			if c.Status.bad() {
				failed = append(failed, c.Test)
			}
		})
		if err != nil || s.OK() || strings.Join(failed, ",") != strings.Join(row[2:], "") || !strings.Contains(s.Headline, row[1]) {
			t.Errorf("got %q, %q and %v, want %q", failed, s.Headline, err, row)
		}
	}
}

// FuzzConsoles mixes the lines of real runners, which mutation alone would seldom arrive at.
func FuzzConsoles(f *testing.F) {
	var lines []string
	for _, path := range must.Get(filepath.Glob(filepath.Join("testdata", "consoles", "*", "*.log"))) {
		lines = slices.AppendSeq(lines, strings.Lines(string(must.Get(os.ReadFile(path)))))
	}
	random := rand.NewChaCha8([32]byte{})
	for range 100 {
		picks := make([]byte, 90)
		must.Get(random.Read(picks))
		f.Add(lines[int(picks[0])], picks)
	}
	reader := newReader(f, Patterns{}).ForScript("t || t --lf")
	f.Fuzz(func(t *testing.T, text string, picks []byte) {
		for pick := range slices.Chunk(picks[:len(picks)/3*3], 3) {
			from := (int(pick[0])<<8 | int(pick[1])) % len(lines)
			text += strings.Join(lines[from:min(from+int(pick[2]%16)+1, len(lines))], "")
		}
		// However a log begins, a failure at its end is never lost.
		summary, _ := reader.ReadLog(strings.NewReader(text+"\n"+pytestFails), func(c Case) {
			checkLine(t, c.Test, maxTestBytes)
			checkLine(t, c.Headline, maxHeadlineBytes)
		})
		if summary.OK() || summary.Passed < 0 || summary.Skipped < 0 {
			t.Errorf("got %+v for:\n%s", summary, text)
		}
	})
}
