package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// logProblem starts a problem of the job's log.
const logProblem = "the log: "

// Collector builds the Results of one job from its files.
type Collector struct {
	reader  *Reader
	results Results
	// passed and failed are digests of names.
	passed, failed []uint64
	// listed gives each test's place in the failures, and causes gathers those of one that failed more than once.
	listed map[string]int
	causes map[string]*causeSet
	// passedWithin are the digests of the passed cases of each entry.
	passedWithin map[string][]uint64
	// inLog are the log's failures, where the tests come from reports.
	inLog logFailures
	shard bool
}

// Collect starts the Results of a job.
func (r *Reader) Collect() *Collector {
	return &Collector{reader: r, listed: map[string]int{}, causes: map[string]*causeSet{}, passedWithin: map[string][]uint64{}}
}

// AddReport reads a report; a nil file is one that is missing. A report that is missing, empty,
// broken, incomplete or without tests becomes a problem, and the tests that it does have are kept.
func (c *Collector) AddReport(name string, file io.Reader) {
	if file == nil {
		c.AddProblem(name + ": the report is missing")
		return
	}
	summary, err := c.reader.Read(file, c.addCase)
	c.addRest(summary)
	switch {
	case err != nil:
		c.AddProblem(name + ": " + err.Error())
	case summary.Problem() != "":
		c.AddProblem(name + ": " + summary.Problem())
	case summary.Tests() == 0 && summary.Log:
		c.AddProblem(name + ": the file is not " + formatNames() + ", and names no test")
	case summary.Tests() == 0 && c.shard:
		c.results.EmptyReport = true
	case summary.Tests() == 0:
		c.AddProblem(name + ": the report has no tests")
	}
}

// AddLog reads the job's log for its own errors and, where the stage names no report, for its tests too.
// It returns what the log alone says, for CheckLog.
func (c *Collector) AddLog(file io.Reader, testsToo bool) Results {
	alone := c.reader.Collect()
	c.results.FromLog = testsToo
	summary, err := c.reader.ReadLog(file, func(test Case) {
		if alone.addCase(test); testsToo {
			c.addCase(test)
		}
	})
	if alone.addRest(summary); testsToo {
		c.addRest(summary)
	} else {
		// A report has only the last try of `ctest --repeat`, or of a script that retries.
		c.addRest(Summary{Retried: summary.Retried})
	}
	problem := summary.Problem()
	if err != nil {
		problem = err.Error()
	}
	if c.results.Log = summary.outside.or(summary.Finding); testsToo && problem != "" {
		c.AddProblem(logProblem + problem)
	}
	if problem == "" && summary.Unlisted.Headline != "" {
		problem = summary.unlistedProblem()
	}
	if problem != "" {
		alone.AddProblem(logProblem + problem)
	}
	if summary.unnamedPass && len(alone.results.Failures) > 0 {
		alone.AddProblem(retryHint)
	}
	log := alone.Results()
	if !testsToo {
		c.inLog = logFailures{log.Failures, summary.uncounted, setOf(summary.marks.unfinished)}
	}
	// CheckLog lets no report excuse a test that has passed in the log.
	log.Passed, log.Log = setOf(append(alone.passed, summary.marks.final...)), c.results.Log.or(summary.Unlisted)
	return log
}

// AddSummary reads the text that a job left for people. A long one is cut.
func (c *Collector) AddSummary(file io.Reader) {
	// More than the limit is read, so that Clean masks a secret that lies across it.
	text, err := readText(file, 2*MaxSummaryBytes)
	if err != nil {
		c.AddProblem("summary: " + err.Error())
	}
	c.results.Summary = termtext.Plain(string(text))
}

// AddProblem notes a reason for which the job's tests may not all be here.
func (c *Collector) AddProblem(problem string) {
	if len(c.results.Problems) < maxProblems {
		c.results.Problems = append(c.results.Problems, asHeadline(problem))
	}
}

// addRest takes what a file says beside its cases.
func (c *Collector) addRest(summary Summary) {
	c.results.Counts.Passed += summary.unnamed.Passed
	c.results.Counts.Skipped += summary.unnamed.Skipped
	c.results.Repeats += summary.repeats
	c.results.LacksCauses = c.results.LacksCauses || summary.lacksCauses
	for _, test := range summary.Retried {
		c.results.Retried = withRetried(c.results.Retried, test)
	}
}

func (c *Collector) addCase(test Case) {
	if c.results.Counts.Tests() >= maxTests {
		if problem := "the job has more than the limit of " + fmt.Sprint(maxTests) + " tests"; !slices.Contains(c.results.Problems, problem) {
			c.AddProblem(problem)
		}
		return
	}
	c.results.Counts.count(test.Status)
	switch {
	case test.Status == Passed:
		if c.passed = append(c.passed, digest(test.Test)); test.Within != "" {
			c.passedWithin[test.Within] = append(c.passedWithin[test.Within], c.passed[len(c.passed)-1])
		}
	case test.Status.bad():
		c.failed = append(c.failed, digest(test.Test))
		c.addFailure(test)
	}
}

// addFailure lists a name once, with all its causes, so that a known failure cannot hide a new one of the same name.
func (c *Collector) addFailure(test Case) {
	i, again := c.listed[test.Test]
	if !again {
		if len(c.results.Failures) < MaxFailures {
			c.listed[test.Test], c.results.Failures = len(c.results.Failures), append(c.results.Failures, test)
		}
		return
	}
	first := &c.results.Failures[i]
	// In a log these are the ranks of one program, or the cases of entries that are tests themselves.
	if !c.results.FromLog && test.Within == "" {
		c.results.Repeats++
	}
	if c.causes[test.Test] == nil {
		c.causes[test.Test] = new(causeSet)
		c.causes[test.Test].merge(first.Causes)
	}
	c.causes[test.Test].merge(test.Causes)
	if first.NamedOnly && !test.NamedOnly {
		first.Finding = test.Finding
	}
}

// Results is what the files so far come to. Clean enforces the limits on it.
func (c *Collector) Results() Results {
	results := c.results
	results.Failures = slices.Clone(results.Failures)
	for i := range results.Failures {
		failed := &results.Failures[i]
		if failed.CasesPassed = setOf(c.passedWithin[failed.Test]); c.causes[failed.Test] != nil {
			failed.Causes = c.causes[failed.Test].list()
		}
	}
	slices.Sort(c.failed)
	results.Passed = setOf(slices.DeleteFunc(slices.Clone(c.passed), func(d uint64) bool {
		_, failed := slices.BinarySearch(c.failed, d)
		return failed
	}))
	if len(results.Failures) == 0 {
		return results
	}
	for _, inLog := range slices.Concat(c.inLog.counted, c.inLog.uncounted) {
		if i, reported := c.listed[inLog.Test]; reported {
			// A report may lack what a test printed, and how its program ended.
			results.Failures[i].Finding = results.Failures[i].with(inLog.Causes)
		} else if !results.Passed.Has(inLog.Test) {
			results.Unreported = append(results.Unreported, inLog)
		}
	}
	return results
}
