package report

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func runnersReport(name string) string {
	return string(must.Get(os.ReadFile(filepath.Join("testdata", "native", name))))
}

// outcome has the counts, the tests that failed or errored, and what else a file says.
// A test is followed by the one that it is within, and by "?" if its causes cannot be compared.
func outcome(t *testing.T, text string) (string, map[string]Finding) {
	t.Helper()
	var parts []string
	findings := map[string]Finding{}
	s, err := newReader(t, Patterns{}).Read(strings.NewReader(text), func(c Case) {
		if !c.Status.bad() {
			return
		}
		part := fmt.Sprintf("%s %s", c.Status, strings.TrimSuffix(c.Test+" in "+c.Within, " in "))
		if c.NamedOnly {
			part += "?"
		}
		parts, findings[c.Test] = append(parts, part), c.Finding
	})
	for _, c := range s.Retried {
		parts = append(parts, strings.TrimSpace("retried "+c.Test+" "+c.Headline))
	}
	if err != nil {
		parts = append(parts, err.Error())
	} else if s.Incomplete != "" {
		parts = append(parts, s.Incomplete)
	}
	return strings.Join(append([]string{fmt.Sprint(s.Counts)}, parts...), "; "), findings
}

const (
	ctestFailures = "failed Bins.two_checks in bins; failed Bins.throws in bins; failed bins; failed Bins.throws; failed Bins.two_checks in dies; " +
		"errored Bins.DISABLED_crashes in dies?; failed dies; failed exits; failed hangs; errored missing; failed no_match?; errored needs_fixture; failed long"
	gtestOutcome   = "{2 3 1 4}; failed Bins.two_checks; failed Bins.throws; errored Card; failed Small/Sizes.fits/1"
	catch2Failures = "failed two checks; failed throws; failed throws in a check; failed gives up; failed should have failed"
	boostFailures  = "failed bins/two_checks; failed bins/throws; errored card"
	crashOutcome   = "errored crashes; the program crashed in crashes, so any later test did not run"
)

var runnersReports = map[string]string{
	"ctest-3.12.xml":              "{4 10 3 3}; " + ctestFailures,
	"ctest-4.4.xml":               "{4 10 3 3}; " + ctestFailures + "?",
	"ctest-3.25-junit.xml":        "{4 10 3 3}; " + ctestFailures + "?",
	"gtest-1.18.json":             gtestOutcome,
	"gtest-1.18-junit.xml":        gtestOutcome,
	"gtest-1.12-environment.json": "{1 0 0 0}; line 31: broken JSON: invalid character '{' after array element",
	"catch2-2.13.xml":             "{2 5 0 2}; " + catch2Failures,
	"catch2-3.16.xml":             "{1 5 0 3}; " + catch2Failures,
	"catch2-2.13-crash.xml":       "{1 0 1 0}; " + crashOutcome,
	"catch2-3.16-exit.xml":        "{1 0 1 0}; errored exits?; line 17: the XML is cut short",
	"doctest-2.5.xml":             "{1 6 0 6}; " + catch2Failures + "; failed too slow?",
	"doctest-2.4-crash.xml":       "{1 0 1 10}; " + crashOutcome,

	"boost-1.91-log-and-report.xml":    "{1 2 1 5}; " + boostFailures,
	"boost-1.74-errors-and-report.xml": "{1 2 1 3}; " + boostFailures,
	"boost-1.74-errors.xml":            "{0 1 0 0}; failed Boost.Test",
	"boost-1.74-pass.xml":              "{1 0 0 8}",
	"boost-1.74-crash.xml":             "{1 0 1 0}; errored crashes; line 1: the run was aborted, so any later test did not run",
	"boost-1.91-junit.xml":             "{1 1 2 6}; failed bins.two_checks; errored bins.throws; errored demo.card-setup-teardown",

	"cppunit-1.15.xml":     "{2 2 1 0}; failed Bins::compares?; errored Bins::throws?; failed Bins::twice?",
	"pytest-9.1-xdist.xml": "{2 2 1 1}; failed test_bins.test_never; failed test_bins.test_twice; errored test_bins.test_twice; retried test_bins.test_second_try",
	"go-1.26.json":         "{0 4 0 0}; failed bins.TestTwice; failed bins.TestParent/a; failed bins.TestParent/b; failed bins.TestParent",
	"node-20.tap":          "{0 1 0 0}; failed bins",
}

func TestReportsOfRealRunners(t *testing.T) {
	for name, want := range runnersReports {
		if got, _ := outcome(t, runnersReport(name)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAReportThatIsCutShortNeverPasses(t *testing.T) {
	reader := newReader(t, Patterns{})
	for name := range runnersReports {
		text := strings.TrimSpace(runnersReport(name))
		for end := len(text) - 1; end > 0; end -= 1 + len(text)/97 {
			if s, err := reader.Read(strings.NewReader(text[:end]), nil); err == nil && s.OK() {
				t.Errorf("%s passes when cut after %d bytes", name, end)
			}
		}
	}
}

func packedOutput(output string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	must.Get(io.WriteString(w, output))
	_ = w.Close() // A buffer takes everything.
	return `<Site><Testing><Test Status="failed"><Name>t</Name><Results><Measurement><Value encoding="base64" compression="gzip">` +
		base64.StdEncoding.EncodeToString(packed.Bytes()) + `</Value></Measurement></Results></Test></Testing></Site>`
}

const totalsOnly = "{1 0 0 0}; the totals count a failure, but no test case has one"

var oddReports = map[string]string{
	`<Catch><TestCase name="a"><OverallResult success="true"/></TestCase><OverallResults failures="1"/></Catch>`:                                 totalsOnly,
	`<doctest><TestCase name="a"><OverallResultsAsserts failures="0"/></TestCase><OverallResultsTestCases failures="1"/></doctest>`:              totalsOnly,
	`<TestResult><TestSuite name="m" result="failed" test_cases_passed="1"/></TestResult>`:                                                       totalsOnly,
	`<TestRun><SuccessfulTests><Test><Name>a</Name></Test></SuccessfulTests><Statistics><FailuresTotal>1</FailuresTotal></Statistics></TestRun>`: totalsOnly,
	`{"failures": 1, "testsuites": [{"name": "A", "testsuite": [{"name": "a", "status": "RUN"}]}]}`:                                              totalsOnly,
	`<Site><Testing><TestList><Test>a</Test><Test>b</Test></TestList><Test Status="passed"><Name>a</Name></Test></Testing></Site>`:               "{1 0 0 0}; 2 tests are listed, and 1 have a result",
	`<Catch><TestCase name="a"/></Catch>`: "{0 0 1 0}; errored a?",
	`<doctest><TestCase name="a"><Exception>x</Exception><OverallResultsAsserts failures="0"/></TestCase></doctest>`: "{0 1 0 0}; failed a",
	`<TestLog><TestSuite name="m"><TestSuite name="s"><TestCase name="a">`:                                           "{0 0 1 0}; errored s/a?; line 1: the XML is cut short",
	`<TestLog></TestLog>`: "{0 0 0 0}; the file names no test; run Boost.Test with --log_level=test_suite",
	`<TestLog><Error>known</Error></TestLog><TestResult><TestSuite name="m" result="passed" test_cases_passed="2" assertions_failed="1"/></TestResult>`: "{2 0 0 0}",

	`{"tests": 1, "testsuites": [{"name": "A", "testsuite": [{"name": "a", "line": 3}]}]}`: "{0 0 0 0}; the file only lists tests, as with --gtest_list_tests",
	`{"testsuites": [{"name": "A", "testsuite": [{"name": "a", "status": "RUN"}`:           "{1 0 0 0}; line 1: the JSON is cut short",
	`{"testsuites": [{"name": 3}]}`: "{0 0 0 0}; line 1: unexpected JSON: no number belongs here",

	`<TestResult><TestSuite name="m"><TestCase name="a"/></TestSuite></TestResult>`:                                                    "{0 1 0 0}; failed a?",
	`<TestResult><TestSuite name="m" result="passed"><TestCase name="a" result="failed"/></TestSuite></TestResult>`:                    "{0 1 0 0}; failed a?",
	`<TestResult><TestSuite name="m" result="passed" test_cases_passed="1" test_cases_failed="1"/></TestResult>`:                       totalsOnly,
	`<TestLog><TestCase name="a"><Error>x</Error></TestCase></TestLog><TestLog/><TestResult><TestSuite result="passed"/></TestResult>`: "{0 1 0 0}; failed a",
	`<TestRun><SuccessfulTests><Test/></SuccessfulTests><Statistics><Errors>1</Errors></Statistics></TestRun>`:                         totalsOnly,
	`<TestRun><FailedTests><Test><Name>a</Name></Test></FailedTests></TestRun>`:                                                        "{0 1 0 0}; failed a?",
	`<doctest><TestCase name="a"><OverallResultsAsserts/></TestCase></doctest>`:                                                        "{0 1 0 0}; failed a?",
	`<Catch2TestRun><TestCase name="a"><Skip/><OverallResult success="true"/></TestCase></Catch2TestRun>`:                              "{0 0 0 1}",

	`{"testsuites": [{"name": "A", "testsuite": [{"name": "a", "status": "RUN", "result": "LOST"}]}]}`:   "{0 0 1 0}; errored A.a",
	`{"testsuites": [{"testsuite": [{"name": "", "failures": [{"failure": "no card"}]}], "name": "A"}]}`: "{0 0 1 0}; errored A",
	"{ make; }\nwrote \"testsuites\": []\n[       OK ] A.b (0 ms)\n":                                     "{1 0 0 0}",
	"{\"tests\": 1, \"failures\": 0}\n[       OK ] A.b (0 ms)\n":                                         "{1 0 0 0}",
	"1..1\nok 1\n    not ok 1\n": "{1 0 0 0}; line 3: a subtest failed after the last test",

	`<testsuite><testcase name="a" status="notrun"><skipped message="Unable to find executable: a"/></testcase></testsuite>`:                             "{0 0 1 0}; errored a",
	`<testsuite><testcase classname="t" name="a"><skipped message="Insufficient resources"/></testcase></testsuite>`:                                     "{0 0 0 1}",
	`<testsuite failures="1"><testcase name="a"><skipped message="TEST_CASE tagged with !mayfail"/><failure/></testcase></testsuite>`:                    "{0 0 0 1}",
	`<testcase name="a"><failure message="Failed"/><system-out>#x1B[31m[  FAILED  ] #x1B[mA.b (0 ms)</system-out></testcase>`:                            "{0 2 0 0}; failed A.b in a?; failed a?",
	`<testsuite tests="2"><testcase name="a"/><testcase name="a"/></testsuite>`:                                                                          "{2 0 0 0}",
	`<testsuite tests="1"><testcase name="a"><failure message="odd"/></testcase><testcase name="a"/></testsuite>`:                                        "{1 1 0 0}; failed a",
	`<testsuite failures="1"><testcase name="a"><flakyFailure message="odd"><stackTrace>at A</stackTrace></flakyFailure></testcase></testsuite>`:         "{1 0 0 0}; retried a odd",
	`<testsuite><testcase name="a"><failure type="AssertionError"/></testcase></testsuite>`:                                                              "{0 1 0 0}; failed a?",
	`<testsuite><testcase name="//t"><error message="exited with error code 1"/></testcase><system-out>[  FAILED  ] A.b (0 ms)</system-out></testsuite>`: "{0 1 1 0}; failed A.b in //t?; errored //t?",
	"1..1\nok 1 - a {\n    1..1\n":                     "{1 0 0 0}; the TAP ends inside the subtests of a",
	"ok 1 - parses {\n1..1\n":                          "{1 0 0 0}",
	"1..3\nok 1\nok 1\nok 2\n":                         "{2 0 1 0}; errored test 3?; test 1 is there 2 times, so another of the plan is missing",
	"{\"level\": \"info\"}\n[  FAILED  ] A.b (0 ms)\n": "{0 1 0 0}; failed A.b?",
}

func TestOddReports(t *testing.T) {
	for text, want := range oddReports {
		if got, _ := outcome(t, text); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAnUnknownOrBrokenFileNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`<test-run id="2"/>`:                                "XML that starts with <test-run> is not a known report format; write JUnit XML, ",
		`<TestRun xmlns="urn:other"/>`:                      "a <TestRun> with a namespace",
		`<Site><Build/></Site>`:                             "CTest's file of <Build> is not a known report format",
		`<?xml version="1.0"?>`:                             "the XML has no element",
		"{\n \"results\": [1]\n}\n":                         "this JSON is not a known report format",
		strings.Replace(packedOutput("x"), ">eJ", ">AA", 1): "the output of t cannot be unpacked",
		strings.Repeat(`<testsuite a="`+strings.Repeat("x", maxTextBytes/2)+`">`, 2): "longer than the limit of 16 MiB",
		packedOutput(strings.Repeat("x", maxTextBytes+1)):                            "longer than the limit of 16 MiB",
		`{"testsuites": [{"name": "` + strings.Repeat("x", 2*maxTextBytes):           "a value is longer than the limit of 16 MiB",
	} {
		if got, _ := outcome(t, text); !strings.Contains(got, want) {
			t.Errorf("%.60s: got %q, want %q", text, got, want)
		}
	}
}
