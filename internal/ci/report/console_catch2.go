package report

import (
	"regexp"
	"strings"
)

const (
	catch2Name  = "Catch2"
	failedCases = `test cases: +(?P<test>\d+) .*?\| +[1-9]\d* failed(?: +\||\s*$)`
	// maxHeaderLines bounds the names of a test and its sections.
	maxHeaderLines = 30
)

var catch2Console = &console{name: catch2Name, ends: true, joins: true, read: readCatch2, totals: catch2Totals, lines: []consoleLine{
	holds(catch2Begins, " host application.", ` is a Catch2? v\S+ host application\.$`),
	starts(func(*consoleState, consoleEvent) {}, "Randomness seeded to: ", `\d$`),
	starts(catch2Rule, "------", `^-{79,}$`),
	starts(runFailed, "test cases: ", `^`+failedCases),
	starts(catch2Passed, "test cases: ", `^test cases: +\d+ \|`),
	starts(runPassed, "All tests passed (", `^All tests passed \(.* in (?P<test>\d+) test cases?\)`),
	starts(repeatsFailure, "assertions: ", `^assertions: +\d+ \|`),
}}

var (
	catch2Result = regexp.MustCompile(`^\S.*(?::\d+|\(\d+\)): ?(?P<word>FAILED|PASSED|SKIPPED|warning|info|FAILED - but was ok)?:?$`)
	catch2Count  = regexp.MustCompile(`(\d{1,7}) (passed|failed as expected|failed|skipped)`)
	catch2Step   = regexp.MustCompile(`^ +(?:And )?(?i:given|when|then|and): `)
)

func catch2Begins(s *consoleState, e consoleEvent) {
	runRestarts(s, e)
	s.current().confirmed = true
}

// catch2Rule begins or ends the names of a test and its sections. Dots under their place confirm them.
func catch2Rule(s *consoleState, _ consoleEvent) {
	if run := s.current(); run.part == inHeader && len(run.lines) > 0 {
		run.part = inSummary
	} else {
		run.lines = nil
		s.enter(nil, inHeader)
	}
}

func readCatch2(s *consoleState, text string) bool {
	run := s.current()
	e, isResult := eventOf(catch2Result, text)
	switch {
	case run.part == inHeader && text != "" && len(run.lines) < maxHeaderLines:
		run.lines = append(run.lines, text)
		// Until Catch2 has shown itself, this may be a script's banner.
		return run.confirmed
	case run.part == inSummary && strings.HasPrefix(text, "......"):
		name, sections := catch2Names(run.lines)
		run.confirmed, run.lines = true, sections
		s.enter(s.test(name, name), inSections)
		return true
	case run.part == inSummary && s.number <= s.listensSince+len(run.lines)+4:
		return run.confirmed
	case run.section == nil:
		run.part = inOther
		s.stopListening()
		return false
	case isResult && e.word == "FAILED":
		if len(run.lines) > 0 {
			run.section.output.causes.add("section " + strings.Join(run.lines, " / "))
			run.lines = nil
		}
		s.startMessage(text, Failed)
		return true
	case isResult || run.part == inOther && hasAnyPrefix(text, " ", "with ", "explicitly ", "PASSED:"):
		run.part, run.section.output.causes.stated = inOther, false
		return true
	}
	return s.continueMessage(text)
}

// catch2Names joins a name that was wrapped. Its further lines start under its first, or after its first colon.
func catch2Names(lines []string) (name string, sections []string) {
	name, indent := lines[0], 0
	if colon := strings.Index(name, ": "); colon >= 0 {
		indent = colon + 2
	}
	for i, line := range lines[1:] {
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if len(sections) == 0 && leading(line, " ") == indent && !catch2Step.MatchString(line) && (indent == 0 || len(lines[i])+len(word) >= 78) {
			name += " " + strings.TrimSpace(line)
		} else {
			sections = append(sections, strings.TrimSpace(line))
		}
	}
	return testName(name), sections
}

// catch2Passed ends a run whose failures were all expected. Beside a real one, the console does not say which are.
func catch2Passed(s *consoleState, e consoleEvent) {
	if run := s.current(); len(run.named) <= numbersIn(catch2Count, e.text)["failed as expected"] {
		withdraw(run.named...)
		run.named, run.failed = nil, nil
	}
	runPassed(s, e)
}

func catch2Totals(run *consoleRun, closing consoleEvent) Counts {
	if strings.HasPrefix(closing.text, "All") {
		return Counts{Passed: numberOf(closing.test)}
	}
	n := numbersIn(catch2Count, closing.text)
	if n["failed"] == 0 {
		run.ran = n["passed"] + n["failed as expected"]
		return Counts{Passed: n["passed"], Skipped: n["skipped"] + n["failed as expected"]}
	}
	return Counts{Passed: n["passed"], Failed: n["failed"] + n["failed as expected"], Skipped: n["skipped"]}
}
