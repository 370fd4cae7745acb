package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

var goTestFormat = format{
	name:  "`go test -json`",
	start: regexp.MustCompile(`(?m)^\s*\{.*"Action":\s*"(start|run|output|build-output|pass|fail|skip)"`),
	read:  (*Reader).readGoTest,
}

// goTestEvent is a line of `go test -json`.
type goTestEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
}

// goOutput is what one test, package or build has printed.
type goOutput struct {
	finder
	// logged is the line of t.Log or t.Error that is likeliest to be the failure.
	logged     string
	loggedLine int
	// compares says that it has the words of an assertion, and continues that more lines of it may come.
	compares, continues bool
	// inMessage says that the last line was part of a t.Log or t.Error.
	inMessage bool
	// subtest is the finding of the first subtest that failed. The finder has the causes of them all.
	subtest Finding
}

type goPackage struct {
	goOutput
	// running has nil for a test that has printed nothing.
	running map[string]*goOutput
	failed  bool
}

type goParser struct {
	*Reader
	*tally
	packages map[string]*goPackage
	builds   map[string]*goOutput
	// stray are the lines that are not events, as older compilers print.
	stray   finder
	running int
}

// goContinuation indents the further lines of a message.
const goContinuation = "        "

var goStatuses = map[string]Status{"pass": Passed, "skip": Skipped, "fail": Failed}

var goLogLine = regexp.MustCompile(`^\S+\.go:\d+: `)

func (r *Reader) readGoTest(in *bufio.Reader, t *tally) error {
	p := goParser{Reader: r, tally: t, packages: map[string]*goPackage{}, builds: map[string]*goOutput{}}
	err := eachLine(in, func(text string, number int) error {
		p.read(text, number)
		if p.running+len(p.packages)+len(p.builds) > maxRunning {
			return errTooManyOpen
		}
		return t.err
	})
	for _, name := range slices.Sorted(maps.Keys(p.packages)) {
		t.incomplete("the output ends before package %s does", name)
		p.abandon(name, p.packages[name])
	}
	if t.Failed+t.Errored == 0 && t.Incomplete != "" {
		t.Finding = p.stray.finding()
	}
	return err
}

func (p *goParser) read(text string, number int) {
	// Half of all events only repeat another in words, and decoding is most of the work.
	if _, output, found := strings.Cut(text, `"Output":"`); found && hasAnyPrefix(strings.TrimLeft(output, " "), "=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- PASS", "--- FAIL", "--- SKIP") {
		return
	}
	var event goTestEvent
	if json.Unmarshal([]byte(text), &event) != nil || event.Action == "" {
		if strings.HasPrefix(text, "FAIL\t") {
			p.incomplete("line %d: %s", number, text)
		}
		p.look(&p.stray, text, number)
		return
	}
	if strings.HasPrefix(event.Action, "build-") {
		if p.builds[event.ImportPath] == nil {
			p.builds[event.ImportPath] = new(goOutput)
		}
		p.print(p.builds[event.ImportPath], event.Output, number)
		return
	}
	pkg := p.packages[event.Package]
	if pkg == nil {
		pkg = &goPackage{running: map[string]*goOutput{}}
		p.packages[event.Package] = pkg
	}
	if event.Test == "" {
		p.packageEvent(pkg, event, number)
	} else {
		p.testEvent(pkg, event, number)
	}
}

func (p *goParser) packageEvent(pkg *goPackage, event goTestEvent, number int) {
	switch event.Action {
	case "output":
		p.print(&pkg.goOutput, event.Output, number)
	case "fail":
		// TestMain may panic after the last test.
		panicked := len(pkg.running) == 0 && pkg.rank >= rankCause
		if p.abandon(event.Package, pkg); !pkg.failed || panicked {
			if build := p.builds[event.FailedBuild]; build != nil {
				pkg.adopt(&build.finder)
			}
			if pkg.rank < rankError {
				pkg.adopt(&p.stray)
			}
			p.add(event.Package, Errored, pkg.finding())
		}
		fallthrough
	case "pass", "skip":
		p.running -= len(pkg.running)
		delete(p.packages, event.Package)
	}
}

func (p *goParser) testEvent(pkg *goPackage, event goTestEvent, number int) {
	output, running := pkg.running[event.Test]
	if event.Action == "run" && !running {
		pkg.running[event.Test] = nil
		p.running++
	} else if event.Action == "output" {
		p.print(cmp.Or(pkg.outputOf(event.Test), &pkg.goOutput), event.Output, number)
	}
	status, ends := goStatuses[event.Action]
	if !ends {
		return
	}
	if running {
		delete(pkg.running, event.Test)
		p.running--
	}
	var finding Finding
	if status == Failed {
		finding, pkg.failed = output.testFinding(), true
		if finding.Headline == "" {
			finding = new(finder).findingOr(rankVague, "--- FAIL: "+event.Test, number).with(finding.Causes)
		}
		if parent := pkg.parentOf(event.Test); parent != nil {
			parent.subtest = parent.subtest.or(finding)
			parent.causes.merge(finding.Causes)
		}
	}
	p.add(goTestName(event.Package, event.Test), status, finding)
}

func goTestName(pkg, test string) string { return strings.TrimPrefix(pkg+"."+test, ".") }

// outputOf is nil for a test that is not running.
func (pkg *goPackage) outputOf(test string) *goOutput {
	output, running := pkg.running[test]
	if running && output == nil {
		output = new(goOutput)
		pkg.running[test] = output
	}
	return output
}

// parentOf tries each slash, because a subtest's own name may have some.
func (pkg *goPackage) parentOf(test string) *goOutput {
	for range maxDepth {
		slash := strings.LastIndexByte(test, '/')
		if slash < 0 {
			break
		}
		test = test[:slash]
		if parent := pkg.outputOf(test); parent != nil {
			return parent
		}
	}
	return nil
}

// abandon counts the tests that never ended, as after a timeout or os.Exit.
func (p *goParser) abandon(name string, pkg *goPackage) {
	tests := slices.Sorted(maps.Keys(pkg.running))
	// The panic that ended them all is in the output of only one.
	for _, test := range tests {
		if output := pkg.running[test]; output != nil && output.rank >= rankCause {
			pkg.adopt(&output.finder)
		}
	}
	for _, test := range tests {
		finding, other := pkg.finding(), pkg.running[test].testFinding()
		if pkg.rank < rankCause && other.Headline != "" {
			finding, other = other, finding
		}
		p.add(goTestName(name, test), Errored, finding.with(other.Causes))
		pkg.failed = true
	}
}

func (p *goParser) print(o *goOutput, text string, number int) {
	for line := range strings.Lines(termtext.Strip(text)) {
		line = strings.TrimRight(line, "\r\n")
		if line == "FAIL" || strings.HasPrefix(line, "FAIL\t") {
			continue
		}
		// The events do not tell t.Error from t.Log: all are causes, and the headline is the first that compares, or else the last.
		trimmed := strings.TrimSpace(line)
		logs := goLogLine.MatchString(trimmed)
		o.inMessage = logs || o.inMessage && strings.HasPrefix(line, goContinuation)
		// Each message is a cause of its own.
		if o.causes.stated = o.inMessage; logs && len(o.causes.open) > 0 {
			o.causes.end(o.causes.open[0])
		}
		p.look(&o.finder, line, number)
		if logs && !o.compares {
			o.logged, o.loggedLine = safetext.Cut(trimmed, maxHeadlineBytes), number
			o.compares = strings.Contains(trimmed, "want") || strings.Contains(trimmed, "expected")
			o.continues = true
		} else if o.continues = o.continues && strings.HasPrefix(line, goContinuation); o.continues {
			o.logged = safetext.Cut(o.logged+"\n"+line, MaxExcerptBytes)
		}
	}
}

func (o *goOutput) testFinding() Finding {
	if o == nil {
		return Finding{}
	}
	finding := o.finding()
	causes := finding.Causes
	switch {
	case o.rank >= rankCause, o.rank == rankError && !o.compares:
	case o.subtest.Headline != "" && !o.compares:
		finding = o.subtest
	case o.logged != "":
		finding = plainFinding(o.logged, o.loggedLine)
	}
	finding.Causes = causes
	return finding
}
