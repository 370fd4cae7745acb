package report

import (
	"regexp"
	"strings"
)

// consoles are the test runners whose output is known, beside gtest, ctest, SCRAM and TAP.
var consoles = append([]*console{
	pytestConsole,
	unittestConsole,
	cargoConsole,
	litConsole,
	bazelConsole,
	catch2Console,
	doctestConsole,
	boostConsole,
	cppUnitConsole,
	acutestConsole,
}, uncountedConsoles...)

// console is what one test runner prints.
type console struct {
	name string
	// lines mean the same wherever they stand.
	lines []consoleLine
	// read is given the other lines while the console listens, and tells whether it took the line.
	// A console without it counts no tests, and only tells whether a run ended with a failure.
	read func(s *consoleState, text string) bool
	// totals reads a closing line.
	totals func(run *consoleRun, closing consoleEvent) Counts
	// ends says that its runs have a closing line, before which no pass counts as a retry.
	ends bool
	// neverRetried says that it does not tell what passed. Without either, a test's pass is a retry of its name.
	neverRetried bool
	// joins says that a failure's message is one sentence over several lines, and not lines to choose from.
	joins bool
	// byPackage says that a run which names no test is of a whole package, and lastFailed that
	// a script can ask for just the tests that failed.
	byPackage, lastFailed bool
}

func (c *console) counted() bool { return c.read != nil }

// consoleLine is tried only on lines that start with its key, or that hold it anywhere. A rare first byte makes that fast.
type consoleLine struct {
	meaning  func(*consoleState, consoleEvent)
	key      string
	anywhere bool
	pattern  *regexp.Regexp
}

func starts(meaning func(*consoleState, consoleEvent), key, pattern string) consoleLine {
	return consoleLine{meaning, key, false, regexp.MustCompile(pattern)}
}

func holds(meaning func(*consoleState, consoleEvent), key, pattern string) consoleLine {
	return consoleLine{meaning, key, true, regexp.MustCompile(pattern)}
}

// consoleIndex has a bit for each console that may know a line, so that most lines are shown to none.
type consoleIndex struct {
	byFirstByte [256]uint32
	// byKey is by a hash of the first three bytes of the keys that may be anywhere.
	byKey [1 << 14]uint32
}

var consolesByKey = indexConsoles()

func indexConsoles() *consoleIndex {
	var index consoleIndex
	for i, c := range consoles {
		for _, line := range c.lines {
			if line.anywhere {
				index.byKey[hashStart(line.key[0], line.key[1], line.key[2])] |= 1 << i
			} else {
				index.byFirstByte[line.key[0]] |= 1 << i
			}
		}
	}
	return &index
}

func (index *consoleIndex) candidates(text string) uint32 {
	set := index.byFirstByte[text[0]]
	for i := 2; i < len(text); i++ {
		set |= index.byKey[hashStart(text[i-2], text[i-1], text[i])]
	}
	return set
}

// consoleEvent is a line that a console knows, with the groups of these names in its pattern.
type consoleEvent struct {
	text, suite, test, word, rest string
}

// eventOf tells whether a pattern matches.
func eventOf(pattern *regexp.Regexp, text string) (consoleEvent, bool) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return consoleEvent{}, false
	}
	e := consoleEvent{text: text}
	for i, group := range pattern.SubexpNames() {
		switch {
		case match[i] == "":
		case group == "suite":
			e.suite = strings.Clone(testName(match[i]))
		case group == "test":
			e.test = strings.Clone(testName(match[i]))
		case group == "word":
			e.word = match[i]
		case group == "rest":
			e.rest = match[i]
		}
	}
	return e, true
}

// match returns the first of the console's lines that a text is, or nil. The text is not empty.
func (c *console) match(text string) (*consoleLine, consoleEvent) {
	for i := range c.lines {
		line := &c.lines[i]
		if line.anywhere && !strings.Contains(text, line.key) || !line.anywhere && (text[0] != line.key[0] || !strings.HasPrefix(text, line.key)) {
			continue
		}
		if e, ok := eventOf(line.pattern, text); ok {
			return line, e
		}
	}
	return nil, consoleEvent{}
}
