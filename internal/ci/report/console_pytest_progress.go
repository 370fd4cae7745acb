package report

import (
	"path"
	"regexp"
	"strings"
)

var (
	pytestBegun   = regexp.MustCompile(`^` + pytestID + `(?: <- \S+)?(?: (?P<rest>.*))?$`)
	pytestVerdict = regexp.MustCompile(`^` + pytestOutcome + `(?:\w*[(\[].*| \(.*)?` + pytestPercent)
	pytestWorker  = regexp.MustCompile(`^\[gw\d+\] (?:\[ *\d+(?:%|/\d+)\] )?` + pytestOutcome + `(?:\w*[(\[].*?[)\]])? ` + pytestID + `(?: <- \S+)? *$`)
	pytestXdist   = regexp.MustCompile(`^(?:[.FEsxXR]*\[gw\d+\] |gw0 [I\[]|\d+ workers? \[|scheduling tests via |replacing crashed worker)`)
	pytestFile    = regexp.MustCompile(`^(?P<test>\S+\.py) (?P<word>[.FEsxXRu,]*?)(?P<rest>(?:Fatal Python.*|[^.FEsxXRu,].*)?)$`)
	pytestDots    = regexp.MustCompile(`^[.FEsxXRu,]*` + pytestPercent)
	pytestFrame   = regexp.MustCompile(`^ +File "(?P<suite>.+)", line \d+,? in (?P<test>test\w*)$`)
	pytestDump    = regexp.MustCompile(`Fatal Python error: |Timeout \(\d+:[\d:.]+\)!$|\+{5} Timeout \+{5}`)
)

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

// readLoneDump takes a stack dump outside any known run, and no line after it.
func readLoneDump(s *consoleState, text string) bool {
	run := s.current()
	// pytest-timeout prints the test's output before the stacks.
	inOutput := run.section != nil && !run.section.open && strings.HasSuffix(run.section.naming.text, "+++")
	if (inOutput || text == "" || hasAnyPrefix(text, " ", "Thread 0x", "Current thread ", "Extension modules: ") || pytestDump.MatchString(text)) && readPythonDump(s, text) {
		return true
	}
	if t := run.section; t != nil && !t.open {
		s.drop(run, t)
	}
	run.section = nil
	s.stopListening()
	return false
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
	// Under -q, only its own frames show that the program is pytest.
	if run.confirmed = run.confirmed || len(s.open) > 0 || strings.Contains(text, "/_pytest/"); run.confirmed && len(run.lines) > 0 {
		if !strings.Contains(t.name, "::") {
			t.name, t.open, run.hidesFailures = run.lines[0], true, len(s.open) == 0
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

// pytestFailedAlone is a verdict of a run whose first line the log lacks, as after `| tail`.
func pytestFailedAlone(s *consoleState, e consoleEvent) {
	if s.notOwn = len(s.open) > 0 || s.current().part != inProgress; !s.notOwn {
		pytestOutcomeOf(s, s.test(e.test, e.text), e.word)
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
