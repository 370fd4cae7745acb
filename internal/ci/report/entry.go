package report

import (
	"bufio"
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// ctestTruncation is in the note that ctest puts in the place of output beyond its limit.
const ctestTruncation = "test output was removed since it exceeds the threshold"

// plainEnding is how a program ends that only reports its failed tests. Some exit with their number.
var plainEnding = regexp.MustCompile(`^(?:Failed|(?:exit value|exited with error code) (\d\d?)|)$`)

// bareEnding has the words of ctest that sound like a cause, and only say how a program ended.
var bareEnding = regexp.MustCompile(`^(ILLEGAL|NUMERICAL|INTERRUPT|OTHER_FAULT|Bus error|Required regular expression not found|Error regular expression found)`)

// addEntry counts a failed test that is a whole program, such as a ctest entry, and the tests in its output.
// The ending is all that its runner says of it.
func (r *Reader) addEntry(t *tally, entry *reportedCase, ending passage) {
	truncated := slices.ContainsFunc(entry.output, func(output passage) bool { return strings.Contains(output.text, ctestTruncation) })
	output := r.searchOutput(entry)
	finding := r.bestFinding(ending, passage{}, new(finder), output).or(Finding{Line: entry.line})
	causes, ranBefore := entry.causes, t.Ran()
	inner, accounted := r.addInnerTests(t, entry, truncated, &causes)
	// What its passed tests printed is no cause.
	if inner.IsZero() || !accounted {
		causes.merge(output.causes.list())
	}
	if !inner.IsZero() && (saysNothing(ending.text) || plainEnding.MatchString(ending.text)) {
		finding = inner
	}
	finding.NamedOnly = finding.NamedOnly || inner.IsZero() && output.rank < rankError && bareEnding.MatchString(ending.text)
	if plain := plainEnding.FindStringSubmatch(ending.text); plain == nil || numberOf(plain[1]) > max(len(causes.kept), 1) {
		causes.add(ending.text)
	}
	finding.Causes = causes.list()
	// Another failure may be in the part that is gone.
	finding.NamedOnly = finding.NamedOnly || truncated
	t.addCase(Case{Test: entry.name, Status: entry.status, Finding: finding, CasesRun: t.Ran() - ranBefore})
}

// addInnerTests reads an entry's output as a log. It returns the first failure there, and whether the tests
// that it found account for the whole run. It adds the causes in and between the failed ones.
func (r *Reader) addInnerTests(t *tally, entry *reportedCase, truncated bool, causes *causeSet) (first Finding, accounted bool) {
	name, accounted := testName(entry.name), true
	for _, output := range entry.output {
		inner := tally{ofTest: true, each: func(c Case) {
			// A test that lost its verdict to the truncation may have passed.
			if truncated && c.Status == Errored {
				return
			}
			if c.Line > 0 {
				c.Line += output.line - 1
			}
			first = first.or(c.Finding)
			if causes.merge(c.Causes); !sameName(c.Test, name) {
				c.Within = cmp.Or(c.Within, name)
				t.addCase(c)
			}
		}}
		err := r.readLog(bufio.NewReaderSize(strings.NewReader(output.text), min(len(output.text)+1, maxLineBytes)), &inner)
		t.err = cmp.Or(t.err, err, inner.err)
		t.addUnnamed(inner.unnamed.Passed, inner.unnamed.Skipped)
		for _, c := range inner.Retried {
			t.addRetried(c.Test, c.Finding)
		}
		causes.merge(inner.outside.Causes)
		accounted = accounted && inner.Problem() == ""
	}
	return first, accounted
}
