package report

import (
	"regexp"
	"strings"
)

var doctestConsole = &console{name: "doctest", ends: true, joins: true, read: readDoctest, totals: doctestTotals, lines: []consoleLine{
	starts(runRestarts, "[doctest] ", `^\[doctest\] doctest version is `),
	starts(doctestRule, "======", `^={79}$`),
	starts(doctestNamed, "TEST CASE:  ", `^TEST CASE:  \S`),
	starts(runFailed, "[doctest] ", `^\[doctest\] `+failedCases),
	starts(runPassed, "[doctest] ", `^\[doctest\] test cases: +(?P<test>\d+) .*\| +0 failed`),
	starts(repeatsFailure, "[doctest] ", `^\[doctest\] (?:assertions: |Status: )`),
}}

var (
	doctestPlace  = regexp.MustCompile(`^\S.*(?::\d+|\(\d+\)):$`)
	doctestResult = regexp.MustCompile(`^\S.*?(?::\d+|\(\d+\)): (?P<word>FATAL ERROR|ERROR|WARNING|MESSAGE|SUCCESS): `)
)

func doctestRule(s *consoleState, _ consoleEvent) {
	s.current().lines = nil
	s.enter(nil, inHeader)
}

// doctestNamed allows for a header whose first lines the log lacks.
func doctestNamed(s *consoleState, e consoleEvent) {
	if run := s.current(); run.part != inHeader || len(run.lines) == 0 {
		s.enter(nil, inHeader)
		run.lines = []string{""}
	}
	readDoctestHeader(s, e.text)
}

func readDoctest(s *consoleState, text string) bool {
	run := s.current()
	if run.part == inHeader {
		return readDoctestHeader(s, text)
	}
	switch e, isResult := eventOf(doctestResult, text); {
	case run.section == nil:
		return false
	case strings.HasSuffix(strings.TrimSuffix(text, "!"), "so marking it as not failed"):
		s.excuse(run.section)
		run.section = nil
		run.expected++
	case strings.HasSuffix(e.word, "ERROR"), strings.HasSuffix(strings.ToLower(text), "marking it as failed!"), strings.HasPrefix(text, "Test case exceeded time limit"):
		if len(run.lines) > 0 {
			run.section.output.causes.add("subcase " + strings.Join(run.lines, " / "))
			run.lines = nil
		}
		s.startMessage(text, Failed)
	case isResult || run.part == inOther && strings.HasPrefix(text, " "):
		run.part, run.section.output.causes.stated = inOther, false
	default:
		return s.continueMessage(text)
	}
	return true
}

// readDoctestHeader reads a test's place, suite, name and subcases, up to an empty line.
func readDoctestHeader(s *consoleState, text string) bool {
	run := s.current()
	name, isName := strings.CutPrefix(text, "TEST CASE:  ")
	switch {
	case run.section != nil && text == "":
		run.part = inSections
	case run.section != nil && len(run.lines) < maxHeaderLines:
		run.lines = append(run.lines, strings.TrimSpace(text))
	case s.number == s.listensSince+1 && doctestPlace.MatchString(text), len(run.lines) > 0 && hasAnyPrefix(text, "DESCRIPTION: ", "TEST SUITE: "):
		run.lines = append(run.lines[:min(len(run.lines), 2)], text)
	case len(run.lines) > 0 && (isName || strings.HasPrefix(text, "  Scenario: ")):
		// Two tests may have one name, in two suites.
		run.section = s.test(identityOf(run.lines[0], name), text)
		run.section.name, run.lines = testName(strings.TrimSpace(name)), nil
	default:
		run.section, run.part = nil, inOther
		s.stopListening()
		return false
	}
	return true
}

// doctestTotals counts an expected failure as skipped, as other runners' are.
func doctestTotals(run *consoleRun, closing consoleEvent) Counts {
	totals := countsIn(closing.text)
	totals.Passed, totals.Skipped = totals.Passed-run.expected, totals.Skipped+run.expected
	return totals
}
