package report

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var closingCount = regexp.MustCompile(`\b(\d{1,7}) (x?passed|x?failed|skipped|ignored|measured|errors?)\b`)

// consoleRun is one run of a console's runner.
type consoleRun struct {
	// unfinished stands for the run until it ends. It is nil where no line marks the start.
	unfinished *heldCase
	suite      string
	// size is how many tests it announced, and whole says that those are all of their files.
	size  string
	whole bool
	// reruns is as rerunsFailures gives it.
	reruns int
	// ran and bad count its tests that were not skipped and that failed, once it has ended. cut says that it stopped early.
	ran, bad int
	cut      bool
	// passed are digests of names.
	passed map[uint64]bool
	failed []string
	// failures are all the lines that a retry withdraws.
	failures []*heldCase
}

// consoleState is what one source has said as one console.
type consoleState struct {
	// open have begun and not ended. next takes the lines outside them.
	open, failed []*consoleRun
	next         consoleRun
	// endedEarly is the last run, if its closing line did not add up to its size. A test may have printed that line.
	endedEarly *consoleRun
	// tests has the line on which each open test began.
	tests map[string]int
	// failedAt is the line that ended the last failed run.
	failedAt int
}

func (s *consoleState) current() *consoleRun {
	if len(s.open) == 0 {
		return &s.next
	}
	return s.open[len(s.open)-1]
}

// consoleEvent is a line that a console knows.
type consoleEvent struct {
	role                      lineRole
	text, source, suite, test string
}

// readConsoles tells whether the line is an event of `go test -json`, in which no other runner's line counts.
func (p *logParser) readConsoles(text, source string) (isEvent bool) {
	if strings.HasPrefix(text, `{"`) && strings.Contains(text, `"Action":`) {
		p.readGoEvent(text, source)
		return true
	}
	if text == "" {
		return false
	}
	for _, c := range consoles {
		if role, suite, test, ok := c.match(text); ok {
			p.follow(c, consoleEvent{role, text, source, suite, test})
		}
	}
	return false
}

func (p *logParser) readGoEvent(text, source string) {
	var event goTestEvent
	if strings.Contains(text, `"Action":"output"`) || json.Unmarshal([]byte(text), &event) != nil {
		return
	}
	roles := map[string]lineRole{"pass": testPassed, "fail": testFailed}
	if event.Test == "" {
		roles = map[string]lineRole{"pass": runPassed, "fail": runFailed}
	}
	// The events of packages interleave, so each is a source.
	if role, ok := roles[event.Action]; ok {
		p.follow(goConsole, consoleEvent{role, text, innerSource(source, event.Package), event.Package, event.Test})
	}
}

func (p *logParser) follow(c *console, e consoleEvent) {
	source := p.source(e.source)
	if source.consoles[c] == nil {
		source.consoles[c] = &consoleState{tests: map[string]int{}}
	}
	s := source.consoles[c]
	switch run := s.current(); e.role {
	case runBegins, runMayBegin:
		run = &consoleRun{suite: s.next.suite, size: e.test, unfinished: p.unlisted("no result follows: "+strings.Trim(e.text, "= "), e.source, "")}
		s.open, s.next = remember(s.open, run), consoleRun{}
		run.unfinished.withdrawn = e.role == runMayBegin && run.suite == ""
	case runFailing:
		if len(run.failed) > 0 {
			run.failures = append(run.failures, p.closingLine(run, e))
		}
	case runPassed, runFailed:
		p.endConsoleRun(c, s, e)
	case quietPassed, quietFailed:
		if len(s.open) == 0 {
			p.endConsoleRun(c, s, e)
		} else if e.role == quietFailed {
			p.unlisted(e.text, e.source, "")
		}
	case stopsEarly:
		run.cut = true
	case suiteNamed:
		run.suite = e.suite
	case suiteFollows:
		s.next.suite = e.suite
	case wholeFiles, someTests:
		run.size, run.whole = e.test, e.role == wholeFiles
	case rerunsFailures:
		run.reruns, _ = strconv.Atoi(e.test) // one out of range repeats nothing
	default:
		p.followTest(c, s, e)
	}
	p.lastMarker = p.number
}

func (p *logParser) followTest(c *console, s *consoleState, e consoleEvent) {
	run, began := s.current(), s.tests[e.test]
	delete(s.tests, e.test)
	var identity string
	if !c.ends && e.test != "" {
		identity = identityOf(strconv.Itoa(slices.Index(consoles, c)), e.source, e.test)
	}
	switch e.role {
	case testBegins:
		if len(s.tests) < maxRunning {
			s.tests[e.test] = p.number
		}
	case testFailed:
		printed := p.printedSince(e.source, began)
		failure := p.unlisted(e.text, e.source, identity)
		failure.Test = cmp.Or(e.test, failure.Test)
		if failure.inner = printed; c.ends && len(run.failed) <= maxHeldFailures {
			run.failed, run.failures = append(run.failed, e.test), append(run.failures, failure)
		}
	case testPassed:
		if p.held.retried(identity, p.number); c.ends && len(run.passed) < maxTests {
			if run.passed == nil {
				run.passed = map[uint64]bool{}
			}
			run.passed[digest(e.test)] = true
		}
		fallthrough
	default:
		withdraw(p.printedSince(e.source, began)...)
	}
}

// closingLine holds the line that says that a run failed. It has no name if the failed tests have theirs.
func (p *logParser) closingLine(run *consoleRun, e consoleEvent) *heldCase {
	line := p.unlisted(e.text, e.source, "")
	if len(run.failed) > 0 {
		line.Test = ""
	}
	return line
}

func (p *logParser) endConsoleRun(c *console, s *consoleState, e consoleEvent) {
	counts := countsIn(e.text)
	total := strconv.Itoa(counts.Tests())
	if early := s.endedEarly; early != nil && len(s.open) == 0 && early.size == total && e.role != quietPassed && e.role != quietFailed {
		s.open = append(s.open, early)
	}
	run := *s.current()
	if s.endedEarly = nil; run.unfinished != nil && run.size != total {
		s.endedEarly = s.current()
	}
	if run.ran, run.bad = counts.Passed+counts.Failed, counts.Failed; counts.Tests() == 0 || e.test != "" {
		run.ran, _ = strconv.Atoi(cmp.Or(e.test, run.size)) // 0 stands for unknown
	}
	if run.suite = cmp.Or(e.suite, run.suite); run.unfinished == nil {
		s.next = consoleRun{}
	} else {
		s.open = s.open[:len(s.open)-1]
		withdraw(run.unfinished)
		run.failures = p.printedSince(e.source, run.unfinished.at)
	}
	if e.role == runFailed || e.role == quietFailed {
		// A test that is still open has crashed or hung.
		for test, began := range s.tests {
			if began > s.failedAt {
				run.failed = append(run.failed, test)
			}
		}
		// The failures that it retried are withdrawn only together with its own.
		run.failures = append(append(p.takeRetried(c, s, &run), run.failures...), p.closingLine(&run, e))
		s.failedAt, run.passed = p.number, nil
		s.failed = remember(s.failed, &run)
		return
	}
	// A run of the same suite that failed meanwhile was another rank's, or ran beside this one.
	beside := func(other *consoleRun) bool {
		return other.unfinished != nil && other.unfinished.at > run.unfinished.at && run.mayShareSuite(other)
	}
	if run.unfinished != nil && !slices.ContainsFunc(s.failed, beside) {
		withdraw(run.failures...)
	}
	withdraw(p.takeRetried(c, s, &run)...)
	for _, earlier := range s.failed {
		p.unnamedPass = p.unnamedPass || len(run.passed) == 0 && run.mayShareSuite(earlier) && earlier.failures[len(earlier.failures)-1].stands()
	}
}

func (r *consoleRun) mayShareSuite(other *consoleRun) bool {
	return r.suite == "" || other.suite == "" || r.suite == other.suite
}

// takeRetried forgets the failed runs that a run has tried again, and returns their failures.
func (p *logParser) takeRetried(c *console, s *consoleState, run *consoleRun) (failures []*heldCase) {
	for i, earlier := range slices.Backward(s.failed) {
		if run.unfinished != nil && earlier.failures[len(earlier.failures)-1].at >= run.unfinished.at {
			continue
		}
		if earlier.suite == run.suite && run.namesAllOf(earlier) || run.mayShareSuite(earlier) && run.fitsRetry(c, earlier, p.retries) {
			failures, s.failed = append(earlier.failures, failures...), slices.Delete(s.failed, i, i+1)
		}
	}
	return failures
}

// countsIn adds up the tests of a closing line.
func countsIn(text string) (counts Counts) {
	for _, match := range closingCount.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1]) // a few digits
		switch match[2] {
		case "failed", "error", "errors":
			counts.Failed += n
		case "skipped", "ignored":
			counts.Skipped += n
		default:
			counts.Passed += n
		}
	}
	return counts
}

// fitsRetry tells whether a run that names no passing test is what the script's retry of an earlier one would give.
func (r *consoleRun) fitsRetry(c *console, earlier *consoleRun, script retries) bool {
	switch {
	case !script.any:
		return false
	case c == goConsole:
		// Without -v, go test speaks of whole packages.
		return len(r.passed) == 0
	}
	return r.ran > 0 && (r.ran == earlier.ran || earlier.cut && r.ran > earlier.ran || c == pytestConsole && script.ofFailures && r.ran == earlier.bad)
}

// namesAllOf tells whether a run shows by itself that it has tried again all that failed in an earlier one of its suite.
func (r *consoleRun) namesAllOf(earlier *consoleRun) bool {
	switch failed := len(earlier.failed); {
	case failed == 0 || failed > maxHeldFailures:
		return false
	case failed <= r.reruns:
		r.reruns -= failed
		return true
	}
	return !slices.ContainsFunc(earlier.failed, func(test string) bool {
		file, _, _ := strings.Cut(test, "::")
		wholeFile := r.whole && earlier.whole && r.size == earlier.size && r.passed[digest(file)]
		return !r.passed[digest(test)] && !wholeFile && !slices.Contains(r.failed, test)
	})
}
