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

	// runsProgram marks a test of ctest or SCRAM, whose cases are tests of their own.
	runsProgram bool
	// inPreamble says that ctest is printing how it runs the test.
	inPreamble bool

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
	// counted are the passes and skips of the cases that it printed.
	counted Counts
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
	// lineSource is that of the current line, and configured says that one of the user's patterns has counted it.
	lineSource string
	configured bool
	// tightLabels says that a space after a rank's label is the program's own.
	tightLabels bool
	// listeners are the consoles that ask for a source's lines, the innermost last. runs are their unfinished runs.
	listeners map[string][]*consoleState
	runs      map[*consoleRun]bool
	// strays are gtest's failures outside any test, by source.
	strays map[string]*logTest
	// tried has what each test has counted, by the digest of its identity, so that a retry counts it once.
	tried     map[uint64]Counts
	hasFailed bool
	// unnamed is added at the end, since it may take back tests that are still held.
	unnamed Counts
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

// neverEnded is a cause of a test whose program died in it. As a bare ending, it excuses nothing.
const neverEnded = "the test was terminated"

// maxRuns bounds the unfinished and the failed runs that are remembered for one source.
const maxRuns = 1000

func remember[T any](runs []T, run T) []T { return append(runs[max(len(runs)-maxRuns, 0):], run) }

func (r *Reader) readLog(in *bufio.Reader, t *tally) error {
	p := logParser{
		Reader: r, tally: t, held: heldCases{tally: t, tries: map[string][]*heldCase{}, same: map[string][]*heldCase{}},
		listeners: map[string][]*consoleState{}, runs: map[*consoleRun]bool{}, strays: map[string]*logTest{}, tried: map[uint64]Counts{},
		gtests: map[string]*logTest{}, ctests: map[string]*logTest{}, interrupted: map[string][]*logTest{}, sources: map[string]*logSource{},
	}
	t.Log, p.loose, p.outside = true, t.outsideFinder(), t.outsideFinder()
	err := eachLine(in, func(text string, number int) error {
		p.number = number
		p.read(text)
		if len(p.gtests)+len(p.ctests)+len(p.runs)+len(p.strays) > maxRunning || len(p.sources)+p.begun > maxTests {
			return errTooManyOpen
		}
		return t.err
	})
	p.endSection()
	p.interruptCtests()
	p.interruptInside(0, func(string) bool { return true })
	for _, source := range slices.Sorted(maps.Keys(p.sources)) {
		p.endFixtures(source)
		if left := p.sources[source].gtest.testsLeft(); left > 0 {
			t.incomplete("gtest stopped before %d of its tests", left)
		}
		if after := p.sources[source].ctest.stoppedAfter; after != "" {
			t.incomplete("ctest stopped after test %s", after)
		}
	}
	p.held.releaseAll()
	t.addUnnamed(p.unnamed.Passed, p.unnamed.Skipped)
	p.outside.adopt(&p.loose)
	if t.Failed+t.Errored == 0 {
		if t.Finding = p.outside.finding(); t.Headline == "" && t.Unlisted.Headline != "" {
			t.Finding = t.Unlisted.with(t.Causes)
		}
	} else if p.outside.rank >= rankCrash || t.ofTest {
		t.outside = p.outside.finding()
	}
	return err
}

// outsideFinder is for the lines that none of the file's tests has printed.
func (t *tally) outsideFinder() finder { return finder{causes: causeList{ofJob: !t.ofTest}} }

// textOf is a line as its program printed it, without what a launcher, a terminal or a web page has added.
func (p *logParser) textOf(line string) (text, source string) {
	line = strings.ReplaceAll(line, "\u00a0", " ")
	// After dots, the spaces are where a verdict was to follow.
	if trimmed := strings.TrimRight(line, " \t"); !strings.HasSuffix(trimmed, "...") {
		line = trimmed
	}
	text, source = withoutPrefixes(line)
	// Open MPI puts a space after its label only since version 5.
	if label := line[:len(line)-len(text)]; text != "" && strings.HasSuffix(label, ">:") {
		p.tightLabels = true
	} else if p.tightLabels && strings.HasSuffix(label, ">: ") {
		text = line[len(label)-1:]
	}
	return text, source
}

func (p *logParser) read(line string) {
	text, source := p.textOf(line)
	p.readTAPLine(text, source)
	p.lineSource, p.configured = source, p.readConfigured(line, text, source)
	// In an event of `go test -json`, no other runner's line counts.
	isEvent := isGoEvent(text)
	if isEvent {
		p.readGoEvent(text, source)
	}
	own := !isEvent && p.readConsoles(text, source)
	if p.configured || !isEvent && (p.readGtest(text, source) || p.readCtest(text, source) || p.readSCRAM(text, source)) {
		own, p.lastMarker = true, p.number
	}
	if own {
		// What follows a runner's line is no detail of an error before it.
		p.outputOf(p.around(source)).causes.read(source, "", rankNone)
		return
	}
	if p.pytestMayHaveDied(text, source); p.strays[source] != nil || !p.offerToConsoles(text, source) {
		p.lookFrom(source, p.outputOf(cmp.Or(p.gtests[source], p.strays[source], p.gtestAbove(source), p.around(source))), text, p.number)
	}
}

// gtestAbove is the running case whose own output has labels, as that of the ranks that it starts does, or nil.
func (p *logParser) gtestAbove(source string) *logTest {
	if source == "" || p.ctests[source] != nil {
		return nil
	}
	return p.gtests[parentSource(source)]
}

// takeOutput empties some output, and returns it as a test's own.
func takeOutput(output *finder) (taken finder) {
	taken.adopt(output)
	taken.recent = output.recent
	*output = finder{causes: causeList{ofJob: output.causes.ofJob}}
	return taken
}

// sameName tells whether an entry is named after a case, as where ctest runs each by itself. Its separators may differ.
func sameName(a, b string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" ./:_-", r) }
	return a == b || slices.Equal(strings.FieldsFunc(a, isSeparator), strings.FieldsFunc(b, isSeparator))
}

// scopeOf stands for the ctest entry, SCRAM test or Bazel target that a source is printing, or else for the source.
func (p *logParser) scopeOf(source string) string {
	if outer := p.around(source); outer != nil {
		return outer.identity
	}
	if target := p.bazelTargetOf(source); target != nil {
		return target.name
	}
	return source
}

// place makes a verdict a case of the test that has printed it.
func (p *logParser) place(c *heldCase) *heldCase {
	if outer := p.around(c.source); outer != nil && outer.identity != c.identity {
		c.Within = testName(outer.name)
		outer.counted.count(c.Status)
	} else if target := p.bazelTargetOf(c.source); target != nil && target.name != c.Test {
		c.Within = target.name
	}
	return c
}

func (p *logParser) hold(c *heldCase) *heldCase {
	if p.place(c).at = p.number; c.Status.bad() {
		c.scope, p.hasFailed = cmp.Or(c.scope, p.scopeOf(c.source)), true
	}
	return p.held.hold(c)
}

// countUnnamed counts tests that only a total gives, or takes back some that were counted twice.
func (p *logParser) countUnnamed(source string, passed, skipped int) {
	p.unnamed.Passed, p.unnamed.Skipped = p.unnamed.Passed+passed, p.unnamed.Skipped+skipped
	if outer := p.around(source); outer != nil {
		outer.counted.Passed, outer.counted.Skipped = outer.counted.Passed+passed, outer.counted.Skipped+skipped
	}
}

// countOnce takes back what an earlier try of a test has counted too. Before any failure, nothing is a retry.
func (p *logParser) countOnce(source, identity string, now Counts) {
	key := digest(identity)
	before := p.tried[key]
	if p.hasFailed {
		p.countUnnamed(source, -min(before.Passed, now.Passed), -min(before.Skipped, now.Skipped))
	}
	if len(p.tried) < maxRunning {
		p.tried[key] = Counts{Passed: max(before.Passed, now.Passed), Skipped: max(before.Skipped, now.Skipped)}
	}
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
	c := &heldCase{Case: Case{Test: test.name, Status: test.status}, source: test.source, from: test.line, identity: test.identity, inner: test.inner}
	if test.status.bad() {
		c.Finding = test.output.findingOr(least, test.naming, test.line)
	}
	if test.status.bad() && test.runsProgram {
		c.Finding, c.scope = withInner(c.Finding, test.output.rank, findingOfAll(test.inner)), identityOf(test.identity, "itself")
		c.CasesRun = test.counted.Ran()
		// Where ctest runs each case by itself, the two are one.
		for _, inner := range test.inner {
			inner.merged = inner.merged || sameName(inner.Test, test.name)
		}
	}
	p.outside.adopt(&p.loose)
	p.loose, p.lastStatus = p.outsideFinder(), test.status
	return p.hold(c)
}

var anyNumber = regexp.MustCompile(`\b\d+(?:\.\d+)?`)

// unlisted holds a line that says that tests failed, without counting a test. Its name is the same from one run to the next.
func (p *logParser) unlisted(text, source, identity string) *heldCase {
	finding := Finding{Headline: strings.Clone(asHeadline(strings.Trim(text, "= "))), Line: p.number, NamedOnly: true}
	name := anyNumber.ReplaceAllString(finding.Headline, "N")
	return p.hold(&heldCase{Case: Case{Test: name, Status: Failed, Finding: finding}, source: source, from: p.number, identity: identity, unlisted: true})
}

// interrupt counts a test as errored, unless resume finds its verdict later.
func (p *logParser) interrupt(test *logTest, least rank) {
	test.status = Errored
	test.cut = p.verdict(test, least)
	test.cut.unfinished, test.cut.Finding = true, test.cut.with([]Cause{{Text: neverEnded}})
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
	test.cut.withdrawn = true
	return test
}

// printedSince ends what a source began after a line, and returns the failures that it has printed since.
func (p *logParser) printedSince(source string, line int) []*heldCase {
	if line == 0 || p.lastMarker <= line {
		return nil
	}
	inside := func(other string) bool {
		// Under ctest -V -j, a test that began earlier goes on printing.
		for ; len(other) > len(source); other = parentSource(other) {
			if test := p.ctests[other]; test != nil && test.began <= line {
				return false
			}
		}
		return other == source
	}
	if p.section != nil && p.section.began > line && inside(p.section.source) {
		p.endSection()
	}
	p.interruptInside(line, inside)
	maps.DeleteFunc(p.ctests, func(_ string, test *logTest) bool { return test.began > line && inside(test.source) })
	if s := p.sources[source]; s != nil {
		if s.gtest.nestSince(line); len(s.gtest.fixtures) > 0 && s.gtest.fixtures[0].began > line {
			p.endFixtures(source)
		}
		if s.ctest.stoppedAt > line {
			s.ctest.stoppedAfter = ""
		}
	}
	return p.held.since(line, inside)
}

// interruptInside ends the cases and the runs that began after a line, in the sources that are inside.
func (p *logParser) interruptInside(line int, inside func(source string) bool) {
	begun := func(tests map[string]*logTest) (sources []string) {
		for source, test := range tests {
			if test.began > line && inside(source) {
				sources = append(sources, source)
			}
		}
		slices.Sort(sources)
		return sources
	}
	for _, source := range begun(p.gtests) {
		p.interruptGtest(source)
	}
	for _, source := range begun(p.strays) {
		p.endStray(source)
	}
	p.interruptConsoles(line, inside)
}

// conclude counts a test that has its runner's verdict, which outranks whatever the test printed.
func (p *logParser) conclude(test *logTest, least rank) {
	if !test.status.bad() {
		withdraw(test.inner...)
	}
	if test.status == Passed {
		p.held.retried(test.identity, cmp.Or(test.began, p.number))
	}
	if test.runsProgram {
		withItself := test.counted
		withItself.count(test.status)
		p.countOnce(test.source, test.identity, withItself)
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
			loose := p.loose
			test.output = takeOutput(&loose)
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
	test.inner = append(test.inner, p.printedSince(test.source, test.began)...)
	if p.section = nil; test.status == "" {
		p.interrupt(test, rankError)
	} else {
		p.conclude(test, rankError)
	}
}
