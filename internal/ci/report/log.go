package report

import (
	"bufio"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// logTest is a test that a log has begun and not ended.
type logTest struct {
	name string
	// naming is the line that names it.
	naming string
	line   int
	status Status
	output finder

	// source printed its verdict. identity is equal for the tries of one test.
	source, identity string
	// began is the line after which all of the source's output is this test's, or 0 if unknown.
	began int
	// inner are the failures that it printed.
	inner []*heldCase
	// cut is its error, once another test's line has ended it without a verdict.
	cut *heldCase
	// run is the run of a gtest program that it is part of, and shared says that others ran beside that.
	run    *gtestRun
	shared bool
}

// logParser shows each line to the innermost open test, so that what a passing test printed is never a headline.
type logParser struct {
	*Reader
	*tally
	held heldCases
	// number is that of the current line, and lastMarker that of the last which a runner printed.
	number, lastMarker int
	// gtests are by source, since ranks and parallel tests interleave. ctests are by the source of their output.
	gtests, ctests map[string]*logTest
	// section is a SCRAM test, or a failed ctest test whose output follows its result.
	section *logTest
	// interrupted are the tests that got no verdict before another test's line, by identity. It may still come.
	interrupted map[string][]*logTest
	// loose is what no test printed since the last verdict, and outside what none did before.
	loose, outside finder
	lastStatus     Status
	sources        map[string]*logSource
	// begun counts the runs and the interrupted tests that are remembered.
	begun int
}

// logSource is what the runners of one source have said so far.
type logSource struct {
	gtest        gtestState
	ctest        ctestState
	tap          tapRun
	scramPackage string
	consoles     map[*console]*consoleState
}

// maxRuns bounds the unfinished and the failed runs that are remembered for one source.
const maxRuns = 1000

func remember[T any](runs []T, run T) []T { return append(runs[max(len(runs)-maxRuns, 0):], run) }

func (r *Reader) readLog(in *bufio.Reader, t *tally) error {
	p := logParser{
		Reader: r, tally: t, held: heldCases{tally: t, tries: map[string][]*heldCase{}},
		gtests: map[string]*logTest{}, ctests: map[string]*logTest{}, interrupted: map[string][]*logTest{}, sources: map[string]*logSource{},
	}
	t.Log, p.loose, p.outside = true, jobFinder(), jobFinder()
	err := eachLine(in, func(text string, number int) error {
		p.number = number
		p.read(text)
		if len(p.gtests)+len(p.ctests) > maxRunning || len(p.sources)+p.begun > maxTests {
			return errTooManyOpen
		}
		return t.err
	})
	p.endSection()
	for _, source := range slices.Sorted(maps.Keys(p.gtests)) {
		p.interruptGtest(source)
	}
	for _, source := range slices.Sorted(maps.Keys(p.ctests)) {
		t.incomplete("the log ends before the test %s does", p.ctests[source].name)
		p.outside.adopt(&p.ctests[source].output)
	}
	for _, source := range slices.Sorted(maps.Keys(p.sources)) {
		if left := p.sources[source].gtest.testsLeft(); left > 0 {
			t.incomplete("gtest stopped before %d of its tests", left)
		}
		if after := p.sources[source].ctest.stoppedAfter; after != "" {
			t.incomplete("ctest stopped after test %s", after)
		}
	}
	p.held.releaseAll()
	p.outside.adopt(&p.loose)
	if t.Failed+t.Errored == 0 {
		t.Finding = p.outside.finding()
	} else if p.outside.rank >= rankError {
		t.outside = p.outside.finding()
	}
	return err
}

func (p *logParser) read(line string) {
	text, source := withoutPrefixes(line)
	p.readTAPLine(text, source)
	isEvent := p.readConsoles(text, source)
	if p.readConfigured(line, text, source) || !isEvent && (p.readGtest(text, source) || p.readCtest(text, source) || p.readSCRAM(text, source)) {
		p.lastMarker = p.number
		return
	}
	p.lookFrom(source, p.outputOf(cmp.Or(p.gtests[source], p.around(source))), text, p.number)
}

func (p *logParser) source(name string) *logSource {
	s := p.sources[name]
	if s == nil {
		s = &logSource{consoles: map[*console]*consoleState{}}
		p.sources[name] = s
	}
	return s
}

// around is the ctest or SCRAM test that lines of a source belong to, or nil.
func (p *logParser) around(source string) *logTest {
	for ; source != ""; source = parentSource(source) {
		if test := p.ctests[source]; test != nil {
			return test
		}
	}
	return p.section
}

func (p *logParser) outputOf(test *logTest) *finder {
	if test == nil {
		return &p.loose
	}
	return &test.output
}

// verdict counts a test. Its output gives the headline if it has at least that rank.
func (p *logParser) verdict(test *logTest, least rank) *heldCase {
	c := &heldCase{Case: Case{Test: test.name, Status: test.status}, source: test.source, from: test.line, at: p.number, identity: test.identity, inner: test.inner}
	if test.status.bad() {
		c.Finding = test.output.findingOr(least, test.naming, test.line)
	}
	p.outside.adopt(&p.loose)
	p.loose, p.lastStatus = jobFinder(), test.status
	return p.held.hold(c)
}

var anyNumber = regexp.MustCompile(`\b\d+(?:\.\d+)?`)

// unlisted holds a line that says that tests failed, without counting a test. Its name is the same from one run to the next.
func (p *logParser) unlisted(text, source, identity string) *heldCase {
	finding := Finding{Headline: strings.Clone(asHeadline(strings.Trim(text, "= "))), Line: p.number, NamedOnly: true}
	name := anyNumber.ReplaceAllString(finding.Headline, "N")
	return p.held.hold(&heldCase{Case: Case{Test: name, Status: Failed, Finding: finding}, source: source, from: p.number, at: p.number, identity: identity, unlisted: true})
}

// interrupt counts a test as errored, unless resume finds its verdict later.
func (p *logParser) interrupt(test *logTest, least rank) {
	test.status = Errored
	test.cut = p.verdict(test, least)
	if p.begun < maxHeldFailures {
		p.interrupted[test.identity], p.begun = append(p.interrupted[test.identity], test), p.begun+1
	}
}

// resume returns the interrupted test that a verdict belongs to, or nil.
func (p *logParser) resume(identity string) *logTest {
	tests := p.interrupted[identity]
	if len(tests) == 0 {
		return nil
	}
	test := tests[len(tests)-1]
	if p.interrupted[identity], p.begun = tests[:len(tests)-1], p.begun-1; len(tests) == 1 {
		delete(p.interrupted, identity)
	}
	withdraw(test.cut)
	return test
}

// printedSince ends what a source began after a line, and returns the failures that it has printed since.
func (p *logParser) printedSince(source string, line int) []*heldCase {
	if line == 0 || p.lastMarker <= line {
		return nil
	}
	inside := func(test *logTest) bool {
		return test != nil && test.began > line && strings.HasPrefix(test.source, source)
	}
	if inside(p.section) {
		p.endSection()
	}
	var begun []string
	for name, test := range p.gtests {
		if inside(test) {
			begun = append(begun, name)
		}
	}
	for _, name := range slices.Sorted(slices.Values(begun)) {
		p.interruptGtest(name)
	}
	maps.DeleteFunc(p.ctests, func(_ string, test *logTest) bool { return inside(test) })
	if s := p.sources[source]; s != nil {
		s.gtest.nestSince(line)
		if s.ctest.stoppedAt > line {
			s.ctest.stoppedAfter = ""
		}
	}
	return p.held.since(source, line)
}

// conclude counts a test that has its runner's verdict, which outranks whatever the test printed.
func (p *logParser) conclude(test *logTest, least rank) {
	if !test.status.bad() {
		withdraw(test.inner...)
	}
	if test.status == Passed {
		p.held.retried(test.identity, cmp.Or(test.began, p.number))
	}
	p.verdict(test, least)
}

func (p *logParser) readConfigured(line, text, source string) bool {
	for _, pattern := range p.verdicts {
		match := pattern.FindStringSubmatch(text)
		if match == nil && line != text {
			match = pattern.FindStringSubmatch(line)
		}
		if match == nil {
			continue
		}
		name := match[pattern.SubexpIndex("test")]
		test := logTest{name: name, naming: text, line: p.number, status: pattern.status, source: source}
		// The same name in another ctest or SCRAM test is another test.
		if test.identity = identityOf("pattern", source, name); p.around(source) != nil {
			test.identity = identityOf(test.identity, p.around(source).identity)
		}
		// Lines between two failures may belong to either.
		if !p.lastStatus.bad() {
			test.output = p.loose
		}
		p.look(&test.output, text, p.number)
		p.conclude(&test, rankCause)
		return true
	}
	return false
}

// endSection counts the open section. One that got no verdict was cut short.
func (p *logParser) endSection() {
	test := p.section
	if test == nil {
		return
	}
	// A gtest test that began earlier has printed the section.
	if open := p.gtests[test.source]; open != nil && (open.began == 0 || open.began > test.began) {
		p.interruptGtest(test.source)
	}
	if p.section = nil; test.status == "" {
		p.interrupt(test, rankError)
		return
	}
	test.inner = append(test.inner, p.printedSince(test.source, test.began)...)
	p.conclude(test, rankError)
}
