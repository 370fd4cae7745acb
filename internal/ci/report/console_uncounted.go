package report

var goConsole = &console{name: "go", ends: true, byPackage: true, lines: []consoleLine{
	starts(goTestBegins, "=== RUN ", `^=== RUN +(?P<test>[^\s/]+)$`),
	holds(goTestPassed, "PASS: ", `--- PASS: (?P<test>\S+) \(`),
	holds(goTestSkipped, "SKIP: ", `--- SKIP: (?P<test>[^\s/]+) \(`),
	starts(goTestFailed, "--- FAIL: ", `^--- FAIL: (?P<test>\S+) \(`),
	holds(goTestFailed, "--- FAIL: ", `^ +--- FAIL: (?P<test>\S+/\S+) \(`),
	starts(goRunFailing, "FAIL", `^FAIL$`),
	starts(runPassed, "ok  \t", `^ok  \t(?P<suite>\S+)\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[]*)?$`),
	starts(goRunFailed, "FAIL\t", `^FAIL\t(?P<suite>\S+)(?:\t[\d.]+s| \[\w+ failed\])`),
}}

// uncountedConsoles are read only to tell whether they ended with a failure.
var uncountedConsoles = []*console{
	goConsole,
	// prove repeats the names of the files that failed.
	{name: "prove", ends: true, lines: []consoleLine{
		holds(uncountedFailure, "(Wstat: ", `^(?P<test>\S+) +\(Wstat: (?:[1-9]|.* Failed: [1-9])`),
		holds(uncountedPass, " ..", `^(?P<test>\S+) \.\.+(?: ok\b.*| )?$`),
		starts(runPassed, "Result: PASS", `^Result: PASS$`),
		starts(runFailed, "Result: FAIL", `^Result: FAIL$`),
	}},
	{name: "Maven", ends: true, lines: []consoleLine{
		starts(runFailed, "[ERROR] Tests run: ", `^\[ERROR\] Tests run: (?P<test>\d+), Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$`),
		holds(runPassed, "] Tests run: ", `^\[(?:INFO|WARNING)\] Tests run: (?P<test>\d+), Failures: 0, Errors: 0, Skipped: \d+(?:, Flakes: \d+)?$`),
	}},
	{name: "Jest", ends: true, lines: []consoleLine{
		starts(runFailed, "Tests: ", `^Tests: +[1-9]\d* failed, .*\d+ total$`),
		starts(runPassed, "Tests: ", `^Tests: .*\d+ passed, \d+ total$`),
	}},
	{name: "nextest", ends: true, lines: []consoleLine{
		starts(runFailed, "     Summary [", `^     Summary \[.*\] .* run: .*\b[1-9]\d* (?:failed|timed out)`),
		starts(runPassed, "     Summary [", `^     Summary \[.*\] .* run: \d+ passed`),
	}},
	{name: "Automake", lines: []consoleLine{starts(uncountedFailure, "# ", `^# (?:FAIL|XPASS|ERROR): +[1-9]\d*$`)}},
	{name: "Meson", lines: []consoleLine{starts(uncountedFailure, "Fail: ", `^Fail: +[1-9]\d* *$`)}},
}

func uncountedPass(s *consoleState, e consoleEvent) { s.current().notePass(e.test) }

func uncountedFailure(s *consoleState, e consoleEvent) { s.holdUncounted(e) }

func (s *consoleState) holdUncounted(e consoleEvent) *heldCase {
	failure := s.unlisted(e.text, s.source, "")
	if e.test != "" {
		failure.Test = e.test
	}
	s.current().noteFailure(e.test, failure)
	return failure
}

func goTestBegins(s *consoleState, e consoleEvent) {
	if len(s.goTests) < maxRunning {
		s.goTests[e.test] = s.number
	}
}

// endGoTest returns the failures that a test has printed.
func endGoTest(s *consoleState, test string) []*heldCase {
	began := s.goTests[test]
	delete(s.goTests, test)
	return s.printedSince(s.source, began)
}

func goTestSkipped(s *consoleState, e consoleEvent) { withdraw(endGoTest(s, e.test)...) }

func goTestPassed(s *consoleState, e consoleEvent) {
	withdraw(endGoTest(s, e.test)...)
	s.current().notePass(e.test)
}

func goTestFailed(s *consoleState, e consoleEvent) {
	printed := endGoTest(s, e.test)
	s.holdUncounted(e).inner = printed
}

// goRunFailing confirms the run's failed tests, once no test is open that could have printed them.
func goRunFailing(s *consoleState, e consoleEvent) {
	if run := s.current(); len(run.failed) > 0 {
		run.failures = append(run.failures, s.closingLine(run, e.text))
	}
}

func goRunFailed(s *consoleState, e consoleEvent) {
	// A test that is still open has crashed or hung.
	for test, began := range s.goTests {
		if run := s.current(); began > s.failedAt {
			run.failed = append(run.failed, test)
		}
	}
	runFailed(s, e)
}
