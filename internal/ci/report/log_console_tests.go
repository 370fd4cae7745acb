package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// maxSaidLines is how many lines of a failure's message are kept to choose its headline from.
const maxSaidLines = 20

// consoleTest is a test of a counted console. A runner names a test in several places, and may
// print why it failed long after the verdict, so its finding is made only when it is counted.
type consoleTest struct {
	name string
	// naming is the line that names it.
	naming numberedLine
	output finder
	// message has the runner's own words for the failure, and cutShort says that it left some out.
	message  []numberedLine
	cutShort bool
	// firstLine begins the failure's own text. It is the headline if no line looks like an error.
	firstLine numberedLine
	// hasSection says that the runner has printed its failure in full.
	hasSection bool
	// inBacktrace says that its message has ended.
	inBacktrace bool
	// open says that it has begun and has no verdict.
	open bool
	// suspected is a failure that its output may only have seemed to show. It counts if the run fails or dies.
	suspected Status
	// inner are the failures that it printed, where its cases are tests of their own.
	inner        []*heldCase
	innerFinding Finding
	held         *heldCase
}

type numberedLine struct {
	text   string
	number int
}

func (s *consoleState) here(text string) numberedLine {
	return numberedLine{strings.Clone(safetext.Cut(text, 2*maxHeadlineBytes)), s.number}
}

// test returns the current run's test of a name, which the line names if it is new.
func (s *consoleState) test(name, line string) *consoleTest {
	run := s.current()
	if t := run.tests[name]; t != nil && (t.held == nil || t.held.stands()) {
		return t
	}
	t := &consoleTest{name: name, naming: s.here(line)}
	if run.tests == nil {
		run.tests = map[string]*consoleTest{}
	}
	// Beyond this, each mention is a test, and they are merged by their name.
	if len(run.tests) < 2*maxHeldFailures {
		run.tests[name] = t
	}
	return t
}

// enter gives the lines that follow to a test.
func (s *consoleState) enter(t *consoleTest, part consolePart) {
	s.current().section, s.current().part = t, part
	s.listen()
}

// begin opens a test of a runner that runs one at a time, so the one before has ended.
func (s *consoleState) begin(name, line string) *consoleTest {
	run := s.current()
	if last := run.section; last != nil && last.open {
		if last.open = false; last.held == nil && last.suspected == "" {
			s.drop(run, last)
		}
	}
	t := s.test(name, line)
	t.open = true
	s.enter(t, inProgress)
	return t
}

// drop forgets a test that has no verdict. What it printed may be another's, so it stays in sight.
func (s *consoleState) drop(run *consoleRun, t *consoleTest) {
	if run.tests[t.name] == t {
		delete(run.tests, t.name)
	}
	s.outputOf(s.around(s.source)).adopt(&t.output)
}

// leave ends a test's lines.
func (s *consoleState) leave(t *consoleTest) {
	if t.open = false; s.current().section == t {
		s.current().section = nil
	}
}

// identity is that of a test's tries, where no run but only its name can show a retry.
func (s *consoleState) identity(name string) string {
	if s.console.ends || s.console.neverRetried {
		return ""
	}
	return identityOf(s.console.name, s.source, s.scopeOf(s.source), name)
}

// count counts a test that has passed or was skipped, and forgets what it printed.
func (s *consoleState) count(name string, status Status) {
	run := s.current()
	if t := run.tests[name]; t != nil {
		if s.leave(t); t.held == nil {
			delete(run.tests, name)
		}
	}
	run.counted.count(status)
	if status == Passed && s.console.ends {
		run.notePass(name)
	} else if status == Passed {
		s.held.retried(s.identity(name), s.number)
	}
	if outer := s.around(s.source); s.configured || outer != nil && outer.name == name {
		return
	}
	if s.identity(name) != "" {
		var counts Counts
		counts.count(status)
		s.countOnce(s.source, s.identity(name), counts)
	}
	// Held, a long run's passes would push out the line that stands for the run, and so fail it.
	s.addCase(s.place(&heldCase{Case: Case{Test: name, Status: status}, source: s.source}).Case)
}

// repeatsFailure is a line that only sums up failures. It is output only where nothing else has shown one.
func repeatsFailure(s *consoleState, _ consoleEvent) { s.notOwn = !s.hasFailed }

// fail counts a test as failed or errored, once however often it is named.
func (s *consoleState) fail(t *consoleTest, status Status) { s.failIn(s.current(), t, status) }

func (s *consoleState) failIn(run *consoleRun, t *consoleTest, status Status) {
	if t.open = false; t.held != nil {
		return
	}
	joins := s.console.joins
	t.held = &heldCase{Case: Case{Test: t.name, Status: status}, source: s.source, from: s.number, identity: s.identity(t.name), inner: t.inner}
	t.held.find = func() Finding { return s.findingOf(t, joins) }
	s.hold(t.held)
	if run.noteFailure(t.name, t.held); len(run.named) < maxHeldFailures {
		run.named = append(run.named, t.held)
	}
	s.lastMarker = s.number
}

// excuse withdraws the failure of a test that was expected to fail.
func (s *consoleState) excuse(t *consoleTest) {
	if run := s.current(); t.held != nil {
		withdraw(t.held)
		run.failures = slices.DeleteFunc(run.failures, func(c *heldCase) bool { return c == t.held })
		if i := slices.Index(run.named, t.held); i >= 0 {
			run.named, run.failed = slices.Delete(run.named, i, i+1), slices.Delete(run.failed, i, i+1)
		}
	}
}

// endTests counts what a run's end shows to have failed. If it died, that is its open tests.
func (s *consoleState) endTests(run *consoleRun, died bool) {
	for _, t := range slices.SortedFunc(maps.Values(run.tests), func(a, b *consoleTest) int {
		return cmp.Or(a.naming.number-b.naming.number, strings.Compare(a.name, b.name))
	}) {
		switch {
		case t.held != nil:
			// A runner that has no first line to stand for its run shows by nothing else that it died.
			if died && s.console.ends && run.unfinished == nil && t == run.section {
				s.outputOf(s.around(s.source)).causes.add(neverEnded)
			}
		case died && t.suspected != "":
			s.failIn(run, t, t.suspected)
		case died && t.open && t.name != "":
			t.output.causes.add(neverEnded)
			s.failIn(run, t, Errored)
			t.held.unfinished, t.held.from = true, t.naming.number
		default:
			s.drop(run, t)
		}
	}
}

// print takes a line that the section's test has printed, state one of the failure's own text,
// and say one of its message. Each tells whether there is a section.
func (s *consoleState) print(text string) bool { return s.feed(text, false) }
func (s *consoleState) state(text string) bool { return s.feed(text, true) }

func (s *consoleState) say(text string) bool {
	if t := s.current().section; t != nil && len(t.message) < maxSaidLines && strings.TrimSpace(text) != "" {
		t.message = append(t.message, s.here(text))
	}
	return s.state(text)
}

func (s *consoleState) feed(text string, stated bool) bool {
	t := s.current().section
	if t != nil {
		t.output.causes.stated = stated
		s.lookFrom(s.lineSource, &t.output, text, s.number)
	}
	return t != nil
}

// startMessage fails the section's test with a line that begins a message. The first gives the headline.
func (s *consoleState) startMessage(text string, status Status) {
	run := s.current()
	s.fail(run.section, status)
	if run.part = inMessage; len(run.section.message) == 0 {
		s.say(text)
	} else {
		s.state(text)
	}
}

// continueMessage takes the lines of a message, which ends before a line that follows an empty one and is not indented.
func (s *consoleState) continueMessage(text string) bool {
	switch run := s.current(); {
	case run.section == nil || run.part != inMessage && run.part != afterMessage:
		return false
	case text == "":
		run.part = afterMessage
		return s.state(text)
	case run.part == afterMessage && text[0] != ' ':
		run.part, run.section.output.causes.stated = inSections, false
		return false
	default:
		run.part = inMessage
		if said := run.section.message; len(said) > 0 && said[len(said)-1].number == s.number-1 {
			return s.say(text)
		}
		return s.state(text)
	}
}

// findingOf takes the headline from the runner's message, since a source listing or captured output may only look like an error.
func (r *Reader) findingOf(t *consoleTest, joins bool) Finding {
	finding := t.output.findingOr(rankVague, t.naming.text, t.naming.number)
	if finding.NamedOnly && t.firstLine.text != "" {
		finding = plainFinding(t.firstLine.text, t.firstLine.number).with(finding.Causes)
	}
	if len(t.message) == 0 || t.output.rank == rankConfigured {
		return withInner(finding, t.output.rank, t.innerFinding)
	}
	var said finder
	var lines, words []string
	for _, line := range t.message {
		r.look(&said, line.text, line.number)
		lines, words = append(lines, line.text), append(words, strings.TrimSpace(strings.TrimPrefix(line.text, "E ")))
	}
	chosen := said.finding()
	if joins {
		chosen.Headline, chosen.Line = asHeadline(strings.Join(words[:min(len(words), 1+maxJoinedLines)], " ")), t.message[0].number
	} else if said.rank < rankError {
		chosen.Headline, chosen.Line = asHeadline(words[0]), t.message[0].number
	}
	if finding.NamedOnly || finding.Line != chosen.Line {
		finding.Excerpt = safetext.Cut(termtext.Plain(strings.Join(lines, "\n")), MaxExcerptBytes)
	}
	finding.Headline, finding.Line, finding.NamedOnly = chosen.Headline, chosen.Line, t.cutShort
	return finding
}
