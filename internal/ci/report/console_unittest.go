package report

import (
	"regexp"
	"strings"
)

const unittestID = `(?P<test>\w+) \((?P<suite>[\w.]+)\)`

var unittestConsole = &console{name: "unittest", ends: true, read: readUnittest, totals: unittestTotals, lines: []consoleLine{
	{unittestBegins, "test", false, unittestBegun},
	holds(unittestBegins, ") ... ", `^`+unittestID+` \.\.\. (?P<rest>ok|FAIL|ERROR)$`),
	starts(unittestSection, "FAIL: ", `^(?P<word>FAIL): (?P<rest>test\w* \([\w.]+\).*)`),
	starts(unittestSection, "ERROR: ", `^(?P<word>ERROR): (?P<rest>test\w* \([\w.]+\).*)`),
	starts(unittestRule, "======", `^={70}$`),
	starts(unittestRan, "Ran ", `^Ran (?P<test>\d+) tests? in `),
	starts(runPassed, "OK", `^OK(?: \((?:SKIP=\d+|[a-z =\d,]+)\))?$`),
	starts(unittestFailed, "FAILED (", `^FAILED \((?:SKIP=\d+, )?[a-z =\d,]+\)$`),
}}

var (
	unittestBegun   = regexp.MustCompile(`^` + unittestID + `(?:$| \.\.\. ?(?P<rest>.*))`)
	unittestName    = regexp.MustCompile(`^` + unittestID + `(?P<rest>.*)`)
	unittestHeading = regexp.MustCompile(`^(?P<word>FAIL|ERROR|UNEXPECTED SUCCESS): (?P<rest>.+)`)
	unittestVerdict = regexp.MustCompile(`(?:^| \.\.\. )(?P<word>ok|FAIL|ERROR|expected failure|unexpected success|skipped|SKIP)(?: \([\d.]+s\)| ['"].*|: .*)?$`)
	unittestCount   = regexp.MustCompile(`(SKIP|[a-z][a-z ]*)=(\d{1,7})`)
	unittestDashes  = strings.Repeat("-", 70)
)

// unittestNameOf is module.Class.method. Before Python 3.11, the brackets lack the method.
func unittestNameOf(e consoleEvent) string {
	if strings.HasSuffix(e.suite, "."+e.test) {
		return e.suite
	}
	return e.suite + "." + e.test
}

func isUnittestFixture(name string) bool {
	return hasAnyPrefix(name[strings.LastIndexByte(name, '.')+1:], "setUpClass", "tearDownClass", "setUpModule", "tearDownModule")
}

func unittestBegins(s *consoleState, e consoleEvent) {
	// The verdict follows the first line of a docstring, if the test has one. Alone, this line proves nothing.
	s.begin(unittestNameOf(e), e.text).open = strings.Contains(e.text, " ...")
	// Before Python 3.11, a test whose subtest failed has no verdict, and the next follows on its line.
	if next, ok := eventOf(unittestBegun, e.rest); ok {
		unittestBegins(s, next)
	} else if e.rest != "" {
		readUnittest(s, e.rest)
	}
}

func unittestRule(s *consoleState, _ consoleEvent) {
	if t := s.current().section; t != nil {
		s.leave(t)
	}
	s.current().lines = nil
	s.enter(nil, inHeader)
}

func unittestRan(s *consoleState, e consoleEvent) {
	sizeGiven(s, e)
	for _, t := range s.current().tests {
		t.open = false
	}
	s.current().section = nil
	s.stopListening()
}

func unittestSection(s *consoleState, e consoleEvent) {
	name, subtest := testName(e.rest), ""
	if id, ok := eventOf(unittestName, e.rest); ok {
		name, subtest = unittestNameOf(id), id.rest
	}
	t, status := s.test(name, e.text), Failed
	if e.word == "ERROR" {
		status = Errored
	}
	s.fail(t, status)
	s.current().mentions++
	if s.enter(t, inSections); subtest != "" {
		t.output.causes.add("subtest" + subtest)
	}
	if e.word == "UNEXPECTED SUCCESS" {
		s.say(e.text)
		s.enter(nil, inHeader)
	}
}

func readUnittest(s *consoleState, text string) bool {
	switch run := s.current(); run.part {
	case inProgress:
		return readUnittestProgress(s, text)
	case inHeader:
		return readUnittestHeader(s, text)
	case inSections:
		// A docstring's first line may come before the dashes.
		switch {
		case text == unittestDashes:
			run.part = inMessage
		case traceback.MatchString(text):
			run.part = inMessage
			return s.state(text)
		case s.number > s.listensSince+1:
			s.enter(nil, inOther)
			return false
		}
		return true
	case inOther:
		return false
	}
	switch {
	case text == unittestDashes:
		return true
	case text == "Stdout:" || text == "Stderr:" || strings.Contains(text, ">> begin captured"):
		s.current().part = inCaptured
		return true
	case s.current().part == inCaptured:
		return s.print(text)
	case hasAnyPrefix(text, " ", "Traceback (", "During handling", "The above exception"):
		return s.state(text)
	}
	return s.say(text)
}

// readUnittestHeader takes a heading that does not look like a test's, as a fixture's or nose's, once the dashes under it confirm it.
func readUnittestHeader(s *consoleState, text string) bool {
	run := s.current()
	switch e, ok := eventOf(unittestHeading, text); {
	case len(run.lines) == 0 && ok && unittestName.MatchString(e.rest) && (e.word == "UNEXPECTED SUCCESS" || hasAnyPrefix(e.rest, "setUp", "tearDown")):
		unittestSection(s, e)
		return true
	case len(run.lines) > 0 && text == unittestDashes:
		heading, _ := eventOf(unittestHeading, run.lines[0])
		unittestSection(s, heading)
		run.part, run.lines = inMessage, nil
		return true
	case len(run.lines) == 0 && ok || len(run.lines) == 1:
		run.lines = append(run.lines, text)
		// A script's banner must stay in sight.
		return ok && unittestName.MatchString(e.rest)
	}
	run.part = inOther
	s.stopListening()
	return false
}

func readUnittestProgress(s *consoleState, text string) bool {
	t := s.current().section
	if t == nil {
		return false
	}
	if !t.open && t.suspected == "" {
		if t.open = strings.Contains(text, " ... "); !t.open {
			s.leave(t)
			return false
		}
	}
	e, ok := eventOf(unittestVerdict, text)
	switch {
	case !ok || strings.HasPrefix(text, "ERROR: ") || strings.HasPrefix(text, "FAIL: "):
		if at := pytestDump.FindStringIndex(text); at != nil {
			return s.say(text[at[0]:])
		}
		return s.print(text)
	case e.word == "ERROR":
		t.suspected = Errored
	case e.word == "FAIL" || e.word == "unexpected success":
		t.suspected = Failed
	case strings.HasPrefix(text, "  "+t.name[strings.LastIndexByte(t.name, '.')+1:]+" ("):
		// A subtest was skipped.
	case e.word == "ok":
		s.count(t.name, Passed)
	default:
		s.count(t.name, Skipped)
	}
	return true
}

// unittestFailed counts the failures that have no section, as unexpected successes before Python 3.11.
func unittestFailed(s *consoleState, e consoleEvent) {
	if run := s.current(); unittestTotals(run, e).Failed > run.mentions {
		before := len(run.named)
		s.endTests(run, true)
		run.mentions += len(run.named) - before
	}
	runFailed(s, e)
}

func unittestTotals(run *consoleRun, closing consoleEvent) Counts {
	n := numbersIn(unittestCount, closing.text)
	totals := Counts{Failed: n["failures"] + n["errors"] + n["unexpected successes"], Skipped: n["skipped"] + n["SKIP"] + n["expected failures"]}
	if run.size == "" {
		return Counts{Passed: run.counted.Passed, Failed: totals.Failed, Skipped: run.counted.Skipped}
	}
	// The size counts neither fixtures nor subtests.
	totals.Passed = numberOf(run.size) - totals.Skipped - max(totals.Failed-run.mentions, 0)
	for _, c := range run.named {
		if !isUnittestFixture(c.Test) {
			totals.Passed--
		}
	}
	totals.Passed = max(totals.Passed, run.counted.Passed)
	return totals
}
