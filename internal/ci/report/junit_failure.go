package report

import (
	"regexp"
	"slices"
	"strings"
)

// junitFailure is a failure or an error element.
type junitFailure struct {
	kind          string
	message, text passage
}

// catch2MayFail starts the note on a failure that Catch2 allows.
const catch2MayFail = "TEST_CASE tagged with !"

// Boost.Test writes a failure as a form, with the file and the line in fields of their own.
var (
	boostForm  = regexp.MustCompile(`(?:ASSERTION FAILURE|UNCAUGHT EXCEPTION):\s+- file *: (.*)\s+- line *: (\d+)\s+(?:- message: |(?:- .*\s+)*EXCEPTION STACK TRACE: -+\s+)`)
	boostPlace = regexp.MustCompile(`- file: (.*)\s+- line: (\d+)`)
)

var pytestSource = regexp.MustCompile(`(?m)^[> ]   .*`)

func newJUnitFailure(e *element) junitFailure {
	text := e.text()
	if hasAnyPrefix(strings.TrimSpace(text), "ASSERTION FAILURE:", "UNCAUGHT EXCEPTION:") {
		text = boostPlace.ReplaceAllString(boostForm.ReplaceAllString(text, "$1($2): error: "), "- at $1:$2")
	}
	return junitFailure{e.attribute("type"), passage{e.attribute("message"), e.line}, passage{text, e.textLine}}
}

// isDoctestWarning is true of a WARN assertion, which fails no test.
func (f junitFailure) isDoctestWarning() bool {
	return (f.kind == "WARN" || strings.HasPrefix(f.kind, "WARN_")) && strings.Contains(f.text.text, "\n"+f.kind+"( ")
}

func (f junitFailure) isBoostCheck() bool {
	return f.kind == "assertion error" && f.message.text == "failure"
}

// boostSaysFailed looks for the note that a test lacks if its failures were expected.
func boostSaysFailed(output []passage) bool {
	return slices.ContainsFunc(output, func(p passage) bool { return strings.Contains(p.text, "Failures detected in:") })
}

// searchStated is readStated for a text of a report.
func (r *Reader) searchStated(p passage) *finder { return r.readStated(asGtestPrints(p.text), p.line) }

// junitCauses takes the finder that has read a failure's text, and adds the message and the type where that lacks them.
func (r *Reader) junitCauses(f junitFailure, text *finder) []Cause {
	head := asGtestPrints(f.message.text)
	if head == "Failed" || repeats(f.text.text, f.message.text) {
		head = ""
	}
	if !strings.Contains(head, f.kind) && !strings.Contains(f.text.text, f.kind) {
		head = strings.TrimSuffix(f.kind+": "+head, ": ")
	}
	return append(r.readStated(head, 0).causes.list(), text.causes.list()...)
}

// repeats tells whether a text has each line of a message, in order. pytest indents them.
func repeats(text, message string) bool {
	for line := range strings.Lines(message) {
		var found bool
		if _, text, found = strings.Cut(text, strings.TrimSpace(line)); !found {
			return false
		}
	}
	return true
}

// junitFinding is that of a test, given the failure that decided its status.
func (r *Reader) junitFinding(f junitFailure, c *reportedCase) Finding {
	text, output := r.searchStated(f.text), r.searchOutput(c)
	finding := r.bestFinding(f.message, f.text, text, output).or(Finding{Line: c.line})
	finding.Causes = nil
	// A type alone does not show that two failures are the same.
	finding.NamedOnly = f.kind != "" && f.text.text == "" && saysNothing(finding.Headline)
	return finding.with(r.junitCauses(f, text), c.causes.list(), output.causes.list())
}

// bestFinding prefers what a failure itself says to the test's output, where errors may be expected ones.
// The finder text has read the body.
func (r *Reader) bestFinding(stated, body passage, text, output *finder) Finding {
	// The source that pytest lists has words of errors that have not happened.
	if text.rank > rankNone && strings.Contains(body.text, "\nE   ") {
		if bare := r.searchStated(passage{pytestSource.ReplaceAllString(body.text, ""), body.line}); bare.line != text.line {
			text = bare
		}
	}
	if output.rank == rankConfigured && text.rank < rankConfigured {
		return output.finding()
	}
	if text.rank == rankConfigured || text.rank == rankCause && strings.Contains(stated.text, text.headline) {
		return text.finding()
	}
	message := r.searchStated(stated)
	message.line = stated.line
	if message.rank >= rankCause {
		return message.finding()
	}
	if text.rank >= rankError {
		return text.finding()
	}
	plain := plainFinding(stated.text, stated.line)
	if !saysNothing(plain.Headline) && message.rank != rankEcho {
		return plain
	}
	if output.rank >= rankError {
		return output.finding()
	}
	if !saysNothing(plain.Headline) && repeats(body.text, stated.text) {
		return plain
	}
	if text.rank >= rankVague && !saysNothing(text.headline) {
		return text.finding()
	}
	first := plainFinding(body.text, body.line)
	switch {
	case !saysNothing(first.Headline):
		return first
	case output.rank >= rankVague:
		return output.finding()
	}
	return plain.or(first)
}
