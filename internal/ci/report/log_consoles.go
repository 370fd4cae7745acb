package report

import (
	"encoding/json"
	"math/bits"
	"slices"
	"strings"
)

// consoleState is what one source has said as one console.
type consoleState struct {
	*logParser
	console *console
	source  string
	// open have begun and not ended. next takes the lines outside them.
	open, failed []*consoleRun
	next         *consoleRun
	// endedEarly is the last run, if its closing line did not add up to its size. A test may have printed that line.
	endedEarly *consoleRun
	// failedAt is the line that ended the last failed run.
	failedAt int
	// listensSince is the line on which it last asked for the lines that follow.
	listensSince int
	// notOwn is set by a line's meaning that finds it to be another program's after all.
	notOwn bool
	// goTests has the line on which each open test began.
	goTests map[string]int
}

func (p *logParser) stateOf(c *console, source string) *consoleState {
	states := p.source(source).consoles
	if states[c] == nil {
		states[c] = &consoleState{logParser: p, console: c, source: source, goTests: map[string]int{}}
	}
	return states[c]
}

func (s *consoleState) current() *consoleRun {
	if len(s.open) > 0 {
		return s.open[len(s.open)-1]
	}
	if s.next == nil {
		s.next = s.newRun()
	}
	return s.next
}

// listen asks for the source's lines, ahead of the consoles whose tests have printed this one.
func (s *consoleState) listen() {
	s.stopListening()
	s.listeners[s.source], s.listensSince, s.lastMarker = append(s.listeners[s.source], s), s.number, s.number
}

func (s *consoleState) stopListening() {
	if others := slices.DeleteFunc(s.listeners[s.source], func(other *consoleState) bool { return other == s }); len(others) > 0 {
		s.listeners[s.source] = others
	} else {
		delete(s.listeners, s.source)
	}
}

func isGoEvent(text string) bool {
	return strings.HasPrefix(text, `{"`) && strings.Contains(text, `"Action":`)
}

func (p *logParser) readGoEvent(text, source string) {
	var event goTestEvent
	if strings.Contains(text, `"Action":"output"`) || json.Unmarshal([]byte(text), &event) != nil {
		return
	}
	meanings := map[string]func(*consoleState, consoleEvent){"pass": goTestPassed, "fail": goTestFailed}
	if event.Test == "" {
		meanings = map[string]func(*consoleState, consoleEvent){"pass": runPassed, "fail": goRunFailed}
	}
	// The events of packages interleave, so each is a source.
	if meaning, ok := meanings[event.Action]; ok {
		meaning(p.stateOf(goConsole, innerSource(source, event.Package)), consoleEvent{text: text, suite: event.Package, test: event.Test})
		p.lastMarker = p.number
	}
}

// readConsoles tells whether the line is a runner's own, and so no output of a test or of the job.
func (p *logParser) readConsoles(text, source string) (own bool) {
	if text == "" {
		return false
	}
	var quoting *consoleState
	if listeners := p.listeners[source]; len(listeners) > 0 {
		quoting = listeners[len(listeners)-1]
	}
	for set := consolesByKey.candidates(text); set != 0; set &= set - 1 {
		c := consoles[bits.TrailingZeros32(set)]
		if line, e := c.match(text); line != nil {
			s := p.stateOf(c, source)
			s.notOwn = !c.counted()
			line.meaning(s, e)
			if own, p.lastMarker = own || !s.notOwn, p.number; quoting != nil && quoting.console == c {
				quoting = nil
			}
		}
	}
	// A failure's text may look like another runner's line.
	if test := p.gtests[source]; test != nil && test.output.causes.stated {
		return false
	}
	if own && quoting != nil && quoting.current().section != nil && quoting.current().section.output.causes.stated {
		quoting.state(text)
	}
	return own
}

// offerToConsoles tells whether a console that listens has taken a line.
func (p *logParser) offerToConsoles(text, source string) bool {
	for ; len(p.listeners) > 0; source = parentSource(source) {
		gtest := p.gtests[source]
		// One may stop listening as it reads.
		for i := len(p.listeners[source]) - 1; i >= 0; i = min(i, len(p.listeners[source])) - 1 {
			s := p.listeners[source][i]
			if gtest != nil && gtest.began > s.listensSince {
				return false
			}
			if s.console.read(s, text) {
				return true
			}
		}
		if source == "" || gtest != nil || p.ctests[source] != nil {
			break
		}
	}
	return false
}

// interruptConsoles ends the runs that began after a line, in the sources that are inside.
func (p *logParser) interruptConsoles(line int, inside func(source string) bool) {
	var cut []*consoleRun
	for run := range p.runs {
		if run.began > line && inside(run.state.source) {
			cut = append(cut, run)
		}
	}
	slices.SortFunc(cut, func(a, b *consoleRun) int {
		if a.began != b.began {
			return a.began - b.began
		}
		return strings.Compare(a.state.console.name, b.state.console.name)
	})
	for _, run := range cut {
		run.state.interruptRun(run)
	}
}
