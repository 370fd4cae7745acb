package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	gtestStatuses = map[string]Status{"OK": Passed, "SKIPPED": Skipped, "FAILED": Failed}
	gtestStart    = regexp.MustCompile(`^Running (\d{1,7}) tests? from `)
	gtestSuite    = regexp.MustCompile(`^\[-{10}\] \d+ tests? from ([^\s,]+)(?:, where .*)?$`)
	gtestTimed    = regexp.MustCompile(`\(\d+ ms\)$`)
	// echoedProgram is a command's first word if that is a path, or else its first that starts with ./ as after mpirun.
	echoedProgram = regexp.MustCompile(`^(?:\+ )?(?:([^\s=]*/\S+)|.*? (\./\S+))`)
)

// maxStrayLines ends a failure that no suite and no verdict claims.
const maxStrayLines = 100

// gtestMarker finds a marker even after output that lacks its newline.
func gtestMarker(text string) (marker, rest string) {
	const width = len("[ RUN      ] ")
	for {
		start := strings.Index(text, "[ ")
		if start < 0 || len(text) < start+width {
			return "", ""
		}
		switch marker := text[start : start+width]; marker {
		case "[ RUN      ] ", "[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] ", "[  PASSED  ] ":
			return strings.Trim(marker, "[ ]"), strings.TrimSpace(text[start+width:])
		}
		text = text[start+1:]
	}
}

func (p *logParser) readGtest(text, source string) bool {
	marker, rest := gtestMarker(text)
	name, _, _ := strings.Cut(rest, " ")
	// A shell's trace, and a command or a source line that quotes a marker, are no tests.
	if name = strings.TrimSuffix(name, ","); name == "" || strings.ContainsAny(name, `'"%`) || hasAnyPrefix(text, "+ ", "++") {
		p.readGtestRun(text, source)
		return p.readGtestOther(text, source)
	}
	test := p.gtests[source]
	switch {
	case marker == "RUN":
		p.interruptGtest(source)
		p.endStray(source)
		test = p.gtestTest(name, source)
		test.naming, test.line, test.began = text, p.number, p.number
		p.gtests[source] = test
		return true
	case marker == "PASSED":
		// Under --gtest_brief, only this line has the passes.
		if state := &p.source(source).gtest; state.closed == nil && !state.namesPasses && p.around(source) == nil && !p.ofTest {
			p.countUnnamed(source, numberOf(name), 0)
			p.countOnce(source, identityOf("gtest", source, strconv.Itoa(state.ran)), Counts{Passed: numberOf(name)})
		}
		return true
	case test != nil && test.name == name:
	case gtestTimed.MatchString(rest), marker == "OK":
		test = p.gtestNotOpen(name, source)
	default:
		// Without a time, this is the closing list.
		if strings.HasPrefix(strings.TrimSpace(text), "[  FAILED  ] ") {
			p.readGtestListed(strings.TrimSuffix(name, ":"), text, source)
		}
		return true
	}
	delete(p.gtests, source)
	test.naming, test.line, test.status = text, p.number, gtestStatuses[marker]
	p.endGtest(test)
	return true
}

// readGtestOther follows the lines that name no test, and tells whether the line says nothing of a cause.
func (p *logParser) readGtestOther(text, source string) bool {
	switch {
	case strings.HasSuffix(text, ": Failure"):
		p.beginGtestFailure(source)
		// This line only announces the exception on the next.
		return text == "unknown file: Failure"
	case hasAnyPrefix(text, "[----------] ", "[==========] "):
		p.endStray(source)
		p.source(source).gtest.suite = ""
		if match := gtestSuite.FindStringSubmatch(text); match != nil {
			p.source(source).gtest.suite = strings.Clone(match[1])
		}
		return true
	case strings.HasSuffix(text, " FAILED TEST") || strings.HasSuffix(text, " FAILED TESTS") || strings.Contains(text, " FAILED TEST SUITE"):
		return p.hasFailed || p.around(source) != nil
	}
	if stray := p.strays[source]; stray != nil && stray.name == "" && p.number > stray.began+maxStrayLines {
		p.endStray(source)
	}
	return false
}

// beginGtestFailure makes all that follows the failure's own text. Outside a test it is a suite
// fixture's, or under --gtest_brief that of the next verdict.
func (p *logParser) beginGtestFailure(source string) {
	test := cmp.Or(p.gtests[source], p.strays[source])
	if test == nil {
		test = &logTest{name: p.source(source).gtest.suite, began: p.number}
		p.strays[source], p.lastMarker = test, p.number
	}
	test.output.causes.stated = true
}

// endStray keeps a suite's failure for the closing list, if that will come, and else gives it to the output around it.
func (p *logParser) endStray(source string) {
	stray := p.strays[source]
	if stray == nil {
		return
	}
	delete(p.strays, source)
	if stray.name == "" {
		p.source(source).gtest.nameless = stray
		if target := p.bazelTargetOf(source); target != nil {
			target.output.adopt(&stray.output)
		} else {
			p.outputOf(p.around(source)).adopt(&stray.output)
		}
		return
	}
	state := &p.source(source).gtest
	state.fixtures = remember(state.fixtures, stray)
}

// endFixtures gives up on the closing list, as when the program has died.
func (p *logParser) endFixtures(source string) {
	if s := p.sources[source]; s != nil {
		for _, fixture := range s.gtest.fixtures {
			p.outputOf(p.around(source)).adopt(&fixture.output)
		}
		s.gtest.fixtures = nil
	}
}

func (p *logParser) gtestTest(name, source string) *logTest {
	test := &logTest{name: name, source: source, identity: identityOf("gtest", source, name)}
	if open := p.source(source).gtest.open; len(open) > 0 {
		test.run, test.shared = open[len(open)-1], len(open) > 1
	}
	return test
}

// gtestNotOpen finds the test of a verdict that is not the open test's. Ranks and parallel programs
// interleave, a test may print such lines, and with --gtest_brief nothing marks a start.
func (p *logParser) gtestNotOpen(name, source string) *logTest {
	p.interruptGtest(source)
	test := p.gtestTest(name, source)
	if earlier := p.resume(test.identity); earlier != nil {
		return earlier
	}
	test.output = takeOutput(p.outputOf(p.around(source)))
	if stray := p.strays[source]; stray != nil {
		test.output.adopt(&stray.output)
		delete(p.strays, source)
	}
	return test
}

// endGtest counts a test that has its verdict.
func (p *logParser) endGtest(test *logTest) {
	// Beside other programs, the failures since its start may be theirs. One of its own name is another rank's.
	if !test.shared {
		test.inner = slices.DeleteFunc(p.printedSince(test.source, test.began), func(c *heldCase) bool { return c.identity == test.identity })
	}
	if !test.status.bad() {
		withdraw(test.inner...)
	}
	if p.isOuterTest(test) {
		return
	}
	if test.status == Passed && test.run == nil && p.around(test.source) == nil {
		p.held.retried(test.identity, cmp.Or(test.began, p.number))
	}
	p.source(test.source).gtest.count(test, p.verdict(test, rankVague))
}

// interruptGtest ends a source's open test, whose program has probably died.
func (p *logParser) interruptGtest(source string) {
	test := p.gtests[source]
	if test == nil {
		return
	}
	delete(p.gtests, source)
	if test.status = Errored; !p.isOuterTest(test) {
		p.interrupt(test, rankVague)
		p.source(source).gtest.count(test, test.cut)
	}
}

// isOuterTest tells whether ctest runs this gtest test by itself. The two are then one, and a failure's output goes to the outer.
func (p *logParser) isOuterTest(test *logTest) bool {
	outer := p.around(test.source)
	if outer == nil || outer.name != test.name {
		return false
	}
	if test.status == Errored {
		test.output.causes.add(neverEnded)
	}
	if test.status.bad() {
		outer.output.adopt(&test.output)
	}
	return true
}

// readGtestListed counts what only the closing list has: a failed fixture, or a test whose verdict
// the log lacks or seemed to have inside another program's test.
func (p *logParser) readGtestListed(name, text, source string) {
	state := &p.source(source).gtest
	test := &logTest{name: name, source: source, identity: identityOf("gtest", source, name), naming: text, line: p.number, status: Failed}
	switch outer := p.around(source); {
	case outer != nil && outer.name == name:
	case name == "0":
		// Something failed outside the tests, as in a global environment.
		if outer == nil {
			state.noTests = p.unlisted(text, source, "")
			state.blame(state.closed, state.noTests)
		}
	case leading(name, digits) == len(name):
	case strings.HasSuffix(text, ": SetUpTestSuite or TearDownTestSuite"):
		p.failFixture(test, state)
	case !slices.ContainsFunc(p.held.tries[test.identity], (*heldCase).stands):
		state.blame(state.closed, p.verdict(test, rankVague))
	}
}

func (p *logParser) failFixture(test *logTest, state *gtestState) {
	isIt := func(fixture *logTest) bool { return fixture.name == test.name }
	if p.endStray(test.source); state.nameless != nil && !slices.ContainsFunc(state.fixtures, isIt) {
		test.output.adopt(&state.nameless.output)
		state.nameless = nil
	}
	for _, fixture := range state.fixtures {
		if isIt(fixture) {
			test.output.adopt(&fixture.output)
		}
	}
	test.status = Errored
	failure := p.verdict(test, rankVague)
	state.fixtures = slices.DeleteFunc(state.fixtures, isIt)
	if state.blame(state.closed, failure); state.noTests != nil {
		state.noTests.explained, state.noTests = failure.stands, nil
	}
}

// readGtestRun notes a program's first and last lines. Under ctest or SCRAM, their verdict says how it ended.
func (p *logParser) readGtestRun(text, source string) {
	if hasAnyPrefix(text, "+ ", "./") {
		if match := echoedProgram.FindStringSubmatch(text); match != nil {
			p.source(source).gtest.next.program = strings.Clone(match[1] + match[2])
		}
	}
	if !hasAnyPrefix(text, "[==========] ", "Note: Google Test filter", "Repeating all tests (iteration ") || p.around(source) != nil {
		return
	}
	state := &p.source(source).gtest
	rest, isBorder := strings.CutPrefix(text, "[==========] ")
	switch match := gtestStart.FindStringSubmatch(rest); {
	case strings.HasPrefix(text, "Note: "):
		state.next.filtered = true
	case !isBorder:
		state.next.repeated = !strings.Contains(text, "(iteration 1)")
	case match != nil:
		announced, _ := strconv.Atoi(match[1]) // a few digits
		state.begin(announced, p.number)
	default:
		ran, _ := strconv.Atoi(rest[:leading(rest, digits)]) // without a number, the latest run ends
		if len(state.open) == 0 {
			state.endBrief(ran, p.retries)
		}
		state.end(ran)
		state.ran = ran
		p.countUnnamed(source, -state.twice.Passed, -state.twice.Skipped)
		state.twice, state.noTests = Counts{}, nil
	}
	p.lastMarker = p.number
}
