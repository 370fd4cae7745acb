package report

import (
	"cmp"
	"strings"
)

// boostFormat is Boost.Test's log, its report, or the two in one file. The log has the failures, and
// names the tests only from the level test_suite on. The report has the verdicts, and names the tests only if detailed.
var boostFormat = xmlFormat("Boost.Test's XML", []string{"TestLog", "TestResult"}, func(r *Reader, t *tally) xmlParser {
	return &boostParser{Reader: r, tally: t, byName: map[string]*boostUnit{}}
})

// boostUnit is a test case, or a suite, whose own failures are those of its fixtures.
type boostUnit struct {
	reportedCase
	isCase bool
	// failures counts the failed assertions that the report gives it, less those of its children.
	failures int
}

type boostParser struct {
	*Reader
	*tally
	open    []*boostUnit
	details string
	// held have failures that the report may yet call expected.
	held   []*boostUnit
	byName map[string]*boostUnit
	// loose are the failures of a log that names no test.
	loose      []passage
	looseBytes int
	// module and verdict are those of the report's outermost suite.
	module, verdict string
	// inReport says that the report has begun, and reportsFailure that this has a test case that failed.
	inReport, reportsFailure bool
	// logNamesTests and reportNamesTests say which has had a test case.
	logNamesTests, reportNamesTests bool
}

func (p *boostParser) start(e *element) {
	if e.name == "TestLog" || e.name == "TestResult" {
		// A report says nothing of an earlier program's log.
		if p.inReport = e.name == "TestResult"; !p.inReport {
			p.release()
		}
	}
	if e.name != "TestCase" && e.name != "TestSuite" {
		return
	}
	// As on the console, a name leaves out the module, which is the outermost suite.
	path := append(namesAround(e, "TestSuite"), e.attribute("name"))
	name := testName(strings.Join(path[min(1, len(path)-1):], "/"))
	unit := &boostUnit{reportedCase{name: name, status: Failed, line: e.line}, e.name == "TestCase", e.number("assertions_failed")}
	if !unit.isCase {
		unit.status = Errored
	}
	if len(p.open) > 0 {
		p.open[len(p.open)-1].failures -= unit.failures
	}
	p.open = append(p.open, unit)
}

func (p *boostParser) end(e *element) {
	switch e.name {
	case "Frame":
		p.details = withDetail(p.details, "context: ", e.trimmed())
	case "LastCheckpoint":
		p.details = withDetail(p.details, "last checkpoint: ", placed(e.attribute("file"), e.attribute("line"), e.trimmed()))
	case "Error", "FatalError", "Exception":
		p.readFailure(e)
		p.details = ""
	case "Info", "Message", "Warning":
		if p.details = ""; e.parent.name != "TestCase" && e.trimmed() == "Test is aborted" {
			p.incomplete("line %d: the run was aborted, so any later test did not run", e.line)
		}
	case "TestCase", "TestSuite":
		unit := p.open[len(p.open)-1]
		if p.open = p.open[:len(p.open)-1]; p.inReport {
			p.endInReport(unit, e)
		} else {
			p.endInLog(unit, e)
		}
	}
}

func (p *boostParser) readFailure(e *element) {
	file, text := e.attribute("file"), e.trimmed()
	if e.number("line") == 0 {
		file = ""
	}
	failure := passage{placed(file, e.attribute("line"), "error: "+text+p.details), e.line}
	if len(p.open) > 0 {
		unit := p.open[len(p.open)-1]
		if p.fail(&unit.reportedCase, failure); e.name == "Exception" && hasAnyPrefix(text, "signal: ", "memory access violation") {
			unit.status = Errored
		}
	} else if p.looseBytes += len(failure.text); p.looseBytes <= maxTextBytes {
		p.loose = append(p.loose, failure)
	} else {
		p.incomplete("the failures outside any test are longer than the limit of %d MiB", maxTextBytes>>20)
	}
}

func (p *boostParser) endInLog(unit *boostUnit, e *element) {
	p.logNamesTests = p.logNamesTests || unit.isCase
	switch {
	case unit.hasFailure():
		p.hold(unit)
	case !unit.isCase:
	case e.attribute("skipped") == "yes":
		p.add(unit.name, Skipped, Finding{})
	default:
		p.add(unit.name, Passed, Finding{})
	}
}

func (p *boostParser) endInReport(unit *boostUnit, e *element) {
	result, logged := e.attribute("result"), p.byName[unit.name]
	p.reportNamesTests = p.reportNamesTests || unit.isCase
	p.reportsFailure = p.reportsFailure || e.number("test_cases_failed") > 0 || unit.isCase && result != "passed" && result != "skipped"
	switch {
	case logged != nil:
		if result == "passed" {
			logged.status = Skipped
		}
	case !unit.isCase:
		if result != "passed" && unit.failures > 0 && p.reportNamesTests && !p.logNamesTests {
			p.hold(unit)
		}
	case p.logNamesTests:
		// It is counted. Should the log have missed its failure, the module's verdict shows that.
	case result != "passed" && result != "skipped":
		p.hold(unit)
	case unit.failures > 0:
		unit.status = Skipped
		p.hold(unit)
	// The cases of a suite whose fixture failed are said to have passed.
	case result == "skipped", e.parent.attribute("result") == "aborted" && e.number("assertions_passed") == 0:
		p.add(unit.name, Skipped, Finding{})
	default:
		p.add(unit.name, Passed, Finding{})
	}
	if len(p.open) == 0 {
		p.endModule(e)
	}
}

func (p *boostParser) endModule(e *element) {
	if p.verdict == "" || p.verdict == "passed" {
		p.module, p.verdict = e.attribute("name"), e.attribute("result")
	}
	if !p.logNamesTests && !p.reportNamesTests {
		p.addUnnamed(e.number("test_cases_passed")+e.number("test_cases_passed_with_warnings"), e.number("test_cases_skipped"))
	}
	if e.attribute("result") == "passed" && !p.reportsFailure {
		for _, unit := range p.held {
			unit.status = Skipped
		}
		p.loose = nil
	}
	p.release()
}

func (p *boostParser) hold(unit *boostUnit) {
	if len(p.held) == MaxFailures {
		p.addReported(p.tally, &unit.reportedCase)
		return
	}
	p.held, p.byName[unit.name] = append(p.held, unit), unit
}

// release counts the held tests. The loose failures are theirs, in order, if the numbers agree, and else the module's.
func (p *boostParser) release() {
	claimed := 0
	for _, unit := range p.held {
		claimed += unit.failures
	}
	shared := claimed == len(p.loose) && !p.logNamesTests
	for _, unit := range p.held {
		for n := unit.failures; shared && n > 0 && len(p.loose) > 0; n-- {
			p.fail(&unit.reportedCase, p.loose[0])
			p.loose = p.loose[1:]
		}
		p.addReported(p.tally, &unit.reportedCase)
	}
	if len(p.loose) > 0 {
		module := &reportedCase{name: cmp.Or(p.module, "Boost.Test"), status: Failed}
		for _, failure := range p.loose {
			p.fail(module, failure)
		}
		p.addReported(p.tally, module)
	}
	p.held, p.loose, p.logNamesTests, p.reportNamesTests = nil, nil, false, false
	clear(p.byName)
}

func (p *boostParser) finish(whole bool) {
	p.release()
	if n := len(p.open); n > 0 && (p.open[n-1].isCase || p.open[n-1].hasFailure()) {
		p.addUnfinished(p.tally, &p.open[n-1].reportedCase)
	}
	if p.checkTotals(p.reportsFailure || p.verdict != "" && p.verdict != "passed"); whole && p.Tests() == 0 {
		p.incomplete("the file names no test; run Boost.Test with --log_level=test_suite")
	}
}
