package report

import (
	"cmp"
	"strings"
)

var doctestFormat = xmlFormat("doctest's XML", []string{"doctest"}, func(r *Reader, t *tally) xmlParser {
	return &doctestParser{Reader: r, tally: t}
})

// doctestDetails label the parts of an assertion or a message.
var doctestDetails = map[string]string{
	"Expanded": "values: ", "Exception": "threw: ", "ExpectedException": "should throw: ",
	"ExpectedExceptionString": "should throw with: ", "Info": "logged: ",
}

type doctestParser struct {
	*Reader
	*tally
	current *reportedCase
	crashed bool
	// subject and details are those of the open assertion or message.
	subject, details string
	claimsFailure    bool
}

func (p *doctestParser) start(e *element) {
	switch e.name {
	case "TestCase":
		p.addUnfinished(p.tally, p.current)
		p.current, p.crashed = &reportedCase{name: e.attribute("name"), line: e.line}, false
		if e.attribute("skipped") == "true" {
			p.current.status = Skipped
		}
	case "Expression", "Message":
		p.subject, p.details = "", ""
	case "OverallResultsTestCases":
		p.claimsFailure = p.claimsFailure || e.number("failures") > 0
	}
}

func (p *doctestParser) end(e *element) {
	label, isDetail := doctestDetails[e.name]
	switch kind := e.attribute("type"); {
	case p.current == nil, strings.HasPrefix(kind, "WARN"):
	case e.name == "Original", e.name == "Text":
		p.subject = e.trimmed()
	case isDetail && (e.parent.name == "Expression" || e.parent.name == "Message"):
		p.details = withDetail(p.details, label, e.trimmed())
	case e.name == "Expression" && e.attribute("success") != "true":
		p.failAt(e, e, kind+"( "+p.subject+" ) is NOT correct!"+p.details)
	case e.name == "Message":
		p.failAt(e, e, p.subject+p.details)
	case e.name == "Exception" && e.attribute("crash") == "true":
		p.failAt(e, e.parent, "test case CRASHED: "+e.trimmed())
		p.crashed = true
	case e.name == "Exception":
		p.failAt(e, e.parent, "test case THREW exception: "+e.trimmed())
	case e.name == "OverallResultsAsserts":
		p.judge(e)
	case e.name == "TestCase":
		p.current.status = cmp.Or(p.current.status, Errored)
		p.addReported(p.tally, p.current)
		p.current = nil
	}
}

func (p *doctestParser) failAt(e, place *element, text string) {
	text += detailLines("in subcase: ", strings.Join(namesAround(e, "SubCase"), " / "))
	p.fail(p.current, passage{placed(place.attribute("filename"), place.attribute("line"), "ERROR: "+text), e.line})
}

func (p *doctestParser) judge(result *element) {
	c, test := p.current, result.parent
	failed, shouldFail := c.hasFailure() || result.number("failures") > 0, test.attribute("should_fail") == "true"
	success := result.attribute("test_case_success") == "true"
	// Old versions give no verdict.
	if result.attribute("test_case_success") == "" && result.attribute("failures") != "" {
		expected := result.number("expected_failures")
		success = failed == shouldFail || test.attribute("may_fail") == "true" || expected > 0 && expected == result.number("failures")
	}
	switch c.status = Failed; {
	case p.crashed:
		c.status = Errored
		p.endedByCrash(c.name)
	case success && failed:
		c.status = Skipped
	case success:
		c.status = Passed
	case failed:
	case shouldFail:
		p.failAt(result, test, "the test passed, but is marked should_fail")
	case test.attribute("timeout") != "":
		p.failAt(result, test, "the test exceeded its time limit")
		c.first.NamedOnly = true
	}
}

func (p *doctestParser) finish(bool) {
	p.addUnfinished(p.tally, p.current)
	p.checkTotals(p.claimsFailure)
}
