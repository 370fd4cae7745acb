package report

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// Limits on what is read. Past one the file is refused, except that a line is cut.
const (
	maxReportBytes = 1 << 30
	maxTests       = 1_000_000
	maxDepth       = 100
	// maxTextBytes holds for one tag or one text of an XML file.
	maxTextBytes = 16 << 20
	maxLineBytes = 64 << 10
	// maxRunning is how many tests may have begun and not ended.
	maxRunning = 100_000
)

var (
	errEmpty       = errors.New("the file is empty")
	errTooLarge    = fmt.Errorf("the file is larger than the limit of %d GiB", maxReportBytes>>30)
	errTooMany     = fmt.Errorf("the file has more than the limit of %d tests", maxTests)
	errTooManyOpen = fmt.Errorf("more than the limit of %d tests run at once", maxRunning)
)

// Patterns add to the lines that are recognised in a log. Each is a regular expression.
type Patterns struct {
	// Failed, Passed and Skipped name a test in their group "test".
	Failed  []string `json:"failed,omitempty"`
	Passed  []string `json:"passed,omitempty"`
	Skipped []string `json:"skipped,omitempty"`
	// Headlines are shown in preference to other errors, and Noise never is.
	Headlines []string `json:"headlines,omitempty"`
	Noise     []string `json:"noise,omitempty"`
}

// Reader reads reports and logs. It is safe for concurrent use.
type Reader struct {
	verdicts         []verdictPattern
	headlines, noise []*regexp.Regexp
	retries          retries
	baseline         TestSet
	// ranks is set only in the copy that reads one file.
	ranks rankCache
}

type verdictPattern struct {
	*regexp.Regexp
	status Status
}

// NewReader returns a reader that knows some patterns beside its own.
func NewReader(p Patterns) (*Reader, error) {
	var problems []error
	compile := func(patterns []string) (compiled []*regexp.Regexp) {
		for _, pattern := range patterns {
			if re, err := regexp.Compile(pattern); err != nil {
				problems = append(problems, fmt.Errorf("log pattern %q: %w", pattern, err))
			} else {
				compiled = append(compiled, re)
			}
		}
		return compiled
	}
	r := &Reader{headlines: compile(p.Headlines), noise: compile(p.Noise)}
	addVerdicts := func(status Status, patterns []string) {
		for _, re := range compile(patterns) {
			if re.SubexpIndex("test") < 0 {
				problems = append(problems, fmt.Errorf("log pattern %q has no group (?P<test>...)", re))
			}
			r.verdicts = append(r.verdicts, verdictPattern{re, status})
		}
	}
	addVerdicts(Failed, p.Failed)
	addVerdicts(Skipped, p.Skipped)
	addVerdicts(Passed, p.Passed)
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return r, nil
}

// Read tells the format of a file by its content; one in no report format is read as a log.
// It calls each, which may be nil, for every test. With an error, the summary is of what came before.
func (r *Reader) Read(file io.Reader, each func(Case)) (Summary, error) {
	if tooLarge(file) {
		return Summary{}, errTooLarge
	}
	in, err := decoded(&limited{file: file, left: maxReportBytes})
	if err != nil {
		return Summary{}, err
	}
	head, err := in.Peek(maxLineBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return Summary{}, err
	}
	if err != nil && len(bytes.TrimSpace(head)) == 0 {
		return Summary{}, errEmpty
	}
	summary, err := r.parse(parserFor(head), in, each)
	if errors.Is(err, errUnknownFormat) {
		err = fmt.Errorf("%w; write %s", err, formatNames())
	}
	return summary, err
}

// ReadLog reads a file as a log, whatever it looks like and however large it is.
func (r *Reader) ReadLog(file io.Reader, each func(Case)) (Summary, error) {
	in, err := decoded(file)
	if err != nil {
		return Summary{}, err
	}
	return r.parse((*Reader).readLog, in, each)
}

func (r *Reader) parse(read parser, in *bufio.Reader, each func(Case)) (Summary, error) {
	t, ofFile := tally{each: each}, *r
	ofFile.ranks = rankCache{}
	err := read(&ofFile, in, &t)
	return t.Summary, cmp.Or(err, t.err)
}

// tally is where a parser puts what it finds. The parser stops once err is set.
type tally struct {
	Summary
	each func(Case)
	// ofTest says that the file is the output of one test, such as a ctest entry, and not that of a job.
	ofTest bool
	err    error
}

func (t *tally) add(test string, status Status, finding Finding) {
	t.addCase(Case{Test: test, Status: status, Finding: finding})
}

func (t *tally) addCase(c Case) {
	if t.Tests() >= maxTests {
		t.err = errTooMany
		return
	}
	if c.Test = testName(c.Test); !c.Status.bad() {
		c.Finding = Finding{}
	} else if t.Failed+t.Errored == 0 {
		t.Finding = c.Finding
	}
	t.count(c.Status)
	if t.each != nil {
		t.each(c)
	}
}

// addUnnamed counts passed and skipped tests that only a total gives. A negative number takes back some that were added twice.
func (t *tally) addUnnamed(passed, skipped int) {
	passed, skipped = max(passed, -t.Passed), max(skipped, -t.Skipped)
	if t.Tests()+passed+skipped > maxTests {
		t.err = errTooMany
		return
	}
	t.Passed, t.unnamed.Passed = t.Passed+passed, t.unnamed.Passed+passed
	t.Skipped, t.unnamed.Skipped = t.Skipped+skipped, t.unnamed.Skipped+skipped
}

// addRetried remembers a test that passed on a retry. It counts nothing.
func (t *tally) addRetried(test string, failedTry Finding) {
	t.Retried = withRetried(t.Retried, Case{Test: testName(test), Status: Passed, Finding: failedTry})
}

func withRetried(retried []Case, c Case) []Case {
	if len(retried) == maxRetried || slices.ContainsFunc(retried, func(known Case) bool { return known.Test == c.Test }) {
		return retried
	}
	return append(retried, c)
}

// incomplete keeps the first reason for which tests may be missing.
func (t *tally) incomplete(format string, args ...any) {
	if t.Incomplete == "" {
		t.Incomplete = asHeadline(fmt.Sprintf(format, args...))
	}
}

func (s Status) bad() bool { return s == Failed || s == Errored }

func (c *Counts) count(status Status) {
	switch status {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case Errored:
		c.Errored++
	case Skipped:
		c.Skipped++
	}
}
