package report

import (
	"cmp"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
)

// ctestFormat is the Test.xml of `ctest -T Test`.
var ctestFormat = xmlFormat("CTest's Test.xml", []string{"Site"}, func(r *Reader, t *tally) xmlParser {
	return &ctestParser{Reader: r, tally: t}
})

type ctestParser struct {
	*Reader
	*tally
	current *reportedCase
	// completion and the rest are the open test's measurements.
	completion, exitCode, exitValue, reason string
	// listed counts the tests that were to run, and ended those with a result.
	listed, ended int
}

func (p *ctestParser) start(e *element) {
	switch {
	case e.depth == 1 && e.name != "Testing" && e.name != "Subproject" && e.name != "Labels":
		p.err = fmt.Errorf("CTest's file of <%.100s> is %w", e.name, errUnknownFormat)
	case e.name == "Test" && e.parent.name == "TestList":
		p.listed++
	case e.name == "Test" && e.parent.name == "Testing":
		p.current = &reportedCase{status: Failed, line: e.line}
		p.completion, p.exitCode, p.exitValue, p.reason = "", "", "", ""
		if e.attribute("Status") == "passed" {
			p.current.status = Passed
		}
	}
}

func (p *ctestParser) end(e *element) {
	switch c := p.current; {
	case c == nil:
	case e.name == "Name" && e.parent.name == "Test":
		c.name = e.trimmed()
	case e.name == "Value" && e.parent.name == "NamedMeasurement":
		p.measure(e)
	case e.name == "Value" && e.parent.name == "Measurement" && c.status.bad():
		output, err := ctestOutput(e)
		if p.keepOutput(c, passage{output, e.textLine}); err != nil {
			p.incomplete("line %d: the output of %s cannot be unpacked: %v", e.line, c.name, err)
		}
	case e.name == "Test" && e.parent.name == "Testing":
		p.judge(c, e.attribute("Status"))
		p.current, p.ended = nil, p.ended+1
	}
}

func (p *ctestParser) measure(value *element) {
	switch value.parent.attribute("name") {
	case "Completion Status":
		p.completion = value.trimmed()
	case "Exit Code":
		p.exitCode = value.trimmed()
	case "Exit Value":
		p.exitValue = value.trimmed()
	case "Fail Reason":
		p.reason = value.trimmed()
	}
}

// ctestOutput unpacks what ctest calls gzip, which is zlib.
func ctestOutput(value *element) (string, error) {
	if value.attribute("encoding") != "base64" {
		return value.text(), nil
	}
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(strings.Fields(value.text()), "")))
	if value.attribute("compression") != "" {
		var err error
		if packed, err = zlib.NewReader(packed); err != nil {
			return "", err
		}
	}
	output, err := io.ReadAll(io.LimitReader(packed, maxTextBytes+1))
	if len(output) > maxTextBytes {
		return "", errLongText
	}
	return string(output), err
}

func (p *ctestParser) judge(c *reportedCase, status string) {
	ending := cmp.Or(p.reason, p.exitCode, "Failed")
	switch {
	case status == "notrun" && hasAnyPrefix(p.completion, "Disabled", "SKIP_"):
		c.status = Skipped
	case status == "notrun":
		c.status, ending = Errored, cmp.Or(p.completion, "Not Run")
	case ending == "Failed" && p.exitValue != "" && p.exitValue != "0":
		ending = "exit value " + p.exitValue
	}
	if !c.status.bad() {
		p.add(c.name, c.status, Finding{})
		return
	}
	p.addEntry(p.tally, c, passage{ending, c.line})
}

func (p *ctestParser) finish(whole bool) {
	if whole && p.ended < p.listed {
		p.incomplete("%d tests are listed, and %d have a result", p.listed, p.ended)
	}
}
