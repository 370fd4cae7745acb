// Package report reads test reports and logs: which tests failed, and for each
// the one line that a person wants first.
package report

import (
	"fmt"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Status is how one test ended.
type Status string

// The statuses. An error is a test that could not come to a verdict of its own.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "errored"
	Skipped Status = "skipped"
)

// Limits on the text of a Finding. Longer text is cut.
const (
	maxTestBytes     = 500
	maxHeadlineBytes = 500
	MaxExcerptBytes  = 2000
)

// Finding is what the output says of a failure. Its JSON form is stored data.
type Finding struct {
	// Headline is one line of valid UTF-8 without control characters, or empty.
	Headline string `json:"headline,omitempty"`
	// Excerpt is the headline with the lines around it.
	Excerpt string `json:"excerpt,omitempty"`
	// Line counts from 1 in what was read, and is 0 if unknown.
	Line int `json:"line,omitempty"`
	// NamedOnly says that the output names the failed test and gives no cause.
	NamedOnly bool `json:"named_only,omitempty"`
	// Causes are all that failed. Results from before causes were kept have none.
	Causes []Cause `json:"causes,omitempty"`
}

// IsZero tells whether nothing was found.
func (f Finding) IsZero() bool {
	return f.Headline == "" && f.Excerpt == "" && f.Line == 0 && !f.NamedOnly && len(f.Causes) == 0
}

// or is f, unless that is zero.
func (f Finding) or(other Finding) Finding {
	if f.IsZero() {
		return other
	}
	return f
}

// with adds causes to a finding.
func (f Finding) with(more ...[]Cause) Finding {
	var all causeSet
	all.merge(f.Causes)
	for _, causes := range more {
		all.merge(causes)
	}
	f.Causes = all.list()
	return f
}

// Case is one test. Only one that failed or errored has a Finding.
type Case struct {
	// Test is the same from one run to the next.
	Test   string `json:"test"`
	Status Status `json:"status"`
	Finding
	// Within names the test whose program ran this one, such as a ctest entry.
	Within string `json:"within,omitempty"`
	// CasesRun counts the tests that ran within this one, and CasesPassed has those that passed under a name.
	// Often they can be seen only while it fails.
	CasesRun    int     `json:"cases_run,omitempty"`
	CasesPassed TestSet `json:"cases_passed,omitempty"`
}

// Counts are numbers of tests. Their JSON form is stored data.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Errored int `json:"errored"`
	Skipped int `json:"skipped"`
}

// Tests is the number of them all.
func (c Counts) Tests() int { return c.Passed + c.Failed + c.Errored + c.Skipped }

// Ran is the number of those that were not skipped.
func (c Counts) Ran() int { return c.Tests() - c.Skipped }

// Summary is what one file comes to.
type Summary struct {
	Counts
	// Log says that the file was in no report format, and was read as a log.
	Log bool
	// Finding is that of the first failure or, in a log without one, of its own errors.
	Finding
	// Incomplete says why the tests may not all have run, such as an unmet TAP plan.
	Incomplete string
	// Unlisted is a line of a log that says that tests failed, where those tests are not counted.
	Unlisted Finding
	// Retried are the first tests that passed only on a retry, each with what is known of its failed try.
	Retried []Case
	// unnamed is the part of Counts that no Case stands for. It is negative where a test was given twice.
	unnamed Counts
	// repeats and lacksCauses are for the fields of Results.
	repeats     int
	lacksCauses bool
	// outside is an error outside any test, in a log that has failed tests too.
	outside Finding
	// unnamedPass says that a failure was followed by a pass that may be a retry, but names no test.
	unnamedPass bool
	// uncounted are the first failures like Unlisted, each named after its test or else its line.
	uncounted []Case
	marks     logMarks
}

// OK tells whether tests were run to the end and none failed.
func (s Summary) OK() bool { return s.Tests() > 0 && s.Failed+s.Errored == 0 && s.Problem() == "" }

// Problem says why the tests that are counted do not tell the whole result, or is empty.
func (s Summary) Problem() string {
	if s.Incomplete == "" && s.Unlisted.Headline != "" && s.Tests() > 0 {
		return s.unlistedProblem()
	}
	return s.Incomplete
}

func (s Summary) unlistedProblem() string {
	problem := fmt.Sprintf("line %d shows a failure: %s", s.Unlisted.Line, s.Unlisted.Headline)
	if s.unnamedPass {
		return safetext.Cut(problem, 300) + "; " + retryHint
	}
	return problem
}
