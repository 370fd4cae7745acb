package report

import (
	"path"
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
	pytestHeading  = regexp.MustCompile(`^==+ \S.* ==+$`)
	pytestBegun    = regexp.MustCompile(`^` + pytestID + `(?: <- \S+)?(?: (?P<rest>.*))?$`)
	pytestVerdict  = regexp.MustCompile(`^` + pytestOutcome + `(?:\w*[(\[].*| \(.*)?` + pytestPercent)
	pytestWorker   = regexp.MustCompile(`^\[gw\d+\] (?:\[ *\d+(?:%|/\d+)\] )?` + pytestOutcome + `(?:\w*[(\[].*?[)\]])? ` + pytestID + `(?: <- \S+)? *$`)
	pytestXdist    = regexp.MustCompile(`^(?:[.FEsxXR]*\[gw\d+\] |gw0 [I\[]|\d+ workers? \[|scheduling tests via |replacing crashed worker)`)
	pytestFile     = regexp.MustCompile(`^(?P<test>\S+\.py) (?P<word>[.FEsxXRu,]*?)(?P<rest>(?:Fatal Python.*|[^.FEsxXRu,].*)?)$`)
	pytestDots     = regexp.MustCompile(`^[.FEsxXRu,]*` + pytestPercent)
	pytestSection  = regexp.MustCompile(`^_+ (?P<word>ERROR (?:at \w+ of|collecting) )?(?P<test>[^\s_].*?|_\S+) _+$`)
	pytestCaptured = regexp.MustCompile(`^-+ (?:Captured .*|(?P<word>[Gg]enerated .*|coverage: .*)) -+$`)
	pytestLocation = regexp.MustCompile(`^(?P<suite>\S+\.\w+):\d+:(?: (?P<rest>.*))?$`)
	pytestCrashed  = regexp.MustCompile(`^(?:[Ww]orker|Slave) '\w+' crashed while running ['"](?P<test>.+)['"]$`)
	pytestSummary  = regexp.MustCompile(`^(?P<word>FAILED|ERROR|RERUN|SUBFAIL)(?:\w*[(\[].*?[)\]])? (?P<test>[^\s:]+::[^\s\[]+\[.*?\]|[^\s:]+::\S.*?|\S+)(?: - (?P<rest>.*))?$`)
	pytestFrame    = regexp.MustCompile(`^ +File "(?P<suite>.+)", line \d+,? in (?P<test>test\w*)$`)
	pytestDump     = regexp.MustCompile(`Fatal Python error: |Timeout \(\d+:[\d:.]+\)!$|\+{5} Timeout \+{5}`)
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
	status                Status
	sections, listed      int
	teardowns, reruns     []*consoleTest
	parallel, interrupted bool
}

func pytestCollectsAll(s *consoleState, e consoleEvent) {
	s.current().size, s.current().whole = e.test, true
}

func pytestRerunsFailures(s *consoleState, e consoleEvent) { s.current().reruns = numberOf(e.test) }

func pytestStops(s *consoleState, e consoleEvent) {
	run := s.current()
	if run.cut = true; e.word == "KeyboardInterrupt" {
		run.pytest.interrupted = true
		s.endTests(run, true)
	}
	run.section, run.part = nil, inOther
}

func pytestEnds(s *consoleState, e consoleEvent) {
	if s.current().pytest.interrupted {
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
		return readPytestProgress(s, text)
	case inSummary:
		e, ok := eventOf(pytestSummary, text)
		if ok {
			pytestListed(s, e)
		}
		return ok || hasAnyPrefix(text, "SKIPPED ", "XFAIL ", "XPASS ", "PASSED ", " ", "E ") || s.state(text)
	case inOther:
		// Only here do passing tests print.
		return len(s.open) > 0 && !strings.HasPrefix(text, "INTERNALERROR")
	default:
		return readPytestSection(s, text)
	}
}

func readPytestProgress(s *consoleState, text string) bool {
	run := s.current()
	if pytestXdist.MatchString(text) {
		run.pytest.parallel, run.section = true, nil
		if e, ok := eventOf(pytestWorker, text); ok {
			pytestOutcomeOf(s, s.test(e.test, text), e.word)
		} else if t := run.tests[""]; t != nil && strings.Contains(text, "] node down: ") {
			delete(run.tests, "")
			run.pytest.unnamed = remember(run.pytest.unnamed, t)
		}
		return true
	}
	if e, ok := eventOf(pytestBegun, text); ok && strings.Contains(e.test, ".") {
		if run.pytest.parallel {
			s.test(e.test, text).open = true
		} else {
			s.begin(e.test, text)
		}
		text = e.rest
	} else if e, ok := eventOf(pytestFile, text); ok && !run.pytest.parallel {
		if s.begin(e.test, text); e.word != "" && strings.Trim(e.word, ".") == "" && pytestDots.MatchString(e.rest) {
			run.notePass(e.test)
		}
		text = e.rest
	}
	if t := run.section; t != nil && t.open {
		if e, ok := eventOf(pytestVerdict, text); ok && strings.Contains(t.name, "::") {
			pytestOutcomeOf(s, t, e.word)
			return true
		}
		if t.open = !strings.HasSuffix(text, "[100%]"); pytestDots.MatchString(text) {
			return true
		}
	}
	return readPythonDump(s, text) || s.print(text) || text == ""
}

// pytestMayHaveDied listens to a stack dump in a log that has not shown pytest yet, as under -q.
func (p *logParser) pytestMayHaveDied(text, source string) {
	if strings.Contains(text, "Fatal Python error: ") || strings.HasSuffix(text, ")!") || strings.HasSuffix(text, "+++++") {
		if pytestDump.MatchString(text) && len(p.listeners[source]) == 0 && p.gtests[source] == nil {
			p.stateOf(pytestConsole, source).enter(nil, inProgress)
		}
	}
}

// readPythonDump finds the test in the stacks that faulthandler or pytest-timeout print.
func readPythonDump(s *consoleState, text string) bool {
	run := s.current()
	if at := pytestDump.FindStringIndex(text); at != nil {
		if run.section == nil {
			run.section = s.test("", text)
		}
		if len(run.section.message) > 0 {
			return true
		}
		return s.say(strings.Trim(text[at[0]:], "+ "))
	}
	t := run.section
	if t == nil || len(t.message) == 0 {
		return false
	}
	if e, ok := eventOf(pytestFrame, text); ok && !strings.Contains(e.suite, "/_pytest/") && strings.Contains(path.Base(e.suite), "test") {
		file, _ := strings.CutPrefix(e.suite, run.suite+"/")
		if t.name != "" && strings.HasSuffix(e.suite, t.name) {
			file = t.name
		} else if run.suite == "" {
			file = path.Base(e.suite)
		}
		if len(run.lines) == 0 || t.name == "" || strings.HasSuffix(t.name, ".py") {
			run.lines = []string{file + "::" + e.test}
		}
	}
	// Only now is it sure that the program is pytest.
	if len(run.lines) > 0 && (len(s.open) > 0 || strings.Contains(text, "/_pytest/")) {
		if !strings.Contains(t.name, "::") {
			t.name, t.open = run.lines[0], true
		}
		run.lines = nil
	}
	return s.print(text)
}

func pytestPassed(s *consoleState, e consoleEvent) {
	run := s.current()
	if run.part == inProgress && !run.pytest.parallel && !strings.HasPrefix(e.text, "[gw") {
		s.begin(e.test, e.text)
	}
	if run.part != inSummary || !run.passed[digest(e.test)] {
		s.count(e.test, Passed)
	}
	if len(s.open) == 0 && run.part == inProgress {
		s.stopListening()
	}
}

func pytestOutcomeOf(s *consoleState, t *consoleTest, word string) {
	switch run := s.current(); word {
	case "PASSED", "XPASS":
		s.count(t.name, Passed)
	case "SKIPPED", "XFAIL", "xfail":
		s.count(t.name, Skipped)
	case "RERUN":
		s.leave(t)
		delete(run.tests, t.name)
		run.pytest.reruns = remember(run.pytest.reruns, t)
	case "FAILED", "ERROR", "SUBFAIL":
		s.fail(t, pytestStatus(word))
		s.leave(t)
		run.mentions++
		enqueue(&run.pytest.unheaded, pytestKey(pytestStatus(word), t.name), t)
	}
}

// pytestKey is the same for a test's full name and for the heading of its section.
func pytestKey(status Status, name string) string {
	name, parameters, _ := strings.Cut(name, "[")
	if _, inFile, ok := strings.Cut(name, "::"); ok {
		name = strings.ReplaceAll(strings.ReplaceAll(inFile, "::()", ""), "::", ".")
	}
	if name == "" {
		// A doctest's heading is "[doctest] module.function".
		_, name, _ = strings.Cut(parameters, " ")
		parameters = ""
	}
	return identityOf(string(status), name, parameters)
}

func enqueue(queues *map[string][]*consoleTest, key string, t *consoleTest) {
	if *queues == nil {
		*queues = map[string][]*consoleTest{}
	}
	if len(*queues) < maxHeldFailures && len((*queues)[key]) < maxHeldFailures {
		(*queues)[key] = append((*queues)[key], t)
	}
}

func dequeue(queues map[string][]*consoleTest, key string) *consoleTest {
	queue := queues[key]
	if len(queue) == 0 {
		return nil
	}
	queues[key] = queue[1:]
	return queue[0]
}

func readPytestSection(s *consoleState, text string) bool {
	run := s.current()
	if e, ok := eventOf(pytestSection, text); ok && strings.Trim(text, "_ ") != "" && (len(text) >= 40 || run.section == nil) {
		pytestHeaded(s, e)
		return true
	}
	if e, ok := eventOf(pytestCaptured, text); ok {
		if run.part = inCaptured; e.word != "" {
			s.enter(nil, inOther)
		}
		return true
	}
	if run.section == nil {
		if text == "" || strings.HasPrefix(text, "[XPASS") {
			return true
		}
		run.section, run.part = &consoleTest{naming: s.here(text)}, inSections
	}
	t := run.section
	place, isPlace := eventOf(pytestLocation, text)
	crashed, isCrash := eventOf(pytestCrashed, text)
	switch {
	case t.held == nil && isPlace && place.rest != "":
		// With --tb=line, this is all that a failure has, or its end.
		s.state(text)
		t.message, run.section = []numberedLine{s.here(place.rest)}, nil
		run.pytest.unnamed = remember(run.pytest.unnamed, t)
	case run.part == inCaptured:
		s.print(text)
	case strings.HasPrefix(text, "[gw"):
	case isCrash:
		pytestWorkerCrashed(s, crashed)
	case strings.HasPrefix(text, "E ") || run.part == inMessage && !hasAnyPrefix(text, " ", "Traceback (", "During handling", "The above exception"),
		hasAnyPrefix(text, "[XPASS", "UNEXPECTED EXCEPTION", "Unexpected success"):
		s.say(text)
	default:
		if text == "Traceback (most recent call last):" {
			run.part = inMessage
		}
		if isPlace && t.held != nil && run.tests[t.name] != t && !strings.Contains(t.name, ".py") && isPytestFile(place.suite) {
			// Until the summary says better.
			name, parameters, has := strings.Cut(t.name, "[")
			if name = strings.ReplaceAll(name, ".", "::"); has {
				name += "[" + parameters
			}
			pytestRename(s, t, place.suite+"::"+name)
		}
		s.state(text)
	}
	return true
}

func isPytestFile(name string) bool {
	return !path.IsAbs(name) && (strings.HasPrefix(path.Base(name), "test_") || strings.HasSuffix(name, "_test.py"))
}

// pytestSubtest follows the name in the heading of a subtest.
var pytestSubtest = regexp.MustCompile(`^([\w.]+(?:\[.*?\])?) [(\[].*[)\]]$`)

func pytestHeaded(s *consoleState, e consoleEvent) {
	run, name := s.current(), pytestSubtest.ReplaceAllString(e.test, "$1")
	py := &run.pytest
	key := pytestKey(py.status, name)
	t := dequeue(py.unheaded, key)
	if t == nil {
		t = &consoleTest{name: name, naming: s.here(e.text)}
		if strings.HasSuffix(name, ".py") && e.word == "" {
			// A worker has crashed, and the next lines say in which test.
			t.name = ""
		} else {
			s.fail(t, py.status)
			enqueue(&py.headed, key, t)
		}
	}
	if py.sections++; strings.Contains(e.word, "teardown") {
		py.teardowns = remember(py.teardowns, t)
	} else if slices.Contains(py.teardowns, t) {
		// The test's own failure says more.
		t.message = nil
	}
	t.hasSection = true
	if s.enter(t, inSections); name != e.test {
		t.output.causes.add("subtest" + strings.TrimPrefix(e.test, name))
	}
}

func pytestWorkerCrashed(s *consoleState, e consoleEvent) {
	run, t := s.current(), s.test(e.test, e.text)
	s.fail(t, Errored)
	t.held.Status, t.hasSection, run.section = Errored, true, nil
	function, _, _ := strings.Cut(e.test[strings.LastIndex(e.test, ":")+1:], "[")
	if dump := takeUnnamed(run, func(dump *consoleTest) bool { return dump.name == "" || strings.HasSuffix(dump.name, "::"+function) }); dump != nil {
		t.output.adopt(&dump.output)
		t.message = dump.message
	}
	t.output.causes.add("the worker crashed")
	t.message = append(t.message, s.here(e.text))
}

func takeUnnamed(run *consoleRun, fits func(*consoleTest) bool) *consoleTest {
	i := slices.IndexFunc(run.pytest.unnamed, fits)
	if i < 0 {
		return nil
	}
	t := run.pytest.unnamed[i]
	run.pytest.unnamed = slices.Delete(run.pytest.unnamed, i, i+1)
	return t
}

func pytestRename(s *consoleState, t *consoleTest, name string) {
	run := s.current()
	if i := slices.Index(run.named, t.held); i >= 0 {
		run.failed[i] = name
	}
	t.name = name
	s.rename(t.held, name)
}

// pytestListed reads a line of the summary. Its message is cut to the terminal's width, so it serves only where there is no other.
func pytestListed(s *consoleState, e consoleEvent) {
	run, status := s.current(), pytestStatus(e.word)
	if run.section = nil; e.word == "RERUN" {
		run.pytest.reruns = remember(run.pytest.reruns, &consoleTest{name: e.test, naming: s.here(e.text)})
		return
	}
	run.pytest.listed++
	t := s.test(e.test, e.text)
	if headed := dequeue(run.pytest.headed, pytestKey(status, e.test)); headed != nil {
		if pytestRename(s, headed, e.test); t.held == nil {
			run.tests[e.test] = headed
		}
		return
	}
	if s.fail(t, status); t.hasSection && (status == Errored || len(run.pytest.unnamed) == 0) {
		return
	}
	start, cut := strings.CutSuffix(e.rest, "...")
	if line := takeUnnamed(run, func(line *consoleTest) bool {
		return status == Failed && len(line.message) > 0 && strings.HasPrefix(line.message[0].text, start)
	}); line != nil {
		t.output.adopt(&line.output)
		t.message = line.message
		return
	}
	if run.section, t.cutShort = t, t.cutShort || cut; e.rest != "" && len(t.message) == 0 {
		s.say(e.rest)
	} else {
		s.state(e.rest)
	}
	if run.part != inSummary {
		run.section = nil
	}
}
