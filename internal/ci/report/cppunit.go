package report

import "fmt"

var cppUnitFormat = xmlFormat("CppUnit's XML", []string{"TestRun"}, func(r *Reader, t *tally) xmlParser {
	return &cppUnitParser{Reader: r, tally: t}
})

type cppUnitParser struct {
	*Reader
	*tally
	// name and the rest are those of the open test.
	name, kind, file, line string
	message                passage
	// failed are held, since the totals may show that the report has left failures out.
	failed []*reportedCase
	// listed counts the failed tests, and claimed the failures in the totals.
	listed, claimed int
	claimsFailure   bool
}

func (p *cppUnitParser) start(e *element) {
	switch {
	case e.name == "FailedTest", e.name == "Test":
		p.name, p.kind, p.file, p.line, p.message = "", "", "", "", passage{line: e.line}
	case e.depth == 0 && e.attribute("xmlns") != "":
		p.err = fmt.Errorf("a <TestRun> with a namespace, such as Visual Studio's, is %w", errUnknownFormat)
	}
}

func (p *cppUnitParser) end(e *element) {
	switch e.name {
	case "Name":
		p.name = testName(e.trimmed())
	case "FailureType":
		p.kind = e.trimmed()
	case "File":
		p.file = e.trimmed()
	case "Line":
		p.line = e.trimmed()
	case "Message":
		p.message = passage{e.trimmed(), e.textLine}
	case "Test", "FailedTest":
		if e.name == "Test" && e.parent.name == "SuccessfulTests" {
			p.add(p.name, Passed, Finding{})
		} else {
			p.hold(e.line)
		}
	case "FailuresTotal":
		p.claimed += numberOf(e.trimmed())
	case "Failures", "Errors":
		p.claimsFailure = p.claimsFailure || numberOf(e.trimmed()) > 0
	}
}

func (p *cppUnitParser) hold(line int) {
	c := &reportedCase{name: p.name, status: Failed, line: line}
	if p.kind == "Error" {
		c.status = Errored
	}
	if p.message.text != "" {
		p.fail(c, passage{placed(p.file, p.line, p.message.text), p.message.line})
	}
	if p.listed++; len(p.failed) < MaxFailures {
		p.failed = append(p.failed, c)
	} else {
		p.addReported(p.tally, c)
	}
}

// finish allows for a test that failed twice, as in its body and in tearDown. The report has only the first.
func (p *cppUnitParser) finish(bool) {
	for _, c := range p.failed {
		if c.hasFailure() {
			c.first.NamedOnly = p.claimed > p.listed
		}
		p.addReported(p.tally, c)
	}
	p.checkTotals(p.claimsFailure || p.claimed > 0)
}
