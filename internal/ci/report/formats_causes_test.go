package report

import (
	"slices"
	"strings"
	"testing"
)

// checkCauses wants each text in some cause, or, if it starts with "!", in none.
func checkCauses(t *testing.T, name string, finding Finding, texts ...string) {
	t.Helper()
	for _, text := range texts {
		text, unwanted := strings.CutPrefix(text, "!")
		if slices.ContainsFunc(finding.Causes, func(c Cause) bool { return strings.Contains(c.Text, text) }) == unwanted {
			t.Errorf("%s: %q should be there: %t, in %q", name, text, !unwanted, finding.Causes)
		}
	}
}

func TestEveryFailureOfATestIsACause(t *testing.T) {
	for _, row := range [][]string{
		// The file, the test, a part of its headline, and parts of its causes.
		{"ctest-3.12.xml", "bins", "Which is: 12", "Which is: 12", "12 vs 4", "no such table", "!no card"},
		{"ctest-3.25-junit.xml", "bins", "Which is: 12", "Which is: 12", "12 vs 4", "no such table"},
		{"ctest-3.12.xml", "long", "error: first", "error: last"},
		{"ctest-4.4.xml", "dies", "Which is: 12", "12 vs 4", "SEGFAULT"},
		{"ctest-4.4.xml", "hangs", "Timeout", "Timeout"},
		{"ctest-4.4.xml", "exits", "error: a < b", "error: a < b"},
		{"gtest-1.18.json", "Bins.two_checks", "gtest.cc:6: Expected equality", "Which is: 12", "bin 3", "12 vs 4"},
		{"gtest-1.18-junit.xml", "Bins.two_checks", "gtest.cc:6: Expected equality", "Which is: 12", "bin 3", "12 vs 4"},
		{"gtest-1.18.json", "Card", "no device", "no device"},
		{"catch2-3.16.xml", "two checks", "12 == 13", "catch2.cc:17", "bin 3", "REQUIRE_FALSE( total() > 4 )", "outer / inner", "out of memory"},
		{"catch2-2.13.xml", "throws in a check", "message: stoi", `std::stoi("x") == 1`},
		{"catch2-2.13-crash.xml", "crashes", "SIGSEGV", "catch2.cc:27"},
		{"doctest-2.5.xml", "two checks", "12 == 13", "bin 3", "12 >  4", "second", "!WARN"},
		{"doctest-2.5.xml", "throws in a check", "stoi", "stoi", "std::range_error"},
		{"doctest-2.4-junit.xml", "doctest.cc.two checks/first", "12 == 13", "bin 3", "!WARN"},
		{"boost-1.91-log-and-report.xml", "bins/two_checks", "[12 != 13]", "bin 3", "total() < 4"},
		{"boost-1.74-errors-and-report.xml", "bins/two_checks", "[12 != 13]", "total() < 4", "!no such table"},
		{"boost-1.74-errors.xml", "Boost.Test", "[12 != 13]", "total() < 4", "no such table", "no device"},
		{"boost-1.91-junit.xml", "bins.two_checks", "[12 != 13]", "bin 3", "total() < 4"},
		{"boost-1.91-junit.xml", "bins.throws", "no such table", "no such table"},
		{"cppunit-1.15.xml", "Bins::compares", "Actual : 12", "cppunit.cc:13", "Expected: 13"},
		{"go-1.26.json", "bins.TestTwice", "want 13", "want 13", "bins differ", "+ 4"},
		{"go-1.26.json", "bins.TestParent", "left is open", "left is open", "right is closed"},
		{"node-20.tap", "bins", "strictly equal", "12 !== 13", "RangeError", "no such table", "!duration", "!2 subtests"},
	} {
		_, findings := outcome(t, runnersReport(row[0]))
		name, finding := row[0]+", "+row[1], findings[row[1]]
		if !strings.Contains(finding.Headline, row[2]) {
			t.Errorf("%s: the headline %q lacks %q", name, finding.Headline, row[2])
		}
		checkCauses(t, name, finding, row[3:]...)
	}
}

func TestJUnitCausesHaveMessageTypeAndOutput(t *testing.T) {
	_, findings := outcome(t, `<testsuite><testcase name="t"><failure type="Mismatch" message="bin 3">12 is not 13</failure>
<error message="still open">while closing: still open</error><system-err>CUDA error: out of memory</system-err></testcase></testsuite>`)
	checkCauses(t, "t", findings["t"], "Mismatch", "bin 3", "12 is not 13", "while closing", "out of memory")
}

func TestWhatAPassedTestPrintsIsNoCauseOfItsEntry(t *testing.T) {
	_, findings := outcome(t, `<testsuite><testcase name="e" classname="e"><failure message="Failed"/><system-out>[ RUN      ] A.a
CUDA error: provoked
[       OK ] A.a (0 ms)
[ RUN      ] A.b
a.cc:1: Failure
unsorted
[  FAILED  ] A.b (0 ms)
==7==ERROR: LeakSanitizer: detected memory leaks</system-out></testcase></testsuite>`)
	checkCauses(t, "e", findings["e"], "unsorted", "LeakSanitizer", "!provoked")
}
