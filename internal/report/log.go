package report

import (
	"bufio"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	ctestStart  = regexp.MustCompile(`^ *Start +(\d+): (.+)$`)
	ctestResult = regexp.MustCompile(`^ *(?:(\d+)/(\d+) +)?Test +#(\d+): (.+?) ?\.* *(Passed|\*\*\*.+?|(?:Subprocess|Child) \w+\*\*\*.*?) +[\d.]+ sec`)
	scramResult = regexp.MustCompile(`^---> test (\S+) (succeeded|had ERRORS|skipped)`)
	scramBrief  = regexp.MustCompile(`^(Pass|Fail|Skip) +\d+s \.\.\. (\S+)`)
	gtestStart  = regexp.MustCompile(`^Running (\d{1,7}) tests? from `)
	gtestTimed  = regexp.MustCompile(`\(\d+ ms\)$`)
)

// logTest is a test that a log has begun and not ended.
type logTest struct {
	name string
	// naming is the line that names it.
	naming string
	line   int
	status Status
	output finder
}

// logParser shows each line to the innermost open test, so that what a passing test printed is never a headline.
type logParser struct {
	*Reader
	*tally
	// gtests are by source, since ranks and parallel tests interleave. ctests are by their number.
	gtests, ctests map[string]*logTest
	// section is a SCRAM test, or a failed ctest test whose output follows its result.
	section *logTest
	// loose is what no test printed since the last verdict, and outside what none did before.
	loose, outside finder
	lastStatus     Status
	// ctestLeft says how far an unfinished ctest run has come.
	ctestLeft string
	// gtestRuns counts the programs that neither finished nor died in a test, and gtestsLeft the tests announced and not seen.
	gtestRuns, gtestsLeft int
}

func (r *Reader) readLog(in *bufio.Reader, t *tally) error {
	p := logParser{Reader: r, tally: t, gtests: map[string]*logTest{}, ctests: map[string]*logTest{}}
	t.Log = true
	err := eachLine(in, func(text string, number int) error {
		p.read(text, number)
		if len(p.gtests)+len(p.ctests) > maxRunning {
			return errTooManyOpen
		}
		return t.err
	})
	p.endSection()
	p.abandonGtests()
	for _, number := range slices.Sorted(maps.Keys(p.ctests)) {
		t.incomplete("the log ends before the test %s does", p.ctests[number].name)
		p.outside.adopt(&p.ctests[number].output)
	}
	if p.gtestRuns > 0 && p.gtestsLeft > 0 {
		t.incomplete("gtest stopped before %d of its tests", p.gtestsLeft)
	}
	if p.ctestLeft != "" {
		t.incomplete("ctest stopped after test %s", p.ctestLeft)
	}
	p.outside.adopt(&p.loose)
	if t.Failed+t.Errored == 0 {
		t.Finding = p.outside.finding()
	} else if p.outside.rank >= rankError {
		t.outside = p.outside.finding()
	}
	return err
}

func (p *logParser) read(line string, number int) {
	text, source := withoutPrefixes(line)
	if p.readConfigured(line, text, number) || p.readGtest(text, source, number) || p.readCtest(text, number) || p.readSCRAM(text, number) {
		return
	}
	p.look(p.outputOf(cmp.Or(p.gtests[source], p.around(source))), text, number)
}

// around is the ctest or SCRAM test that lines of a source belong to, or nil.
func (p *logParser) around(source string) *logTest { return cmp.Or(p.ctests[source], p.section) }

func (p *logParser) outputOf(test *logTest) *finder {
	if test == nil {
		return &p.loose
	}
	return &test.output
}

// verdict counts a test. Its output gives the headline if it has at least that rank.
func (p *logParser) verdict(test *logTest, least rank) {
	var finding Finding
	if test.status.bad() {
		finding = test.output.findingOr(least, test.naming, test.line)
	}
	p.add(test.name, test.status, finding)
	p.outside.adopt(&p.loose)
	p.loose, p.lastStatus = finder{}, test.status
}

func (p *logParser) readConfigured(line, text string, number int) bool {
	for _, pattern := range p.verdicts {
		match := pattern.FindStringSubmatch(text)
		if match == nil && line != text {
			match = pattern.FindStringSubmatch(line)
		}
		if match == nil {
			continue
		}
		test := logTest{name: match[pattern.SubexpIndex("test")], naming: text, line: number, status: pattern.status}
		// Lines between two failures may belong to either.
		if !p.lastStatus.bad() {
			test.output = p.loose
		}
		p.look(&test.output, text, number)
		p.verdict(&test, rankCause)
		return true
	}
	return false
}

// gtestMarker finds a marker even after output that lacks its newline.
func gtestMarker(text string) (marker, rest string) {
	const width = len("[ RUN      ] ")
	for {
		start := strings.Index(text, "[ ")
		if start < 0 || len(text) < start+width {
			return "", ""
		}
		switch marker := text[start : start+width]; marker {
		case "[ RUN      ] ", "[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] ", "[  PASSED  ] ":
			return strings.Trim(marker, "[ ]"), strings.TrimSpace(text[start+width:])
		}
		text = text[start+1:]
	}
}

func (p *logParser) readGtest(text, source string, number int) bool {
	marker, rest := gtestMarker(text)
	if marker == "" {
		p.countGtestRun(text, source)
		// This line only announces the exception on the next.
		return text == "unknown file: Failure"
	}
	name, _, _ := strings.Cut(rest, " ")
	name = strings.TrimSuffix(name, ",")
	test := p.gtests[source]
	switch {
	case marker == "RUN":
		p.endGtest(source, Errored)
		p.gtests[source] = &logTest{name: name, naming: text, line: number}
		return true
	case test != nil && test.name == name:
	case gtestTimed.MatchString(rest):
		// With --gtest_brief nothing marks the start. Without a time, this is the closing list.
		p.endGtest(source, Errored)
		output := p.outputOf(p.around(source))
		test = &logTest{name: name, output: *output}
		p.gtests[source], *output = test, finder{}
	default:
		return true
	}
	test.naming, test.line = text, number
	switch marker {
	case "OK":
		p.endGtest(source, Passed)
	case "SKIPPED":
		p.endGtest(source, Skipped)
	default:
		p.endGtest(source, Failed)
	}
	return true
}

// countGtestRun notes a program's first and last line. Under ctest or SCRAM, their verdict says how it ended.
func (p *logParser) countGtestRun(text, source string) {
	rest, found := strings.CutPrefix(text, "[==========] ")
	if !found || p.around(source) != nil {
		return
	}
	if match := gtestStart.FindStringSubmatch(rest); match != nil {
		announced, _ := strconv.Atoi(match[1]) // a few digits
		p.gtestRuns, p.gtestsLeft = p.gtestRuns+1, p.gtestsLeft+announced
	} else {
		p.gtestRuns = max(p.gtestRuns-1, 0)
	}
}

func (p *logParser) endGtest(source string, status Status) {
	test := p.gtests[source]
	if test == nil {
		return
	}
	delete(p.gtests, source)
	test.status = status
	if outer := p.around(source); outer != nil {
		if status.bad() {
			outer.output.adopt(&test.output)
		}
		// Where ctest runs each gtest test by itself, the two are one.
		if outer.name == test.name {
			return
		}
	} else if p.gtestsLeft = max(p.gtestsLeft-1, 0); status == Errored {
		p.gtestRuns = max(p.gtestRuns-1, 0)
	}
	p.verdict(test, rankVague)
}

// abandonGtests counts the tests whose program died.
func (p *logParser) abandonGtests() {
	if len(p.gtests) == 0 {
		return
	}
	for _, source := range slices.Sorted(maps.Keys(p.gtests)) {
		p.endGtest(source, Errored)
	}
}

func (p *logParser) readCtest(text string, number int) bool {
	trimmed := strings.TrimLeft(text, " ")
	if strings.HasPrefix(trimmed, "Start ") {
		match := ctestStart.FindStringSubmatch(text)
		if match != nil {
			p.endCtestOutput()
			p.ctests[match[1]] = &logTest{name: match[2]}
		}
		return match != nil
	}
	if strings.HasPrefix(trimmed[leading(trimmed, digits):], "% tests passed") {
		p.endCtestOutput()
		return true
	}
	if !strings.Contains(text, " #") || !strings.Contains(text, "Test ") {
		return false
	}
	match := ctestResult.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	p.endCtestOutput()
	done, total, id, result := match[1], match[2], match[3], match[5]
	if p.ctestLeft = ""; done != total {
		p.ctestLeft = done + " of " + total
	}
	p.endGtest(id, Errored)
	test := cmp.Or(p.ctests[id], &logTest{name: match[4]})
	delete(p.ctests, id)
	test.naming, test.line, test.status = text, number, ctestStatus(result)
	if test.status.bad() {
		p.endSection()
		p.section = test
	} else {
		p.verdict(test, rankError)
	}
	return true
}

func ctestStatus(result string) Status {
	switch {
	case result == "Passed":
		return Passed
	case strings.Contains(result, "Skipped"), strings.Contains(result, "Disabled"):
		return Skipped
	case strings.Contains(result, "Not Run"):
		return Errored
	}
	return Failed
}

func (p *logParser) endCtestOutput() {
	if p.section != nil && p.section.status != "" {
		p.endSection()
	}
}

// endSection counts the open section. One that got no verdict was cut short.
func (p *logParser) endSection() {
	test := p.section
	if test == nil {
		return
	}
	p.endGtest("", Errored)
	p.section, test.status = nil, cmp.Or(test.status, Errored)
	p.verdict(test, rankError)
}

func (p *logParser) readSCRAM(text string, number int) bool {
	if rest, ok := strings.CutPrefix(text, `===== Test "`); ok {
		p.endSection()
		name, _, _ := strings.Cut(rest, `"`)
		p.section = &logTest{name: name, naming: text, line: number}
		return true
	}
	if !hasAnyPrefix(text, "---> test ", "Pass ", "Fail ", "Skip ") {
		return false
	}
	var name, word string
	if match := scramResult.FindStringSubmatch(text); match != nil {
		name, word = match[1], match[2]
	} else if match := scramBrief.FindStringSubmatch(text); match != nil {
		name, word = match[2], match[1]
	} else {
		return false
	}
	if p.section == nil || p.section.name != name {
		p.endSection()
		p.section = &logTest{name: name}
	}
	p.section.naming, p.section.line = text, number
	switch word {
	case "succeeded", "Pass":
		p.section.status = Passed
	case "skipped", "Skip":
		p.section.status = Skipped
	default:
		p.section.status = Failed
	}
	p.endSection()
	return true
}
