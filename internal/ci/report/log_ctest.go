package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	ctestStart = regexp.MustCompile(`^ *Start +(\d+): (.+)$`)
	// A failure's reason may quote a pattern with a line end, which puts the time on another line.
	ctestResult = regexp.MustCompile(`^ *(?:(\d+)/(\d+) +)?Test +#(\d+): (.+?) ?\.* *(Passed +[\d.]+ sec|\*\*\*.+|(?:Subprocess|Child) \w+\*\*\*.*)`)
	ctestTime   = regexp.MustCompile(` +[\d.]+ sec$`)
	ctestTotals = regexp.MustCompile(`^ *\d+% tests passed(?:, ([1-9]\d*) tests? failed)?`)
	ctestListed = regexp.MustCompile(`^\s*(\d+) - (.+?) \(([^()]+)(?:\)(?:\s+[^()]*)?)?$`)
)

// ctestState is what a source has said of its latest run of ctest.
type ctestState struct {
	// project is the build directory.
	project string
	// stoppedAfter says how far an unfinished run had come, on the line stoppedAt.
	stoppedAfter string
	stoppedAt    int
	// failed says that a result was a failure, and listing that the closing list of failures has begun.
	failed, listing bool
	// listed counts the failures that only the latest closing list has. It is nil unless the totals before it count some.
	listed *int
	// notRun is why the next result is of a test that could not be started.
	notRun numberedLine
}

// ctestTest relies on ctest keeping a test's number under any selection. Names alone may repeat across directories.
func (p *logParser) ctestTest(number, name, source string) *logTest {
	return &logTest{name: name, runsProgram: true, source: source, identity: identityOf("ctest", source, p.source(source).ctest.project, number, name)}
}

func (p *logParser) readCtest(text, source string) bool {
	if s := p.sources[source]; s != nil && s.ctest.listing {
		if s.ctest.listing = p.readCtestListed(text, source); s.ctest.listing {
			return true
		}
	}
	switch trimmed := strings.TrimLeft(text, " "); {
	case strings.HasPrefix(text, "Test project "):
		state := &p.source(source).ctest
		state.project, state.failed = text, false
	case text == "The following tests FAILED:":
		p.endCtestOutput(source)
		p.source(source).ctest.listing = true
		return true
	case p.ctests[source] != nil && p.ctests[source].readPreamble(text):
		return true
	case text == "Errors while running CTest":
		return p.hasFailed
	case hasAnyPrefix(text, "Could not find executable ", "Unable to find executable: ", "Unable to find required file: ", "Failed test dependencies: ") && len(p.ctests) > 0:
		p.source(source).ctest.notRun = numberedLine{text, p.number}
		return true
	case strings.HasPrefix(trimmed, "Start "):
		return p.readCtestStart(text, source)
	case strings.HasPrefix(trimmed[leading(trimmed, digits):], "% tests passed"):
		p.endCtestOutput(source)
		if match := ctestTotals.FindStringSubmatch(text); match != nil && match[1] != "" && !p.source(source).ctest.failed {
			var listed int
			p.source(source).ctest.listed = &listed
			p.unlisted(text, source, "").explained = func() bool { return listed == numberOf(match[1]) }
		}
		return true
	case strings.Contains(text, " #") && strings.Contains(text, "Test "):
		return p.readCtestResult(text, source)
	}
	return false
}

// readPreamble takes the lines that ctest -V prints before a test's own.
func (t *logTest) readPreamble(text string) bool {
	if strings.HasPrefix(text, "Test command: ") {
		t.inPreamble = true
	}
	taken := t.inPreamble && (hasAnyPrefix(text, "Test command: ", "Working Directory: ", "Environment variable", " ", "Test timeout computed"))
	t.inPreamble = taken && !strings.HasPrefix(text, "Test timeout computed")
	return taken
}

func (p *logParser) readCtestStart(text, source string) bool {
	match := ctestStart.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	p.endCtestOutput(source)
	output := innerSource(source, match[1])
	if unfinished := p.ctests[output]; unfinished != nil {
		p.interrupt(unfinished, rankError)
	}
	test := p.ctestTest(match[1], match[2], source)
	test.naming, test.line, test.began = text, p.number, p.number
	p.ctests[output] = test
	return true
}

func (p *logParser) readCtestResult(text, source string) bool {
	match := ctestResult.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	p.endCtestOutput(source)
	done, total, output, state := match[1], match[2], innerSource(source, match[3]), &p.source(source).ctest
	// A repeated try has no count, and what a test prints under -V is judged by that test.
	if total != "" && p.ctests[source] == nil {
		if state.stoppedAfter, state.stoppedAt = "", p.number; done != total {
			state.stoppedAfter = done + " of " + total
		}
	}
	test := p.ctests[output]
	if test == nil {
		fresh := p.ctestTest(match[3], match[4], source)
		test = cmp.Or(p.resume(fresh.identity), fresh)
	}
	test.inner = p.printedSince(output, test.began)
	delete(p.ctests, output)
	delete(p.sources, output)
	test.naming, test.line, test.status = text, p.number, ctestStatus(match[5])
	notRun := state.notRun
	if state.notRun = (numberedLine{}); test.status == Errored && notRun.text != "" {
		test.output.take(weightOf(rankError), notRun.text, notRun.number, linesBefore)
		test.output.rank = max(test.output.rank, rankError)
		test.output.causes.add(notRun.text)
	}
	if test.addEnding(ctestTime.ReplaceAllString(match[5], "")); !test.status.bad() {
		p.conclude(test, rankError)
		return true
	}
	p.endSection()
	p.section, test.began, state.failed = test, p.number, true
	return true
}

// readCtestListed counts a failure whose result the log lacks, as after `| tail`.
func (p *logParser) readCtestListed(text, source string) bool {
	match := ctestListed.FindStringSubmatch(text)
	if match == nil {
		// A reason may end in a line end.
		return text == ")"
	}
	test := p.ctestTest(match[1], match[2], source)
	if len(p.held.tries[test.identity]) == 0 {
		test.naming, test.line, test.status = text, p.number, ctestStatus(match[3])
		test.addEnding(match[3])
		p.verdict(test, rankError)
		if listed := p.source(source).ctest.listed; listed != nil {
			*listed++
		}
	}
	return true
}

// addEnding makes a cause of how a test ended, such as Timeout, unless it just failed.
func (t *logTest) addEnding(result string) {
	if words := strings.Fields(strings.ReplaceAll(result, "***", " ")); t.status.bad() && len(words) > 0 && !slices.Equal(words, []string{"Failed"}) {
		t.output.causes.add(strings.Join(words, " "))
	}
}

// interruptCtests names the tests that have begun and have no result.
func (p *logParser) interruptCtests() {
	for _, output := range slices.SortedFunc(maps.Keys(p.ctests), func(a, b string) int {
		return cmp.Or(p.ctests[a].began-p.ctests[b].began, strings.Compare(a, b))
	}) {
		if test := p.ctests[output]; test != nil {
			p.incomplete("the log ends before the test %s does", test.name)
			test.inner = p.printedSince(output, test.began)
			delete(p.ctests, output)
			p.interrupt(test, rankError)
		}
	}
}

func ctestStatus(result string) Status {
	switch {
	case strings.HasPrefix(result, "Passed"):
		return Passed
	case hasAnyPrefix(result, "***Skipped", "***Not Run (Disabled)"):
		return Skipped
	case hasAnyPrefix(result, "***Not Run", "Not Run"):
		return Errored
	}
	return Failed
}

// endCtestOutput ends the output of a failed test, unless the line is part of it or of another test's under -V.
func (p *logParser) endCtestOutput(source string) {
	if test := p.section; test != nil && test.status != "" && strings.HasPrefix(test.source, source) {
		p.endSection()
	}
}
