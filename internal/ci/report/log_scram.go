package report

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	scramResult   = regexp.MustCompile(`^---> test (\S+) (succeeded|had ERRORS|skipped)`)
	scramBrief    = regexp.MustCompile(`^(Pass|Fail|Skip) +\d+s \.\.\. (\S+)`)
	scramStatuses = map[string]Status{
		"succeeded": Passed, "had ERRORS": Failed, "skipped": Skipped,
		"Pass": Passed, "Fail": Failed, "Skip": Skipped,
	}
)

func (p *logParser) scramTest(name, source string) *logTest {
	return &logTest{name: name, runsProgram: true, source: source, identity: identityOf("scram", source, p.source(source).scramPackage, name)}
}

func (p *logParser) readSCRAM(text, source string) bool {
	if name, ok := strings.CutPrefix(text, ">> Entering Package "); ok {
		p.source(source).scramPackage = name
		return false
	}
	if rest, ok := strings.CutPrefix(text, `===== Test "`); ok {
		p.endSection()
		name, _, _ := strings.Cut(rest, `"`)
		p.section = p.scramTest(name, source)
		p.section.naming, p.section.line, p.section.began = text, p.number, p.number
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
	if p.section == nil || p.section.name != name || p.section.status != "" {
		p.endSection()
		test := p.scramTest(name, source)
		p.section = cmp.Or(p.resume(test.identity), test)
	}
	p.section.naming, p.section.line, p.section.status = text, p.number, scramStatuses[word]
	p.endSection()
	return true
}
