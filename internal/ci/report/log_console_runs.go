package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var closingCount = regexp.MustCompile(`\b(\d{1,7}) (x?passed|x?failed|skipped|ignored|measured|errors?)\b`)

// consoleRun is one run of a console's runner.
type consoleRun struct {
	state *consoleState
	began int
	// unfinished stands for the run until it ends. It is nil where no line marks the start.
	unfinished *heldCase
	suite      string
	// size is how many tests it announced, and whole says that those are all of their files.
	size  string
	whole bool
	// reruns is how many tests that failed last it runs again.
	reruns int
	// ran and bad count its tests that were not skipped and that failed, once it has ended.
	ran, bad int
	// cut says that it stopped early because tests failed, and interrupted that it did for any other reason.
	cut, interrupted bool
	// passed are digests of names.
	passed map[uint64]bool
	failed []string
	// failures are all the lines that a retry withdraws. closing is the last of a failed run.
	failures []*heldCase
	closing  *heldCase

	// tests are those that are open or have failed, and section is the one whose lines are being printed.
	tests   map[string]*consoleTest
	section *consoleTest
	// part is where the console's read is in the runner's output, and lines are what it keeps for later.
	part  consolePart
	lines []string
	// confirmed says that the runner has shown more of itself than lines that any script might print.
	confirmed bool
	// hidesFailures says that it has died with no first line, and before it could name its earlier failures.
	hidesFailures bool
	// counted are the passes and skips that it has added, and expected the failures that were none.
	counted  Counts
	expected int
	// named are its failed tests. mentions counts the failures that it has named, if a test can have several.
	named    []*heldCase
	mentions int
	pytest   pytestRun
}

// consolePart is a part of a runner's output.
type consolePart int

const (
	inProgress consolePart = iota
	inHeader
	inSections
	inMessage
	afterMessage
	inCaptured
	inSummary
	inOther
)

func (s *consoleState) newRun() *consoleRun {
	run := &consoleRun{state: s, began: s.number}
	if s.console.counted() {
		s.runs[run] = true
	}
	return run
}

// forget ends the reading of a run.
func (s *consoleState) forget(run *consoleRun) {
	delete(s.runs, run)
	if s.open = slices.DeleteFunc(s.open, func(open *consoleRun) bool { return open == run }); s.next == run {
		s.next = nil
	}
	if len(s.open) == 0 {
		s.stopListening()
	}
	run.section = nil
}

// interruptRun ends a run that has no closing line. Its open tests have crashed or hung.
func (s *consoleState) interruptRun(run *consoleRun) {
	if s.endTests(run, true); run.hidesFailures {
		s.unlisted("no result follows the crash of "+s.console.name, s.source, "").from = run.began
	}
	s.forget(run)
}

func (r *consoleRun) notePass(test string) {
	if r.passed == nil {
		r.passed = map[uint64]bool{}
	}
	if len(r.passed) < maxTests {
		r.passed[digest(test)] = true
	}
}

func (r *consoleRun) noteFailure(test string, failure *heldCase) {
	if len(r.failed) <= maxHeldFailures {
		r.failed, r.failures = append(r.failed, test), append(r.failures, failure)
	}
}

// runBegins starts a run, which then must end. Its group "test" is the size.
func runBegins(s *consoleState, e consoleEvent) {
	run := s.newRun()
	if s.next != nil {
		run.suite = s.next.suite
		s.interruptRun(s.next)
	}
	if len(s.open) > maxRuns {
		s.interruptRun(s.open[0])
	}
	run.size, run.unfinished = e.test, s.unlisted("no result follows: "+strings.Trim(e.text, "= "), s.source, "")
	s.open = append(s.open, run)
	s.listen()
}

// runMayBegin is for a line that other programs print too. Its run must end only if the suite was named.
func runMayBegin(s *consoleState, e consoleEvent) {
	runBegins(s, e)
	s.current().unfinished.withdrawn = s.current().suite == ""
}

// runRestarts begins a run that need not end, of a runner that never runs itself.
func runRestarts(s *consoleState, e consoleEvent) {
	if s.next != nil {
		s.interruptRun(s.next)
	}
	s.current().size = e.test
}

func suiteNamed(s *consoleState, e consoleEvent) { s.current().suite = e.suite }

// suiteFollows names the suite of the next run.
func suiteFollows(s *consoleState, e consoleEvent) {
	if s.next == nil {
		s.next = s.newRun()
	}
	s.next.suite = e.suite
}

func sizeGiven(s *consoleState, e consoleEvent) { s.current().size, s.current().whole = e.test, false }

// runPassed and runFailed end a run. Their group "test" is its size, where the line does not count by status.
func runPassed(s *consoleState, e consoleEvent) {
	s.reopenEndedEarly(e)
	run := s.endRun(e)
	// A run of the same suite that failed meanwhile was another rank's, or ran beside this one.
	beside := func(other *consoleRun) bool {
		return other.unfinished != nil && other.unfinished.at > run.unfinished.at && run.mayShareSuite(other)
	}
	if run.unfinished != nil && !slices.ContainsFunc(s.failed, beside) {
		withdraw(run.failures...)
	}
	for _, earlier := range s.takeRetried(run) {
		withdrawRetried(earlier.failures...)
	}
	for _, earlier := range s.failed {
		s.unnamedPass = s.unnamedPass || len(run.passed) == 0 && run.mayShareSuite(earlier) && earlier.closing.stands()
	}
}

func runFailed(s *consoleState, e consoleEvent) {
	s.reopenEndedEarly(e)
	run := s.endRun(e)
	run.closing = s.closingLine(run, e.text)
	// Unless a test is known to have passed now, its failure is withdrawn only together with this run's.
	var inherited []*heldCase
	for _, earlier := range s.takeRetried(run) {
		if s.console.counted() && run.isExplained() && !run.cut && !run.interrupted {
			withdrawRetried(run.withoutOwn(earlier.named)...)
		}
		inherited = append(earlier.failures, inherited...)
	}
	inherited = inherited[max(len(inherited)-2*maxHeldFailures, 0):]
	run.failures = append(append(inherited, run.failures...), run.closing)
	s.failedAt, run.passed, run.tests = s.number, nil, nil
	s.failed = remember(s.failed, run)
}

// withoutOwn leaves out the failures of tests that have failed in this run too.
func (r *consoleRun) withoutOwn(failures []*heldCase) []*heldCase {
	own := map[string]bool{}
	for _, c := range r.named {
		own[c.Test] = true
	}
	return slices.DeleteFunc(slices.Clone(failures), func(c *heldCase) bool { return own[c.Test] })
}

func (s *consoleState) reopenEndedEarly(closing consoleEvent) {
	if early := s.endedEarly; early != nil && len(s.open) == 0 && early.size == strconv.Itoa(countsIn(closing.text).Tests()) {
		s.open = append(s.open, early)
	}
}

// endRun returns the run as it has ended, with all the failures that it has printed.
func (s *consoleState) endRun(e consoleEvent) *consoleRun {
	counts, current := countsIn(e.text), s.current()
	if s.endedEarly = nil; current.unfinished != nil && current.size != strconv.Itoa(counts.Tests()) {
		s.endedEarly = current
	}
	if current.ran, current.bad = counts.Passed+counts.Failed, counts.Failed; counts.Tests() == 0 || e.test != "" {
		current.ran, _ = strconv.Atoi(cmp.Or(e.test, current.size)) // 0 stands for unknown
	}
	s.endTests(current, false)
	if s.console.totals != nil {
		s.total(current, s.console.totals(current, e))
	}
	s.forget(current)
	run := *current
	if run.suite = cmp.Or(e.suite, run.suite); run.unfinished != nil {
		withdraw(run.unfinished)
		run.failures = s.printedSince(s.source, run.unfinished.at)
	}
	return &run
}

// total makes a run's counts those of its closing line, which has the tests too that it did not name.
func (s *consoleState) total(run *consoleRun, totals Counts) {
	run.bad, totals.Passed = totals.Failed, max(totals.Passed, 0)
	// Where ctest runs each test by itself, the two are one.
	if s.around(s.source) != nil && totals.Passed+totals.Failed <= 1 && run.counted.Tests() == 0 {
		return
	}
	s.countUnnamed(s.source, totals.Passed-run.counted.Passed, totals.Skipped-run.counted.Skipped)
	run.counted = Counts{Passed: totals.Passed, Skipped: totals.Skipped}
}

// closingLine holds the line that says that a run failed. It has no name if the failed tests have theirs.
func (s *consoleState) closingLine(run *consoleRun, text string) *heldCase {
	line := s.unlisted(text, s.source, "")
	if !s.console.counted() && len(run.failed) > 0 {
		line.Test = ""
	}
	line.explained = run.isExplained
	return line
}

// isExplained tells whether each failure that the closing line counts is a test that is counted, or was retried.
func (r *consoleRun) isExplained() bool {
	return len(r.named) > 0 && max(len(r.named), r.mentions) >= min(r.bad, maxHeldFailures) &&
		!slices.ContainsFunc(r.named, func(c *heldCase) bool { return c.withdrawn && !c.retried })
}

func (r *consoleRun) mayShareSuite(other *consoleRun) bool {
	return r.suite == "" || other.suite == "" || r.suite == other.suite
}

// takeRetried forgets and returns the failed runs that a run has tried again. The tests of both count once.
func (s *consoleState) takeRetried(run *consoleRun) (tried []*consoleRun) {
	for i, earlier := range slices.Backward(s.failed) {
		if !s.console.ends || run.unfinished != nil && earlier.closing.at >= run.unfinished.at {
			continue
		}
		if earlier.suite == run.suite && run.namesAllOf(earlier) || run.mayShareSuite(earlier) && run.fitsRetry(earlier, s.retries) {
			tried, s.failed = append(tried, earlier), slices.Delete(s.failed, i, i+1)
		}
	}
	for _, earlier := range tried {
		passed := min(earlier.counted.Passed, max(run.counted.Passed-max(earlier.bad-run.bad, 0), 0))
		skipped := min(earlier.counted.Skipped, run.counted.Skipped)
		s.countUnnamed(s.source, -passed, -skipped)
		run.counted.Passed += earlier.counted.Passed - passed
		run.counted.Skipped += earlier.counted.Skipped - skipped
	}
	return tried
}

// countsIn adds up the tests of a closing line, by whether they ran and made it fail.
func countsIn(text string) Counts {
	n := numbersIn(closingCount, text)
	return Counts{
		Passed: n["passed"] + n["xpassed"] + n["xfailed"] + n["measured"],
		Failed: n["failed"] + n["error"] + n["errors"], Skipped: n["skipped"] + n["ignored"],
	}
}

// numbersIn adds up the numbers of a text by their word. The pattern has a group for each, in either order.
func numbersIn(pattern *regexp.Regexp, text string) map[string]int {
	numbers := map[string]int{}
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		number, word := match[1], match[2]
		if leading(word, digits) > 0 {
			number, word = word, number
		}
		numbers[word] += numberOf(number)
	}
	return numbers
}

// numberOf reads a count of tests, and is 0 for anything else.
func numberOf(text string) int {
	n, _ := strconv.Atoi(text) // one out of range is cut below
	return min(max(n, 0), maxTests+1)
}

// fitsRetry tells whether a run that names no passing test is what the script's retry of an earlier one would give.
func (r *consoleRun) fitsRetry(earlier *consoleRun, script retries) bool {
	switch c := r.state.console; {
	case !script.any:
		return false
	case c.byPackage:
		return len(r.passed) == 0
	default:
		return r.ran > 0 && (r.ran == earlier.ran || earlier.cut && r.ran > earlier.ran || c.lastFailed && script.ofFailures && r.ran == earlier.bad)
	}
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
		again := r.tests[test] != nil && r.tests[test].held != nil || !r.state.console.counted() && slices.Contains(r.failed, test)
		return !r.passed[digest(test)] && !wholeFile && !again
	})
}
