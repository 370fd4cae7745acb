package report

import (
	"cmp"
	"strings"
)

// catch2Format starts with Catch in version 2, and with Catch2TestRun in version 3.
var catch2Format = xmlFormat("Catch2's XML", []string{"Catch", "Catch2TestRun"}, func(r *Reader, t *tally) xmlParser {
	return &catch2Parser{Reader: r, tally: t}
})

type catch2Parser struct {
	*Reader
	*tally
	current *reportedCase
	// crashed and skipped are what it has said before its verdict.
	crashed, skipped bool
	// messages belong to the next assertion, and the rest to the open one.
	messages, original, expanded, thrown string
	claimsFailure                        bool
}

func (p *catch2Parser) start(e *element) {
	switch e.name {
	case "TestCase":
		p.addUnfinished(p.tally, p.current)
		p.current, p.crashed, p.skipped, p.messages = &reportedCase{name: e.attribute("name"), line: e.line}, false, false, ""
	case "Expression":
		p.original, p.expanded, p.thrown = "", "", ""
	case "OverallResults", "OverallResultsCases":
		p.claimsFailure = p.claimsFailure || p.current == nil && e.number("failures") > 0
	}
}

func (p *catch2Parser) end(e *element) {
	if p.current == nil {
		return
	}
	switch e.name {
	case "Info":
		p.messages = withDetail(p.messages, "with message: ", e.trimmed())
	case "Original":
		p.original = e.trimmed()
	case "Expanded":
		p.expanded = e.trimmed()
	case "Expression":
		if kind := e.attribute("type"); e.attribute("success") != "true" && kind != "CHECK_NOFAIL" {
			p.failAt(e, p.assertion(kind))
		}
		p.messages = ""
	case "Exception", "FatalErrorCondition":
		p.thrown = detailLines("due to unexpected exception with message: ", cmp.Or(e.trimmed(), "none"))
		if e.name == "FatalErrorCondition" {
			p.thrown, p.crashed = detailLines("due to a fatal error condition: ", e.trimmed()), true
		}
		if e.parent.name != "Expression" {
			p.failAt(e, p.thrown)
		}
	case "Failure":
		p.failAt(e, detailLines("explicitly with message: ", e.trimmed()))
	case "Skip":
		p.skipped = true
	case "StdOut", "StdErr":
		p.keepOutput(p.current, passage{e.text(), e.textLine})
	case "OverallResult":
		p.judge(e)
	case "TestCase":
		p.current.status = cmp.Or(p.current.status, Errored)
		p.addReported(p.tally, p.current)
		p.current = nil
	}
}

func (p *catch2Parser) assertion(kind string) string {
	original, expanded := p.original, p.expanded
	if expanded == original {
		expanded = ""
	}
	if inner, negated := strings.CutPrefix(original, "!("); negated && strings.HasSuffix(kind, "_FALSE") {
		original = strings.TrimSuffix(inner, ")")
	}
	return detailLines("", kind+"( "+original+" )") + detailLines("with expansion: ", expanded) + p.thrown
}

func (p *catch2Parser) failAt(e *element, details string) {
	details += p.messages + detailLines("in section: ", strings.Join(namesAround(e, "Section"), " / "))
	p.fail(p.current, passage{placed(e.attribute("filename"), e.attribute("line"), "FAILED:"+details), e.line})
	p.messages = ""
}

func (p *catch2Parser) judge(result *element) {
	c, tags := p.current, result.parent.attribute("tags")
	shouldFail := strings.Contains(tags, "[!shouldfail]")
	switch {
	case p.crashed:
		c.status = Errored
		p.endedByCrash(c.name)
	case result.attribute("success") != "true":
		if c.status = Failed; shouldFail && !c.hasFailure() {
			p.fail(c, passage{"the test passed, but is tagged [!shouldfail]", c.line})
		}
	case p.skipped, result.number("skips") > 0, c.hasFailure() && (shouldFail || strings.Contains(tags, "[!mayfail]")):
		c.status = Skipped
	default:
		c.status = Passed
	}
}

func (p *catch2Parser) finish(bool) {
	p.addUnfinished(p.tally, p.current)
	p.checkTotals(p.claimsFailure)
}
