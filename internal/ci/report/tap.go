package report

import (
	"bufio"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var tapFormat = format{
	name: "TAP",
	start: regexp.MustCompile(`\A(\s*#.*\n)*\s*(1\.\.\d+\s*(#.*)?|(not )?ok( [^\s].*)?\s*|Bail out!.*)(\n|\z)|` +
		`(?m:^(TAP version \d+\s*$|(not )?ok 1(\s|$)))`),
	read: (*Reader).readTAP,
}

var (
	tapPlan      = regexp.MustCompile(`^1\.\.(\d{1,9})\s*(#.*)?$`)
	tapDirective = regexp.MustCompile(`(?i)(^|\s)#\s*(skip\S*|todo\b|time=)`)
	// tapOfTheRun is a diagnostic that tells of the run and not of the failure: a count, a time, a line's number or source.
	tapOfTheRun = regexp.MustCompile(`^((#\s*)?((tests|suites|pass|fail|skip|skipped|todo|cancelled|duration_ms) +[\d.]+$|time=|[Ff]ailed \d+ (of \d+ )?tests?|\{ total: )|` +
		`(duration\w*|elapsed\w*|time|timestamp|datetime|line|lineNumber|column|columnNumber|source):|error: '?\d+ subtests? failed)`)
	tapUnescaper = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// tapPoint is an "ok" or "not ok" line.
type tapPoint struct {
	number      int
	description string
	status      Status
}

func parseTAPPoint(line string) (point tapPoint, ok bool) {
	rest, failed := strings.CutPrefix(line, "not ")
	rest, ok = strings.CutPrefix(rest, "ok")
	if !ok || rest != "" && rest[0] != ' ' && rest[0] != '\t' {
		return point, false
	}
	rest = strings.TrimSpace(rest)
	n := leading(rest, digits)
	if number, err := strconv.Atoi(rest[:n]); err == nil && (n == len(rest) || rest[n] == ' ' || rest[n] == '\t') {
		point.number, rest = number, strings.TrimSpace(rest[n:])
	}
	point.status = Passed
	if failed {
		point.status = Failed
	}
	if strings.Contains(rest, "#") {
		if match := tapDirective.FindStringSubmatchIndex(rest); match != nil {
			if !strings.EqualFold(rest[match[4]:match[5]], "time=") {
				point.status = Skipped
			}
			rest = rest[:match[0]]
		}
	}
	point.description = tapUnescaper.Replace(strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(rest, " {"), "-")))
	return point, true
}

// tapFailure is a point that failed, or may yet by a subtest, with the diagnostics that follow it.
type tapFailure struct {
	name, text   string
	status       Status
	line, indent int
	output       finder
	// message is the YAML block's. Where its key stands alone, the value is on the next line.
	message     Finding
	wantMessage bool
	// hasYAML says that its YAML block has begun. The comments after that are titles and totals.
	hasYAML bool
	// subtests are those that failed.
	subtests []*tapFailure
}

// maxTAPSubtests bounds the failed subtests that are kept apart. The last gathers the causes of the rest.
const maxTAPSubtests = 100

type tapParser struct {
	*Reader
	*tally
	plans, planned, highest int
	bailed                  bool
	// numbers counts the points that have each number, and repeated is the number that most have.
	numbers  map[int]int
	repeated int
	// passedAgain counts the points that passed under a number that was taken.
	passedAgain int
	// last is the last top-level point, and subtests are those that failed since.
	last     *tapFailure
	subtests []*tapFailure
	// braced says that the last point's subtests follow it, up to a "}". Points indented beyond excused are in a TODO or SKIP.
	braced  bool
	excused int
	// diagnosed gets the diagnostics that come now. It may be nil.
	diagnosed *tapFailure
	// yamlIndent is that of the open YAML block, or 0, and ignoredIndent that of a key in it whose value is no cause.
	yamlIndent, ignoredIndent int
}

func (r *Reader) readTAP(in *bufio.Reader, t *tally) error {
	p := tapParser{Reader: r, tally: t, numbers: map[int]int{}}
	err := eachLine(in, func(text string, number int) error {
		if !p.bailed {
			p.read(strings.TrimRight(text, " \t"), number)
		}
		return t.err
	})
	if p.braced {
		t.incomplete("the TAP ends inside the subtests of %s", p.last.name)
	}
	p.finishPoint()
	switch {
	case p.plans == 0:
		t.incomplete("the TAP has no plan, so the run may have been cut short")
	case len(p.subtests) > 0 && p.planned == t.Tests():
		t.incomplete("line %d: a subtest failed after the last test", p.subtests[0].line)
	case p.planned != t.Tests():
		t.incomplete("%d tests were planned, and %d ran", p.planned, t.Tests())
	case p.highest > p.planned:
		t.incomplete("test %d is outside the plan of %d", p.highest, p.planned)
	case p.numbers[p.repeated] > p.plans:
		t.incomplete("test %d is there %d times, so another of the plan is missing", p.repeated, p.numbers[p.repeated])
		p.addMissing()
	}
	return err
}

// addMissing counts a planned test that never ran as an error, in the place of a pass that was given twice.
func (p *tapParser) addMissing() {
	for number := 1; p.plans == 1 && number <= p.planned && p.passedAgain > 0; number++ {
		if p.numbers[number] == 0 {
			p.passedAgain--
			p.addUnnamed(-1, 0)
			p.add("test "+strconv.Itoa(number), Errored, Finding{Headline: "the test was planned, and has no result", NamedOnly: true})
		}
	}
}

func (p *tapParser) read(text string, number int) {
	indent := leading(text, " \t")
	trimmed := text[indent:]
	if p.yamlIndent > 0 && (indent >= p.yamlIndent || trimmed == "") {
		if trimmed == "..." && indent == p.yamlIndent {
			p.yamlIndent = 0
		} else {
			p.readYAML(text, number)
		}
		return
	}
	p.yamlIndent = 0
	if point, ok := parseTAPPoint(trimmed); ok {
		p.readPoint(point, text, number, indent)
		return
	}
	switch {
	case trimmed == "---" && indent > 0:
		p.yamlIndent, p.ignoredIndent = indent, 0
	case text == "}" && p.braced:
		p.finishPoint()
	case trimmed == "}" && indent == p.excused:
		p.excused = 0
	case strings.HasPrefix(trimmed, "Bail out!"):
		p.bailed = true
		p.incomplete("line %d: %s", number, trimmed)
	case tapPlan.MatchString(text):
		p.finishPoint()
		// Plans add up, for the output of several programs in one file.
		planned, _ := strconv.Atoi(tapPlan.FindStringSubmatch(text)[1]) // The pattern admits only numbers.
		p.planned, p.plans, p.diagnosed = p.planned+planned, p.plans+1, nil
	case hasAnyPrefix(trimmed, "# Subtest", "# Looks like"):
		p.diagnosed = nil
	case p.diagnosed != nil && !tapOfTheRun.MatchString(trimmed):
		p.diagnosed.output.causes.stated = !p.diagnosed.hasYAML && strings.HasPrefix(trimmed, "#")
		p.look(&p.diagnosed.output, text, number)
	}
}

func (p *tapParser) readPoint(point tapPoint, text string, number, indent int) {
	p.diagnosed = nil
	if indent > 0 {
		p.readSubtest(point, text, number, indent)
		return
	}
	p.finishPoint()
	p.highest = max(p.highest, point.number)
	if point.number > 0 {
		if p.numbers[point.number]++; p.numbers[point.number] > p.numbers[p.repeated] {
			p.repeated = point.number
		}
		if p.numbers[point.number] > 1 && point.status == Passed {
			p.passedAgain++
		}
	}
	name := point.description
	if name == "" {
		name = "test " + strconv.Itoa(cmp.Or(point.number, p.Tests()+1))
	}
	p.last = &tapFailure{name: name, text: text, status: point.status, line: number, subtests: p.subtests}
	p.subtests, p.braced, p.excused = nil, strings.HasSuffix(text, " {"), 0
	if point.status == Failed {
		p.diagnosed = p.last
	}
}

func (p *tapParser) readSubtest(point tapPoint, text string, number, indent int) {
	switch {
	case p.excused > 0 && indent > p.excused:
	case point.status == Skipped && strings.HasSuffix(text, " {"):
		p.excused = indent
	case point.status == Skipped:
		p.subtests = slices.DeleteFunc(p.subtests, func(f *tapFailure) bool { return f.indent > indent })
	default:
		// Their parent has ended, so a later TODO at that depth is another's.
		for _, f := range p.subtests {
			f.indent = min(f.indent, indent)
		}
		if point.status != Failed {
			return
		}
		if len(p.subtests) < maxTAPSubtests {
			p.subtests = append(p.subtests, &tapFailure{text: text, line: number, indent: indent})
		}
		p.diagnosed = p.subtests[len(p.subtests)-1]
		p.diagnosed.hasYAML = false
		p.diagnosed.output.causes.add("not ok - " + point.description)
	}
}

// readYAML goes by lines, because harnesses write much there that is not YAML.
func (p *tapParser) readYAML(text string, number int) {
	f := p.diagnosed
	if f == nil {
		return
	}
	value, indent := strings.TrimSpace(text), leading(text, " \t")
	if p.ignoredIndent > 0 && (indent > p.ignoredIndent || value == "") {
		return
	}
	if p.ignoredIndent, f.hasYAML, f.output.causes.stated = 0, true, true; tapOfTheRun.MatchString(value) {
		p.ignoredIndent = indent
		return
	}
	key, rest, _ := strings.Cut(value, ":")
	if f.message.Headline == "" && (key == "message" || key == "error") {
		value = strings.TrimSpace(rest)
		if f.wantMessage = true; strings.Trim(value, "|>+-") == "" {
			return
		}
		if n := len(value); n > 1 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
			value = value[1 : n-1]
		}
		text = value
	}
	if f.wantMessage && value != "" {
		f.message, f.wantMessage = plainFinding(value, number), false
	}
	p.look(&f.output, text, number)
}

// finishPoint counts the last top-level point. An "ok" does not outrank a subtest that failed.
func (p *tapParser) finishPoint() {
	f := p.last
	if f == nil {
		return
	}
	if p.braced {
		f.subtests, p.subtests = append(f.subtests, p.subtests...), nil
	}
	if p.last, p.braced = nil, false; f.status == Failed || f.status == Passed && len(f.subtests) > 0 {
		p.add(f.name, Failed, f.finding())
	} else {
		p.add(f.name, f.status, Finding{})
	}
}

func (f *tapFailure) finding() Finding {
	var causes causeSet
	causes.merge(f.output.causes.list())
	for _, subtest := range f.subtests {
		causes.merge(subtest.output.causes.list())
	}
	finding := f.headline()
	finding.Causes = causes.list()
	return finding
}

func (f *tapFailure) headline() Finding {
	switch {
	case f.output.rank >= rankCause:
		return f.output.finding()
	case len(f.subtests) > 0:
		return f.subtests[0].headline()
	case !saysNothing(f.message.Headline):
		return f.message
	}
	return f.output.findingOr(rankVague, f.text, f.line)
}
