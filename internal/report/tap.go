package report

import (
	"bufio"
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	tapPlan      = regexp.MustCompile(`^1\.\.(\d{1,9})\s*(#.*)?$`)
	tapDirective = regexp.MustCompile(`(?i)(^|\s)#\s*(skip\S*|todo\b|time=)`)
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

// tapFailure is a "not ok" line with the diagnostics that follow it.
type tapFailure struct {
	name, text string
	line       int
	output     finder
	// message is the YAML block's. Where its key stands alone, the value is on the next line.
	message     Finding
	wantMessage bool
	// subtest is the first of its subtests that failed.
	subtest *tapFailure
}

type tapParser struct {
	*Reader
	*tally
	planned, highest int
	hasPlan, bailed  bool
	// failure is the last top-level point, if it failed, and subtest the first failed subtest since.
	failure, subtest *tapFailure
	// diagnosed gets the diagnostics that come now. It may be nil.
	diagnosed *tapFailure
	// yamlIndent is that of the open YAML block, or 0.
	yamlIndent int
}

func (r *Reader) readTAP(in *bufio.Reader, t *tally) error {
	p := tapParser{Reader: r, tally: t}
	err := eachLine(in, func(text string, number int) error {
		if !p.bailed {
			p.read(strings.TrimRight(text, " \t"), number)
		}
		return t.err
	})
	p.finishFailure()
	switch {
	case !p.hasPlan:
		t.incomplete("the TAP has no plan, so the run may have been cut short")
	case p.planned != t.Tests():
		t.incomplete("%d tests were planned, and %d ran", p.planned, t.Tests())
	case p.highest > p.planned:
		t.incomplete("test %d is outside the plan of %d", p.highest, p.planned)
	}
	return err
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
		p.readPoint(point, text, number, indent > 0)
		return
	}
	switch {
	case trimmed == "---" && indent > 0:
		p.yamlIndent = indent
	case strings.HasPrefix(trimmed, "Bail out!"):
		p.bailed = true
		p.incomplete("line %d: %s", number, trimmed)
	case tapPlan.MatchString(text):
		// Plans add up, for the output of several programs in one file.
		planned, _ := strconv.Atoi(tapPlan.FindStringSubmatch(text)[1]) // The pattern admits only numbers.
		p.planned, p.hasPlan, p.diagnosed = p.planned+planned, true, nil
	case hasAnyPrefix(trimmed, "# Subtest", "# Looks like"):
		p.diagnosed = nil
	case p.diagnosed != nil:
		p.look(&p.diagnosed.output, text, number)
	}
}

func (p *tapParser) readPoint(point tapPoint, text string, number int, nested bool) {
	p.diagnosed = nil
	if nested {
		if point.status == Failed && p.subtest == nil {
			p.subtest = &tapFailure{text: text, line: number}
			p.diagnosed = p.subtest
		}
		return
	}
	p.finishFailure()
	p.highest = max(p.highest, point.number)
	name := point.description
	if name == "" {
		name = "test " + strconv.Itoa(cmp.Or(point.number, p.Tests()+1))
	}
	if point.status == Failed {
		p.failure = &tapFailure{name: name, text: text, line: number, subtest: p.subtest}
		p.diagnosed = p.failure
	} else {
		p.add(name, point.status, Finding{})
	}
	p.subtest = nil
}

// readYAML goes by lines, because harnesses write much there that is not YAML.
func (p *tapParser) readYAML(text string, number int) {
	f := p.diagnosed
	if f == nil {
		return
	}
	value := strings.TrimSpace(text)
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

func (p *tapParser) finishFailure() {
	if f := p.failure; f != nil {
		p.failure = nil
		p.add(f.name, Failed, f.finding())
	}
}

func (f *tapFailure) finding() Finding {
	switch {
	case f.output.rank >= rankCause:
		return f.output.finding()
	case f.subtest != nil:
		return f.subtest.finding()
	case !saysNothing(f.message.Headline):
		return f.message
	}
	return f.output.findingOr(rankVague, f.text, f.line)
}
