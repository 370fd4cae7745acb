package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

var junitFormat = xmlFormat("JUnit XML", []string{"testsuites", "testsuite", "testcase"}, func(r *Reader, t *tally) xmlParser {
	return &junitParser{Reader: r, tally: t, suites: []*junitSuite{{}}}
})

// junitCase gathers what a testcase element says.
type junitCase struct {
	reportedCase
	depth int
	// decisive is the failure that decided the status, and failures counts them all.
	decisive junitFailure
	failures int
	// flaky is the first failed try of a test that then passed, and stackTrace that of the open try.
	flaky      *junitFailure
	stackTrace passage
	// fromCtest, mayFail and onlyBoostChecks tell what its runner means by a failure.
	fromCtest, mayFail, onlyBoostChecks bool
}

type junitSuite struct {
	name string
	// noFailures says that its total of failures is there, and 0.
	noFailures bool
	reruns     reruns
	// shownBefore is the parser's shown at its start.
	shownBefore int
}

type junitParser struct {
	*Reader
	*tally
	// suites are the open ones, after one that stands for none.
	suites  []*junitSuite
	current *junitCase
	// lone is a suite's only case so far, if it failed. Bazel puts its output after it, in the suite.
	lone *junitCase
	// shown counts the failures that the cases have.
	shown int
	// claimsFailure says that some total counts one, and excused that it may be a warning, an expected failure or a try before a pass.
	claimsFailure, excused bool
}

func (p *junitParser) suite() *junitSuite { return p.suites[len(p.suites)-1] }

func (p *junitParser) start(e *element) {
	switch {
	case p.current != nil && e.name == "testcase":
		p.err = fmt.Errorf("line %d: a <testcase> is inside another", e.line)
	case p.current != nil:
	case e.name == "testcase":
		p.releaseLone()
		p.current = newJUnitCase(e, p.suite().name)
	case e.name == "testsuite":
		p.releaseLone()
		p.suites = append(p.suites, &junitSuite{name: safetext.Cut(e.attribute("name"), 2*maxTestBytes), noFailures: e.attribute("failures") == "0"})
		p.suite().shownBefore = p.shown
	case e.name == "failure", e.name == "error":
		p.incomplete("line %d: the suite failed outside any test: %s", e.line, cmp.Or(e.attribute("message"), p.suite().name))
	}
	if strings.HasPrefix(e.name, "testsuite") {
		p.claimsFailure = p.claimsFailure || e.number("failures")+e.number("errors") > 0
	}
}

var junitStatuses = map[string]Status{
	"notrun": Skipped, "disabled": Skipped, "skipped": Skipped, "suppressed": Skipped,
	"fail": Failed, "failed": Failed, "failure": Failed, "error": Errored, "errored": Errored, "crashed": Errored, "aborted": Errored,
}

func newJUnitCase(e *element, suite string) *junitCase {
	class, name := cmp.Or(e.attribute("classname"), e.attribute("class"), suite), e.attribute("name")
	// doctest's class is the source file. Without a sandbox, each job has another directory above its workspace.
	if i := strings.Index(class, "/workspace/"); i > 0 && class[0] == '/' && class != name {
		class = class[i:]
	}
	c := &junitCase{depth: e.depth, fromCtest: class == name, onlyBoostChecks: e.attribute("assertions") != ""}
	c.name, c.status, c.line = qualified(strings.TrimSpace(class), strings.TrimSpace(name)), Passed, e.line
	for _, name := range []string{"status", "result"} {
		c.status = cmp.Or(junitStatuses[strings.ToLower(e.attribute(name))], c.status)
	}
	return c
}

// qualified puts the class before the name, unless the name has it as a word already.
func qualified(class, name string) string {
	if class == "" || name == "" {
		return class + name
	}
	inWord := func(c byte) bool { return c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
	if before, after, found := strings.Cut(name, class); found &&
		(before == "" || !inWord(before[len(before)-1])) && (after == "" || !inWord(after[0])) {
		return name
	}
	return class + "." + name
}

// ctestNotRun are the reasons for which ctest fails a test, though its report calls that skipped.
var ctestNotRun = []string{
	"Unable to find executable", "Unable to find required file", "Required Files Missing", "Fixture dependency failed", "Missing Configuration",
	"Failed to start", "Failed to change working directory", "Insufficient resources", "Invalid resource spec file",
}

// mayBeNotRun tells ctest's cases from those of runners where a reason to skip is the test's own.
func (c *junitCase) mayBeNotRun() bool {
	return c.status == Skipped || c.status == Passed && c.fromCtest
}

func (p *junitParser) end(e *element) {
	switch c := p.current; {
	case c == nil && e.name == "testsuite":
		p.releaseLone()
		// Catch2 3 counts every assertion that failed, and shows the first of each test.
		p.lacksCauses = p.lacksCauses || !p.excused && e.number("failures")+e.number("errors") > p.shown-p.suite().shownBefore
		p.suite().reruns.settle(p.tally, e.number("tests"))
		p.suites = p.suites[:len(p.suites)-1]
	case c == nil:
		if p.lone != nil && (e.name == "system-out" || e.name == "system-err") {
			p.keepOutput(&p.lone.reportedCase, passage{e.text(), e.textLine})
		}
	case e.depth == c.depth:
		p.endCase(c, e)
	case e.depth == c.depth+1:
		p.endInCase(c, e)
	case e.name == "stackTrace":
		c.stackTrace = passage{e.text(), e.textLine}
	}
}

func (p *junitParser) endInCase(c *junitCase, e *element) {
	switch e.name {
	case "system-out", "system-err":
		p.keepOutput(&c.reportedCase, passage{e.text(), e.textLine})
	case "skipped":
		message := e.attribute("message")
		if c.mayFail = c.mayFail || strings.HasPrefix(message, catch2MayFail); c.mayBeNotRun() && hasAnyPrefix(message, ctestNotRun...) {
			p.takeFailure(c, junitFailure{message: passage{message, e.line}}, Errored)
		} else if c.status == Passed {
			c.status = Skipped
		}
	case "error":
		p.takeFailure(c, newJUnitFailure(e), Errored)
	case "failure":
		if failure := newJUnitFailure(e); failure.isDoctestWarning() {
			p.excused = true
		} else {
			p.takeFailure(c, failure, Failed)
		}
	case "flakyFailure", "flakyError":
		if p.excused = true; c.flaky == nil {
			failure := newJUnitFailure(e)
			failure.text = cmp.Or(c.stackTrace, failure.text)
			c.flaky = &failure
		}
	}
}

func (p *junitParser) takeFailure(c *junitCase, failure junitFailure, status Status) {
	if c.failures++; c.failures > 1 && status == Errored && c.status != Errored {
		// The causes of the decisive one are read last, since a lone failure may be just a runner's word.
		c.decisive, failure = failure, c.decisive
	}
	if c.failures == 1 {
		c.decisive = failure
	} else {
		c.causes.merge(p.junitCauses(failure, p.searchStated(failure.text)))
	}
	if c.onlyBoostChecks = c.onlyBoostChecks && failure.isBoostCheck() && status == Failed; c.status != Errored {
		c.status = status
	}
}

func (p *junitParser) endCase(c *junitCase, e *element) {
	suite := p.suite()
	switch {
	case c.failures == 0:
	case c.mayFail:
		c.status, p.excused = Skipped, true
	case c.onlyBoostChecks && suite.noFailures && !boostSaysFailed(c.output):
		c.status = Skipped
	// That is how gtest writes the failure of a suite's fixture.
	case e.attribute("name") == "" && e.attribute("result") == "completed":
		c.status = Errored
	}
	if p.shown += c.failures; c.failures == 0 && c.status.bad() {
		p.shown++
	}
	suite.reruns.note(c.name, c.status)
	if p.current = nil; suite.reruns.cases == 1 && c.status.bad() {
		p.lone = c
	} else {
		p.conclude(c)
	}
}

func (p *junitParser) releaseLone() {
	if c := p.lone; c != nil {
		p.lone = nil
		p.conclude(c)
	}
}

func (p *junitParser) conclude(c *junitCase) {
	switch failure := c.decisive; {
	case !c.status.bad():
		if p.add(c.name, c.status, Finding{}); c.flaky != nil && c.status == Passed {
			p.addRetried(c.name, p.junitFinding(*c.flaky, &reportedCase{}))
		}
	case c.failures <= 1 && failure.text.text == "" && failure.kind == "" && (c.fromCtest || saysNothing(failure.message.text)):
		p.addEntry(p.tally, &c.reportedCase, failure.message)
	default:
		p.add(c.name, c.status, p.junitFinding(failure, &c.reportedCase))
	}
}

func (p *junitParser) finish(whole bool) {
	p.releaseLone()
	p.checkTotals(whole && p.claimsFailure && !p.excused)
}
