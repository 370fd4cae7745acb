package report

import (
	"regexp"
	"strings"
)

const boostLocation = `^(?:\S.*?(?:\(\d+\)|:\d+): )`

var boostConsole = &console{name: "Boost.Test", neverRetried: true, joins: true, read: readBoost, totals: boostTotals, lines: []consoleLine{
	starts(boostBegins, "Running ", `^Running (?P<test>\d+) test cases?\.\.\.\s*$`),
	holds(boostError, `n "`, boostLocation+`(?P<word>error|fatal error):? in "(?P<test>.+?)": `),
	starts(boostError, "Test setup error: ", `^(?P<test>Test setup) (?P<word>error): `),
	starts(runFailed, "*** ", `^\*\*\* (?:\d+ failures? (?:is |are )?detected|[Ee]rrors were detected|The test \w+ ".*" (?:was aborted|has timed out)).*`),
	starts(boostPassed, "*** ", `^\*\*\* No errors detected`),
	starts(runFailed, "Test module ", `^Test module ".*" (?:has failed|was aborted|has timed out)`),
	starts(boostPassed, "Test module ", `^Test module ".*" has passed`),
}}

var boostProgress = regexp.MustCompile(boostLocation + `(?:(?P<word>Entering|Leaving) test (?P<suite>suite|case)|Test (?:case|suite)) "(?P<test>.+?)"(?P<rest> is skipped)?`)

func boostBegins(s *consoleState, e consoleEvent) {
	runRestarts(s, e)
	s.listen()
}

func boostError(s *consoleState, e consoleEvent) {
	run, status := s.current(), Failed
	// An exception or a signal has no place. After a signal or a failed suite fixture, tests are left out.
	if hasAnyPrefix(e.text, "unknown location", "Test setup") {
		status = Errored
	}
	run.cut = run.cut || status == Errored && (!strings.Contains(e.test, "/") || hasAnyPrefix(e.text[strings.LastIndex(e.text, `": `)+1:], ": signal", ": memory access"))
	s.enter(s.test(e.test, e.text), inMessage)
	s.startMessage(e.text, status)
}

func readBoost(s *consoleState, text string) bool {
	run := s.current()
	if e, ok := eventOf(boostProgress, text); ok {
		readBoostProgress(s, e)
		return true
	}
	if run.part == inMessage || run.part == afterMessage {
		if strings.Contains(text, ": last checkpoint") {
			run.part = afterMessage
			return s.state(text)
		}
		// An exception's message may have any lines, up to the checkpoint.
		inException := run.part == inMessage && text != "" && run.section != nil && run.section.held != nil && run.section.held.Status == Errored
		if inException || hasAnyPrefix(text, " ", "Failure occurred in", "Mismatch ", "Collections size", "Failure at", "Bitwise ") {
			return s.state(text)
		}
		if run.part = inProgress; !run.confirmed {
			run.section = nil
		}
	}
	return s.print(text) || strings.Contains(text, `: warning: in "`)
}

// readBoostProgress follows --log_level=test_suite, whose lines name a test without its suites.
func readBoostProgress(s *consoleState, e consoleEvent) {
	run := s.current()
	name := strings.Join(append(run.lines, e.test), "/")
	switch {
	case e.rest != "":
		if !strings.HasSuffix(e.text, "disabled") {
			s.count(e.test, Skipped)
		}
	case e.suite == "suite" && e.word == "Entering" && len(run.lines) < maxDepth:
		run.lines = append(run.lines, e.test)
	case e.suite == "suite":
		run.lines = run.lines[:max(len(run.lines)-1, 0)]
	case e.word == "Entering":
		run.confirmed = true
		s.begin(name, e.text)
	case run.tests[name] != nil && run.tests[name].held != nil:
		s.leave(run.tests[name])
	default:
		s.count(name, Passed)
	}
}

// boostPassed withdraws the run's failures, which were expected. Beside a real one, the console does not say which are.
func boostPassed(s *consoleState, e consoleEvent) {
	run := s.current()
	withdraw(run.named...)
	run.expected, run.named, run.failed = len(run.named), nil, nil
	runPassed(s, e)
}

func boostTotals(run *consoleRun, _ consoleEvent) Counts {
	totals := Counts{Passed: run.counted.Passed, Skipped: run.counted.Skipped + run.expected}
	if !run.cut && !run.confirmed {
		totals.Passed = numberOf(run.size) - len(run.named) - totals.Skipped
	}
	return totals
}
