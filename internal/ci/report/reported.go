package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

var errLongOutput = fmt.Errorf("a test's output is longer than the limit of %d MiB", 2*maxTextBytes>>20)

// passage is a text of a report, with the line on which it starts.
type passage struct {
	text string
	line int
}

// reportedCase gathers what a report says of one test.
type reportedCase struct {
	name   string
	status Status
	line   int
	// first is the finding of its first failure, and causes has those of them all.
	first  Finding
	causes causeSet
	// output is searched only if the test fails.
	output      []passage
	outputBytes int
}

// fail takes a failure, worded as the runner's console has it. It leaves the verdict to the runner.
func (r *Reader) fail(c *reportedCase, failure passage) {
	f := r.searchStated(failure)
	c.causes.merge(f.causes.list())
	if !c.first.IsZero() {
		return
	}
	excerpt := safetext.Cut(strings.TrimSpace(termtext.Plain(failure.text)), MaxExcerptBytes)
	c.first = Finding{Headline: asHeadline(strings.Join(strings.Fields(excerpt), " ")), Excerpt: excerpt, Line: failure.line}
	if f.rank == rankConfigured {
		c.first.Headline = asHeadline(f.headline)
	}
}

func (c *reportedCase) hasFailure() bool { return !c.first.IsZero() }

func (t *tally) keepOutput(c *reportedCase, output passage) {
	if output.text == "" {
		return
	}
	// Each passage takes some room of its own.
	if c.outputBytes += len(output.text) + 32; c.outputBytes > 2*maxTextBytes {
		t.err = errLongOutput
		return
	}
	c.output = append(c.output, output)
}

func (r *Reader) searchOutput(c *reportedCase) *finder {
	f := new(finder)
	for _, output := range c.output {
		r.lookAtText(f, output.text, output.line)
	}
	return f
}

// addReported counts a test. Its failures come before its output, where errors may be expected ones, unless it crashed.
func (r *Reader) addReported(t *tally, c *reportedCase) {
	if !c.status.bad() {
		t.add(c.name, c.status, Finding{})
		return
	}
	output, finding := r.searchOutput(c), c.first
	if output.rank == rankConfigured || output.rank >= rankError && (c.status == Errored || !c.hasFailure()) {
		finding = output.finding()
		finding.Causes = nil
	}
	finding = finding.or(Finding{Headline: "the report gives no cause", Line: c.line, NamedOnly: true})
	t.add(c.name, c.status, finding.with(c.causes.list(), output.causes.list()))
}

// addUnfinished counts the test, if any, that was running where a report breaks off. What ended it is not known.
func (r *Reader) addUnfinished(t *tally, c *reportedCase) {
	if c == nil {
		return
	}
	const cut = "the report ends inside this test"
	c.causes.add(cut)
	c.first = c.first.or(Finding{Headline: cut, Line: c.line})
	c.status, c.first.NamedOnly = Errored, true
	r.addReported(t, c)
}

// endedByCrash is for a runner that completes its report from a signal handler.
func (t *tally) endedByCrash(test string) {
	t.incomplete("the program crashed in %s, so any later test did not run", test)
}

// checkTotals takes whether a report's totals count a failure.
func (t *tally) checkTotals(countFailure bool) {
	if countFailure && t.Tests() > 0 && t.Failed+t.Errored == 0 {
		t.incomplete("the totals count a failure, but no test case has one")
	}
}

// placed puts the file and the line, where they are known, before a failure.
func placed(file, line, failure string) string {
	if file == "" {
		return failure
	}
	return file + ":" + cmp.Or(line, "0") + ": " + failure
}

// detailLines are a labelled part of a failure, and empty if its text is.
func detailLines(label, text string) string {
	if text == "" {
		return ""
	}
	return "\n  " + label + strings.ReplaceAll(text, "\n", "\n  ")
}

// withDetail adds a detail to others, of which a report may have any number.
func withDetail(details, label, text string) string {
	if len(details) > maxLineBytes {
		return details
	}
	return details + detailLines(label, text)
}

// namesAround lists the names of the elements of one kind that e is in, such as sections, from the outermost.
func namesAround(e *element, kind string) (names []string) {
	if e.depth > 0 {
		if names = namesAround(e.parent, kind); e.parent.name == kind {
			names = append(names, safetext.Cut(e.parent.attribute("name"), 2*maxTestBytes))
		}
	}
	return names
}

// gtestLocation is the first line of gtest's message, which on the console ends in ": Failure".
var gtestLocation = regexp.MustCompile(`^\S+:\d+$`)

func asGtestPrints(text string) string {
	if first, rest, found := strings.Cut(text, "\n"); found && gtestLocation.MatchString(first) {
		return first + ": Failure\n" + rest
	}
	return text
}
