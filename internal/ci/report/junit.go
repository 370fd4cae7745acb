package report

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

var junitFormat = format{
	name:  "JUnit XML",
	start: regexp.MustCompile(`^\s*<(\?xml|!--|!DOCTYPE|(\w+:)?test(suite|case))`),
	read:  (*Reader).readJUnit,
}

// junitCase gathers what a testcase element says.
type junitCase struct {
	name   string
	status Status
	line   int
	// message and text are those of the element that decided the status.
	message, text         string
	messageLine, textLine int
	output                finder
}

type junitParser struct {
	*Reader
	*tally
	// open has the name of the innermost suite at each open element.
	open      []string
	current   *junitCase
	caseDepth int
	// into is the element whose text is being read, or empty.
	into      string
	intoDepth int
	// lone is a suite's only case so far, if it failed. Bazel puts its output after it, in the suite.
	lone       *junitCase
	suiteCases int
	sawRoot    bool
	// claimsFailure says that some total counts one, and retried that it may be a try before a test passed.
	claimsFailure, retried bool
}

func (r *Reader) readJUnit(in *bufio.Reader, t *tally) error {
	input, err := newXMLInput(in)
	if err != nil {
		return err
	}
	// The decoder expands no entity that a document defines, and fetches nothing.
	decoder := xml.NewDecoder(input)
	decoder.Entity = xml.HTMLEntity
	p := junitParser{Reader: r, tally: t}
	defer p.releaseLone()
	for t.err == nil {
		line, _ := decoder.InputPos()
		input.inToken = 0
		token, err := decoder.Token()
		if err != nil {
			return p.explain(err, line)
		}
		switch token := token.(type) {
		case xml.StartElement:
			t.err = p.start(token, line)
		case xml.EndElement:
			p.end(token.Name.Local)
		case xml.CharData:
			p.text(token, line)
		}
	}
	return nil
}

func (p *junitParser) explain(err error, line int) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return fmt.Errorf("line %d: the XML is cut short", syntax.Line)
	case isSyntax:
		return fmt.Errorf("line %d: broken XML: %s", syntax.Line, safetext.OneLine(termtext.Plain(syntax.Msg), 200))
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", line, err)
	case !p.sawRoot:
		return errors.New("the XML has no element")
	case p.claimsFailure && !p.retried && p.lone == nil && p.Tests() > 0 && p.Failed+p.Errored == 0:
		p.incomplete("the totals count a failure, but no test case has one")
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return xmlText(attr.Value)
		}
	}
	return ""
}

func (p *junitParser) start(element xml.StartElement, line int) error {
	name, depth, suite := element.Name.Local, len(p.open), ""
	switch {
	case depth == maxDepth:
		return fmt.Errorf("line %d: elements are nested deeper than the limit of %d", line, maxDepth)
	case depth > 0:
		suite = p.open[depth-1]
	case name != "testsuites" && name != "testsuite" && name != "testcase":
		return fmt.Errorf("line %d: this is not JUnit XML: it starts with <%s>, not <testsuites> or <testsuite>", line, safetext.Cut(name, 100))
	}
	switch {
	case p.current != nil && name == "testcase":
		return fmt.Errorf("line %d: a <testcase> is inside another", line)
	case p.current != nil:
		// Deeper elements are those of surefire's other tries.
		if depth == p.caseDepth+1 {
			p.startInCase(element, line)
		}
	case name == "testcase":
		p.releaseLone()
		p.current, p.caseDepth = newJUnitCase(element, suite, line), depth
	case name == "testsuite":
		p.releaseLone()
		suite, p.suiteCases = safetext.Cut(attribute(element, "name"), 2*maxTestBytes), 0
	case name == "failure", name == "error":
		p.incomplete("line %d: the suite failed outside any test: %s", line, cmp.Or(attribute(element, "message"), suite))
	case name == "system-out", name == "system-err":
		p.into, p.intoDepth = name, depth
	}
	if strings.HasPrefix(name, "testsuite") {
		p.claimsFailure = p.claimsFailure || isPositive(attribute(element, "failures")) || isPositive(attribute(element, "errors"))
	}
	p.retried = p.retried || strings.HasPrefix(name, "flaky")
	p.open, p.sawRoot = append(p.open, suite), true
	return nil
}

func isPositive(count string) bool { return leading(strings.TrimLeft(count, "0"), digits) > 0 }

var junitStatuses = map[string]Status{
	"notrun": Skipped, "disabled": Skipped, "skipped": Skipped, "suppressed": Skipped,
	"fail": Failed, "failed": Failed, "failure": Failed, "error": Errored,
}

func newJUnitCase(element xml.StartElement, suite string, line int) *junitCase {
	class := cmp.Or(attribute(element, "classname"), attribute(element, "class"), suite)
	c := &junitCase{name: qualified(strings.TrimSpace(class), strings.TrimSpace(attribute(element, "name"))), status: Passed, line: line}
	for _, name := range []string{"status", "result"} {
		c.status = cmp.Or(junitStatuses[strings.ToLower(attribute(element, name))], c.status)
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
	"Unable to find executable", "Required Files Missing", "Fixture dependency failed", "Missing Configuration",
	"Failed to start", "Failed to change working directory", "Insufficient resources", "Invalid resource spec file",
}

func (p *junitParser) startInCase(element xml.StartElement, line int) {
	c, name := p.current, element.Name.Local
	undecided := c.messageLine == 0
	switch {
	case name == "skipped" && !c.status.bad() && slices.Contains(ctestNotRun, attribute(element, "message")):
		c.status, c.message, c.messageLine = Errored, attribute(element, "message"), line
		return
	case name == "skipped" && c.status == Passed:
		c.status = Skipped
		return
	case name == "error" && (c.status != Errored || undecided):
		c.status = Errored
	case name == "failure" && c.status != Errored && undecided:
		c.status = Failed
	case name != "system-out" && name != "system-err":
		return
	}
	p.into, p.intoDepth = name, len(p.open)
	if !strings.HasPrefix(name, "system-") {
		c.message, c.messageLine, c.text = attribute(element, "message"), line, ""
	}
}

func (p *junitParser) text(data xml.CharData, line int) {
	c := cmp.Or(p.current, p.lone)
	switch {
	case c == nil || p.into == "":
	case strings.HasPrefix(p.into, "system-"):
		p.lookAtText(&c.output, xmlText(string(data)), line)
	case strings.TrimSpace(c.text) == "":
		c.text, c.textLine = xmlText(string(data)), line
	case len(c.text) < maxLineBytes:
		c.text += xmlText(string(data))
	}
}

func (p *junitParser) end(name string) {
	p.open = p.open[:len(p.open)-1]
	if len(p.open) == p.intoDepth {
		p.into = ""
	}
	switch c := p.current; {
	case c != nil && len(p.open) == p.caseDepth:
		p.current = nil
		if p.suiteCases++; p.suiteCases == 1 && c.status.bad() {
			p.lone = c
		} else {
			p.finish(c)
		}
	case name == "testsuite":
		p.releaseLone()
	}
}

func (p *junitParser) releaseLone() {
	if c := p.lone; c != nil {
		p.lone = nil
		p.finish(c)
	}
}

func (p *junitParser) finish(c *junitCase) {
	var finding Finding
	if c.status.bad() {
		finding = p.junitFinding(c).with(p.statedCauses(c.message), p.statedCauses(c.text), c.output.causes.list())
	}
	p.add(c.name, c.status, finding)
}

// gtestLocation is the first line of gtest's message, which on the console ends in ": Failure".
var gtestLocation = regexp.MustCompile(`^\S+:\d+$`)

// junitFinding prefers what the failure itself says to the test's output, where errors may be expected ones.
func (r *Reader) junitFinding(c *junitCase) Finding {
	search := func(text string, line int) *finder {
		if first, rest, found := strings.Cut(text, "\n"); found && gtestLocation.MatchString(first) {
			text = first + ": Failure\n" + rest
		}
		f := new(finder)
		r.lookAtText(f, text, line)
		return f
	}
	text := search(c.text, c.textLine)
	if c.output.rank == rankConfigured && text.rank < rankConfigured {
		return c.output.finding()
	}
	if text.rank == rankConfigured || text.rank == rankCause && strings.Contains(c.message, text.headline) {
		return text.finding()
	}
	message := search(c.message, c.messageLine)
	message.line = c.messageLine
	if message.rank >= rankCause {
		return message.finding()
	}
	if text.rank >= rankError {
		return text.finding()
	}
	stated := plainFinding(c.message, c.messageLine)
	if !saysNothing(stated.Headline) && message.rank != rankEcho {
		return stated
	}
	if c.output.rank >= rankError {
		return c.output.finding()
	}
	if text.rank >= rankVague && !saysNothing(text.headline) {
		return text.finding()
	}
	first := plainFinding(c.text, c.textLine)
	switch {
	case !saysNothing(first.Headline):
		return first
	case c.output.rank >= rankVague:
		return c.output.finding()
	}
	return stated.or(first).or(Finding{Line: c.line})
}
