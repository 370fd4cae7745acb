package report

import (
	"regexp"
	"strings"
)

const litTest = `(?P<test>.+ :: .+) \(\d+ of \d+`

var litConsole = &console{name: "lit", read: readLit, lines: []consoleLine{
	starts(runRestarts, "-- Testing: ", `^-- Testing: (?:\d+ of )?\d+ tests`),
	holds(litVerdict, " :: ", `^(?P<word>PASS|FLAKYPASS|XFAIL|UNSUPPORTED|SKIPPED|FAIL|XPASS|UNRESOLVED|TIMEOUT): `+litTest),
	starts(litSection, "********************", `^\*{20} TEST '(?P<test>.+ :: .+)' FAILED \*{20}$`),
	holds(litList, " Tests (", `^(?P<word>Failed|Failing|Unexpectedly Passed|Unexpected Passing|Unresolved|Timed Out) Tests \(\d+\):$`),
	starts(litTotalsFollow, "Testing Time: ", `^Testing Time: [\d.]+s$`),
	starts(litTotalsFollow, "Total Discovered Tests: ", `^Total Discovered Tests: \d+$`),
}}

var (
	litTotal = regexp.MustCompile(`^  (?P<word>[A-Z][A-Za-z ]*?) *: +(?P<test>\d+)(?: \([\d.]+%\))?$`)
	// litStatuses has the words of verdicts, of lists and of totals, old and new.
	litStatuses = map[string]Status{
		"PASS": Passed, "FLAKYPASS": Passed, "Passed": Passed, "Passed With Retry": Passed, "Expected Passes": Passed, "Passes With Retry": Passed,
		"XFAIL": Skipped, "UNSUPPORTED": Skipped, "SKIPPED": Skipped, "Expectedly Failed": Skipped, "Unsupported": Skipped, "Skipped": Skipped,
		"Expected Failures": Skipped, "Unsupported Tests": Skipped,
		"FAIL": Failed, "XPASS": Failed, "TIMEOUT": Failed, "Failed": Failed, "Failing": Failed, "Unexpectedly Passed": Failed, "Timed Out": Failed,
		"Unexpected Passing": Failed, "Unexpected Failures": Failed, "Unexpected Passes": Failed, "Individual Timeouts": Failed,
		"UNRESOLVED": Errored, "Unresolved": Errored, "Unresolved Tests": Errored,
	}
)

func litVerdict(s *consoleState, e consoleEvent) {
	status := litStatuses[e.word]
	if s.enter(nil, inOther); !status.bad() {
		if s.count(e.test, status); e.word == "FLAKYPASS" {
			s.addRetried(e.test, Finding{})
		}
		// Under -a, its output follows.
		s.current().part = inCaptured
		return
	}
	t := s.test(e.test, e.text)
	if s.fail(t, status); e.word == "XPASS" || e.word == "TIMEOUT" {
		t.message = []numberedLine{s.here(e.word + ": " + e.test)}
		t.output.causes.add(e.word)
	}
}

func litSection(s *consoleState, e consoleEvent) {
	t := s.test(e.test, e.text)
	s.fail(t, Failed)
	s.enter(t, inSections)
}

func litList(s *consoleState, e consoleEvent) {
	s.enter(nil, inHeader)
	s.current().lines = []string{e.word}
}

func litTotalsFollow(s *consoleState, _ consoleEvent) {
	s.enter(nil, inSummary)
	s.current().lines = nil
}

func readLit(s *consoleState, text string) bool {
	run := s.current()
	switch {
	case text == "********************":
		run.section, run.part = nil, inOther
		return true
	case run.part == inCaptured:
		if s.number == s.listensSince+1 && !hasAnyPrefix(text, "Exit Code: ", "Script:") {
			run.part = inOther
		}
		return run.part == inCaptured
	case run.part == inHeader && strings.HasPrefix(text, " ") && strings.Contains(text, " :: "):
		s.fail(s.test(testName(strings.TrimSpace(text)), text), litStatuses[run.lines[0]])
		return true
	case run.part == inSummary:
		return readLitTotal(s, text)
	case run.section == nil:
		return false
	}
	// Commands hold the paths of a run, and FileCheck's dump holds all that the program printed.
	text = strings.TrimPrefix(text, "# | ")
	switch {
	case text == "Script:" || text == "Input was:" || text == "Full input was:":
		run.part = inMessage
	case strings.HasPrefix(text, "Exit Code: "):
		run.part = inSections
		run.section.output.causes.add(text)
	case run.part == inMessage:
		if text == ">>>>>>" {
			run.part = inSections
		}
	case hasAnyPrefix(text, "# RUN: ", "RUN: ", "# executed command: ", "$ ", "+ "):
	case strings.HasSuffix(text, "note: scanning from here") || strings.HasSuffix(text, "note: possible intended match here"):
		run.part = afterMessage
	case run.part == afterMessage:
		// This is what FileCheck has found in the place of what it expected.
		run.part = inSections
		run.section.output.causes.add("found " + text)
	case s.number == s.listensSince+1 && text != "":
		s.say(text)
	case len(text) > 1 && strings.ContainsAny(text[:1], "-+!<>") && text[1] != text[0] && !strings.HasPrefix(text, "<stdin>"):
		// A line of a diff.
		s.state(text)
	default:
		s.print(text)
	}
	return true
}

// readLitTotal counts the tests that lit did not name, as with -s. Each status has a line.
func readLitTotal(s *consoleState, text string) bool {
	run := s.current()
	e, ok := eventOf(litTotal, text)
	if !ok {
		if text != "" {
			run.part = inOther
		}
		return false
	}
	run.lines = append(run.lines[:min(len(run.lines), len(litStatuses))], text)
	var totals Counts
	for _, line := range run.lines {
		switch total, _ := eventOf(litTotal, line); litStatuses[total.word] {
		case Passed:
			totals.Passed += numberOf(total.test)
		case Skipped:
			totals.Skipped += numberOf(total.test)
		case Failed, Errored:
			totals.Failed += numberOf(total.test)
		}
	}
	totals.Passed, totals.Skipped = max(totals.Passed, run.counted.Passed), max(totals.Skipped, run.counted.Skipped)
	if s.total(run, totals); litStatuses[e.word].bad() {
		s.closingLine(run, text)
	}
	return true
}
