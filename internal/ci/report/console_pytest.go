package report

import (
	"regexp"
	"slices"
	"strings"
)

const (
	pytestFailures = `(?:\d+ [\w ]+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ [\w ]+)* in [\d.]+ ?s`
	// pytestID ends at a space only outside its parameters.
	pytestID      = `(?P<test>[^\s:]+::[^\s\[]+(?:\[.*?\])?)`
	pytestOutcome = `(?P<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|xfail|SUBFAIL|SUBPASS|SUBSKIP)`
	pytestPercent = `(?: +\[ *\d+(?:%|/\d+)\])? *$`
)

var pytestConsole = &console{name: "pytest", ends: true, lastFailed: true, read: readPytest, totals: pytestTotals, lines: []consoleLine{
	starts(runBegins, "==", `^=+ test session starts =+$`),
	starts(suiteNamed, "rootdir: ", `^rootdir: (?P<suite>[^,]+)`),
	starts(pytestCollectsAll, "collect", `^(?:collecting \.\.\. )?collected (?P<test>[2-9]|\d\d+) items$`),
	starts(sizeGiven, "collect", `^(?:collecting \.\.\. )?collected (?:.* / )?(?P<test>\d+) (?:items?|selected)$`),
	starts(pytestRerunsFailures, "run-last-failure: ", `^run-last-failure: rerun previous (?P<test>\d+) failures?(?: \(.*\))?$`),
	starts(pytestListed, "FAILED ", `^(?P<word>FAILED) (?P<test>\S+\.py::[^\s\[]+\[.*?\]|\S+\.py::\S.*?)(?: - (?P<rest>.*))?$`),
	starts(pytestListed, "ERROR ", `^(?P<word>ERROR) (?P<test>\S+\.py::[^\s\[]+\[.*?\]|\S+\.py::\S.*?)(?: - (?P<rest>.*))?$`),
	holds(pytestPassed, "PASSED", `^(?P<test>\S+\.py::\S.*?)(?: <- \S+)? PASSED\b`),
	holds(pytestFailedAlone, " FAILED", `^(?P<test>\S+\.py::\S.*?) (?P<word>FAILED)`+pytestPercent),
	holds(pytestPassed, "PASSED ", `^(?:\[gw\d+\] (?:\[ *\d+%\] )?)?PASSED (?P<test>\S+\.py::\S.*?)(?: <- \S+)? *$`),
	starts(runFailed, "=", `^=+ `+pytestFailures+`.* =+$`),
	starts(pytestEnds, "=", `^=+ (?:(?:\d+ [\w ]+, )*[\d/]+ [\w ()]+|no tests [\w ()]+)(?:, \d+ [\w ]+)* in [\d.]+ ?s.* =+$`),
	starts(pytestPart, "==", `^=+ (?P<word>FAILURES|ERRORS|short test summary info|rerun test summary info) =+$`),
	starts(pytestStops, "!", `^!+ (?P<word>stopping after \d+ failures|KeyboardInterrupt|Interrupted: .*|xdist\.dsession\.Interrupted: .*) !+$`),
	holds(pytestQuietlyFailed, " in ", `^`+pytestFailures),
	holds(pytestQuietlyPassed, " passed", `^\d+ passed(?:, \d+ [\w ]+)* in [\d.]+ ?s`),
	holds(pytestQuietlyPassed, " skipped", `^\d+ skipped(?:, \d+ [\w ]+)* in [\d.]+ ?s`),
}}

var (
	pytestHeading = regexp.MustCompile(`^==+ \S.* ==+$`)
	pytestSummary = regexp.MustCompile(`^(?P<word>FAILED|FAIL|ERROR|RERUN|SUBFAIL)(?:\w*[(\[].*?[)\]])? (?P<test>[^\s:]+::[^\s\[]+\[.*?\]|[^\s:]+::\S.*?|\S+[./]\w+)(?: - (?P<rest>.*))?$`)
)

// pytestRun has what is needed to match pytest's three mentions of a test: in the progress, in the
// heading of its section, which lacks the file, and in the summary.
type pytestRun struct {
	// headed are the sections whose tests have no full name yet, and unheaded the failed tests that have no section yet.
	// Both are by status and heading, in order.
	headed, unheaded map[string][]*consoleTest
	// unnamed are the texts of --tb=line, and of workers that crashed.
	unnamed []*consoleTest
	// status is that of the sections being printed. sections and listed count failures.
	status            Status
	sections, listed  int
	teardowns, reruns []*consoleTest
	parallel          bool
}

func pytestCollectsAll(s *consoleState, e consoleEvent) {
	s.current().size, s.current().whole = e.test, true
}

func pytestRerunsFailures(s *consoleState, e consoleEvent) { s.current().reruns = numberOf(e.test) }

func pytestStops(s *consoleState, e consoleEvent) {
	run := s.current()
	if strings.HasPrefix(e.word, "stopping") {
		run.cut = true
	} else if run.interrupted = true; e.word == "KeyboardInterrupt" {
		s.endTests(run, true)
	}
	run.section, run.part = nil, inOther
}

func pytestEnds(s *consoleState, e consoleEvent) {
	if s.current().interrupted {
		runFailed(s, e)
	} else {
		runPassed(s, e)
	}
}

// pytestQuietlyPassed and pytestQuietlyFailed end only a run that has no first line.
func pytestQuietlyPassed(s *consoleState, e consoleEvent) {
	if len(s.open) == 0 {
		s.endedEarly = nil
		pytestEnds(s, e)
	}
}

func pytestQuietlyFailed(s *consoleState, e consoleEvent) {
	if len(s.open) > 0 {
		s.unlisted(e.text, s.source, "")
		return
	}
	s.endedEarly = nil
	runFailed(s, e)
}

func pytestTotals(run *consoleRun, closing consoleEvent) Counts {
	s, py, n := run.state, &run.pytest, numbersIn(closingCount, closing.text)
	for _, t := range py.unnamed {
		s.drop(run, t)
	}
	for _, t := range py.reruns {
		if failed := run.tests[t.name]; failed == nil || failed.held == nil {
			s.addRetried(t.name, s.findingOf(t, false))
		}
	}
	totals := Counts{Passed: n["passed"] + n["xpassed"], Failed: countsIn(closing.text).Failed, Skipped: n["skipped"] + n["xfailed"]}
	// pytest counts a test that fails only in its teardown as passed too.
	for _, t := range py.teardowns {
		if !slices.ContainsFunc(run.named, func(c *heldCase) bool { return c.Status == Failed && c.Test == t.name }) {
			totals.Passed--
		}
	}
	run.mentions, run.pytest = max(run.mentions, py.sections, py.listed), pytestRun{}
	return totals
}

func pytestPart(s *consoleState, e consoleEvent) {
	run := s.current()
	if t := run.section; t != nil && run.part == inProgress && !run.pytest.parallel && t.open && !strings.Contains(t.name, "::") {
		t.open = false
	}
	switch e.word {
	case "FAILURES", "ERRORS":
		run.pytest.status = pytestStatus(e.word)
		s.enter(nil, inSections)
	default:
		s.enter(nil, inSummary)
	}
}

func pytestStatus(word string) Status {
	if strings.HasPrefix(word, "ERROR") {
		return Errored
	}
	return Failed
}

func readPytest(s *consoleState, text string) bool {
	run := s.current()
	if run.part != inProgress && run.part != inCaptured && strings.HasPrefix(text, "==") && pytestHeading.MatchString(text) ||
		strings.HasPrefix(text, "==") && hasAnyPrefix(strings.TrimLeft(text, "="), " warnings summary", " PASSES =", " XFAILURES =", " XPASSES =", " slowest ", " tests coverage") {
		s.enter(nil, inOther)
		return true
	}
	// pytest-timeout prints each thread's number.
	if strings.HasPrefix(text, "~~") && strings.Contains(text, "~ Stack of ") {
		return true
	}
	switch run.part {
	case inProgress:
		if len(s.open) == 0 {
			return readLoneDump(s, text)
		}
		return readPytestProgress(s, text)
	case inSummary:
		e, ok := eventOf(pytestSummary, text)
		if ok {
			pytestListed(s, e)
		}
		return ok || hasAnyPrefix(text, "SKIPPED ", "SKIP ", "XFAIL ", "XPASS ", "PASSED ", "  ", "E ") || len(s.open) > 0 && s.state(text)
	case inOther:
		// Only here do passing tests print.
		return len(s.open) > 0 && !strings.HasPrefix(text, "INTERNALERROR")
	default:
		return readPytestSection(s, text)
	}
}
