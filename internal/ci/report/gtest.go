package report

import (
	"bufio"
	"cmp"
	"regexp"
	"strings"
)

var gtestFormat = format{
	name:  "gtest's JSON",
	start: regexp.MustCompile(`\A\s*\{(\s*"tests"\s*:\s*\d+,\s*"failures"|(?s:.*)"testsuites"\s*:\s*\[)`),
	read:  (*Reader).readGtestJSON,
}

type gtestParser struct {
	*Reader
	*tally
	json          *jsonWalker
	claimsFailure bool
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
		c.status = Errored
	case c.status == Failed:
	case class+status+result == "":
		p.incomplete("the file only lists tests, as with --gtest_list_tests")
		return
	case status == "NOTRUN", status == "SKIPPED", result == "SKIPPED", result == "SUPPRESSED":
		c.status = Skipped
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
