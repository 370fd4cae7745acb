package report

import (
	"regexp"
	"strings"
)

// console is a test runner whose tests are not counted in a log. Its lines are read only to tell whether it ended with a failure.
type console struct {
	// ends says that its runs have a closing line, before which no pass counts as a retry.
	ends  bool
	lines []consoleLine
}

// lineRole is the meaning of a console's line. The groups "test" and "suite" of its pattern name its subject.
type lineRole int

const (
	// runBegins starts a run, which then must end.
	runBegins lineRole = iota
	// runMayBegin is a line that other programs print too. Its run must end only if the suite was named.
	runMayBegin
	// runFailing confirms the run's failed tests, once no test is open that could have printed them.
	runFailing
	// runPassed and runFailed end a run. Their group "test" is its size, where the line does not count by status.
	runPassed
	runFailed
	// quietPassed and quietFailed end only a run that has no first line.
	quietPassed
	quietFailed
	// stopsEarly says that the run leaves out its remaining tests.
	stopsEarly
	// suiteNamed names the suite of the open run, and suiteFollows that of the next.
	suiteNamed
	suiteFollows
	// wholeFiles says how many tests a run has, and someTests how many where it may have chosen among those of its files.
	wholeFiles
	someTests
	// rerunsFailures says that the run is of the tests that failed last.
	rerunsFailures
	testBegins
	testPassed
	testSkipped
	testFailed
)

// consoleLine is tried only on lines that start with its key, or that hold it anywhere. A rare first byte makes that fast.
type consoleLine struct {
	role     lineRole
	key      string
	anywhere bool
	pattern  *regexp.Regexp
}

func starts(role lineRole, key, pattern string) consoleLine {
	return consoleLine{role, key, false, regexp.MustCompile(pattern)}
}

func holds(role lineRole, key, pattern string) consoleLine {
	return consoleLine{role, key, true, regexp.MustCompile(pattern)}
}

// match returns the role of the first pattern that matches a text, with its groups "suite" and "test".
func (c *console) match(text string) (role lineRole, suite, test string, ok bool) {
	for i := range c.lines {
		line := &c.lines[i]
		if line.anywhere && !strings.Contains(text, line.key) || !line.anywhere && (text[0] != line.key[0] || !strings.HasPrefix(text, line.key)) {
			continue
		}
		match := line.pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if i := line.pattern.SubexpIndex(name); i >= 0 {
				return strings.Clone(testName(match[i]))
			}
			return ""
		}
		return line.role, group("suite"), group("test"), true
	}
	return 0, "", "", false
}

const (
	pytestFailures = `(?:\d+ [\w ]+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ [\w ]+)* in [\d.]+ ?s`
	failedCases    = `test cases: +(?P<test>\d+) .*?\| +[1-9]\d* failed(?: +\||\s*$)`
	pytestTest     = `(?P<test>\S+\.py(?:::\S.*?)?)`
)

var goConsole = &console{ends: true, lines: []consoleLine{
	starts(testBegins, "=== RUN ", `^=== RUN +(?P<test>[^\s/]+)$`),
	holds(testPassed, "PASS: ", `--- PASS: (?P<test>\S+) \(`),
	holds(testSkipped, "SKIP: ", `--- SKIP: (?P<test>[^\s/]+) \(`),
	starts(testFailed, "--- FAIL: ", `^--- FAIL: (?P<test>\S+) \(`),
	holds(testFailed, "--- FAIL: ", `^ +--- FAIL: (?P<test>\S+/\S+) \(`),
	starts(runFailing, "FAIL", `^FAIL$`),
	starts(runPassed, "ok  \t", `^ok  \t(?P<suite>\S+)\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[]*)?$`),
	starts(runFailed, "FAIL\t", `^FAIL\t(?P<suite>\S+)(?:\t[\d.]+s| \[\w+ failed\])`),
}}

var pytestConsole = &console{ends: true, lines: []consoleLine{
	starts(runBegins, "==", `^=+ test session starts =+$`),
	starts(suiteNamed, "rootdir: ", `^rootdir: (?P<suite>[^,]+)`),
	starts(wholeFiles, "collect", `^(?:collecting \.\.\. )?collected (?P<test>[2-9]|\d\d+) items$`),
	starts(someTests, "collect", `^(?:collecting \.\.\. )?collected (?:.* / )?(?P<test>\d+) (?:items?|selected)$`),
	starts(rerunsFailures, "run-last-failure: ", `^run-last-failure: rerun previous (?P<test>\d+) failures?(?: \(.*\))?$`),
	starts(testFailed, "FAILED ", `^FAILED (?P<test>\S+\.py::\S.*?)(?: - .*)?$`),
	starts(testFailed, "ERROR ", `^ERROR (?P<test>\S+\.py::\S.*?)(?: - .*)?$`),
	holds(testPassed, "PASSED", `^`+pytestTest+` PASSED\b`),
	holds(testPassed, "PASSED ", `^(?:\[gw\d+\] \[ *\d+%\] )?PASSED `+pytestTest+` *$`),
	holds(testPassed, "y .", `^(?P<test>\S+\.py) \.+(?: +\[ *\d+%\])?$`),
	starts(runFailed, "=", `^=+ `+pytestFailures+`.* =+$`),
	starts(runPassed, "=", `^=+ (?:(?:\d+ [\w ]+, )*[\d/]+ [\w ()]+|no tests [\w ()]+)(?:, \d+ [\w ]+)* in [\d.]+ ?s.* =+$`),
	starts(stopsEarly, "!", `^!+ stopping after \d+ failures !+$`),
	holds(quietFailed, " in ", `^`+pytestFailures),
	holds(quietPassed, " passed", `^\d+ passed(?:, \d+ [\w ]+)* in [\d.]+ ?s`),
}}

var consoles = []*console{
	goConsole,
	pytestConsole,
	// cargo test.
	{ends: true, lines: []consoleLine{
		starts(suiteFollows, "     Running ", `^     Running (?P<suite>.*\(\S+\))$`),
		starts(suiteFollows, "   Doc-tests ", `^   (?P<suite>Doc-tests \S+)$`),
		starts(runMayBegin, "running ", `^running (?P<test>\d+) tests?$`),
		starts(testPassed, "test ", `^test (?P<test>.+) \.\.\. ok$`),
		starts(testFailed, "test ", `^test (?P<test>.+) \.\.\. FAILED$`),
		starts(runPassed, "test result: ", `^test result: ok\. `),
		starts(runFailed, "test result: ", `^test result: FAILED\. `),
	}},
	// unittest.
	{ends: true, lines: []consoleLine{
		holds(testPassed, "... ok", `^(?P<test>\w+ \([\w.]+\)) \.\.\. ok$`),
		starts(testFailed, "FAIL: ", `^FAIL: (?P<test>test\w* \([\w.]+\))`),
		starts(testFailed, "ERROR: ", `^ERROR: (?P<test>test\w* \([\w.]+\))`),
		starts(someTests, "Ran ", `^Ran (?P<test>\d+) tests? in `),
		starts(runPassed, "OK", `^OK(?: \([a-z =\d,]+\))?$`),
		starts(runFailed, "FAILED (", `^FAILED \([a-z =\d,]+\)$`),
	}},
	// prove, which repeats the names of the files that failed.
	{ends: true, lines: []consoleLine{
		holds(testFailed, "(Wstat: ", `^(?P<test>\S+) +\(Wstat: (?:[1-9]|.* Failed: [1-9])`),
		holds(testPassed, "..", `^(?P<test>\S+) \.\.+(?: ok\b.*| )?$`),
		starts(runPassed, "Result: PASS", `^Result: PASS$`),
		starts(runFailed, "Result: FAIL", `^Result: FAIL$`),
	}},
	// lit.
	{lines: []consoleLine{
		holds(testFailed, ":: ", `^(?:FAIL|XPASS|UNRESOLVED|TIMEOUT): (?P<test>.+ :: .+) \(\d+ of \d+`),
		holds(testPassed, ":: ", `^(?:PASS|FLAKYPASS): (?P<test>.+ :: .+) \(\d+ of \d+`),
	}},
	// Bazel.
	{ends: true, lines: []consoleLine{
		starts(runMayBegin, "INFO: Analyzed ", `^INFO: Analyzed `),
		starts(testFailed, "//", `^(?P<test>//\S+) +(?:\(.*\) +)?(?:FAILED|TIMEOUT)\b`),
		starts(testPassed, "//", `^(?P<test>//\S+) +(?:\(.*\) +)?PASSED\b`),
		starts(runFailed, "Executed ", `^Executed \d+ out of \d+ tests?: .*\d fails? `),
		starts(runPassed, "Executed ", `^Executed \d+ out of \d+ tests?: `),
	}},
	// acutest.
	{lines: []consoleLine{
		starts(testFailed, "Test ", `^Test (?P<test>.+?)\.\.\. +\[ FAILED \]`),
		starts(testPassed, "Test ", `^Test (?P<test>.+?)\.\.\. +\[ OK \]`),
	}},
	// Catch2.
	{ends: true, lines: []consoleLine{
		starts(runFailed, "test cases: ", `^`+failedCases),
		starts(runPassed, "All tests passed (", `^All tests passed \(.* in (?P<test>\d+) test cases?\)`),
	}},
	// doctest.
	{ends: true, lines: []consoleLine{
		starts(runFailed, "[doctest] ", `^\[doctest\] `+failedCases),
		starts(runPassed, "[doctest] ", `^\[doctest\] test cases: +(?P<test>\d+) .*\| +0 failed`),
	}},
	// Maven.
	{ends: true, lines: []consoleLine{
		starts(runFailed, "[ERROR] Tests run: ", `^\[ERROR\] Tests run: (?P<test>\d+), Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$`),
		holds(runPassed, "] Tests run: ", `^\[(?:INFO|WARNING)\] Tests run: (?P<test>\d+), Failures: 0, Errors: 0, Skipped: \d+(?:, Flakes: \d+)?$`),
	}},
	// Jest.
	{ends: true, lines: []consoleLine{
		starts(runFailed, "Tests: ", `^Tests: +[1-9]\d* failed, .*\d+ total$`),
		starts(runPassed, "Tests: ", `^Tests: .*\d+ passed, \d+ total$`),
	}},
	// nextest.
	{ends: true, lines: []consoleLine{
		starts(runFailed, "     Summary [", `^     Summary \[.*\] .* run: .*\b[1-9]\d* (?:failed|timed out)`),
		starts(runPassed, "     Summary [", `^     Summary \[.*\] .* run: \d+ passed`),
	}},
	// Closing lines that do not say how many tests ran: Boost.Test, CppUnit, Automake, Meson.
	{lines: []consoleLine{
		starts(testFailed, "*** ", `^\*\*\* \d+ failures? (?:is|are) detected in the test `),
		starts(testFailed, "!!!FAILURES!!!", `^!!!FAILURES!!!$`),
		starts(testFailed, "# ", `^# (?:FAIL|XPASS|ERROR): +[1-9]\d*$`),
		starts(testFailed, "Fail: ", `^Fail: +[1-9]\d* *$`),
	}},
}
