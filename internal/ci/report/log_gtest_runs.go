package report

import (
	"slices"
	"strings"
)

// gtestRun is one run of a gtest program. gtest does not name the program, so it is known by its tests.
type gtestRun struct {
	began, announced int
	// program is empty unless the shell or make has printed the command.
	program string
	// filtered is a run of chosen tests, and repeated a later round of --gtest_repeat, which is no retry.
	filtered, repeated bool
	// nested says that a test printed it, and has given the verdict.
	nested bool
	// tests are by the digest of their name.
	tests    map[uint64]Status
	failures []*heldCase
}

// gtestState holds the runs of one source.
type gtestState struct {
	// open have not printed their last line. closed is the latest that has.
	open, failed []*gtestRun
	closed       *gtestRun
	// next has what is said before a run begins.
	next gtestRun
	// brief are the failures since the last closing line that are part of no run, as under --gtest_brief.
	// briefRuns are the earlier ones, by the size of their run.
	brief     []*heldCase
	briefRuns map[int][]*heldCase
	// ran is the size in the latest closing line. namesPasses says that a pass was part of no run, as after `| tail`.
	ran         int
	namesPasses bool
	// suite is the one that is running, and fixtures are the failures of suites that the closing list has yet to name.
	suite    string
	fixtures []*logTest
	// nameless is the last failure outside any test and any known suite.
	nameless *logTest
	// noTests is the closing list's line for a failure outside the tests, which a fixture may explain.
	noTests *heldCase
	// twice are the tests of the latest retry that its earlier try has counted.
	twice Counts
}

func (s *gtestState) begin(announced, line int) {
	run := s.next
	run.began, run.announced, run.tests = line, announced, map[uint64]Status{}
	s.open, s.next = remember(s.open, &run), gtestRun{}
}

// end closes the latest run of that many tests, or else the latest.
func (s *gtestState) end(tests int) {
	if s.closed = nil; len(s.open) == 0 {
		return
	}
	at := len(s.open) - 1
	for i, run := range s.open {
		if run.announced == tests {
			at = i
		}
	}
	s.closed = s.open[at]
	s.open = slices.Delete(s.open, at, at+1)
	s.withdrawRetried(s.closed)
}

// endBrief ends a run that names only its failures, so that only the script can show it to be a retry.
func (s *gtestState) endBrief(tests int, script retries) {
	if len(s.brief) == 0 && script.any {
		withdrawRetried(s.briefRuns[tests]...)
		delete(s.briefRuns, tests)
	} else if len(s.brief) > 0 && len(s.briefRuns) < maxRuns && len(s.briefRuns[tests]) < maxHeldFailures {
		if s.briefRuns == nil {
			s.briefRuns = map[int][]*heldCase{}
		}
		s.briefRuns[tests] = append(s.briefRuns[tests], s.brief...)
	}
	s.brief = nil
}

func (s *gtestState) count(test *logTest, c *heldCase) {
	run := test.run
	if run == nil {
		s.namesPasses = s.namesPasses || c.Status == Passed
		if c.Status.bad() && len(s.brief) < maxHeldFailures {
			s.brief = append(s.brief, c)
		}
		return
	}
	before := len(run.tests)
	run.tests[digest(c.Test)] = c.Status
	if c.Status.bad() {
		s.blame(run, c)
	}
	if before < run.announced && len(run.tests) == run.announced {
		s.withdrawRetried(run)
	}
}

// blame notes a failure of a run, which may be nil.
func (s *gtestState) blame(run *gtestRun, failure *heldCase) {
	if run == nil {
		return
	}
	if run.failures = append(run.failures, failure); len(run.failures) == 1 {
		s.failed = remember(s.failed, run)
	}
}

// withdrawRetried withdraws the failures of earlier runs that have passed in this one.
func (s *gtestState) withdrawRetried(run *gtestRun) {
	for _, earlier := range s.failed {
		whole := run.announced == earlier.announced && earlier.isPartOf(run, false)
		// A run that died needs a whole rerun, since its remaining tests never ran.
		chosen := len(earlier.tests) >= earlier.announced && run.isPartOf(earlier, !run.filtered)
		otherProgram := run.program != "" && earlier.program != "" && run.program != earlier.program
		if run.repeated || otherProgram || !whole && !chosen {
			continue
		}
		var twice Counts
		for test, status := range run.tests {
			if earlier != run && earlier.tests[test] == status {
				twice.count(status)
			}
		}
		s.twice = Counts{Passed: max(s.twice.Passed, twice.Passed), Skipped: max(s.twice.Skipped, twice.Skipped)}
		for _, c := range earlier.failures {
			isTest := !c.unlisted && strings.Contains(c.Test, ".")
			if c.from < run.began && (run.tests[digest(c.Test)] == Passed || whole && !isTest) {
				withdrawRetried(c)
			}
		}
	}
}

// isPartOf tells whether the other run has all of these tests, or has all of them failed.
func (r *gtestRun) isPartOf(other *gtestRun, failed bool) bool {
	for test := range r.tests {
		if status, has := other.tests[test]; !has || failed && !status.bad() {
			return false
		}
	}
	return true
}

func (s *gtestState) nestSince(line int) {
	for _, run := range s.open {
		run.nested = run.nested || run.began > line
	}
}

// testsLeft counts the tests that were announced and not seen, of programs that neither finished nor died in a test.
func (s *gtestState) testsLeft() (left int) {
	for _, run := range s.open {
		if !run.nested && !slices.ContainsFunc(run.failures, func(c *heldCase) bool { return c.Status == Errored }) {
			left += max(run.announced-len(run.tests), 0)
		}
	}
	return left
}
