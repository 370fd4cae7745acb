package report

import (
	"regexp"
	"strings"
)

var acutestConsole = &console{name: "acutest", joins: true, read: readAcutest, totals: acutestTotals, lines: []consoleLine{
	starts(acutestBegins, "Test ", `^Test (?P<test>.+?)\.\.\. +(?P<rest>\[ +(?:OK|FAILED|SKIPPED) +\].*)`),
	starts(acutestPadded, "Test ", `^Test (?P<test>\S+)\.\.\. +(?P<rest>.*)`),
	starts(acutestMayBegin, "Test ", `^Test (?P<test>[\w./-]+):$`),
	holds(runFailed, " unit test", `^ *FAILED: (?P<rest>\d+) of \d+ unit tests? ha(?:s|ve) failed\.$`),
	holds(runPassed, " unit test", `^ *SUCCESS: (?:All unit tests have passed|No unit tests have failed)\.$`),
}}

var (
	acutestCheck = regexp.MustCompile(`^ +\S+:\d+: (?:Check )?.*\.\.\. (?P<word>failed|ok)$`)
	acutestDied  = regexp.MustCompile(`  (?:ERROR: )?(?P<rest>Test interrupted by .*|Unexpected exit code .*|Test ended in an unexpected way.*|Threw .*exception.*)`)
)

func acutestBegins(s *consoleState, e consoleEvent) {
	s.begin(e.test, e.text)
	readAcutest(s, "  "+e.rest)
}

// acutestPadded is a first line without a verdict, which only its width tells from prose.
func acutestPadded(s *consoleState, e consoleEvent) {
	const width = 48
	if padded := len(e.text) - len(e.rest); padded == width || padded == width+len("  ") && acutestDied.MatchString(e.text) {
		acutestBegins(s, e)
	} else {
		s.notOwn = true
	}
}

// acutestMayBegin is the first line of a test under -v, which proves nothing until a check follows.
func acutestMayBegin(s *consoleState, e consoleEvent) {
	s.begin(e.test, e.text).open = false
}

func readAcutest(s *consoleState, text string) bool {
	run := s.current()
	t := run.section
	if t == nil {
		return false
	}
	check, isCheck := eventOf(acutestCheck, text)
	died, hasDied := eventOf(acutestDied, text)
	switch {
	case t.open && strings.Contains(text, "[ FAILED ]"):
		s.fail(t, Failed)
	case t.open && (strings.Contains(text, "[ OK ]") || strings.Contains(text, "[   OK   ]")), text == "  SUCCESS: All conditions have passed.":
		s.count(t.name, Passed)
	case t.open && strings.Contains(text, "[ SKIPPED ]"):
		s.count(t.name, Skipped)
	case hasDied && (t.open || t.held != nil || strings.HasPrefix(text, "  ERROR: ")):
		s.startMessage(died.rest, Errored)
	case check.word == "failed":
		if len(run.lines) > 0 {
			t.output.causes.add(run.lines[0])
			run.lines = nil
		}
		s.startMessage(text, Failed)
	case isCheck:
		t.open, run.part = t.held == nil, inProgress
	case strings.HasPrefix(text, "  Case "):
		run.lines, run.part = []string{strings.TrimSpace(text)}, inProgress
	case strings.HasPrefix(text, "  FAILED: ") && (t.held != nil || strings.Contains(text, " condition")):
		s.fail(t, Failed)
		s.leave(t)
	case run.part == inMessage && strings.HasPrefix(text, "    "):
		return s.continueMessage(text)
	case t.open:
		s.print(strings.TrimSpace(text))
	default:
		run.part, t.output.causes.stated = inProgress, false
		return false
	}
	return true
}

func acutestTotals(run *consoleRun, closing consoleEvent) Counts {
	return Counts{Passed: run.counted.Passed, Failed: numberOf(closing.rest), Skipped: run.counted.Skipped}
}
