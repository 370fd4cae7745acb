package report

import (
	"regexp"
	"strings"
)

// cargoTest leaves out the words for a kind of test, which only some of its lines have.
const cargoTest = `(?P<test>.+?)(?: - (?:should panic|compile fail|compile))?`

var cargoConsole = &console{name: "cargo", ends: true, read: readCargo, totals: cargoTotals, lines: []consoleLine{
	starts(suiteFollows, "     Running ", `^     Running (?P<suite>.*\(\S+\))$`),
	starts(suiteFollows, "   Doc-tests ", `^   (?P<suite>Doc-tests \S+)$`),
	starts(runMayBegin, "running ", `^running (?P<test>\d+) tests?$`),
	starts(runPassed, "test result: ", `^test result: ok\. `),
	starts(runFailed, "test result: ", `^test result: FAILED\. `),
	starts(cargoVerdict, "test ", `^test `+cargoTest+` \.\.\. (?P<word>ok|FAILED)(?: <[\d.]+s>)?$`),
	starts(repeatsFailure, "error: ", `^error: (?:(?:doc)?test failed, to rerun pass |\d+ targets? failed:$)`),
}}

var (
	cargoBegun   = regexp.MustCompile(`^test ` + cargoTest + ` (?:\.\.\. ?(?P<rest>.*)|(?P<word>has been running for over \d+ seconds))$`)
	cargoResult  = regexp.MustCompile(`^(?P<word>ok|FAILED|ignored|bench:)(?:$|, | +[\d,.]+ ns| <[\d.]+s>)`)
	cargoQuiet   = regexp.MustCompile(`^(?P<test>\S+|\S+ - .*\(line \d+\)) --- (?P<word>FAILED)$`)
	cargoSection = regexp.MustCompile(`^---- (?P<test>.+) stdout ----$`)
	cargoThread  = regexp.MustCompile(`thread '(?P<test>.+?)'(?: \(\d+\))? (?P<word>panicked at|has overflowed its stack)`)
)

func cargoVerdict(s *consoleState, e consoleEvent) {
	switch e.word {
	case "ok", "bench:":
		s.count(e.test, Passed)
	case "ignored":
		s.count(e.test, Skipped)
	default:
		t := s.test(e.test, e.text)
		s.fail(t, Failed)
		s.leave(t)
		s.listen()
	}
}

func cargoTotals(_ *consoleRun, closing consoleEvent) Counts { return countsIn(closing.text) }

func readCargo(s *consoleState, text string) bool {
	run := s.current()
	if e, ok := eventOf(cargoSection, text); ok {
		s.enter(s.test(e.test, text), inCaptured)
		return true
	}
	switch {
	case text == "failures:":
		s.enter(nil, inSummary)
		return true
	case text == "successes:":
		s.enter(nil, inOther)
		return true
	case run.part == inOther:
		return true
	case run.part == inSummary:
		name, listed := strings.CutPrefix(text, "    ")
		if listed {
			s.fail(s.test(testName(name), text), Failed)
		}
		return listed
	case run.part == inProgress && readCargoProgress(s, text):
		return true
	case run.section == nil:
		return false
	case strings.HasPrefix(text, "note: ") && strings.Contains(text, "RUST_BACKTRACE"):
		// Only the first panic of a run has this.
		return true
	case cargoThread.MatchString(text) || hasAnyPrefix(text, "Error: ", "error[", "note: test did not panic", "note: panic did not", "Test compiled successfully"):
		return s.say(text)
	case !run.section.output.causes.stated:
		return s.print(text)
	case text == "" && run.part == inProgress && !run.section.open:
		// Under --nocapture, other tests print from here on.
		s.state(text)
		run.section = nil
		return true
	case text == "stack backtrace:":
		run.section.inBacktrace = true
		return s.state(text)
	case run.section.inBacktrace:
		// A frame's number reads as a rank's label, so only the places under the frames are taken.
		return s.lineSource != s.source || s.state(text)
	}
	return s.say(text)
}

func readCargoProgress(s *consoleState, text string) bool {
	run := s.current()
	if e, ok := eventOf(cargoBegun, text); ok && e.word != "" {
		s.test(e.test, text).open = true
		return true
	} else if ok {
		s.begin(e.test, text)
		return e.rest == "" || readCargo(s, e.rest)
	}
	if e, ok := eventOf(cargoQuiet, text); ok {
		cargoVerdict(s, e)
		return true
	}
	if e, ok := eventOf(cargoResult, text); ok && run.section != nil && run.section.open {
		e.test = run.section.name
		cargoVerdict(s, e)
		return true
	}
	if e, ok := eventOf(cargoThread, text); ok && (run.section == nil || !run.section.open) {
		run.section = s.test(e.test, text)
		run.section.open = run.section.open || e.word != "panicked at" && e.test != "main" && e.test != "<unknown>"
	}
	if _, ending, ok := strings.Cut(text, "process didn't exit successfully: "); ok && run.section != nil {
		// The program's name has a hash in it.
		s.print(ending[strings.LastIndexByte(ending, '`')+1:])
		s.interruptRun(run)
		return true
	}
	return text == "Caused by:"
}
