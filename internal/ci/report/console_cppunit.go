package report

import (
	"regexp"
	"strings"
)

const cppUnitTest = `(?P<test>[\w:<>, ]+::\w+)`

var cppUnitConsole = &console{name: "CppUnit", neverRetried: true, joins: true, read: readCppUnit, totals: cppUnitTotals, lines: []consoleLine{
	holds(cppUnitVerdict, " : ", `^`+cppUnitTest+` : (?P<word>OK|assertion|error)$`),
	starts(cppUnitFailing, "!!!FAILURES!!!", `^!!!FAILURES!!!$`),
	holds(cppUnitListed, ") test: ", `^\d+\) test: (?P<test>.+?) \((?P<word>[FE])\) ?(?:line: (?P<rest>\d+) (?P<suite>.+))?$`),
	starts(cppUnitNamed, "Test name: ", `^Test name: `+cppUnitTest+`$`),
	starts(runFailed, "Run: ", `^Run: \d+ +Failure total: [1-9]`),
	starts(repeatsFailure, "Failures !!!", `^Failures !!!$`),
	starts(runPassed, "OK (", `^OK \((?P<test>\d+)(?: tests)?\)$`),
	holds(cppUnitPlace, ":Assertion", `^(?P<rest>\S+:\d+):Assertion$`),
	starts(cppUnitPlace, "##Failure", `^##Failure Location unknown## ?: ?(?:Error|Assertion)$`),
}}

var (
	cppUnitCount = regexp.MustCompile(`(Run|Failures|Errors): +(\d{1,7})`)
	cppUnitBegun = regexp.MustCompile(`^(?P<test>\w+(?:::\w+)+)$`)
)

// cppUnitVerdict reads a line of BriefTestProgressListener.
func cppUnitVerdict(s *consoleState, e consoleEvent) {
	t := s.begin(e.test, e.text)
	switch s.leave(t); e.word {
	case "OK":
		s.count(e.test, Passed)
	case "assertion":
		s.fail(t, Failed)
	default:
		s.fail(t, Errored)
	}
}

// cppUnitFailing comes before TextOutputter's totals and failures, so the run has no closing line.
func cppUnitFailing(s *consoleState, e consoleEvent) {
	if s.current().closing != nil {
		runRestarts(s, consoleEvent{})
	}
	run := s.current()
	s.endTests(run, false)
	run.closing = s.closingLine(run, e.text)
	s.enter(nil, inSections)
}

// cppUnitPlace and cppUnitNamed read the two lines with which CompilerOutputter begins a failure.
func cppUnitPlace(s *consoleState, e consoleEvent) {
	s.current().lines = strings.Fields(e.rest)
	s.enter(nil, inOther)
}

func cppUnitNamed(s *consoleState, e consoleEvent) {
	run := s.current()
	if s.notOwn = run.part != inOther || s.number != s.listensSince+1; s.notOwn {
		return
	}
	if s.enter(s.test(e.test, e.text), inHeader); len(run.lines) == 0 {
		run.section.suspected = Errored
	} else {
		run.section.suspected = Failed
	}
}

// cppUnitListed reads the line with which TextOutputter begins a failure.
func cppUnitListed(s *consoleState, e consoleEvent) {
	run := s.current()
	s.enter(s.test(e.test, e.text), inHeader)
	if run.section.suspected, run.lines = Errored, nil; e.word == "F" {
		run.section.suspected = Failed
	}
	if e.rest != "" {
		run.lines = []string{e.suite + ":" + e.rest}
	}
}

func readCppUnit(s *consoleState, text string) bool {
	run := s.current()
	switch {
	case run.part == inHeader:
		s.startMessage(strings.Join(append(run.lines, text), ": "), run.section.suspected)
		run.lines = nil
	case run.part == inProgress && s.number == s.listensSince+1 && run.section == nil && cppUnitBegun.MatchString(text):
		s.begin(text, text)
	case run.part == inProgress && run.section != nil && strings.HasPrefix(text, " : "):
		cppUnitVerdict(s, consoleEvent{text: text, test: run.section.name, word: text[len(" : "):]})
	case run.part == inProgress:
		return s.print(text)
	case run.closing != nil && strings.HasPrefix(text, "Run: "):
		s.total(run, cppUnitTotals(run, consoleEvent{text: text}))
	default:
		return s.continueMessage(text)
	}
	return true
}

func cppUnitTotals(_ *consoleRun, closing consoleEvent) Counts {
	n := numbersIn(cppUnitCount, closing.text)
	failed := n["Failures"] + n["Errors"]
	return Counts{Passed: n["Run"] + numberOf(closing.test) - failed, Failed: failed}
}
