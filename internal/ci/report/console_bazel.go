package report

import (
	"regexp"
	"slices"
	"strings"
)

const bazelTarget = `(?P<test>@{0,2}[\w.+~-]*//\S+)`

var bazelConsole = &console{name: "Bazel", ends: true, read: readBazel, totals: bazelTotals, lines: []consoleLine{
	starts(runMayBegin, "INFO: Analyzed ", `^INFO: Analyzed `),
	starts(bazelVerdict, "//", bazelVerdictLine),
	starts(bazelVerdict, "@", bazelVerdictLine),
	starts(bazelOutputBegins, "==================== Test output", `^={20} Test output for `+bazelTarget+`(?: \(.*\))?:$`),
	starts(bazelOutputEnds, "======", `^={80}$`),
	starts(bazelFailedTry, "FAIL: //", bazelTryLine),
	starts(bazelFailedTry, "TIMEOUT: //", bazelTryLine),
	starts(bazelFlaky, "FLAKY: //", `^FLAKY: `+bazelTarget+` \(Summary\)`),
	starts(runFailed, "Executed ", `^Executed \d+ out of \d+ tests?: .*\d fails? `),
	starts(runPassed, "Executed ", `^Executed \d+ out of \d+ tests?: `),
}}

const (
	bazelVerdictLine = `^` + bazelTarget + ` +(?:\(.*\) +)?(?P<word>FAILED TO BUILD|FAILED|TIMEOUT|PASSED|FLAKY|SKIPPED|NO STATUS)\b`
	bazelTryLine     = `^(?P<word>FAIL|TIMEOUT): ` + bazelTarget + ` .*\(see `
)

var bazelCount = regexp.MustCompile(`(\d{1,7}) (?:tests? |was |were )?(pass|fail|skipped)`)

// bazelFailedTry names a target long before its verdict, which a job that is stopped never prints.
func bazelFailedTry(s *consoleState, e consoleEvent) {
	endBazelOutput(s)
	s.test(e.test, e.text).suspected = Failed
}

func bazelFlaky(s *consoleState, e consoleEvent) { s.test(e.test, e.text).suspected = "" }

func bazelOutputBegins(s *consoleState, e consoleEvent) {
	endBazelOutput(s)
	s.enter(s.test(e.test, e.text), inCaptured)
}

func bazelOutputEnds(s *consoleState, _ consoleEvent) {
	// Catch2 prints such a line before its totals.
	if !slices.ContainsFunc(s.listeners[s.source], func(other *consoleState) bool {
		return other.console.name == catch2Name && other.listensSince > s.listensSince
	}) {
		endBazelOutput(s)
	}
}

func endBazelOutput(s *consoleState) {
	if t := s.current().section; t != nil {
		printed := s.printedSince(s.source, s.listensSince)
		t.inner = append(t.inner[:min(len(t.inner), maxHeldFailures)], printed...)
		t.innerFinding = withInner(findingOfAll(printed), rankNone, t.innerFinding)
		s.leave(t)
	}
}

// bazelTargetOf is the target whose output a source is printing, or nil.
func (p *logParser) bazelTargetOf(source string) *consoleTest {
	for _, s := range p.listeners[source] {
		if s.console.name == "Bazel" {
			return s.current().section
		}
	}
	return nil
}

func bazelVerdict(s *consoleState, e consoleEvent) {
	endBazelOutput(s)
	switch t := s.test(e.test, e.text); e.word {
	case "FLAKY":
		s.addRetried(e.test, s.findingOf(t, false))
		withdrawRetried(t.inner...)
		s.count(e.test, Passed)
	case "PASSED":
		if s.current().unfinished != nil {
			withdraw(t.inner...)
		}
		s.count(e.test, Passed)
	case "SKIPPED", "NO STATUS":
		s.count(e.test, Skipped)
	case "FAILED":
		t.naming = s.here(e.text)
		s.fail(t, Failed)
	case "TIMEOUT":
		t.naming = s.here(e.text)
		t.output.causes.add(e.word)
		s.fail(t, Failed)
	default:
		t.output.causes.add(e.word)
		s.fail(t, Errored)
	}
}

func readBazel(s *consoleState, text string) bool {
	if s.current().section == nil {
		return hasAnyPrefix(text, "INFO: Build completed, ", "FAILED: //", "TIMEOUT: //") || strings.HasSuffix(text, ".log") && text[0] == ' '
	}
	return s.print(text)
}

func bazelTotals(run *consoleRun, closing consoleEvent) Counts {
	_, counts, _ := strings.Cut(closing.text, ": ")
	n := numbersIn(bazelCount, counts)
	return Counts{Passed: max(n["pass"], run.counted.Passed), Failed: n["fail"], Skipped: max(n["skipped"], run.counted.Skipped)}
}
