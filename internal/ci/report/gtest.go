package report

import (
	"bufio"
	"cmp"
	"regexp"
	"strings"
)

var gtestFormat = format{
	name: "gtest's JSON",
	// The list of suites is a member of the first object, unless the file ends before it.
	start: regexp.MustCompile(`\A\s*\{((\s*"[^"]*"\s*:\s*("([^"\\]|\\.)*"|[\w.+-]+)\s*,)*\s*"testsuites"\s*:|\s*"tests"\s*:\s*\d+,\s*"failures"[^}]*\z)`),
	read:  (*Reader).readGtestJSON,
}

type gtestParser struct {
	*Reader
	*tally
	json          *jsonWalker
	claimsFailure bool
	// fixture is a failure of the open suite itself, whose name may be yet to come.
	fixture *reportedCase
}

func (r *Reader) readGtestJSON(in *bufio.Reader, t *tally) error {
	p := gtestParser{Reader: r, tally: t, json: newJSONWalker(in)}
	// Several programs may have written to one file.
	for t.err == nil && p.json.more() {
		p.readSuite("testsuites", func(string) { p.readSuite("testsuite", p.readTest) })
	}
	t.checkTotals(p.claimsFailure)
	return p.json.end()
}

// readSuite reads a suite or the whole run, which differ in the key of their list.
func (p *gtestParser) readSuite(listKey string, readItem func(suite string)) {
	var name string
	p.json.object(func(key string) {
		switch key {
		case "name":
			p.json.value(&name)
		case "failures", "errors":
			var count int
			p.json.value(&count)
			p.claimsFailure = p.claimsFailure || count > 0
		case listKey:
			p.json.array(func() { readItem(name) })
		default:
			p.json.skip()
		}
	})
	p.addFixture(name)
}

func (p *gtestParser) addFixture(suite string) {
	if c := p.fixture; c != nil {
		c.name, c.status, p.fixture = cmp.Or(c.name, suite), Errored, nil
		p.addReported(p.tally, c)
	}
}

func (p *gtestParser) readTest(suite string) {
	c := &reportedCase{status: Passed, line: p.json.line()}
	var name, class, status, result string
	texts := map[string]*string{"name": &name, "classname": &class, "status": &status, "result": &result}
	p.json.object(func(key string) {
		if text := texts[key]; text != nil {
			p.json.value(text)
		} else if key == "failures" {
			p.json.array(func() { p.readFailure(c) })
		} else {
			p.json.skip()
		}
	})
	switch c.name = strings.Trim(cmp.Or(class, suite)+"."+name, "."); {
	case p.json.err != nil:
		return
	// A suite's fixture, or the program's environment, has failed.
	case c.status == Failed && name == "":
		p.addFixture(suite)
		p.fixture = c
		return
	case c.status == Failed:
	case class+status+result == "":
		p.incomplete("the file only lists tests, as with --gtest_list_tests")
		return
	case status == "NOTRUN", status == "SKIPPED", result == "SKIPPED", result == "SUPPRESSED":
		c.status = Skipped
	case cmp.Or(status, "RUN") != "RUN", cmp.Or(result, "COMPLETED") != "COMPLETED":
		c.status = Errored
		p.fail(c, passage{"unknown status: " + status + " " + result, c.line})
	}
	p.addReported(p.tally, c)
	p.json.err = p.err
}

func (p *gtestParser) readFailure(c *reportedCase) {
	var failure struct{ Failure string }
	line := p.json.line()
	p.json.value(&failure)
	place, text, _ := strings.Cut(failure.Failure, "\n")
	switch {
	case gtestLocation.MatchString(place):
		text = place + ": " + text
	case place != "unknown file":
		text = failure.Failure
	}
	if c.status = Failed; text != "" {
		p.fail(c, passage{text, line})
	}
}
